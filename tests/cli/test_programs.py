import json
import os
import re
import shlex
import signal
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

import leangraph
from leangraph.tools import Toolbox
from tests.support import ROOT

PLUGIN = ROOT / "examples" / "claude-code-plugin"


def test_mcp_hands_its_arguments_and_streams_to_the_server(cli):
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    with cli.start("--store", "a.jsonl", "mcp", "--tools", "engram") as process:
        process.stdin.write(json.dumps(request).encode() + b"\n")
        process.stdin.flush()
        assert "memory_search" in json.loads(process.stdout.readline())["result"]["instructions"]


def test_the_server_takes_memory_leans_flags(cli, memory):
    def server(*arguments):
        return cli(*arguments, name="leangraph-mcp")

    days = (f"2026-01-{day:02}: released" for day in range(1, 18))
    memory.load(leangraph.Fact(id="", entity="api", text=text) for text in days)
    assert "over-budget" in server("--lint")
    assert "Archived 2 facts" in server("--compact")
    assert server("--protocol") == cli("protocol")
    server("--skill", "skills")
    assert (cli.folder / "skills" / "memory-graph" / "SKILL.md").exists()


@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C")
def test_ui_prints_its_link_and_serves_until_interrupted(cli):
    with cli.start("ui", "--demo", "--no-open") as process:
        try:
            link = urlsplit(process.stdout.readline().decode().strip())
            connection = HTTPConnection("127.0.0.1", link.port, timeout=120)
            connection.request("GET", "/")
            assert connection.getresponse().status == 200
            connection.close()
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(120) == 0
    assert not cli.store.exists()


def test_the_protocols_tools_exist_and_its_commands_work(cli, memory):
    rows = re.findall(r"\| `(\w+)`.*\| `leangraph (.*)` \|", cli("protocol"))
    assert {tool for tool, _ in rows} < {tool.name for tool in Toolbox("graph").tools}
    memory.create_entity("ledger", "database")
    for _, command in rows[3:] + rows[:3]:
        out = cli(*shlex.split(command))
    assert "Retries a charge 5 times" in out


def test_a_skill_that_the_user_edited_is_backed_up(cli):
    (folder := cli.folder / "memory-graph").mkdir()
    (folder / "SKILL.md").write_text("my own words")
    assert cli.json("skill", ".")["changed"]
    assert not cli.json("skill", ".")["changed"]
    assert [path.read_text() for path in cli.home.rglob("*.bak")] == ["my own words"]


def test_the_plugin_is_up_to_date(cli):
    cli("skill", "skills")
    skill = "skills/memory-graph/SKILL.md"
    assert (PLUGIN / skill).read_text("utf-8") == (cli.folder / skill).read_text("utf-8")
    manifest = json.loads((PLUGIN / ".claude-plugin" / "plugin.json").read_text())
    [server] = json.loads((PLUGIN / ".mcp.json").read_text())["mcpServers"].values()
    assert cli("--version", name=server["command"]).strip() == manifest["version"]


@pytest.mark.parametrize(
    ("event", "expected"), [("SessionStart", "by rsync"), ("UserPromptSubmit", "by rsync")]
)
def test_the_plugins_hooks_answer(cli, memory, event, expected):
    memory.remember("Releases go out by rsync")
    [matcher] = json.loads((PLUGIN / "hooks" / "hooks.json").read_text())["hooks"][event]
    name, *arguments = shlex.split(matcher["hooks"][0]["command"])
    payload = {"hook_event_name": event, "cwd": str(cli.folder), "prompt": "do the releases"}
    assert expected in cli(*arguments, name=name, input=json.dumps(payload))
