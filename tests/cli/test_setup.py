import json
import os
import shutil
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

from leangraph._cli import main
from leangraph._clients.catalog import clients
from leangraph._clients.events import native_path
from leangraph._clients.parts import command_line
from tests.support import ROOT, program

GIT = shutil.which("git")
SERVER = program("leangraph-mcp")
ARGS = ["--project", "auto", "--semantic", "--tools", "agent"]
PLAIN = {"command": SERVER, "args": ARGS}
LOCAL = {"type": "local", "command": [SERVER, *ARGS], "enabled": True}
CLINE = ".cline/data/settings/cline_mcp_settings.json"
FILES = {
    "claude-code": (".claude.json", "mcpServers", {"type": "stdio", **PLAIN}),
    "claude-desktop": (
        ".config/Claude/claude_desktop_config.json",
        "mcpServers",
        {**PLAIN, "args": ["--no-project", "--semantic"]},
    ),
    "cline": (CLINE, "mcpServers", PLAIN),
    "copilot-cli": (
        ".copilot/mcp-config.json",
        "mcpServers",
        {"type": "stdio", **PLAIN, "tools": ["*"]},
    ),
    "cursor": (".cursor/mcp.json", "mcpServers", PLAIN),
    "gemini": (".gemini/settings.json", "mcpServers", PLAIN),
    "mimo-code": (".config/mimocode/mimocode.jsonc", "mcp", LOCAL),
    "opencode": (".config/opencode/opencode.json", "mcp", LOCAL),
    "vscode": (".config/Code/User/mcp.json", "servers", {"type": "stdio", **PLAIN}),
    "windsurf": (".codeium/windsurf/mcp_config.json", "mcpServers", PLAIN),
    "zed": (".config/zed/settings.json", "context_servers", PLAIN),
}


HOOKED = ["claude-code", "codex", "copilot-cli", "cursor", "gemini", "opencode", "vscode"]


@pytest.fixture
def setup(cli, monkeypatch, capsys):
    """Runs `setup` in this process, without the seconds that its trials and the model take."""
    monkeypatch.setattr(os, "environ", {**cli.env, "PATH": ""})
    monkeypatch.chdir(cli.folder)
    monkeypatch.setattr("leangraph._cli.setup._trials", lambda *_: [])
    monkeypatch.setattr("leangraph._cli.setup._prepare_embeddings", lambda _: None)

    def setup(*arguments, code=0):
        assert main(["setup", *map(str, arguments)]) == code
        return capsys.readouterr().out

    return setup


def test_another_model_is_passed_on_with_its_full_path(setup, cli):
    (cli.folder / "model").mkdir()
    setup("cursor", "--write", "--embedding-model", "model")
    for name in ("mcp.json", "hooks.json"):
        text = (cli.home / ".cursor" / name).read_text(encoding="utf-8")
        assert "--embedding-model" in text
        assert json.dumps(str((cli.folder / "model").resolve()))[1:-1] in text


