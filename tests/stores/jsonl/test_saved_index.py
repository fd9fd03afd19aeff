"""The saved index of a large graph file changes no answer, whatever happens to the files."""

import os
import random
import shutil
import stat
import sys
import time
from contextlib import closing

import attrs
import pytest

import leangraph
from leangraph import Entity, Fact, Link, Relation
from leangraph._model import ANY_STATE
from leangraph._stores import disk
from leangraph._stores.jsonl import JsonlStore, file_cache, saved_index
from leangraph._stores.jsonl.file_names import Layout
from leangraph.protocols._terms import PROMINENT
from leangraph.protocols._where import Where, all_classes
from tests.benchmarks.graphs import ZipfGraph

ZIPF = ZipfGraph(700)
FIRST, SECOND = ZIPF.name(0), ZIPF.name(1)
QUERIES = [*ZIPF.queries(4), "zebra", "zebr crossing", "café"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no file modes")


@pytest.fixture
def unwritten(tmp_path):
    (tmp_path / "store").mkdir()
    return ZIPF.write(tmp_path / "store" / "memory.jsonl")


@pytest.fixture
def path(unwritten):
    with leangraph.open(unwritten) as graph:
        graph.remember("a zebra crossing by the café", entity=FIRST, tags=["road"], pinned=True)
        graph.remember("the zebra left on 2026-01-05", entity=SECOND, kind="event")
        old, new = graph.facts(entity=SECOND)[2:4]
        graph.link(new.id, "supersedes", old.id)
        graph.archive(graph.facts(entity=FIRST)[3].id)
    search(unwritten)
    assert Layout(unwritten).index.exists()
    return unwritten


@pytest.fixture
def loads(monkeypatch):
    """Grows by one whenever a graph file is parsed."""
    calls, parse = [], file_cache.parse
    monkeypatch.setattr(file_cache, "parse", lambda *args: calls.append(1) or parse(*args))
    return calls


def search(path, query="zebra"):
    with leangraph.open(path) as graph:
        return str(graph.recall(query))


def answers(store):
    with store.read() as reader:
        records = [list(reader.scan(where)) for where in all_classes()]
        some = [group[at] for group in records for at in (0, -1) if group]
        facts = Where(Fact, states=ANY_STATE)
        wheres = [
            Where(Fact),
            *(Where(type(record), keys=[record.key, "none"]) for record in some),
            *(Where(of, entities=[FIRST, "none"]) for of in (Entity, Relation, Fact)),
            Where(Link, ends=[link.source for link in records[3]]),
            attrs.evolve(facts, positions=[0, 10**6, *(record.position for record in some)]),
            attrs.evolve(facts, texts=["none", *(fact.text for fact in records[2][::50])]),
            attrs.evolve(facts, terms=[["zebra", *QUERIES]], types=["fact"], scopes=["global"]),
            attrs.evolve(facts, terms=[[PROMINENT]], tags=["road"]),
            attrs.evolve(facts, dated=True),
        ]
        found = [reader.revision, reader.last_position, records, list(reader.warnings())]
        for where in wheres:
            found += [list(reader.scan(where, limit=9, reverse=True)), reader.count(where)]
            found += [reader.tally(where, facet) for facet in ("entity", "type", "text")]
            found.append(list(reader.locate(where, 7).items()) if where.of is Fact else None)
        found += [reader.frequencies({*QUERIES}), reader.terms(prefix="ze", limit=99)]
        found += [reader.terms(containing="ebr", limit=9), list(reader.changes(about=[FIRST]))]
        found += [reader.terms(containing=part, limit=99) for part in ("a", "a\nb", "=n", "")]
        found.append(reader.terms(prefix="z", containing="ra", limit=9))
        found.append(list(reader.edits(reader.revision)))
    graph = leangraph.open(store)
    return [*found, *(str(graph.context(query)) for query in QUERIES), str(graph.brief())]


def cached(path):
    return answers(JsonlStore(path))


def uncached(path):
    store = JsonlStore(path)
    store.oddities()  # This loads the files.
    return answers(store)


def replace(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


def test_a_new_process_answers_alike_without_parsing_the_graph_file(path, loads):
    found = cached(path)
    assert not loads
    assert found == uncached(path)


def test_the_index_still_serves_after_writes(path, loads):
    with leangraph.open(path) as graph:
        graph.remember("another zebra", entity="a new entity")
        graph.update(graph.find_fact(FIRST, "crossing").id, tags=["changes only the journal"])
        graph.forget(graph.find_fact(SECOND, "zebra left").id)
    loads.clear()
    found = cached(path)
    assert not loads
    assert found == uncached(path)


def test_a_process_that_has_searched_keeps_its_index_of_terms_when_it_writes(path):
    with leangraph.open(path) as other:
        other.update(other.find_fact(FIRST, "crossing").id, text="a zebra on the road")
        other.forget(other.find_fact(SECOND, "zebra left").id)
        other.remember("another zebra", entity="a new entity")
    store = JsonlStore(path)
    answers(store)
    with store.write():
        assert store._cache.state.tables.has_terms
    assert answers(store) == uncached(path)


def test_answers_agree_through_writes_hand_edits_undo_and_purge(path):
    rng, open_store = random.Random(1), JsonlStore(path)
    with leangraph.open(path) as graph:

        def any_fact():
            return rng.choice(graph.facts(entity=ZIPF.name(rng.randrange(3))))

        steps = [
            lambda: graph.remember(f"zebra {ZIPF.sentence(rng)}", entity=FIRST),
            lambda: graph.update(any_fact().id, text=f"zebra {ZIPF.sentence(rng)}"),
            lambda: graph.archive(any_fact().id),
            lambda: (graph.forget(any_fact().id), cached(path), graph.undo(graph.revision)),
            lambda: graph.update_entity(ZIPF.name(5), new_name="zebra house"),
            lambda: replace(path, any_fact().text.encode(), b"a zebra by hand"),
            lambda: graph.purge(any_fact().id),
        ]
        for step in rng.sample(steps, len(steps)):
            step()
            assert cached(path) == answers(open_store) == uncached(path)


@pytest.mark.parametrize("after_a_write", [False, True])
def test_an_edit_that_leaves_the_size_and_times_alone_is_seen(path, monkeypatch, after_a_write):
    moment = time.time_ns()
    stamp = disk.stamp
    monkeypatch.setattr(disk, "stamp", lambda at: stamp(at)._replace(mtime=moment, ctime=moment))
    monkeypatch.setattr(time, "time_ns", lambda: moment)
    Layout(path).index.unlink()
    search(path)
    with leangraph.open(path) as reader:
        if after_a_write:
            with leangraph.open(path) as writer:
                writer.remember("one more", entity=FIRST)
        assert "crossing" in str(reader.recall("zebra"))
        replace(path, b"zebra crossing", b"zebra painting")
        assert "painting" in search(path)
        assert "painting" in str(reader.recall("zebra"))


def test_an_edit_that_a_write_had_to_merge_is_seen(path, monkeypatch):
    write = disk.write

    def edit_once(target, *args, **options):
        if target.name.startswith(disk.STAGED) and b"crossing" in path.read_bytes():
            replace(path, b"zebra crossing", b"zebra painting")
        write(target, *args, **options)

    with leangraph.open(path) as graph, graph.transaction() as transaction:
        transaction.remember("one more", entity=SECOND)
        monkeypatch.setattr(disk, "write", edit_once)
    assert "painting" in search(path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"crossing", b"painting"),
        lambda data: data.replace(b"leangraph index ", b"leangraph index 9"),
    ],
)
def test_a_damaged_index_is_ignored_and_replaced(path, loads, damage):
    index = Layout(path).index
    index.write_bytes(damage(index.read_bytes()))
    assert "crossing" in search(path)
    assert "crossing" in search(path)
    assert len(loads) == 1


