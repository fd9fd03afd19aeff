"""What `setup` installs reaches the model's request, in the real clients.

They are large, so these tests run only where LEANGRAPH_TEST_CLIENTS names the folder that holds
their programs. docs/development.md says how to install them.
"""

import os
from pathlib import Path
from unittest import mock

import pytest

import leangraph
from leangraph._clients.transcripts import read, transcripts
from leangraph._hooks.conversation import LONG_STRETCH
from tests.support import ROOT, program
from tests.support.real_clients import PREPARE, RealClient
from tests.support.scripted_model import ScriptedModel
from tests.support.shop import CITED, FACT, PROMPT, RULE, fill

PROGRAMS = os.environ.get("LEANGRAPH_TEST_CLIENTS")
pytestmark = pytest.mark.skipif(not PROGRAMS, reason="LEANGRAPH_TEST_CLIENTS is not set")

# Words of the instructions and of the reminder that no client escapes in JSON.
INSTRUCTIONS, REMINDER = (
    "memory that outlasts this session",
    "nothing was saved to long-term memory",
)
READ = {
    "claude-code": lambda path: ("Read", {"file_path": path}),
    "codex": lambda path: ("exec_command", {"cmd": f"cat {path}"}),
    "copilot-cli": lambda path: ("view", {"path": path}),
    "gemini": lambda path: ("read_file", {"file_path": path}),
    "opencode": lambda path: ("read", {"filePath": path}),
}
RUN = {
    "claude-code": lambda line: ("Bash", {"command": line}),
    "codex": lambda line: ("exec_command", {"cmd": line}),
    "copilot-cli": lambda line: ("bash", {"command": line, "description": "Run it"}),
    "gemini": lambda line: ("run_shell_command", {"command": line}),
    "opencode": lambda line: ("bash", {"command": line, "description": "Run it"}),
}
PATCH = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: {}\n+new\n*** End Patch\nEND"
WRITE = {
    "claude-code": lambda path: ("Write", {"file_path": path, "content": "new"}),
    "codex": lambda path: ("exec_command", {"cmd": PATCH.format(path)}),
    "copilot-cli": lambda path: ("create", {"path": path, "file_text": "new"}),
    "gemini": lambda path: ("write_file", {"file_path": path, "content": "new"}),
    "opencode": lambda path: ("write", {"filePath": path, "content": "new"}),
}
# With no person to ask, these options let the scripted commands and edits run.
PERMIT = {
    "claude-code": ["--allowedTools", "Bash,Write"],
    "codex": ["--sandbox", "danger-full-access"],
    "copilot-cli": ["--allow-all-tools"],
    "gemini": ["--yolo"],
    "opencode": [],
}
TASK = {"description": "Look", "prompt": "Look around"}
DELEGATE = {
    "claude-code": ("Agent", {**TASK, "run_in_background": False}),
    "copilot-cli": ("task", {**TASK, "agent_type": "general-purpose", "name": "look"}),
    "opencode": ("task", {**TASK, "subagent_type": "general"}),
}
STOPPED = "leangraph stopped this once"


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def shop(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    fill(tmp_path / "home" / ".leangraph" / "memory.jsonl", folder)
    return folder


def started(name, shop, model):
    programs = os.pathsep.join(
        [str(Path(PROGRAMS).absolute()), str(Path(program("leangraph")).parent)]
    )
    client = RealClient(name, programs, shop.parent / "home", shop, model.url)
    client.run("git", "init", "--quiet", cwd=shop)
    return client


def set_up(name, shop, model, *options):
    client = started(name, shop, model)
    client.run("leangraph", "setup", name, "--write", "--no-semantic", *options, cwd=shop)
    return client


@pytest.mark.parametrize("where", [[], ["--project"]], ids=["user", "project"])
@pytest.mark.parametrize("name", PREPARE)
def test_the_memory_reaches_the_model_once(shop, model, name, where):
    model.calls = [READ[name](str(shop / "billing.py"))] * 2
    set_up(name, shop, model, *where).ask(PROMPT, cwd=shop)
    first, *_, last = model.requests
    expected = (RULE, FACT, INSTRUCTIONS, CITED)
    assert [text in first for text in expected] == [True, True, True, False]
    assert [last.count(text) for text in expected] == [1, 1, 1, 1]
    # Without a terminal, Gemini CLI hides tools that need approval, but passes the note on.
    has_server = "search_nodes" in last or "This is long-term memory" in last
    assert has_server


def forbid(shop):
    with leangraph.open(shop.parent / "home" / ".leangraph" / "memory.jsonl") as graph:
        graph.remember("Folders come from the template", kind="rule", before=["mkdir"])
        graph.remember("Generated files are not edited", kind="rule", before=["edit:*.gen"])


@pytest.mark.parametrize("name", PREPARE)
def test_a_rule_stops_a_command_and_an_edit_once(shop, model, name):
    forbid(shop)
    model.calls = [
        RUN[name]("mkdir first"),
        RUN[name]("mkdir second"),
        WRITE[name](str(shop / "first.gen")),
        WRITE[name](str(shop / "second.gen")),
        READ[name](str(shop / "billing.py")),
    ]
    set_up(name, shop, model).ask("hello", *PERMIT[name], cwd=shop)
    made = {path.name for path in shop.iterdir() if path.stem in ("first", "second")}
    assert made == {"second", "second.gen"}
    assert [STOPPED in request for request in model.requests[:2]] == [False, True]
    assert CITED in model.requests[-1]


def test_copilot_is_stopped_once_where_it_also_runs_claude_codes_hooks(shop, model):
    forbid(shop)
    model.calls = [RUN["copilot-cli"](f"mkdir {name}") for name in ("first", "second")]
    client = set_up("copilot-cli", shop, model, "--project")
    client.run("leangraph", "setup", "claude", "--write", "--project", "--no-semantic", cwd=shop)
    client.ask("hello", *PERMIT["copilot-cli"], cwd=shop)
    assert [(shop / name).exists() for name in ("first", "second")] == [False, True]


def test_copilot_runs_a_command_though_the_hooks_program_is_gone(shop, model):
    model.calls = [RUN["copilot-cli"]("mkdir first")]
    client = set_up("copilot-cli", shop, model)
    hooks = shop.parent / "home" / ".copilot" / "hooks" / "leangraph.json"
    hooks.write_text(hooks.read_text().replace("leangraph hook", "gone hook"))
    client.ask("hello", *PERMIT["copilot-cli"], cwd=shop)
    assert (shop / "first").exists()


@pytest.mark.parametrize("name", DELEGATE)
def test_a_subagent_gets_the_rules_and_is_stopped_itself(shop, model, name):
    forbid(shop)
    model.calls = [RUN[name]("mkdir first"), DELEGATE[name]]
    model.calls += [RUN[name]("mkdir second"), RUN[name]("mkdir third")]
    set_up(name, shop, model).ask("hello", *PERMIT[name], cwd=shop)
    assert (RULE in model.requests[2], STOPPED in model.requests[2]) == (True, False)
    assert [(shop / n).exists() for n in ("first", "second", "third")] == [False, False, True]


# `opencode run` exits when the turn ends, before a reminder can be answered.
@pytest.mark.parametrize("name", sorted(PREPARE.keys() - {"opencode"}))
def test_long_work_ends_with_one_reminder(shop, model, name):
    for n in range(LONG_STRETCH):
        (shop / f"{n}.txt").write_text(f"{n}\n")
        model.calls.append(READ[name](str(shop / f"{n}.txt")))
    model.calls.append(WRITE[name](str(shop / "new.txt")))
    set_up(name, shop, model).ask(PROMPT, *PERMIT[name], cwd=shop)
    assert [REMINDER in request for request in model.requests[-2:]] == [False, True]


def test_the_brief_comes_again_after_claude_code_compacts(shop, model):
    client = set_up("claude-code", shop, model)
    for prompt, *options in ([PROMPT], ["/compact", "--continue"], [PROMPT, "--continue"]):
        client.ask(prompt, *options, cwd=shop)
    assert "This session is being continued" in model.requests[-1]
    assert all(text in model.requests[-1] for text in (RULE, FACT))


def test_the_brief_comes_again_when_gemini_resumes(shop, model):
    client = set_up("gemini", shop, model)
    client.ask("hello", cwd=shop)
    client.ask("go on", "--resume", "latest", cwd=shop)
    assert model.requests[-1].count(RULE) == 1


@pytest.mark.parametrize(
    ("name", "rules", "where"),
    [
        ("claude-code", "AGENTS.md", []),
        ("claude-code", "AGENTS.md", ["--project"]),
        ("codex", "AGENTS.override.md", ["--project"]),
        ("copilot-cli", "CLAUDE.md", ["--project"]),
        ("opencode", "CLAUDE.md", ["--project"]),
    ],
)
def test_the_projects_own_rules_still_reach_the_model(shop, model, name, rules, where):
    (shop / rules).write_text("Never edit an applied migration.\n")
    set_up(name, shop, model, *where).ask(PROMPT, cwd=shop)
    assert [text in model.requests[-1] for text in ("an applied", INSTRUCTIONS)] == [True, True]


def test_claude_code_runs_the_plugin(shop, model):
    plugin = str(ROOT / "examples" / "claude-code-plugin")
    client = started("claude-code", shop, model)
    client.run("claude", "plugin", "marketplace", "add", plugin, cwd=shop)
    client.run("claude", "plugin", "install", "leangraph@leangraph", cwd=shop)
    client.ask(PROMPT, cwd=shop)
    assert all(text in model.requests[-1] for text in (RULE, FACT, "memory-graph"))


@pytest.mark.parametrize("name", PREPARE)
def test_the_conversation_is_read_back_without_hooks_and_subagents(shop, model, name):
    forbid(shop)
    subagent = [DELEGATE[name]] if name in DELEGATE else []
    model.calls = [RUN[name]("mkdir made"), *subagent]
    client = set_up(name, shop, model)
    client.ask(PROMPT, *PERMIT[name], cwd=shop)
    with mock.patch.dict(os.environ, client.env, clear=True):
        found = transcripts()
    if name in ("claude-code", "codex"):  # These two mark a run without a terminal as a script's.
        assert not list(read(*found, {}))
        text = found[0].path.read_bytes().replace(b'"sdk-cli"', b'"cli"')
        found[0].path.write_bytes(text.replace(b'"source":"exec"', b'"source":"cli"'))
    said = [item for transcript in found for item in read(transcript, {})]
    # `opencode run` puts quotes around its argument.
    texts = [(item.role, item.text.strip('"')) for item in said]
    assert texts == [("user", PROMPT), ("command", "mkdir made"), ("assistant", "Done.")]
    assert {Path(item.cwd) for item in said} == {shop}