def files(cli):
    paths = (path for path in cli.home.parent.rglob("*") if ".leangraph" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture
def config(cli):
    return cli.folder / "config.json"


def test_the_clients_are_listed_and_documented(cli):
    assert cli.json("setup").keys() == {*FILES, "codex", "jetbrains"}
    page = (ROOT / "docs" / "clients.md").read_text("utf-8")
    assert all(f"| `{name}` |" in page for name in clients())


@pytest.mark.skipif(sys.platform != "linux", reason="these are the paths on Linux")
@pytest.mark.parametrize("client", FILES)
def test_what_is_printed_is_what_is_written(cli, setup, client):
    path, section, entry = FILES[client]
    printed = json.loads(setup(client, "--no-hooks"))
    assert list(cli.home.iterdir()) == []
    setup(client, "--write", "--no-hooks")
    assert json.loads((cli.home / path).read_text()) == printed == {section: {"leangraph": entry}}


def test_clients_without_a_json_file_have_their_config_printed(cli):
    assert tomllib.loads(cli("setup", "codex", "--no-hooks")) == {
        "mcp_servers": {"leangraph": {**PLAIN, "env_vars": ["LEANGRAPH_STORE", "MEMORY_FILE_PATH"]}}
    }
    assert json.loads(cli("setup", "JetBrains")) == {"mcpServers": {"leangraph": PLAIN}}
    assert "Paste it" in cli.fails(2, "setup", "jetbrains", "--write")


def test_the_reference_servers_name_keeps_its_tools(cli):
    printed = cli.json("setup", "cursor", "--name", "memory")
    assert "--tools" not in printed["mcpServers"]["memory"]["args"]


def test_the_command_works_with_no_path_and_from_any_folder(cli):
    options = ["--tools", "notes", "--read-only"]
    printed = cli.json("setup", "zed", *options, env={"LEANGRAPH_STORE": "team.jsonl"})
    entry = printed["context_servers"]["leangraph"]
    assert entry["args"] == [
        *ARGS[:2],
        "--with-team",
        "--store",
        str(cli.folder / "team.jsonl"),
        "--semantic",
        *options,
    ]
    bare = {**cli.env, "PATH": ""}
    command = [entry["command"], *entry["args"], "--lint"]
    assert b"No problems" in subprocess.check_output(command, env=bare, cwd=cli.home)


def test_write_and_remove_keep_every_other_byte(setup, config):
    before = (
        '\ufeff// My settings\r\n{\r\n\t"theme": "Café", /* dark */\r\n'
        '\t"context_servers": {\r\n\t\t"memory": {"command": "npx"}, // old\r\n\t},\r\n}\r\n'
    ).encode()
    config.write_bytes(before)
    written = json.loads(setup("zed", "--write", "--config", config, "--json"))
    assert Path(written["backup"]).read_bytes() == before
    assert b'\r\n\t\t"leangraph": {\r\n\t\t\t"command"' in config.read_bytes()
    assert not json.loads(setup("zed", "--write", "--config", config, "--json"))["changed"]
    setup("zed", "--remove", "--config", config)
    assert config.read_bytes() == Path(written["backup"]).read_bytes() == before


def test_a_second_write_keeps_the_users_own_keys(cli, setup):
    old = {"command": "moved", "env": {"MEMORY_OBS_MAX": "30"}}
    (path := cli.folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"leangraph": old}}))
    setup("claude-code", "--write", "--project")
    entry = json.loads(path.read_text())["mcpServers"]["leangraph"]
    assert (entry["command"], entry["env"]) == ("leangraph-mcp", old["env"])


def test_an_entry_that_replaces_a_remote_server_loses_its_address(setup, config):
    old = {"type": "http", "url": "http://localhost:1/mcp", "headers": {"a": "b"}, "timeout": 5}
    config.write_text(json.dumps({"mcpServers": {"memory": old}}))
    setup("cursor", "--write", "--name", "memory", "--config", config)
    entry = {"timeout": 5, "command": SERVER, "args": ARGS[:-2]}
    assert json.loads(config.read_text())["mcpServers"] == {"memory": entry}


def test_an_entry_that_stands_twice_is_removed_twice(cli, config):
    config.write_text('{"mcpServers": {"leangraph": {}, "other": {}, "leangraph": {}}}')
    cli("setup", "cursor", "--remove", "--config", config)
    assert json.loads(config.read_text()) == {"mcpServers": {"other": {}}}


def test_a_namespace_that_looks_like_an_option_reaches_the_server(cli):
    entry = cli.json("setup", "cursor", "--namespace=-a")["mcpServers"]["leangraph"]
    assert "No problems" in cli(*entry["args"], "--lint", name="leangraph-mcp")


