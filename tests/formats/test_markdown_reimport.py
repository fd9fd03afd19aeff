import pytest

import leangraph


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "notes").mkdir()
    return path


def save(graph, path, text, **options):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return leangraph.import_from(graph, path, **options)


def current(graph):
    return sorted(fact.text for fact in graph.facts())


def test_edits_are_followed_as_one_change_that_can_be_undone(location, folder):
    with leangraph.open(location) as graph:
        save(graph, path := folder / "a.md", "- yarn\n- mirror\n- lint")
        assert "Would retire 2" in str(save(graph, path, "- pnpm\n- lint", dry_run=True))
        assert leangraph.import_from(graph, path).revision == 2
        assert current(graph) == ["lint", "pnpm"]
        assert leangraph.import_from(graph, path).revision is None
        graph.undo(2)
        assert current(graph) == ["lint", "mirror", "yarn"]


def test_a_line_that_returns_is_current_again_unless_a_user_archived_it(graph, folder):
    save(graph, path := folder / "a.md", "- one")
    assert save(graph, path, "").revision == 2
    save(graph, path, "- one\n- two")
    graph.archive(graph.find_fact("notes:global", "two").id)
    save(graph, path, "- one\n- two")
    assert current(graph) == ["one"]


def test_a_fact_stays_while_another_file_or_a_user_states_it(graph, folder):
    graph.remember("own")
    save(graph, folder / "a.md", "- own\n- shared\n- only here")
    save(graph, folder / "sub" / "a.md", "- shared")
    save(graph, folder / "a.md", "")
    assert current(graph) == ["own", "shared"]


def test_a_folder_is_followed_through_renames_and_deletions(graph, folder):
    for name in ("a.md", "b.mdc", "c.png"):
        (folder / name).write_text(f"- from {name}")
    (folder / "bad.md").write_bytes(b"- caf\xe9")
    loaded = leangraph.import_from(graph, folder)
    assert "c.png" in str(loaded)
    assert "bad.md" in loaded.problems[0]
    (folder / "a.md").rename(folder / "d.md")
    (folder / "b.mdc").unlink()
    leangraph.import_from(graph, folder)
    assert [(f.text, f.source.file) for f in graph.facts()] == [("from a.md", "d.md")]


def test_a_basic_memory_note_gives_kinds_tags_and_relations_and_is_followed(graph, folder):
    note = "---\ntitle: Tea\ntags: {}\n---\n# Tea\n## Observations\n- [tip] Steep #hot\n"
    save(graph, path := folder / "tea.md", note.format("old") + "- needs [[Water]]")
    assert graph.stats().relations == 1
    save(graph, path, note.format("new"))
    assert [(f.entity, f.kind, f.tags) for f in graph.facts()] == [("Tea", "tip", ("new", "hot"))]
    assert graph.stats().relations == 0


def test_a_ban_that_the_first_release_stored_as_an_order_is_retired(graph, folder):
    source = leangraph.Source(file="a.md")
    graph.load([leangraph.Fact(id="", entity="Git", text="Push", source=source)])
    save(graph, folder / "a.md", "## Git\nNever:\n- Push")
    assert current(graph) == ["Never: Push"]


def test_a_file_that_is_reached_twice_is_read_once(graph, folder):
    (path := folder / "a.md").write_text("- one")
    assert leangraph.import_from(graph, folder, path).present == 0
