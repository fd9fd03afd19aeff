"""The server as a script uses it: raw lines, sent without waiting for the replies."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import pytest

import leangraph
from tests.support import program
from tests.support.mcp import new_entity

posix = pytest.mark.skipif(os.name != "posix", reason="uses signals")


def line(method, id_=None, **params):
    message = {"jsonrpc": "2.0", "method": method, "params": params}
    return json.dumps(message if id_ is None else {**message, "id": id_}).encode() + b"\n"


def tool(id_, name, **arguments):
    return line("tools/call", id_, name=name, arguments=arguments)


OPENING = line(
    "initialize",
    "hello",
    protocolVersion="2025-06-18",
    capabilities={},
    clientInfo={"name": "t", "version": "1"},
) + line("notifications/initialized")


@contextmanager
def started(store, **streams):
    streams = {**dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE), **streams}
    with subprocess.Popen([program("leangraph-mcp"), "--store", store], **streams) as server:
        try:
            yield server
        finally:
            server.kill()


def piped(store, *lines):
    """The replies after the handshake's."""
    with started(store) as server:
        output, _ = server.communicate(OPENING + b"".join(lines), timeout=120)
    assert server.returncode == 0
    return [reply for reply in map(json.loads, output.splitlines()) if reply["id"] != "hello"]


def test_piped_requests_take_effect_in_order_and_are_all_answered(tmp_path):
    lines = []
    for n in range(20):
        lines += [
            tool(f"write {n}", "create_entities", **new_entity("shop", f"port {n}.")),
            tool(f"read {n}", "open_nodes", names=["shop"]),
            line("resources/read", f"resource {n}", uri="memory://knowledge-graph"),
            tool(f"delete {n}", "delete_entities", entityNames=["shop"]),
        ]
    replies = {r["id"]: str(r["result"]) for r in piped(tmp_path / "memory.db", *lines)}
    assert len(replies) == len(lines)
    for n in range(20):
        assert f"port {n}." in replies[f"read {n}"]
        assert f"port {n}." in replies[f"resource {n}"]
    assert not (tmp_path / "memory.db-wal").exists()


def test_a_cancelled_request_does_not_keep_the_server_from_ending(tmp_path):
    writes = [tool(n, "create_entities", **new_entity(f"e{n}")) for n in range(30)]
    cancel = line("notifications/cancelled", requestId=29)
    replies = piped(tmp_path / "memory.jsonl", *writes, cancel, tool(30, "read_graph"))
    assert {reply["id"] for reply in replies} | {29} == set(range(31))


def test_requests_are_read_from_a_file_whose_last_line_has_no_end(tmp_path):
    (script := tmp_path / "script").write_bytes(b"\xef\xbb\xbf" + OPENING + line("ping", 1).strip())
    with script.open("rb") as stdin, started(":memory:", stdin=stdin) as server:
        output, _ = server.communicate(timeout=60)
    assert [json.loads(reply)["id"] for reply in output.splitlines()] == ["hello", 1]


def test_each_malformed_request_gets_an_error_and_the_next_is_served():
    cases = {
        b"{bad json": (None, -32700),
        b"[" * 100_000: (None, -32700),
        b'{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":"caf\xe9"}}': (1, -32700),
        b'{"jsonrpc":"2.0","id":2,"params":{}}': (2, -32600),
        b'{"jsonrpc":"1.0","id":3,"method":"ping"}': (3, -32600),
        b'{"jsonrpc":"2.0","id":4,"method":"ping","params":7}': (4, -32600),
        b'{"jsonrpc":"2.0","id":{},"method":"ping"}': (None, -32600),
        b'{"jsonrpc":"2.0","id":true,"method":"ping"}': (None, -32600),
        b'[{"jsonrpc":"2.0","id":5,"method":"ping"}]': (None, -32600),
        b"42": (None, -32600),
        b"x" * ((64 << 20) + 100_000): (None, -32600),
        tool(6, "no_such_tool"): (6, -32602),
    }
    replies = piped(":memory:", *(case + b"\n \n" for case in cases), line("ping", "last"))
    errors = [(reply["id"], reply["error"]["code"]) for reply in replies if "error" in reply]
    assert errors == list(cases.values())
    assert [reply["id"] for reply in replies if "result" in reply] == ["last"]


def test_half_an_emoji_is_replaced_and_all_other_text_is_kept(tmp_path):
    facts = ["well \ud83d", "\ude00 \ud83d😀", r"the escape \ud83d"]
    piped(tmp_path / "m.jsonl", tool(1, "create_entities", **new_entity("shop", *facts)))
    stored = json.loads((tmp_path / "m.jsonl").read_bytes())["observations"]
    assert stored == ["well \ufffd", "\ufffd \ufffd😀", r"the escape \ud83d"]


def test_a_line_without_end_stops_the_server():
    with started(":memory:", bufsize=0) as server:
        with suppress(OSError):
            for _ in range(400):
                server.stdin.write(b"y" * (1 << 20))
        assert server.wait(60) == 2
        assert b"64 MB" in server.stdout.read()
        assert b"no line break" in server.stderr.read()


@posix
@pytest.mark.parametrize(("stop", "code"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_a_signal_leaves_every_write_in_the_database_file(tmp_path, stop, code):
    def hear_ctrl_c():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with started(tmp_path / "memory.db", preexec_fn=hear_ctrl_c) as server:
        server.stdin.write(OPENING + tool(1, "create_entities", **new_entity("shop")))
        server.stdin.flush()
        assert [json.loads(server.stdout.readline())["id"] for _ in range(2)] == ["hello", 1]
        server.send_signal(stop)
        assert server.wait(60) == code
        assert server.stderr.read() == b""
    assert not (tmp_path / "memory.db-wal").exists()
    with leangraph.open(tmp_path / "memory.db") as graph:
        assert graph.entity("shop")