@pytest.mark.skipif(os.name != "posix", reason="needs modes and links")
def test_a_linked_private_file_stays_linked_and_private(cli, setup, config):
    (real := cli.home / "dotfile").write_text("{}")
    real.chmod(0o600)
    config.symlink_to(real)
    backup = Path(json.loads(setup("cursor", "--write", "--config", config, "--json"))["backup"])
    assert "leangraph" in real.read_text()
    assert real.stat().st_mode & 0o777 == backup.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "content", [b'{"mcpServers": {', b"[]", b'{"mcpServers": []}', b'{"a": "\xe9"}', b"{} // no"]
)
def test_a_file_that_cannot_be_parsed_is_left_alone(cli, config, content):
    config.write_bytes(content)
    assert "left alone" in cli.fails(2, "setup", "cursor", "--write", "--config", config)
    assert [path.read_bytes() for path in cli.folder.iterdir()] == [content]


def test_removing_what_is_not_there_creates_nothing(cli):
    assert "is not in" in cli("setup", "cursor", "--remove")
    assert list(cli.home.iterdir()) == []


def test_a_password_is_neither_printed_nor_written(cli):
    for given in ("ada:tulip7@localhost/memory", "localhost/memory?sslpassword=tulip7"):
        error = cli.fails(2, "setup", "cursor", "--store", f"postgresql://{given}")
        assert "tulip7" not in error
        assert "${" in error
    url = "postgresql://ada:${DB_PASSWORD}@localhost/memory"
    assert url in cli("setup", "cursor", "--store", url, env={"DB_PASSWORD": "tulip7"})


def test_unknown_clients_and_toolsets_are_refused(cli):
    assert "windsurf" in cli.fails(2, "setup", "emacs")
    assert "engram" in cli.fails(2, "setup", "cursor", "--tools", "engrams")


@pytest.mark.skipif(not find_spec("mcp"), reason="starts the server, which needs mcp")
def test_one_command_installs_everything_and_proves_it(cli, memory):
    memory.remember("Never push to main", pinned=True)
    out, err = cli.run("setup", "claude-code", "--write")
    assert all(part in out for part in ("the instructions", "The server starts", "Code answers"))
    assert "by words until the embedding model is ready" in err
    assert "corrections" in (cli.home / ".claude" / "CLAUDE.md").read_text()
    hooks = json.loads((cli.home / ".claude" / "settings.json").read_text())["hooks"]
    command, event = (
        hooks["SessionStart"][0]["hooks"][0]["command"],
        '{"hook_event_name": "SessionStart"}',
    )
    options = {"env": {**cli.env, "PATH": ""}, "cwd": cli.folder, "text": True}
    assert "Never push" in subprocess.check_output(command, shell=True, input=event, **options)
    assert cli.json("hook-log")["conversations"] == 1
    assert cli("doctor") == "No problems found.\n"


def test_a_setup_that_does_not_work_says_so(cli):
    _, err = cli.run("setup", "codex", "--write", "--no-semantic", "--store", cli.folder, code=1)
    assert "The hook for Codex CLI fails" in err


@pytest.mark.parametrize("where", [[], ["--project"]])
@pytest.mark.parametrize("client", HOOKED)
def test_a_second_write_changes_nothing_and_remove_leaves_nothing(cli, setup, client, where):
    before = files(cli)
    setup(client, "--write", *where)
    written = files(cli)
    texts = b"".join(filter(None, written.values())).decode()
    assert ("hook" in texts, "--no-brief" in texts) == (True, True)
    assert not where or not any(str(path) in texts for path in (cli.home.parent, sys.prefix))
    assert "Wrote" not in setup(client, "--write", *where)
    assert files(cli) == written
    setup(client, "--remove", *where)
    assert files(cli) == before


