import json
import shutil
from datetime import timedelta

import pytest

import leangraph
from leangraph import NotFoundError
from leangraph._model import now
from leangraph._stores.jsonl import backups, commit
from leangraph._stores.jsonl.file_names import Layout
from leangraph.results._plain import plain
from tests.support import DATA
from tests.support.files import entity, facts_of, files_in, read_records, write_records


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.jsonl"


def test_seven_daily_backups_are_kept_and_a_restore_can_be_undone(path, monkeypatch):
    graph = leangraph.open(path)
    for day in range(10):
        monkeypatch.setattr(backups, "now", lambda day=day: now() + timedelta(days=day))
        graph.remember(f"day {day}", entity="log", tags=["t"])
        graph.archive(graph.remember(f"old {day}", entity="log").fact.id)
    assert len(graph.backups()) == 7
    latest = list(graph.records())
    restored = graph.restore_backup(graph.backups()[-1])
    assert facts_of(graph) == {"log": ["day 0", "day 1", "day 2"]}
    assert (graph.stats().tags, graph.stats().archived) == ({"t": 3}, 3)
    graph.undo(restored.revision)
    assert list(graph.records()) == latest
    with pytest.raises(NotFoundError, match="There are: "):
        graph.restore_backup("../..")


@pytest.mark.parametrize("by", ["id", "entity"])
def test_purge_leaves_no_trace_in_any_file_and_keeps_the_rest(path, by):
    write_records(
        path, [entity("patient", "walrus café diagnosis"), entity("clinic", "opens at 8")]
    )
    torn = '\n{"type":"entity","name":"patient","observations":['
    torn += '"walrus caf\\u00e9 diagnosis\nother damage'
    path.write_bytes((path.read_text("utf-8") + torn).encode("utf-16"))
    graph, other = leangraph.open(path), leangraph.open(path)
    graph.relate("patient", "visits", "clinic")
    fact = graph.find_fact("patient", "diagnosis")
    graph.update(fact.id, text="walrus, second opinion")
    graph.compact()
    write_records(path, [entity("patient"), entity("clinic", "opens at 8")])
    graph.remember("closes at 6", entity="clinic")
    graph.compact()
    assert other.history().changes
    graph.purge(fact.id if by == "id" else "patient")
    for file, data in files_in(path.parent).items():
        for trace in ("walrus", *(["patient"] if by == "entity" else [])):
            assert trace.encode() not in data.replace(b"\0", b""), file
    assert "walrus" not in repr(other.history().changes)
    assert b"other damage" in files_in(path.parent)[path.with_name("memory.jsonl.unreadable")]
    for name in graph.backups():
        graph.restore_backup(name)
        assert facts_of(graph)["clinic"][0] == "opens at 8"


def test_compaction_keeps_ninety_days_of_history_and_every_fact(path, monkeypatch):
    graph = leangraph.open(path)
    with monkeypatch.context() as patch:
        patch.setattr("leangraph._graph.view.now", lambda: now() - timedelta(days=91))
        graph.archive(graph.remember("ancient").fact.id)
    graph.remember("recent")
    monkeypatch.setattr(commit, "_SMALLEST_TAIL", 0)
    graph.remember("latest")
    graph = leangraph.open(path)
    assert [change.revision for change in graph.history().changes] == [4, 3]
    assert [fact.text for fact in graph.facts(archived=True)] == ["ancient"]
    graph.undo(3)


def test_use_counts_outlive_the_process(path):
    with leangraph.open(path) as graph:
        graph.mark_used(graph.remember("walrus").fact.id)
    assert "use" in leangraph.open(path).recall("walrus").hits[0].signals


def test_a_store_of_format_1_opens_whole(tmp_path):
    """The fixture was written by the first release. It must never be regenerated."""
    store = shutil.copytree(DATA / "jsonl-format-1", tmp_path / "store")
    expected = json.loads((store / "expected.json").read_text("utf-8"))
    graph = leangraph.open(store / "memory.jsonl")
    assert graph.warnings() == ()
    assert holds(plain(list(graph.records())), expected["records"])
    assert holds(plain(graph.history(limit=99).changes), expected["history"])
    journal = store / "memory.jsonl.leangraph" / "journal.jsonl"
    assert journal.read_bytes().startswith(b'{"leangraph":1,')
    graph.undo(graph.revision)
    assert journal.read_bytes().startswith(b'{"leangraph":3,')
    migrated = leangraph.open(store / "memory.jsonl").history(limit=99).changes
    assert holds(plain(migrated[1:]), expected["history"])
    write_records(store / "memory.jsonl", [entity("shop", "removed by hand")])
    assert graph.find_fact("shop", "removed by hand").tags == ("tombstone",)
    graph.restore_backup(graph.backups()[-1])
    assert graph.stats().facts == 1


def test_reading_an_outside_edit_leaves_a_journal_in_format_1(tmp_path):
    store = shutil.copytree(DATA / "jsonl-format-1", tmp_path / "store")
    write_records(store / "memory.jsonl", [entity("shop", "by hand")])
    for _ in range(2):
        assert leangraph.open(store / "memory.jsonl").history().changes[0].effects.outside
    lines = read_records(store / "memory.jsonl.leangraph" / "journal.jsonl")
    assert (lines[0]["leangraph"], lines[-1]["change"][4:5]) == (1, ["outside edit"])
    assert len(lines[-1]["change"]) == 6


def test_rewrites_of_a_growing_journal_cost_a_fixed_multiple_of_its_size(path, monkeypatch):
    monkeypatch.setattr(commit, "_SMALLEST_TAIL", 0)
    graph, journal = leangraph.open(path), Layout(path).journal
    note, rewrites = graph.remember("note").fact.id, {}
    for n in range(100):
        graph.update(note, text=f"step {n}")
        data = journal.read_bytes()
        rewrites.setdefault(data.partition(b"\n")[0], len(data))
    assert sum(rewrites.values()) < 12 * len(data)


def holds(value, expected):
    """Equal, but for fields that later releases add."""
    if isinstance(expected, dict):
        return all(holds(value[key], item) for key, item in expected.items())
    if isinstance(expected, list):
        return len(value) == len(expected) and all(map(holds, value, expected))
    return value == expected


def test_purge_takes_only_its_own_text_from_a_damaged_line(path):
    write_records(path, [entity("a", "active")])
    path.write_bytes(
        path.read_bytes() + b'\n{"name":"b","observations":["inactive","active","only copy\n'
    )
    graph = leangraph.open(path)
    graph.purge(graph.find_fact("a", "active").id)
    assert (
        path.with_name("memory.jsonl.unreadable").read_text()
        == '{"name":"b","observations":["inactive","","only copy\n'
    )
