import os
import re
import shlex
import subprocess
import sys

import pytest

import leangraph
from leangraph._cli import catalog, main, terminal
from tests.support import ROOT

on_posix = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")


@pytest.mark.parametrize("name", catalog.MODULES)
def test_each_commands_help_has_an_example_that_parses(name, capsys):
    assert main([name, "--help"]) == 0
    example = capsys.readouterr().out.partition("example:\n")[2].partition(">")[0]
    program, command, *arguments = shlex.split(example)
    assert (program, command) == ("leangraph", name)
    catalog.find(name).parse(arguments)


@pytest.mark.parametrize("name", catalog.MODULES)
def test_each_command_and_option_is_documented(name):
    pages = "".join(
        (ROOT / "docs" / f"{page}.md").read_text("utf-8")
        for page in ("cli", "clients", "import-export", "past", "projects", "stores", "teams", "ui")
    )
    assert re.search(f"`{name}[ `]", pages)
    options = [names[0] for names, _ in catalog.find(name).arguments if names[0][0] == "-"]
    assert [option for option in options if option not in pages] == []


def test_every_command_that_a_message_or_a_page_names_exists():
    paths = [*(ROOT / "src").rglob("*.py"), *(ROOT / "docs").glob("*.md"), ROOT / "README.md"]
    text = "".join(path.read_text("utf-8") for path in paths)
    named = set(re.findall(r"`leangraph ([a-z][a-z-]+)", text))
    assert len(named) > 10
    assert named - {*catalog.MODULES, *catalog.ALIASES} == set()


def test_help_keeps_a_long_option_apart_from_its_description(cli):
    assert "  --embedding-model MODEL  --semantic with this model" in cli("help")


def test_help_lists_the_daily_commands_and_with_all_every_one(cli):
    def listed(*arguments):
        return re.findall(r"(?m)^  ([a-z][a-z-]+)  +[A-Z]", cli(*arguments))

    assert listed("--help") == catalog.DAILY
    assert listed("help", "--all") == list(catalog.MODULES)


def test_help_and_version_go_by_every_name(cli):
    assert cli() == cli("--help") == cli("help")
    assert cli.json("help").keys() == catalog.MODULES.keys()
    assert cli("help", "rm") == cli("rm", "-h")
    module = subprocess.check_output([sys.executable, "-m", "leangraph", "version"], text=True)
    assert cli("--version") == module == f"{leangraph.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("serach x", 2, "Did you mean: search"),
        ("search x --limt 3", 2, "leangraph search --help"),
        ("search x --limit many", 2, "--limit"),
        ("search x --limit 0", 2, "limit must be"),
        ("add", 2, "Give the text"),
        ("add x --metadata {", 2, "not JSON"),
        ("list --as-of soon", 2, "2026-03-02"),
        ("undo last", 2, "is a number"),
        ("undo", 2, "--session"),
        ("ui --port 70000", 2, "--port"),
        ("get nope", 3, "No fact"),
        ("show nope", 3, "No entity"),
        ("import nope.md", 3, "no file nope.md"),
        ("add x --store .", 5, "shop"),
    ],
)
def test_a_mistake_gets_its_exit_code_and_its_cause(cli, arguments, code, cause):
    assert cause in cli.fails(code, *arguments.split())
    assert not cli.store.exists()


def test_the_store_and_namespace_go_before_or_after_the_command(cli):
    cli("--store", "list", "--namespace", "add", "add", "kept apart")
    assert cli.json("list", "--store=list", "--namespace", "add")["total"] == 1
    assert cli.json("list", env={"LEANGRAPH_STORE": "list"})["total"] == 0


def test_text_that_starts_with_a_dash_is_text(cli, memory):
    cli("add", "-y skips the question", "--kind", "task")
    cli("add", "--kind", "task", "--", "--json")
    assert {fact.text for fact in memory.facts(kind="task")} == {"-y skips the question", "--json"}


