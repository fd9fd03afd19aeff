A = "the nightly job copies orders into the warehouse"
B = "the nightly job copies orders into the warehouse again"
C = "and the nightly job copies orders into the warehouse again too"


def test_a_group_holds_indirect_duplicates_but_dedupe_folds_only_direct_ones(graph):
    first, second, third = (graph.remember(text, entity="jobs").fact for text in (A, B, C))
    [group] = graph.duplicates(threshold=0.9)
    assert group.facts == (first, second, third)
    assert graph.dedupe(threshold=0.9).facts == (second,)
    assert graph.get(first.id).state == "current"