def test_the_users_own_hooks_and_instructions_stay_to_the_byte(cli, setup):
    (cli.folder / ".claude").mkdir()
    own = '{"hooks": {"Stop": [{"hooks": [{"command": "say leangraph hook"}]}]}, "model": "a"}'
    (cli.folder / ".claude" / "settings.json").write_text(own)
    (cli.folder / "CLAUDE.md").write_bytes("\ufeff# Café\r\n\r\nNo final newline".encode())
    before = files(cli)
    setup("claude-code", "--write", "--project")
    stop = json.loads((cli.folder / ".claude" / "settings.json").read_text())["hooks"]["Stop"]
    assert [group["hooks"][0]["command"].split()[0] for group in stop] == ["say", "leangraph"]
    setup("claude-code", "--remove", "--project")
    assert files(cli) == before


def test_a_hook_after_the_tool_is_moved_before_it(cli, setup):
    (path := cli.home / ".claude" / "settings.json").parent.mkdir(exist_ok=True)
    old = [{"hooks": [{"command": "leangraph hook claude-code"}]}]
    path.write_text(json.dumps({"hooks": {"PostToolUse": old}}))
    setup("claude-code", "--write", "--no-semantic")
    assert ("PreToolUse" in path.read_text(), "PostToolUse" in path.read_text()) == (True, False)


def test_other_options_replace_the_hooks_command(cli, setup):
    setup("cursor", "--write")
    setup("cursor", "--write", "--no-semantic", "--no-reminder", "--brief-tokens", "500")
    [stop] = json.loads((cli.home / ".cursor" / "hooks.json").read_text())["hooks"]["stop"]
    assert stop["command"].endswith("hook cursor --brief-tokens 500 --no-reminder")


def test_a_file_that_two_clients_read_gets_one_copy_which_stays_for_the_last(cli, setup):
    before, both = files(cli), ("vscode", "copilot-cli")
    for client in both:
        setup(client, "--write", "--project")
    hooks, rules = cli.folder / ".github" / "hooks" / "leangraph.json", cli.folder / "AGENTS.md"
    setup(both[0], "--remove", "--project")
    assert len(json.loads(hooks.read_text())["hooks"]["SessionStart"]) == 1
    assert rules.read_text().count("## Long-term memory") == 1
    setup(both[1], "--remove", "--project")
    assert files(cli) == before


def test_instructions_that_are_included_or_pasted_are_not_added_again(cli, setup):
    (cli.folder / "CLAUDE.md").write_text("@AGENTS.md\n")
    (cli.folder / "AGENTS.md").write_text(cli("protocol"))
    setup("claude-code", "--write", "--project")
    assert not any("leangraph:begin" in path.read_text() for path in cli.folder.glob("*.md"))


def test_with_no_client_named_those_installed_are_set_up(cli, setup):
    setup("--write", code=2)
    for name in (".codex", ".cursor"):
        (cli.home / name).mkdir()
        (cli.home / name / "own").touch()
    before = files(cli)
    assert "Cursor (installed)" in setup()
    assert "Restart Codex CLI, Cursor." in setup("--write")
    assert {path.name for path in cli.home.iterdir()} == {".codex", ".cursor"}
    setup("--remove")
    assert files(cli) == before


def test_one_unreadable_file_leaves_all_unchanged(cli, setup):
    (cli.home / ".cursor").mkdir()
    (cli.home / ".cursor" / "hooks.json").write_text('{"hooks": {"stop": 1}}')
    before = files(cli)
    setup("cursor", "--write", code=2)
    assert files(cli) == before


@pytest.mark.parametrize(
    ("client", "variable", "path"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", "moved/settings.json"),
        ("cline", "CLINE_DATA_DIR", "moved/settings/cline_mcp_settings.json"),
        ("cline", "CLINE_DIR", "moved/data/settings/cline_mcp_settings.json"),
        ("cline", "CLINE_MCP_SETTINGS_PATH", "moved"),
        ("codex", "CODEX_HOME", "moved/config.toml"),
        ("copilot-cli", "COPILOT_HOME", "moved/hooks/leangraph.json"),
        ("gemini", "GEMINI_CLI_HOME", "moved/.gemini/settings.json"),
        ("mimo-code", "MIMOCODE_HOME", "moved/config/mimocode.jsonc"),
    ],
)
def test_a_clients_variable_moves_its_files(cli, setup, client, variable, path):
    os.environ[variable] = str(cli.home / "moved")
    setup(client, "--write")
    assert [child.name for child in cli.home.iterdir()] == ["moved"]
    assert "leangraph" in (cli.home / path).read_text()


