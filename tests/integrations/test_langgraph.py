import json
import random
from collections import UserDict

import pytest
from langgraph.func import entrypoint
from langgraph.store.base import GetOp, InvalidNamespaceError, ListNamespacesOp, PutOp, SearchOp
from langgraph.store.base import MatchCondition as Match
from langgraph.store.memory import InMemoryStore

import leangraph
from leangraph import InputError
from leangraph.integrations.langgraph import LeangraphStore

NS = ("memories", "alice")
LABELS = ["a", "A", "ab", "a/b", "a b", "a_b", "é"]
KEYS = ["1", "k", "K", "b/k", "", " ", "k\n", "\0", "\ud800", "x" * 1_100, "x" * 1_101]
SCALARS = [
    None,
    True,
    False,
    0,
    1,
    1.0,
    -0.0,
    1e300,
    2**70,
    "",
    " pad ",
    "1",
    "a\r\nb",
    "\0\ud800😀",
]


@pytest.fixture
def store(graph):
    return LeangraphStore(graph)


def keys(items):
    return [item.key for item in items]


def any_json(rng, depth=2):
    shape, size = rng.random(), rng.randrange(3)
    if not depth or shape < 0.6:
        return rng.choice(SCALARS)
    if shape < 0.8:
        return [any_json(rng, depth - 1) for _ in range(size)]
    return {key: any_json(rng, depth - 1) for key in rng.sample(["z", "a", "", "\0"], size)}


def any_op(rng, addresses):
    namespace, key = rng.choice(addresses)
    kind, page = (
        rng.random(),
        {"limit": rng.choice([0, 2, 99, 99]), "offset": rng.choice([0, 0, 1])},
    )
    if kind < 0.35:
        return PutOp(namespace, key, {"x": any_json(rng), "n": rng.randrange(4)})
    if kind < 0.45:
        return PutOp(namespace, key, None)
    if kind < 0.6:
        return GetOp(namespace, key)
    if kind < 0.85:
        ordering = {rng.choice(["$gt", "$gte", "$lt", "$lte", "$eq", "$ne"]): rng.randrange(4)}
        wanted = rng.choice(
            [None, {"x": any_json(rng)}, {"n": ordering}, {"n": 1, "x": {"$ne": None}}, {"y": None}]
        )
        return SearchOp(namespace[: rng.randrange(4)], wanted, **page)
    path = tuple(rng.choice([label, label, "*"]) for label in namespace)
    conditions = [Match("prefix", path[: rng.randrange(3)]), Match("suffix", path[-1:])]
    chosen = tuple(rng.sample(conditions, rng.randrange(3)))
    return ListNamespacesOp(chosen, rng.choice([None, 1, 2]), **page)


def exactly(result):
    """Comparable, and with 1, 1.0 and True kept apart, as is the order of keys."""
    if isinstance(result, list):
        return [exactly(item) for item in result]
    if result is None or isinstance(result, tuple):
        return result
    return result.namespace, result.key, json.dumps(result.value)


@pytest.mark.parametrize("seed", range(3))
def test_it_answers_as_in_memory_store_does(store, seed):
    rng = random.Random(seed)
    namespaces = [tuple(rng.choices(LABELS[: 3 + 2 * seed], k=n)) for n in (1, 2, 2, 2, 3, 3, 10)]
    addresses = [(rng.choice(namespaces), rng.choice(KEYS)) for _ in range(25)]
    held, answers = {}, 0
    for _ in range(150):
        ops = [any_op(rng, addresses) for _ in range(rng.randint(1, 4))]
        # InMemoryStore goes on listing a namespace that was emptied, or only read. A new one,
        # given the items that the last one held, has no such ghosts.
        theirs = InMemoryStore()
        theirs.batch(PutOp(*address, value) for address, value in held.items())
        reads_last = sorted(ops, key=lambda op: isinstance(op, GetOp))
        wanted = theirs.batch(reads_last)
        assert exactly(store.batch(reads_last)) == exactly(wanted), reads_last
        answers += sum(map(bool, wanted))
        for address in (op[:2] for op in ops if isinstance(op, PutOp)):
            if item := theirs.batch([GetOp(*address)])[0]:
                held[address] = item.value
            else:
                held.pop(address, None)
    assert answers > 50


def test_values_come_back_exactly_from_a_reopened_store(location):
    values = [{}, {"z": SCALARS, "a": {"": []}}, {"text": "long " * 5_000}, {"n": 1}, {"n": 1}]
    with leangraph.open(location) as graph:
        for n, value in enumerate(values):
            LeangraphStore(graph).put(NS, str(n), UserDict(value))
        with graph if location == ":memory:" else leangraph.open(location) as again:
            found = LeangraphStore(again).search(NS)
    assert json.dumps([item.value for item in found]) == json.dumps(values)