def test_damage_to_the_journal_is_reported_as_without_an_index(path):
    replace(Layout(path).journal, b'"road"', b'"toad"')
    with closing(JsonlStore(path)) as store, store.read() as reader:
        assert "damaged" in reader.warnings()[0]


def test_an_archive_that_appears_later_is_taken_in(path):
    (path.parent / "archive").mkdir()
    (path.parent / "archive" / f"{FIRST}.md").write_text("- an old giraffe\n")
    with closing(JsonlStore(path)) as store, store.read() as reader:
        assert reader.count(Where(Fact, states=["archived"], texts=["an old giraffe"])) == 1


def test_an_index_that_many_writes_have_passed_is_made_anew(path, loads, monkeypatch):
    monkeypatch.setattr(saved_index, "_LONGEST_TAIL", 100)
    with leangraph.open(path) as graph:
        graph.remember("another zebra", entity=FIRST)
    loads.clear()
    assert "another" in search(path)
    assert "another" in search(path)
    assert len(loads) == 1


def test_a_file_without_a_journal_gets_an_index_and_its_edits_can_be_undone(unwritten, loads):
    search(unwritten)
    with leangraph.open(unwritten) as graph:
        text = graph.facts(entity=FIRST)[0].text
        assert len(loads) == 1
        replace(unwritten, text.encode(), b"a zebra by hand")
        graph.undo(graph.history().changes[0].revision)
    assert text in unwritten.read_text()


