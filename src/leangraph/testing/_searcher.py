"""What the Graph needs from any Searcher. How well it ranks is not judged here."""

import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import pytest

import leangraph
from leangraph._model import Fact
from leangraph._search.analysis import analyse
from leangraph._stores.memory import MemoryStore
from leangraph.protocols import Graph, Searcher, Store
from leangraph.protocols._query import Candidate
from leangraph.protocols._where import Where
from leangraph.results import Hit
from leangraph.testing._samples import ODD_TEXTS

_FACTS = {
    "shop": ["deploy the backend with the release script", "invoices are stored in Postgres"],
    "app": ["the mobile client is written in Kotlin", "deploy the client through the app store"],
    "ana": ["prefers tea to coffee", "works from Lisbon on Fridays"],
}
_QUESTION = "deploy the backend with the release script"


def _filled(searcher: Searcher) -> tuple[Graph, Store]:
    store = MemoryStore()
    graph = leangraph.open(store, searcher=searcher)
    for entity, texts in _FACTS.items():
        graph.create_entity(entity, "thing", texts)
    return graph, store


def _candidates(
    searcher: Searcher, store: Store, where: Where[Fact], limit: int
) -> list[Candidate]:
    with store.read() as reader:
        query = analyse(reader, _QUESTION, where)
        return list(searcher.candidates(reader, query, limit))


def _crowd(graph: Graph, count: int) -> None:
    """Facts that match the question at least as well as any other."""
    graph.create_entity("crowd", "thing", [f"{_QUESTION} {n}" for n in range(count)])


def _texts(hits: Iterable[Hit]) -> list[str]:
    return [hit.fact.text for hit in hits]


class SearcherConformance:
    """Every promise of the Searcher seam. It needs a fixture `searcher`: a new Searcher."""

    def test_an_empty_memory_has_no_candidates(self, searcher: Searcher) -> None:
        assert _candidates(searcher, MemoryStore(), Where(Fact), 10) == []

    def test_a_fact_is_found_by_its_own_text(self, searcher: Searcher) -> None:
        graph, _ = _filled(searcher)
        for entity, texts in _FACTS.items():
            for text in texts:
                assert _texts(graph.recall(text).hits)[:1] == [text]
                assert graph.search_entities(text).hits[0].entity.name == entity

    @pytest.mark.parametrize("limit", [1, 5])
    def test_candidates_are_few_distinct_and_best_first(
        self, searcher: Searcher, limit: int
    ) -> None:
        graph, store = _filled(searcher)
        _crowd(graph, 12)
        found = _candidates(searcher, store, Where(Fact), limit)
        scores = [candidate.score for candidate in found]
        assert 1 <= len({candidate.fact.id for candidate in found}) == len(found) <= limit
        assert scores == sorted(scores, reverse=True)
        assert all(0 < score < math.inf for score in scores)
        assert all(candidate.fact == graph.get(candidate.fact.id) for candidate in found)

    @pytest.mark.parametrize(
        "where",
        [
            Where(Fact, entities=["ops"]),
            Where(Fact, scopes=["project:ops"]),
            Where(Fact, types=["rule"]),
            Where(Fact, tags=["ci"]),
            Where(Fact, states=["superseded"]),
        ],
        ids=["entity", "scope", "kind", "tag", "state"],
    )
    def test_filters_apply_before_the_limit(self, searcher: Searcher, where: Where[Fact]) -> None:
        graph, store = _filled(searcher)
        old = graph.remember(f"{_QUESTION} by hand", entity="ops").fact
        text = f"{_QUESTION} and never by hand"
        graph.remember(
            text, entity="ops", scope="project:ops", kind="rule", tags=["ci"], replaces=old.id
        )
        _crowd(graph, 60)
        [found] = _candidates(searcher, store, where, 3)
        assert where.matches(found.fact)

    def test_it_follows_edits_deletions_and_undo(self, searcher: Searcher) -> None:
        graph, _ = _filled(searcher)
        fact, text = graph.recall(_QUESTION).hits[0].fact, "backups run nightly at two"
        graph.update(fact.id, text=text)
        assert _texts(graph.recall(text).hits)[:1] == [text]
        assert _QUESTION not in _texts(graph.recall(_QUESTION).hits)
        graph.forget(fact.id)
        assert text not in _texts(graph.recall(text).hits)
        graph.undo(graph.revision)
        assert _texts(graph.recall(text).hits)[:1] == [text]

    def test_it_answers_from_the_reader_that_it_is_given(self, searcher: Searcher) -> None:
        graph, _ = _filled(searcher)
        past, text = graph.as_of(graph.revision), "backups run nightly at two"
        graph.remember(text, entity="ops")
        assert text in _texts(graph.recall(text).hits)
        assert text not in _texts(past.recall(text).hits)
        assert not leangraph.open(":memory:", searcher=searcher).recall(text).hits

    def test_any_text_is_a_query(self, searcher: Searcher) -> None:
        graph, _ = _filled(searcher)
        stored = {text for texts in _FACTS.values() for text in texts}
        for text in (*ODD_TEXTS, "\0", "\ud83d", "(a OR", "*", "the"):
            assert stored.issuperset(_texts(graph.recall(text).hits))

    def test_threads_can_share_it(self, searcher: Searcher) -> None:
        graph, _ = _filled(searcher)
        questions = [text for texts in _FACTS.values() for text in texts] * 4
        with ThreadPoolExecutor(4) as threads:
            answers = threads.map(lambda text: graph.recall(text).hits[0].fact.text, questions)
            assert list(answers) == questions
