import leangraph
from leangraph._project.identity import find_project
from tests.support import ROOT

SAMPLES = ROOT / "tests" / "formats" / "samples"


def test_an_export_piped_into_an_import_moves_everything(cli, memory):
    cli("import", *sorted(SAMPLES.iterdir()))
    assert memory.revision == 1
    cli("import", "-", "--store", "work.jsonl", input=(exported := cli("export")))
    assert cli("export", "--store", "work.jsonl") == exported
    assert exported.count("\n") > 20


def test_markdown_notes_belong_to_the_project(cli, memory):
    assert "Would add" in cli("import", SAMPLES / "MEMORY.md", "--dry-run")
    assert not cli.store.exists()
    cli("import", SAMPLES / "MEMORY.md")
    assert set(memory.stats().scopes) == {find_project(cli.folder).scope}


def test_a_partial_import_says_so_even_when_quiet(cli, memory):
    out = cli("import", "-q", input='{"text": "sound"}\n{"text": "cut', code=1)
    assert out == "Not taken: Line 2: it is not valid JSON.\n"
    assert memory.stats().facts == 1


def test_export_writes_a_file_in_the_format_asked_for(cli, memory):
    memory.archive(memory.remember("on MySQL", entity="api").fact.id)
    cli("export", "--format", "markdown", "--archived", "-o", "out/notes.md")
    assert "- (archived) on MySQL" in (cli.folder / "out" / "notes.md").read_text()


def test_copy_takes_the_history_along_and_wants_an_empty_target(cli, memory):
    memory.forget(memory.remember("was here").fact.id)
    cli("copy", "~/.leangraph/memory.jsonl", "memory.db", "--to-namespace", "ada")
    with leangraph.open(cli.folder / "memory.db", namespace="ada") as copied:
        assert copied.history() == memory.history()
    assert "empty" in cli.fails(4, "copy", cli.store, "memory.db", "--to-namespace", "ada")


def test_copy_moves_every_namespace_by_default(cli):
    for namespace in ("ada", "default"):
        cli("add", "a fact", "--namespace", namespace)
    assert cli.json("copy", cli.store, "memory.db")["namespaces"] == 2
