import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from leangraph._cli.clients import clients
from tests.support import ROOT, program

SERVER = program("leangraph-mcp")
PLAIN = {"command": SERVER, "args": []}
LOCAL = {"type": "local", "command": [SERVER], "enabled": True}
CLINE = ".config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"
FILES = {
    "claude-code": (".claude.json", "mcpServers", {"type": "stdio", **PLAIN}),
    "claude-desktop": (".config/Claude/claude_desktop_config.json", "mcpServers", PLAIN),
    "cline": (CLINE, "mcpServers", PLAIN),
    "cursor": (".cursor/mcp.json", "mcpServers", PLAIN),
    "gemini": (".gemini/settings.json", "mcpServers", PLAIN),
    "mimo-code": (".config/mimocode/mimocode.jsonc", "mcp", LOCAL),
    "opencode": (".config/opencode/opencode.json", "mcp", LOCAL),
    "vscode": (".config/Code/User/mcp.json", "servers", {"type": "stdio", **PLAIN}),
    "windsurf": (".codeium/windsurf/mcp_config.json", "mcpServers", PLAIN),
    "zed": (".config/zed/settings.json", "context_servers", PLAIN),
}


@pytest.fixture
def config(cli):
    return cli.folder / "config.json"


def test_twelve_clients_are_listed_and_documented(cli):
    assert cli.json("setup").keys() == {*FILES, "codex", "jetbrains"}
    page = (ROOT / "docs" / "clients.md").read_text("utf-8")
    assert all(f"| `{name}` |" in page for name in clients())


@pytest.mark.skipif(sys.platform != "linux", reason="these are the paths on Linux")
@pytest.mark.parametrize("client", FILES)
def test_what_is_printed_is_what_is_written(cli, client):
    path, section, entry = FILES[client]
    printed = json.loads(cli("setup", client))
    assert list(cli.home.iterdir()) == []
    cli("setup", client, "--write")
    assert json.loads((cli.home / path).read_text()) == printed == {section: {"leangraph": entry}}


def test_clients_without_a_json_file_are_set_up_by_hand(cli):
    assert tomllib.loads(cli("setup", "codex")) == {"mcp_servers": {"leangraph": PLAIN}}
    assert json.loads(cli("setup", "JetBrains")) == {"mcpServers": {"leangraph": PLAIN}}
    assert "config.toml" in cli.fails(2, "setup", "codex", "--write")


def test_the_command_works_with_no_path_and_from_any_folder(cli):
    options = ["--tools", "notes", "--read-only"]
    printed = cli.json("setup", "cursor", *options, env={"LEANGRAPH_STORE": "team.jsonl"})
    entry = printed["mcpServers"]["leangraph"]
    assert entry["args"] == ["--store", str(cli.folder / "team.jsonl"), *options]
    bare = {**cli.env, "PATH": ""}
    command = [entry["command"], *entry["args"], "--lint"]
    assert b"No problems" in subprocess.check_output(command, env=bare, cwd=cli.home)


def test_write_and_remove_keep_every_other_byte(cli, config):
    before = (
        '\ufeff// My settings\r\n{\r\n\t"theme": "Café", /* dark */\r\n'
        '\t"context_servers": {\r\n\t\t"memory": {"command": "npx"}, // old\r\n\t},\r\n}\r\n'
    ).encode()
    config.write_bytes(before)
    written = cli.json("setup", "zed", "--write", "--config", config)
    assert Path(written["backup"]).read_bytes() == before
    assert b'\r\n\t\t"leangraph": {\r\n\t\t\t"command"' in config.read_bytes()
    assert not cli.json("setup", "zed", "--write", "--config", config)["changed"]
    cli("setup", "zed", "--remove", "--config", config)
    assert config.read_bytes() == Path(written["backup"]).read_bytes() == before


def test_a_second_write_keeps_the_users_own_keys(cli):
    old = {"command": "moved", "env": {"MEMORY_OBS_MAX": "30"}}
    (path := cli.folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"leangraph": old}}))
    cli("setup", "claude-code", "--write", "--project")
    entry = json.loads(path.read_text())["mcpServers"]["leangraph"]
    assert (entry["command"], entry["env"]) == (SERVER, old["env"])


def test_an_entry_that_replaces_a_remote_server_loses_its_address(cli, config):
    old = {"type": "http", "url": "http://localhost:1/mcp", "headers": {"a": "b"}, "timeout": 5}
    config.write_text(json.dumps({"mcpServers": {"memory": old}}))
    cli("setup", "cursor", "--write", "--name", "memory", "--config", config)
    assert json.loads(config.read_text())["mcpServers"] == {"memory": {"timeout": 5, **PLAIN}}


def test_an_entry_that_stands_twice_is_removed_twice(cli, config):
    config.write_text('{"mcpServers": {"leangraph": {}, "other": {}, "leangraph": {}}}')
    cli("setup", "cursor", "--remove", "--config", config)
    assert json.loads(config.read_text()) == {"mcpServers": {"other": {}}}


def test_a_namespace_that_looks_like_an_option_reaches_the_server(cli):
    entry = cli.json("setup", "cursor", "--namespace=-a")["mcpServers"]["leangraph"]
    assert "No problems" in cli(*entry["args"], "--lint", name="leangraph-mcp")


@pytest.mark.skipif(os.name != "posix", reason="needs modes and links")
def test_a_linked_private_file_stays_linked_and_private(cli, config):
    (real := cli.home / "dotfile").write_text("{}")
    real.chmod(0o600)
    config.symlink_to(real)
    backup = Path(cli.json("setup", "cursor", "--write", "--config", config)["backup"])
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
