"""Words and meaning together."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from operator import mul
from typing import Self, SupportsFloat

import attrs

from leangraph._model import Entity, Fact
from leangraph._search import lexical
from leangraph._search.embedders import AnyEmbedder
from leangraph._search.layer_vectors import vectors_of
from leangraph._search.prompts import both_ends
from leangraph._text.english import STOP_WORDS
from leangraph._text.words import words
from leangraph.errors import InputError
from leangraph.protocols import Candidate, Embedder, Query, Reader, Store, Where
from leangraph.protocols._query import MEANING
from leangraph.protocols._terms import name_words

_USUAL_LEAST = 0.3
# Cosines under this share of the least similarity are noise, and add nothing.
_FLOOR = 0.25
# The nearest fact's gain, as a share of what matching all the query's words would give.
_MEANING = 0.25
# For a loose query: that gain, and the share of the least similarity that is enough.
_LOOSE_MEANING, _LOOSE_LEAST = 0.8, 0.35


class HybridSearcher:
    """Ranks by BM25 plus the cosine similarity of embeddings. One can serve many graphs.

    Facts are embedded before the first search that needs them. While the embedder fails, searches
    go by words alone, `Graph.warnings` says why, and it is tried again every few seconds.

    Args:
        embedder: An object with `embed(texts)`, LangChain or LlamaIndex embeddings, or a function.
        min_similarity: A fact that shares no word with the query must be at least this near;
            in a small memory, down to half. It suits MiniLM: if cosines run high, raise it.
        background: Load the model and embed in a thread. Until that is done,
            searches go by words alone, and `Graph.warnings` says so.
        progress: Called with the numbers of texts done and to do.
        embed_at_most: Embed no more than this many new facts for one search. While more remain,
            searches go by words. It suits a short-lived process.
    """

    def __init__(
        self,
        embedder: Embedder | object,
        *,
        min_similarity: float = _USUAL_LEAST,
        background: bool = False,
        progress: Callable[[int, int], None] | None = None,
        embed_at_most: int | None = None,
    ) -> None:
        if not isinstance(min_similarity, SupportsFloat) or not isinstance(
            embed_at_most, int | None
        ):
            raise InputError("min_similarity must be a number, and embed_at_most a whole number.")
        if progress is not None and not callable(progress):
            raise InputError(f"progress must be a function, not {type(progress).__name__}.")
        self._embedder = AnyEmbedder(embedder)
        self._least, self._background, self._progress = min_similarity, background, progress
        self._embed_at_most = embed_at_most
        self._start(None)

    def _start(self, store: Store | None) -> None:
        self._facts = vectors_of(
            self._embedder,
            store,
            background=self._background,
            progress=self._progress,
            at_most=self._embed_at_most,
        )
        # `prepare` fills these before the read begins, and the search finds its vector here.
        self._query_vector = lru_cache(maxsize=64)(self._embedder.query)
        self._fact_vector = lru_cache(maxsize=64)(lambda text: self._embedder.documents([text])[0])

    def bind(self, store: Store) -> Self:
        bound = copy.copy(self)
        bound._start(store)
        return bound

    def status(self) -> str:
        return self._facts.status()

    def prepare(self, query: str = "", facts: Sequence[str] = ()) -> None:
        with self._facts.working_on_a_search(), self._facts.noting_failure():
            self._facts.update()
            if self._facts.store is not None and not self.status():
                self._embed(query, facts)

    def is_quick(self) -> bool:
        return self._facts.is_quick()

    def _embed(self, query: str, facts: Sequence[str]) -> None:
        if query and self._facts.store:
            with self._facts.store.read() as reader:
                query = _without_names(reader, query)
            self._query_vector(query)
        for text in facts:
            self._fact_vector(text)

    def candidates(self, reader: Reader, query: Query, limit: int) -> Iterable[Candidate]:
        searcher: HybridSearcher = (
            query.bind(self) if query.bind and not self._facts.store else self
        )
        return searcher._candidates(reader, query, limit)

    def similar(
        self, reader: Reader, text: str, where: Where[Fact], limit: int
    ) -> Sequence[Candidate] | None:
        vectors = self._facts.ready(reader)
        vector = None
        with self._facts.noting_failure():
            vector = self._fact_vector(text) if vectors else None
        if vectors is None or vector is None:
            return None
        near = vectors.nearest(reader, vector, where, limit)
        return [Candidate(fact=fact, score=min(cosine, 1.0)) for fact, cosine in near]

    def cosines(self, reader: Reader, text: str, others: Sequence[str]) -> Sequence[float] | None:
        vectors = self._facts.ready(reader)
        known = vectors.get([text, *others]) if vectors else {}
        if text not in known:
            return None
        cosines = (sum(map(mul, known[text], known.get(other, ()))) for other in others)
        return list(map(self._on_common_scale, cosines))

    def _on_common_scale(self, cosine: float) -> float:
        """A cosine as MiniLM would give it, so that one set of thresholds serves every model."""
        return 1 - (1 - cosine) * (1 - _USUAL_LEAST) / max(1 - self._least, 1e-9)

    def _candidates(self, reader: Reader, query: Query, limit: int) -> list[Candidate]:
        by_words = lexical.matches(reader, query, limit)
        on_topic = query.loose or lexical.is_on_topic(reader, query, by_words)
        vectors = self._facts.ready(reader)
        vector = None
        with self._facts.noting_failure():
            vector = self._query_vector(_without_names(reader, query.text)) if vectors else None
        if vectors is None or vector is None:
            return by_words[:limit] if on_topic else []
        near = list(vectors.nearest(reader, vector, query.where, limit))
        # The more facts there are, the nearer one of them comes by chance.
        size = reader.count(Where(Fact))
        share = _LOOSE_LEAST if query.loose else min(max(math.log(size + 1, 200), 0.5), 1.0)
        least = self._least * share
        if not near or (not on_topic and near[0][1] < least):
            return by_words[:limit] if on_topic else []
        found = {candidate.fact.id: candidate for candidate in by_words}
        if keys := found.keys() - {fact.id for fact, _ in near}:
            near += vectors.nearest(reader, vector, attrs.evolve(query.where, keys=keys), len(keys))
        best, floor = max(cosine for _, cosine in near), least * _FLOOR
        most = (_LOOSE_MEANING if query.loose else _MEANING) * (query.weight or 1.0)
        scale = most / max(best - floor, floor, 1e-9)
        for fact, cosine in near:
            own = found.get(fact.id) or lexical.score(query, fact)
            if cosine > floor and (own.score or cosine >= least):
                gain = (cosine - floor) * scale
                found[fact.id] = Candidate(
                    fact=fact,
                    score=own.score + gain,
                    parts={**own.parts, MEANING: gain},
                    similarity=self._on_common_scale(cosine),
                )
            elif fact.id in found:
                found[fact.id] = attrs.evolve(own, similarity=self._on_common_scale(cosine))
        ranked = sorted(found.values(), key=lambda c: (c.score, c.fact.position), reverse=True)
        return ranked[:limit]


def _without_names(reader: Reader, text: str) -> str:
    """The query without the names that much of the memory is about, such as the user's.

    Such a name pulls an embedding towards every fact that has it, and the ranker rewards it anyway.
    """
    text = both_ends(text, 1_000)
    said = words(text) - STOP_WORDS
    often = max(reader.count(Where(Fact)) // 6, 20)
    common = [word for word, count in reader.frequencies(said).items() if count >= often]
    if not common:
        return text
    entities = reader.scan(Where(Entity, terms=[common]), limit=200, reverse=True)
    named = (own for e in entities if (own := name_words(e.name)) - STOP_WORDS <= said)
    names = {"s"}.union(*named)
    rest = " ".join(chunk for chunk in text.split() if not words(chunk) <= names)
    return rest if words(rest) - STOP_WORDS else text