def test_a_projects_store_is_written_without_the_home_folder(cli, setup):
    assert '"~/work.db"' in setup("cursor", "--project", "--store", cli.home / "work.db")


def test_doctor_finds_a_moved_command_a_failing_hook_and_a_second_store(cli, setup):
    setup("cursor", "--write", "--store", cli.folder)
    setup("codex", "--write")
    path = cli.home / ".codex" / "config.toml"
    path.write_text(path.read_text().replace("leangraph-mcp", "gone/leangraph-mcp"))
    findings = {found["check"]: found for found in cli.json("doctor", code=1)["findings"]}
    assert findings.keys() == {"moved-command", "failing-hook", "several-stores"}
    assert "setup codex --write" in findings["moved-command"]["remedy"]
    assert "Cursor's hook" in findings["failing-hook"]["message"]


def test_doctor_notices_a_store_that_only_the_shell_uses(cli, setup):
    setup("zed", "--write")
    assert "other.db by this shell" in cli("doctor", env={"LEANGRAPH_STORE": "~/other.db"})


@pytest.mark.skipif(os.name != "posix", reason="needs a shell script")
def test_doctor_runs_no_program_that_a_repository_brings(cli):
    (script := cli.folder / "leangraph").write_text("#!/bin/sh\ntouch ran\n")
    script.chmod(0o755)
    (cli.folder / ".cursor").mkdir()
    hooks = {"hooks": {"sessionStart": [{"command": "./leangraph hook cursor"}]}}
    (cli.folder / ".cursor" / "hooks.json").write_text(json.dumps(hooks))
    cli("doctor")
    assert not (cli.folder / "ran").exists()


@pytest.mark.parametrize(
    ("client", "own", "written"),
    [
        ("claude-code", "AGENTS.md", ".claude/rules/leangraph.md"),
        ("codex", "AGENTS.override.md", "AGENTS.override.md"),
        ("copilot-cli", "CLAUDE.md", "CLAUDE.md"),
        ("opencode", "CLAUDE.md", "CLAUDE.md"),
        ("zed", ".rules", ".rules"),
        ("zed", "CLAUDE.md", "CLAUDE.md"),
    ],
)
def test_instructions_go_where_they_are_read_and_hide_nothing(cli, setup, client, own, written):
    (cli.folder / own).write_text("Our rules\n")
    before = files(cli)
    setup(client, "--write", "--project")
    holders = [path for path, data in files(cli).items() if data and b"leangraph:begin" in data]
    assert holders == [cli.folder / written]
    setup(client, "--remove", "--project")
    assert files(cli) == before


def test_a_new_agents_file_points_to_the_rules_that_it_displaces(cli, setup):
    (cli.folder / "CLAUDE.md").write_text("Our rules\n")
    (cli.folder / "AGENTS.override.md").touch()
    for _ in range(2):
        setup("codex", "--write", "--project")
        assert "Read CLAUDE.md first" in (cli.folder / "AGENTS.md").read_text()


@pytest.mark.parametrize(
    ("client", "file", "settings", "written"),
    [
        ("gemini", "settings.json", '{"context": {"fileName": ["TEAM.md"]}}', "TEAM.md"),
        ("gemini", "settings.json", '{"context": {"fileName": "../TEAM.md"}}', "GEMINI.md"),
        ("codex", "config.toml", 'project_doc_fallback_filenames = ["TEAM.md"]', "TEAM.md"),
    ],
)
def test_instructions_follow_the_clients_settings(cli, setup, client, file, settings, written):
    (cli.folder / f".{client}").mkdir()
    (cli.folder / f".{client}" / file).write_text(settings)
    (cli.folder / "TEAM.md").write_text("Our rules\n")
    setup(client, "--write", "--project")
    assert "leangraph:begin" in (cli.folder / written).read_text()


