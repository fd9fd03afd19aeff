import pytest

import leangraph
from leangraph import InputError, estimate_tokens
from leangraph.tools import Toolbox


@pytest.mark.parametrize(
    ("text", "real"),
    [
        # Counted with cl100k_base.
        ("3f2a9c01b7e4d5 8c1d0e77ab3f42", 25),
        ("getUserById(req.params.id, {retry: 3})", 12),
        ("2026-03-02 10.0.0.1:8080 v1.2.3", 23),
        ("Deploy with the release script, and never by hand.", 11),
    ],
)
def test_the_estimate_is_close_to_a_real_count(text, real):
    assert 0.9 * real <= estimate_tokens(text) <= 1.4 * real


@pytest.mark.parametrize("counter", [len, lambda text: len(text.split())])
def test_a_graph_holds_its_answers_to_its_own_counter(counter):
    graph = leangraph.open(":memory:", count_tokens=counter)
    graph.create_entity("shop", "x", [f"internationalisation option {n}" for n in range(200)])
    answers = (
        graph.recall("option", max_tokens=200, limit=99),
        graph.context("option", max_tokens=200, limit=99),
        graph.brief(max_tokens=200),
        Toolbox().call(graph, "open_nodes", {"names": ["shop"], "max_tokens": 200}),
    )
    assert all(150 < counter(str(answer)) <= 200 for answer in answers[::3])
    assert all(0 < counter(str(answer)) <= 200 for answer in answers)


def test_a_counter_that_gives_no_number_is_refused():
    with pytest.raises(InputError, match="count_tokens"):
        leangraph.open(":memory:", count_tokens=str.split)
