"""A Change says as data what it merged or reversed."""

import attrs
import pytest

from leangraph import Effects
from leangraph.protocols._rows import change_from_row, change_to_row


def latest(graph):
    return graph.history(limit=1).changes[0].effects


def test_a_merge_records_what_went_into_what(graph):
    one, two = (graph.remember(text, entity=text).fact for text in ("one", "two"))
    assert latest(graph) == Effects()
    graph.merge([one.id, two.id])
    assert latest(graph) == Effects(merged=((two.id, one.id),))
    ids = (graph.entity("two").id, graph.entity("one").id)
    graph.merge_entities("two", "one")
    assert latest(graph) == Effects(merged=(ids,))


def test_an_update_that_makes_two_facts_one_records_the_merge(graph):
    one, two = (graph.remember(text, entity="shop").fact for text in ("one", "two"))
    graph.update(one.id, text="two")
    assert latest(graph).merged == ((two.id, one.id),)


def test_an_undo_late_in_a_transaction_is_recorded(graph):
    revision = graph.remember("one", entity="shop").revision
    with graph.transaction() as tx:
        tx.remember("two", entity="ledger")
        tx.undo(revision)
    assert latest(graph) == Effects(undone=(revision,), reverses=True)


def test_a_purge_is_recorded(graph):
    graph.purge(graph.remember("one").fact.id)
    assert latest(graph) == Effects(purge=True)


@pytest.mark.parametrize(
    ("action", "effects"),
    [
        ("remember", Effects()),
        ("restore", Effects()),
        ("merge (b into a) (c into a)", Effects(merged=(("b", "a"), ("c", "a")))),
        ("remember, undo #12", Effects(undone=(12,), reverses=True)),
        ("undo session", Effects(reverses=True)),
        ("restore backup", Effects(reverses=True)),
        ("purge", Effects(purge=True)),
        ("outside edit", Effects(outside=True)),
    ],
)
def test_a_change_stored_without_effects_gets_them_from_its_wording(action, effects):
    change = change_from_row([1, "2026-01-02T03:04:05+00:00", "bot", None, action, 0])
    assert change.effects == effects
    reworded = attrs.evolve(change, action="other words")
    assert change_from_row(change_to_row(reworded)) == reworded
