import json
import subprocess

import pytest

from tests.support import program

CLIENT = {"name": "test", "version": "1"}
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}


@pytest.mark.parametrize(
    ("method", "params", "answered"),
    [("initialize", HELLO, [2]), ("tools/list", {"_meta": META}, [1, 2])],
)
def test_a_probe_that_the_client_gave_up_on_does_not_choose_the_protocol(
    tmp_path, method, params, answered
):
    requests = [
        {"jsonrpc": "2.0", "id": 1, "method": "server/discover", "params": {"_meta": META}},
        {"jsonrpc": "2.0", "id": 2, "method": method, "params": params},
    ]
    done = subprocess.run(
        [program("leangraph-mcp"), "--store", tmp_path / "memory.jsonl"],
        input="".join(f"{json.dumps(request)}\n" for request in requests),
        capture_output=True,
        encoding="utf-8",
        timeout=60,
    )
    replies = map(json.loads, done.stdout.splitlines())
    assert sorted(reply["id"] for reply in replies if "result" in reply) == answered
