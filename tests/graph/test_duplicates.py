import pytest

import leangraph

A = "the nightly job copies orders into the warehouse"
B = "the nightly job copies orders into the warehouse again"
C = "and the nightly job copies orders into the warehouse again too"


def test_a_group_holds_indirect_duplicates_but_dedupe_folds_only_direct_ones(graph):
    first, second, third = (graph.remember(text, entity="jobs").fact for text in (A, B, C))
    [group] = graph.duplicates(threshold=0.9)
    assert group.facts == (first, second, third)
    assert graph.dedupe(threshold=0.9).facts == (second,)
    assert graph.get(first.id).state == "current"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Worker 1 reads from the orders queue", "Worker 2 reads from the orders queue"),
        ("The freezer is kept at 18 degrees", "The freezer is kept at -18 degrees"),
        ("The Lisbon office closes in August", "The London office closes in August"),
        ("Contractors can open the billing page", "Contractors cannot open the billing page"),
        ("Die Kasse ist mit dem Lager verbunden", "Die Kasse ist nicht mit dem Lager verbunden"),
        ("The billing job calls the ledger job", "The ledger job calls the billing job"),
        ("New hires get the benefits of plan A", "New hires get the benefits of plan"),
        ("The service needs a Python >= 3.11", "The service needs a Python <= 3.11"),
        ("The whole engine is written in C++", "The whole engine is written in C#"),
    ],
)
def test_dedupe_keeps_facts_that_may_differ(one, other):
    graph = leangraph.open(":memory:")
    graph.create_entity("a", "x", [one, other])
    assert graph.duplicates()
    assert graph.dedupe().revision is None
