from hypothesis import given, settings
from hypothesis import strategies as st

import leangraph
from leangraph import Entity, Fact, Link, Relation, estimate_tokens
from leangraph.tools import Toolbox

TOOLBOX = Toolbox("graph,notes,engram,history")
WORDS = st.sampled_from(
    ["deploy", "部署", "😀", "\n", "rule", "2026-01-02", "getUser", "x" * 70, "é"]
)
TEXTS = st.builds(
    lambda words, times: " ".join(words * times), st.lists(WORDS, max_size=5), st.integers(1, 40)
)
TEXTS |= st.text(max_size=20)


@st.composite
def graphs(draw):
    names = draw(st.lists(TEXTS, min_size=1, max_size=12, unique=True))
    name = st.sampled_from(names)
    facts = draw(st.lists(st.tuples(name, TEXTS, st.booleans()), min_size=1, max_size=25))
    graph = leangraph.open(":memory:")
    graph.load(
        [
            *(Entity(id="", name=n, type=draw(TEXTS)) for n in names),
            *(Fact(id=f"f{n}", entity=e, text=t, archived=a) for n, (e, t, a) in enumerate(facts)),
            *draw(st.lists(st.builds(Relation, subject=name, type=TEXTS, object=name), max_size=8)),
            Link(source="f0", type=draw(TEXTS), target="f1"),
        ]
    )
    return graph, names


@settings(max_examples=80)
@given(graphs(), st.lists(WORDS, min_size=1, max_size=3), st.integers(1, 60) | st.integers(60, 900))
def test_every_read_fits_its_budget(made, words, max_tokens):
    graph, names = made
    query = {"query": " ".join(words) + " ploy"}
    calls = [
        ("search_nodes", query),
        ("recall", query),
        ("open_nodes", {"names": [*names, "unknown"], "related": True}),
        ("open_nodes", {"names": names, "offset": 2, **query}),
        ("read_graph", {}),
        ("read_graph", {"entityType": graph.entity(names[0]).type}),
        ("archived_observations", {"entityName": names[0]}),
        ("history", {}),
        ("list_categories", {}),
        ("find_related", {"id": "f0"}),
        ("consolidate", {}),
        ("memory_search", query),
        ("memory_context", query),
        ("memory_list", {}),
        ("memory_get", {"id": "f0"}),
        ("memory_stats", {}),
    ]
    assert {tool.name for tool in TOOLBOX.tools if tool.read_only} <= {name for name, _ in calls}
    for name, arguments in calls:
        reply = TOOLBOX.call(graph, name, {**arguments, "max_tokens": max_tokens})
        assert not reply.is_error, reply.text
        assert estimate_tokens(reply.text) <= max_tokens, name
        assert reply.text or max_tokens < 20, name


def test_what_was_left_out_is_counted_with_the_way_to_get_it():
    graph = leangraph.open(":memory:")
    graph.load(Fact(id="", entity=f"e{n}", text=f"deploy step {n * 7919}") for n in range(25))
    for read in (graph.recall, graph.search_entities):
        seen, left = [], True
        while left:
            found = read("deploy", offset=len(seen), max_tokens=60)
            seen, left = [*seen, *found.hits], found.omitted
            assert not found.omitted or f"({found.omitted} more: offset={len(seen)}" in str(found)
        assert len({repr(hit) for hit in seen}) == 25
