import pytest

import leangraph

OLD, NEW = "The cache listens on port 6379", "After a clash, the cache port is now 6380"


@pytest.fixture
def memory():
    return leangraph.open(":memory:")


def recalled(graph, query):
    return [(hit.fact.text, hit.fact.newer) for hit in graph.recall(query, cutoff=0).hits]


@pytest.mark.parametrize("details", [{}, {"importance": 5}, {"pinned": True}])
@pytest.mark.parametrize("new", [NEW, OLD.replace("6379", "6380")])
def test_a_correction_that_is_as_important_comes_first(memory, new, details):
    old = memory.remember(OLD, **details).fact
    assert memory.remember(new, **details).similar == (old,)
    assert recalled(memory, "cache listens port") == [(new, True), (OLD, False)]


@pytest.mark.parametrize("details", [{"importance": 5}, {"pinned": True}])
def test_a_less_important_fact_displaces_nothing(memory, details):
    memory.remember(OLD, **details)
    memory.remember(NEW)
    assert recalled(memory, "cache port") == [(OLD, False), (NEW, False)]


@pytest.mark.parametrize(
    ("first", "second", "query"),
    [
        ("型号XK-2031A的保修期是三年", "型号XK-2031B的保修期是一年", "XK-2031B保修多久"),
        ("rule 30101(4) defines a committee", "rule 30101(8) defines a contribution", "30101(8)"),
        ("production runs on 3 nodes", "staging runs on 3 nodes", "nodes"),
        ("The cache holds sessions", "The cache is removed at each logout", "cache"),
    ],
)
def test_a_sibling_gets_neither_a_hint_nor_a_mark(memory, first, second, query):
    memory.remember(first)
    assert memory.remember(second).similar == ()
    assert sorted(recalled(memory, query)) == sorted([(first, False), (second, False)])


def test_a_fact_that_may_hold_beside_the_older_one_is_not_marked(memory):
    for store in ("redis", "postgres"):
        memory.remember(f"The billing service depends on {store}")
    assert [newer for _, newer in recalled(memory, "billing depends")] == [False, False]


def test_facts_of_one_transaction_are_not_marked(graph):
    with graph.transaction() as tx:
        tx.remember(OLD)
        tx.remember(NEW)
    assert recalled(graph, "cache port") == [(NEW, False), (OLD, False)]


def test_facts_of_one_import_are_not_marked(memory):
    facts = [leangraph.Fact(id=str(n), entity="shop", text=t) for n, t in enumerate((OLD, NEW))]
    memory.load([leangraph.Entity(id="shop", name="shop", type="app"), *facts])
    assert recalled(memory, "cache port") == [(NEW, False), (OLD, False)]


def test_a_correction_does_not_displace_a_sibling_of_what_it_corrects(memory):
    sibling = "The cache evicts the oldest keys first"
    for text in (OLD, sibling, NEW):
        memory.remember(text)
    assert recalled(memory, "what does the cache evict?")[0] == (sibling, False)


def test_the_last_of_several_corrections_comes_first(memory):
    texts = [OLD, NEW, "After one more clash, the cache port is now 6381"]
    for text in texts:
        memory.remember(text)
    assert [text for text, _ in recalled(memory, "cache port")] == texts[::-1]


@pytest.mark.parametrize(("verb", "first"), [("is", "$270"), ("was", "$250")])
def test_a_turn_with_a_new_figure_comes_first_unless_the_past_is_asked_for(memory, verb, first):
    said = ["My hotel rate is $250.", "With the festival in town the hotel rate comes to $270."]
    for session, text in enumerate(said):
        memory.add_messages([{"role": "user", "content": text}], session=str(session))
    [(text, newer), _] = recalled(memory, f"what {verb} the hotel rate?")
    assert (first in text, newer) == (True, False)


def test_a_write_that_reports_no_change_runs_no_search():
    asked = []

    class Recording:
        def candidates(self, reader, query, limit):
            asked.append(query.text)
            return ()

    memory = leangraph.open(":memory:", searcher=Recording())
    memory.remember(OLD)
    memory.remember(NEW)
    assert asked == [NEW]