def test_remove_finds_instructions_in_a_file_that_is_no_longer_read(cli, setup):
    setup("codex", "--write", "--project")
    (cli.folder / "AGENTS.override.md").write_text("Mine\n")
    setup("codex", "--remove", "--project")
    assert [path.name for path in cli.folder.iterdir()] == ["AGENTS.override.md"]


@pytest.mark.parametrize("action", ["--write", "--remove"])
def test_a_backup_is_private_and_git_never_adds_it(cli, setup, action):
    old = json.dumps({"mcpServers": {"leangraph": {"env": {"TOKEN": "tulip7"}}}})
    (cli.folder / ".mcp.json").write_text(old)
    backup = Path(json.loads(setup("claude-code", action, "--project", "--json"))["backup"])
    assert backup.read_text() == old
    assert os.name != "posix" or backup.stat().st_mode & 0o777 == 0o600
    for words in (["init"], ["add", "--all", "--verbose"]):
        added = subprocess.check_output([GIT, *words], cwd=cli.home.parent, env=cli.env)
    assert b".bak" not in added


def test_the_hooks_read_the_store_that_the_servers_env_names(cli, setup):
    old = {"command": "npx", "env": {"MEMORY_FILE_PATH": "~/notes.jsonl"}}
    (cli.home / ".claude.json").write_text(json.dumps({"mcpServers": {"memory": old}}))
    os.environ["LEANGRAPH_STORE"] = "~/shell.db"
    setup("claude-code", "--write", "--name", "memory")
    assert "--store" not in (cli.home / ".claude.json").read_text()
    assert "~/notes.jsonl" in (cli.home / ".claude" / "settings.json").read_text()


def test_hooks_that_stay_follow_the_server_to_another_store(cli, setup):
    setup("cursor", "--write")
    setup("cursor", "--write", "--no-hooks", "--store", cli.home / "other.db")
    assert "other.db" in (cli.home / ".cursor" / "hooks.json").read_text()


def test_codex_keeps_passing_on_the_users_own_variables(setup, config):
    config.write_text('[mcp_servers.leangraph]\nenv_vars = ["PGHOST"]\n')
    setup("codex", "--write", "--config", config)
    names = tomllib.loads(config.read_text())["mcp_servers"]["leangraph"]["env_vars"]
    assert names == ["PGHOST", "LEANGRAPH_STORE", "MEMORY_FILE_PATH"]


def test_a_path_with_a_space_is_called_in_powershell_and_known_again():
    command = ["C:/Ada O'Neil/leangraph.exe", "hook", "gemini", "--store", "${STORE}"]
    line = command_line(command, powershell=True, windows=True)
    assert line == "& 'C:/Ada O''Neil/leangraph.exe' hook gemini --store '${STORE}'"
    text = json.dumps({"hooks": {"SessionStart": [{"hooks": [{"command": line}]}]}})
    assert clients()["gemini"].hooks.commands(text) == [command]


def test_cursors_roots_lose_the_slash_before_a_drive_only_on_windows():
    assert native_path("/c:/my shop", windows=True) == "c:/my shop"
    assert native_path("/c:/my shop", windows=False) == "/c:/my shop"


def test_the_plugin_has_the_hooks_that_setup_writes(cli, setup):
    setup("claude-code", "--write", "--project", "--no-semantic")
    plugin = ROOT / "examples" / "claude-code-plugin" / "hooks" / "hooks.json"
    written = cli.folder / ".claude" / "settings.json"
    assert json.loads(plugin.read_text()) == json.loads(written.read_text())