def test_a_put_keeps_the_time_of_creation_and_the_caller_holds_only_copies(store):
    store.put(NS, "k", {"list": [1]})
    first = store.get(NS, "k")
    first.value["list"].append(2)
    assert store.get(NS, "k").value == {"list": [1]}
    store.put(NS, "k", {"list": [True]})
    second = store.get(NS, "k")
    assert second.value["list"][0] is True
    assert first.created_at == second.created_at < second.updated_at


def test_no_cap_or_upkeep_takes_an_item(store, graph):
    store.batch(PutOp(NS, str(n), {"text": "met on 2026-03-02"}) for n in range(30))
    graph.compact()
    graph.dedupe()
    assert len(store.search(NS, limit=99)) == 30


def test_a_query_ranks_items_and_leaves_out_the_irrelevant(store):
    store.put(NS, "dog", {"text": "walks the dog"})
    store.put(NS, "both", {"notes": ["likes thin\npizza", {"from": "Naples"}]})
    store.put(NS, "pizza", {"text": "pizza on Fridays"})
    store.put(("memories", "alice2"), "other", {"text": "pizza from Naples"})
    found = store.search(NS, query="pizzas of Naples")
    assert keys(found) == ["both", "pizza"]
    assert found[0].score > found[1].score > 0
    assert keys(store.search(NS, query="pizzas of Naples", offset=1)) == ["pizza"]
    only_fridays = {"text": "pizza on Fridays"}
    assert keys(store.search(NS, query="pizzas of Naples", filter=only_fridays)) == ["pizza"]
    assert len(store.search(("memories",), query="Naples")) == 2
    assert store.search(NS, query="alice memories") == []


def test_filters_and_prefixes_apply_before_the_limit(store):
    store.put(NS, "wanted", {"text": "coffee", "n": -1})
    for namespace in (NS, ("memories", "bob")):
        store.batch(PutOp(namespace, str(n), {"text": "coffee", "n": n}) for n in range(120))
    assert keys(store.search(NS, query="coffee", filter={"n": {"$lt": 0}}, limit=1)) == ["wanted"]
    assert {item.namespace for item in store.search(NS, query="coffee")} == {NS}


def test_index_chooses_what_a_query_can_match(graph):
    store, value = LeangraphStore(graph, fields=["title"]), {"title": "pizza", "by": [{"n": "Ada"}]}
    store.put(NS, "default", value)
    store.put(NS, "authors", value, index=["by[*].n"])
    store.put(NS, "hidden", value, index=False)
    assert keys(store.search(NS, query="pizza")) == ["default"]
    assert keys(store.search(NS, query="Ada")) == ["authors"]
    assert len(store.search(NS)) == 3
    store.put(NS, "default", value, index=False)
    assert store.search(NS, query="pizza") == []


def test_orderings_take_dates_and_pass_over_what_they_cannot_compare(store):
    for key, due in (("early", "2026-01-05"), ("late", "2026-11-30"), ("none", None), ("odd", [])):
        store.put(NS, key, {"due": due})
    assert keys(store.search(NS, filter={"due": {"$gt": "2026-06-01"}})) == ["late"]
    with pytest.raises(InputError, match=r"\$in"):
        store.search(("empty",), filter={"due": {"$in": []}})


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        (PutOp(NS, "bad", {"when": {1, 2}}), InputError),
        (PutOp(NS, "bad", {"n": float("nan")}), InputError),
        (PutOp(NS, "bad", ["a list"]), InputError),
        (PutOp(("a.b",), "bad", {}), InvalidNamespaceError),
        (PutOp(NS, "bad", {}, ttl=5), NotImplementedError),
        (SearchOp(NS, limit=-1), InputError),
    ],
)
def test_a_batch_with_a_bad_operation_writes_nothing(store, graph, bad, error):
    with pytest.raises(error):
        store.batch([PutOp(NS, "good", {}), bad])
    assert graph.revision == 0


def test_items_and_ordinary_facts_share_a_graph(shop):
    store = LeangraphStore(shop)
    store.put(NS, "k", {"food": "deploy the pizza"})
    assert keys(store.search((), query="deploy")) == keys(store.search(())) == ["k"]
    assert str(shop.recall("pizza")) == "## notes:store/memories/alice/k\n- food: deploy the pizza"
    store.delete(NS, "k")
    assert store.list_namespaces() == []
    shop.undo(shop.revision)
    assert store.get(NS, "k").value == {"food": "deploy the pizza"}


async def test_with_namespaces_each_run_has_its_users_store(users):
    store = LeangraphStore(users)

    @entrypoint(store=store)
    def write(key, *, store):
        store.put(("of", key), key, {})

    @entrypoint(store=store)
    async def read(_, *, store):
        return keys(await store.asearch(())), await store.alist_namespaces()

    for name in ("alice", "bob"):
        write.invoke(name, {"configurable": {"user_id": name}})
    assert await read.ainvoke(0, context={"user_id": "bob"}) == (["bob"], [("of", "bob")])
    with pytest.raises(InputError, match="whose memory"):
        store.search(())
