"""The store under a real Graph, beside the in-memory one."""

import random

import pytest

import leangraph
from leangraph._model import Entity, Fact, Record, Relation
from leangraph.protocols import Graph, Store
from leangraph.testing._samples import ODD_TEXTS, WORDS


def _large_graph() -> list[Record]:
    """Large enough for its commonest words to pass the limits on the work for one query."""
    rng = random.Random(9)
    words = [*WORDS, *(f"{a}{b}ing" for a in ("cach", "test", "ship") for b in "abcdefghijklmn")]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    names = [f"{rng.choice(words)}-{n}" for n in range(150)]
    records: list[Record] = [Entity(id=name, name=name, type=rng.choice(words)) for name in names]
    records += (Relation(subject=name, type="reports_to", object=names[0]) for name in names[1:30])
    for n in range(1_500):
        text = " ".join(rng.choices(words, weights, k=rng.randint(2, 9)))
        records.append(
            Fact(
                id=f"f{n}",
                entity=rng.choice(names),
                text=text,
                scope=rng.choice(["global", "project:a", "project:b"]),
                importance=rng.choice([3, 3, 3, 5]),
                archived=n % 20 == 0,
            )
        )
    return records


def _answers(graph: Graph, query: str) -> list[object]:
    return [
        [(hit.fact.id, round(hit.score, 6)) for hit in graph.recall(query).hits],
        str(graph.recall(query, scope="project:a")),
        str(graph.search_entities(query)),
    ]


class UnderGraphTests:
    def test_it_ranks_a_graph_as_every_store_does(self, store: Store) -> None:
        graph, model = leangraph.open(store), leangraph.open(":memory:")
        for each in (graph, model):
            each.load(_large_graph())
        assert graph.recall("deploy port").hits
        for query in (
            *("deploy", "deploying portal", "deploy port report a", "eplo", "cachaing", "shpiaing"),
            *("get_user 8080", "東京", "March 2026", "reports to", "1.2.3", "+", "unheard of"),
        ):
            assert _answers(graph, query) == _answers(model, query), query
        assert str(graph.index()) == str(model.index())

    def test_undo_and_views_of_the_past_work(self, store: Store) -> None:
        graph = leangraph.open(store)
        old = graph.remember("listens on port 8080", entity="shop").fact
        before = list(graph.records())
        graph.remember("listens on port 9090", entity="shop", replaces=old.id)
        graph.update_entity("shop", new_name="store")
        assert [hit.fact.text for hit in graph.recall("port").hits] == ["listens on port 9090"]
        assert [hit.fact for hit in graph.as_of(1).recall("port").hits] == [old]
        assert [change.revision for change in graph.history(entity="store").changes] == [3, 2, 1]
        graph.undo(3)
        graph.undo(2)
        assert list(graph.records()) == before

    def test_a_purged_entity_is_in_no_answer(self, store: Store) -> None:
        graph = leangraph.open(store)
        graph.remember("the code is swordfish", entity="vault")
        graph.remember("stays", entity="shop")
        graph.relate("shop", "opens", "vault")
        graph.purge("vault")
        seen = repr(
            [list(graph.records()), graph.history().changes, list(graph.as_of(1).records())]
        )
        assert "stays" in seen
        assert "swordfish" not in seen
        assert "vault" not in seen
        assert not graph.search_entities("swordf").hits

    def test_text_is_never_syntax(self, store: Store) -> None:
        graph = leangraph.open(store, limits=leangraph.Limits(fact_chars=None))
        # The Graph takes the two spellings of an accent for one name.
        names = [text for text in ODD_TEXTS if "\n" not in text and "\u0301" not in text]
        with graph.transaction() as tx:
            facts = [tx.remember(text, entity=text).fact for text in names]
        for text, fact in zip(names, facts, strict=True):
            assert graph.facts(entity=text).items == (fact,)
            assert fact.entity in [
                hit.entity.name for hit in graph.search_entities(text, limit=50).hits
            ]

    @pytest.mark.parametrize("rejected", ["\0", "\ud83d"], ids=["NUL", "lone surrogate"])
    def test_text_that_databases_reject_is_replaced(self, store: Store, rejected: str) -> None:
        graph, text, kept = leangraph.open(store), f"left{rejected}right", "left\ufffdright"
        writer = graph.using(agent=text, session=text)
        made = writer.remember(text, entity=text, tags=[text], scope=text, metadata={text: text})
        fact = graph.get(made.fact.id)
        assert (fact.text, fact.entity, fact.tags, fact.scope) == (kept, kept, (kept,), kept)
        assert fact.metadata == {text: text}
        assert [hit.fact for hit in graph.recall(text, entity=text, tag=text).hits] == [fact]
        assert [change.agent for change in graph.history(session=text).changes] == [kept]