def test_a_cache_that_cannot_be_written_only_costs_time(path):
    shutil.rmtree(Layout(path).cache)
    Layout(path).cache.write_text("not a folder")
    assert "crossing" in search(path)


@posix_only
@pytest.mark.parametrize("has_index", [False, True])
def test_reads_work_in_a_read_only_folder(path, loads, has_index):
    if os.geteuid() == 0:
        pytest.skip("root can write anywhere")
    layout = Layout(path)
    if not has_index:
        layout.index.unlink()
    folders = (layout.cache, layout.folder, path.parent)
    for folder in folders:
        folder.chmod(0o500)
    try:
        assert "crossing" in search(path)
        assert layout.index.exists() == has_index == (not loads)
    finally:
        for folder in folders:
            folder.chmod(0o700)


@posix_only
def test_the_index_has_the_mode_of_the_graph_file(path):
    index = Layout(path).index
    path.chmod(0o600)
    search(path)
    assert stat.S_IMODE(index.stat().st_mode) == 0o600
    index.unlink()
    path.chmod(0o640)
    search(path)
    assert stat.S_IMODE(index.stat().st_mode) == 0o640


def purge_crossing(path):
    with leangraph.open(path) as graph:
        graph.purge(graph.find_fact(FIRST, "crossing").id)


def files_with_crossing(path):
    files = (file for file in path.parent.rglob("*") if file.is_file())
    return [file for file in files if b"crossing" in file.read_bytes()]


def test_purge_erases_the_index(path):
    assert Layout(path).index in files_with_crossing(path)
    purge_crossing(path)
    assert not files_with_crossing(path)
    search(path)
    assert not files_with_crossing(path)


@pytest.mark.parametrize("step", ["save", "pack"])
def test_a_reader_does_not_save_what_was_purged_meanwhile(path, monkeypatch, step):
    if step == "pack" and sys.platform == "win32":
        pytest.skip("Windows cannot delete an open file")
    original = getattr(saved_index, step)

    def after_a_purge(argument):
        monkeypatch.setattr(saved_index, step, original)
        purge_crossing(path)
        return original(argument)

    Layout(path).index.unlink()
    monkeypatch.setattr(saved_index, step, after_a_purge)
    assert "crossing" in search(path)
    assert not files_with_crossing(path)