def test_any_text_survives_an_ascii_locale(cli):
    ascii_ = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    cli("add", "缩进用 2 个空格", env=ascii_)
    assert "缩进用 2 个空格" in cli("search", input="缩进", env=ascii_)


def test_a_stores_warning_goes_to_stderr(cli, memory):
    memory.remember("sound")
    cli.store.write_bytes(cli.store.read_bytes() + b'{"type":"entity","na\n')
    out, err = cli.run("list", "--json")
    assert out.startswith("{")
    assert re.fullmatch(r"leangraph: warning: .* is damaged at line 2.*\n", err)


def test_a_reader_that_leaves_early_is_no_error(cli, memory):
    memory.load(leangraph.Fact(id="", entity="a", text=f"{n} " * 99) for n in range(999))
    with cli.start("export") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def on_a_terminal(cli, *arguments, typed=b"", env=()):
    ours, theirs = os.openpty()
    os.write(ours, typed)
    env = {"TERM": "xterm", **dict(env)}
    with cli.start(*arguments, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
        code = process.wait(120)
    shown = os.read(ours, 10_000).decode()
    os.close(ours)
    os.close(theirs)
    return code, shown


@on_posix
def test_colour_needs_a_terminal_and_no_NO_COLOR(cli, memory):
    memory.remember("a fact that clears the screen \x1b[2J")
    coloured = on_a_terminal(cli, "search", "screen")[1]
    assert "\x1b[1m" in coloured
    assert "\x1b[2J" not in coloured
    assert "\x1b" not in on_a_terminal(cli, "search", "screen", env={"NO_COLOR": "1"})[1]
    assert "\x1b" not in cli("search", "screen")


@on_posix
@pytest.mark.parametrize(("typed", "code", "left"), [(b"y\n", 0, 0), (b"\n", 1, 1)])
def test_rm_asks_on_a_terminal(cli, memory, typed, code, left):
    fact = memory.remember("doomed").fact
    assert on_a_terminal(cli, "rm", fact.id, typed=typed)[0] == code
    assert memory.stats().facts == left


def test_progress_shows_only_once_work_is_slow(monkeypatch, capsys):
    monkeypatch.setattr(terminal.time, "monotonic", lambda: clock)
    clock = 0
    shown, quiet = (terminal.Progress("Embedding", quiet=quiet) for quiet in (False, True))
    for clock in range(8):
        shown(clock * 1_000, 9_000)
        quiet(clock)
    assert capsys.readouterr() == ("", "Embedding: 1,000 of 9,000\nEmbedding: 6,000 of 9,000\n")


def test_importing_the_library_loads_nothing_of_the_outer_ring():
    script = "import sys, leangraph; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert not re.search(r"\b(numpy|leangraph\._(cli|copy|formats|search\.hybrid))\b", loaded)
    assert all(getattr(leangraph, name) and name in dir(leangraph) for name in leangraph.__all__)


@pytest.mark.parametrize(
    "command",
    [
        "leangraph {}",
        "leangraph stats {}",
        "leangraph import {}",
        "leangraph export -o {}",
        "leangraph list --limit {}",
        "leangraph-mcp {}",
        "leangraph-mcp --stor3={}",
    ],
)
def test_a_url_in_the_wrong_place_is_not_repeated_with_its_password(cli, command):
    name, *arguments = command.format("postgresql://ada:tulip7@localhost/memory").split()
    assert "tulip7" not in cli.fails(2, *arguments, name=name)
    assert list(cli.folder.iterdir()) == []


@pytest.mark.skipif(os.name != "posix", reason="closes a descriptor after the fork")
@pytest.mark.parametrize("command", ["add", "import"])
def test_closed_input_is_a_plain_error(cli, command):
    assert "closed" in cli.fails(2, command, "-", preexec_fn=lambda: os.close(0))


def test_a_tokens_file_in_nobodys_home_is_a_plain_error(cli):
    error = cli.fails(2, "--http", "--tokens", "~no-such-user/tokens.json", name="leangraph-mcp")
    assert "Cannot read" in error
