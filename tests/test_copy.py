from contextlib import contextmanager
from itertools import pairwise, product
from pathlib import Path

import attrs
import pytest

import leangraph
from leangraph._stores.memory import MemoryStore
from tests.support.locations import KINDS


@pytest.fixture
def place(new_location):
    return lambda kind: MemoryStore() if kind == "memory" else new_location(kind)


def fill(location, namespace="default"):
    with leangraph.open(location, namespace=namespace) as graph:
        old = graph.remember("listens on port 8080", entity="shop", metadata={"a": [1]}).fact
        new = graph.remember(f"port 9090 for {namespace:.20}", entity="shop", replaces=old.id).fact
        graph.using(agent="ana").create_entity("app", "client", ["東京のメモ", "to be deleted"])
        graph.relate("app", "calls", "shop")
        graph.archive(graph.find_fact("app", "東京のメモ").id)
        graph.forget(graph.find_fact("app", "to be deleted").id)
        graph.mark_used(new.id)
    return location


def content(location, namespace="default"):
    with leangraph.open(location, namespace=namespace) as graph:
        hits = [(hit.fact.id, dict(hit.signals)) for hit in graph.recall("port").hits]
        return graph.revision, list(graph.records()), graph.history().changes, hits


@pytest.mark.parametrize(("one", "other"), list(product(KINDS, KINDS)))
def test_any_store_is_copied_to_any_other_with_its_history(place, one, other):
    source, target, done = fill(place(one)), place(other), []
    before = content(source)
    copied = leangraph.copy(source, target, progress=done.append)
    assert content(target) == content(source) == before
    assert (copied.records, copied.changes, done[-1]) == (7, 6, 7)
    assert str(copied).startswith("Copied 7 records and 6 changes from ")
    with leangraph.open(target) as graph:
        assert graph.undo(6).revision == 7
        assert graph.recall("deleted").hits


def test_a_copy_works_in_batches(place, monkeypatch):
    monkeypatch.setattr("leangraph._copy._BATCH", 2)
    monkeypatch.setattr("leangraph._stores.sql.writer._BATCH", 2)
    monkeypatch.setattr("leangraph._stores.sql.history._PAGE", 2)
    source, target, done = fill(place("memory")), place("sqlite"), []
    leangraph.copy(source, target, progress=done.append)
    assert (content(target), done) == (content(source), [2, 4, 6, 7])


def test_every_namespace_comes_along(place):
    names = ["default", "Ana B.", "利用者", "x" * 300]
    stops = [place(kind) for kind in ("jsonl", "sqlite", "postgres", "jsonl")]
    for name in names:
        fill(stops[0], name)
    for source, target in pairwise(stops):
        assert "in 4 namespaces" in str(leangraph.copy(source, target))
    assert [content(stops[-1], n) for n in names] == [content(stops[0], n) for n in names]


def test_one_namespace_can_join_a_store_in_use_and_the_rest_are_named(place):
    source = fill(fill(place("sqlite")), "ana")
    copied = leangraph.copy(source, source, namespace="ana", target_namespace="bo")
    assert content(source, "bo") == content(source, "ana")
    assert str(copied).endswith("Not copied: 1 other namespace (default).")


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("namespace", ["default", "other"])
def test_a_target_that_is_not_empty_is_refused(place, kind, namespace):
    source, target = fill(place("memory")), fill(place(kind), namespace)
    before = content(target), content(target, namespace)
    with pytest.raises(leangraph.ConflictError, match=f"is not empty .namespace {namespace}"):
        leangraph.copy(source, target)
    assert (content(target), content(target, namespace)) == before


def test_a_target_with_only_history_or_unreadable_lines_is_not_empty(place):
    source, undone, damaged = fill(place("memory")), place("sqlite"), Path(place("jsonl"))
    with leangraph.open(undone) as graph:
        graph.undo(graph.remember("gone").revision)
    damaged.write_text("my own notes\n")
    for target in (undone, damaged):
        with pytest.raises(leangraph.ConflictError, match="is not empty"):
            leangraph.copy(source, target)
    assert damaged.read_text() == "my own notes\n"


def test_a_mistyped_source_is_an_error_and_creates_nothing(place, tmp_path):
    with pytest.raises(leangraph.NotFoundError, match=r"nothing to copy from .*memory\.jsonl"):
        leangraph.copy(place("jsonl"), place("sqlite"))
    assert not list(tmp_path.iterdir())


def test_a_store_object_cannot_take_several_namespaces(place):
    source, target = fill(fill(place("sqlite")), "ana"), MemoryStore()
    with pytest.raises(leangraph.InputError, match="holds one namespace"):
        leangraph.copy(source, target)
    assert content(target)[0] == 0


@pytest.mark.parametrize("kind", KINDS)
def test_the_revision_of_a_pruned_history_is_kept(place, kind):
    source, target = fill(place("sqlite")), place(kind)
    with leangraph.open(source) as graph:
        graph.prune_history(days=0)
    assert leangraph.copy(source, target).changes == 0
    assert content(target) == content(source)


def test_another_server_s_file_is_copied_and_its_damage_is_reported(place):
    source, target = Path(place("jsonl")), place("sqlite")
    text = '{"type":"entity","name":"shop","entityType":"x","observations":["port 1"]}\n{"bro\n'
    source.write_text(text)
    assert "The source warns: " in str(leangraph.copy(source, target))
    assert content(target)[1] == content(source)[1]
    assert source.read_text() == text


def test_a_copy_that_is_interrupted_leaves_the_target_empty(place):
    def interrupt(_):
        raise KeyboardInterrupt

    source, target = fill(place("memory")), place("sqlite")
    with pytest.raises(KeyboardInterrupt):
        leangraph.copy(source, target, progress=interrupt)
    assert leangraph.copy(source, target).records == 7


@pytest.mark.parametrize("lost", ["metadata", "edits"])
def test_a_target_that_loses_something_fails_the_verification(place, lost):
    class Lossy(MemoryStore):
        @contextmanager
        def write(self):
            with super().write() as writer:
                yield writer
                records, history = writer.seeded[:2]
                if lost == "edits":
                    history[0] = attrs.evolve(history[0], edits=history[0].edits[1:])
                else:
                    at = next(n for n, r in enumerate(records) if getattr(r, "metadata", None))
                    records[at] = attrs.evolve(records[at], metadata=None)

    with pytest.raises(leangraph.StoreError, match="differs from its source"):
        leangraph.copy(fill(place("memory")), Lossy())
