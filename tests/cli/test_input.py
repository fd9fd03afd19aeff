import io
from contextlib import suppress

import pytest

import leangraph
from leangraph._cli import main, transfer
from leangraph._formats import json_files
from leangraph._limits import INPUT_BYTES


@pytest.mark.parametrize(("command", "code"), [("add", 2), ("search", 2), ("inject", 0)])
def test_input_past_the_limit_is_refused_before_it_ends(cli, command, code):
    with cli.start(command, bufsize=0) as process:
        with suppress(OSError):
            process.stdin.write(b"y" * (INPUT_BYTES + 1))
        assert process.wait(120) == code
        assert b"over the limit of 16 MB" in process.stderr.read()
    assert not cli.store.exists()


@pytest.mark.parametrize("start", [b"# Notes\n- ", b'{"name":"', b"SQLite format 3\0"])
def test_an_import_from_a_pipe_has_a_limit(cli, monkeypatch, capsys, start):
    monkeypatch.setattr(transfer, "DOCUMENT_BYTES", 2 << 20)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(start + b"yes " * (1 << 20))))
    assert main(["import", "-", "--store", str(cli.store)]) == 2
    assert "over the limit of 2 MB" in capsys.readouterr().err
    assert not cli.store.exists()


def test_an_imported_json_line_has_a_limit_that_many_short_lines_do_not_reach(memory, monkeypatch):
    monkeypatch.setattr(json_files, "DOCUMENT_BYTES", 2 << 20)
    line = b'{"type":"entity","name":"a","entityType":"b","observations":["c"]%s}\n'
    with pytest.raises(leangraph.InputError, match="over the limit of 2 MB"):
        leangraph.import_from(memory, io.BytesIO(line % (b" " * (3 << 20))))
    assert memory.revision == 0
    leangraph.import_from(memory, io.BytesIO(line % (b" " * 100_000) * 40))
    assert memory.stats().facts == 1


@pytest.mark.parametrize("variable", ["MEMORY_FILE_PATH", "LEANGRAPH_STORE"])
def test_a_relative_store_in_the_environment_is_reported_with_where_it_led(cli, variable):
    warning = cli.run("add", "a fact", env={variable: "data/memory.jsonl"})[1]
    assert f"{variable} is a relative path" in warning
    assert str(cli.folder / "data" / "memory.jsonl") in warning
    assert cli.run("add", "a fact", env={variable: "~/memory.jsonl"})[1] == ""


def test_the_server_reports_a_relative_store_too(cli):
    log = cli.run(name="leangraph-mcp", env={"MEMORY_FILE_PATH": "memory.jsonl"})[1]
    assert str(cli.folder / "memory.jsonl") in log
