"""After a purge, the text is gone, or the answer says where it remains."""

from contextlib import contextmanager

import pytest

import leangraph
from leangraph._stores.memory import MemoryStore

SECRET = 'Zoë lives at "12 Quillfeather Lane"'


def past(graph):
    return repr(graph.history(limit=1_000).changes)


def facts_named(purged):
    """A store adds places of its own, such as files."""
    return tuple(place for place in purged.remains if "fact " in place)


def test_a_clean_purge_names_no_place():
    graph = leangraph.open(":memory:")
    graph.remember("Zoë lives in town", entity="a")
    purged = graph.purge(graph.remember(SECRET, entity="a").fact.id)
    assert (purged.remains, str(purged)) == ((), "Erased 1 fact and 0 other records.")


@pytest.mark.parametrize("how", ["update", "restore", "merge entities"])
def test_a_purge_reaches_a_fact_that_was_merged_in_without_being_asked(graph, how):
    other = graph.remember("walrus", entity="b" if how == "merge entities" else "a").fact
    graph.update(other.id, text="same")
    if how == "restore":
        target = graph.remember("other words", entity="a").fact
        graph.archive(other.id)
        graph.update(target.id, text="same")
        graph.restore(other.id)
    elif how == "update":
        target = graph.remember("other words", entity="a").fact
        graph.update(target.id, text="same")
    else:
        target = graph.remember("same", entity="a").fact
        graph.merge_entities("b", "a")
    graph.update(target.id, text="reworded")
    graph.purge(target.id)
    assert "walrus" not in past(graph)


def test_purging_an_entity_reaches_what_was_merged_into_its_facts(graph):
    ids = [graph.remember(f"walrus {name}", entity=name).fact.id for name in "abc"]
    graph.merge(ids[1:])
    graph.merge(ids[:2])
    assert facts_named(graph.purge("a")) == ()
    assert "walrus" not in past(graph)


def test_a_purge_names_the_other_facts_that_hold_or_held_the_text(graph):
    reworded = graph.remember(SECRET, entity="a").fact
    graph.update(reworded.id, text="moved away")
    quoting = graph.remember(f"note that {SECRET}, upstairs", entity="b").fact
    in_metadata = graph.remember("an address", entity="b", metadata={"at": [SECRET]}).fact
    deleted = graph.remember(SECRET, entity="c").fact
    graph.forget(deleted.id)
    purged = graph.purge(graph.remember(SECRET, entity="a").fact.id)
    assert facts_named(purged) == (
        f"fact {quoting.id} on b",
        f"fact {in_metadata.id} on b",
        f"the history of fact {deleted.id} on c",
        f"the history of fact {reworded.id} on a",
    )
    assert all(place in str(purged) for place in purged.remains)
    for fact in (quoting, in_metadata, deleted, reworded):
        graph.purge(fact.id)
    assert "Quillfeather" not in past(graph)


def test_purging_an_entity_names_the_facts_that_mention_it(graph):
    graph.remember("prefers email", entity="Dana")
    mention = graph.remember("ask Dana first", entity="shop").fact
    graph.remember("Danajean is someone else", entity="shop")
    assert facts_named(graph.purge("Dana")) == (f"fact {mention.id} on shop",)


def test_a_purge_names_the_places_that_the_store_could_not_clean():
    class WithTapes(MemoryStore):
        @contextmanager
        def write(self):
            with super().write() as writer:
                erase = writer.erase
                writer.erase = lambda records: erase(records) or ["last week's tape"]
                yield writer

    graph = leangraph.open(WithTapes())
    purged = graph.purge(graph.remember(SECRET).fact.id)
    assert str(purged).endswith("The text remains in: last week's tape.")
