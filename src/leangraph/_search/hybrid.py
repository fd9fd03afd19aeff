"""Words and meaning together."""

import copy
import math
import threading
from collections.abc import Callable, Iterable, Sequence

import attrs

from leangraph._model import Fact
from leangraph._search import lexical
from leangraph._search.embedders import AnyEmbedder
from leangraph._search.vector_cache import VectorCache
from leangraph._search.vectors import ScannedVectors
from leangraph._text.english import STOP_WORDS
from leangraph._text.words import words
from leangraph.errors import InputError, LeangraphError, StoreError
from leangraph.protocols import Embedder, Reader, Store
from leangraph.protocols._abilities import KeepsCache, KeepsVectors, Vectors
from leangraph.protocols._query import MEANING, Candidate, Query
from leangraph.protocols._terms import name_words
from leangraph.protocols._where import Where

_BATCH = 64
# Cosines under this share of the least similarity are noise, and add nothing.
_FLOOR = 0.25
# The nearest fact's gain, as a share of what matching all the query's words would give.
_MEANING = 0.4


class HybridSearcher:
    """Ranks by BM25 plus the cosine similarity of embeddings. One can serve many graphs.

    Facts are embedded before the first search that needs them.

    Args:
        embedder: An object with `embed(texts)`, LangChain or LlamaIndex embeddings, or a function.
        min_similarity: A fact that shares no word with the query must be at least this near;
            in a small memory, down to half. It suits MiniLM: if cosines run high, raise it.
        background: Load the model and embed in a thread. Until that is done, or if it fails,
            searches go by words alone, and `Graph.warnings` says so.
        progress: Called with the numbers of texts done and to do.
    """

    def __init__(
        self,
        embedder: Embedder | object,
        *,
        min_similarity: float = 0.3,
        background: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self._embedder = AnyEmbedder(embedder)
        self._least, self._background, self._progress = min_similarity, background, progress
        self._start(None)

    def _start(self, store: Store | None) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._vectors: Vectors | None = None
        self._dimensions = 0
        self._covered: tuple[int, int] | None = None
        self._working = False
        self._failure = ""

    def bind(self, store: Store) -> "HybridSearcher":
        bound = copy.copy(self)
        bound._start(store)
        return bound

    def status(self) -> str:
        if self._failure:
            return f"Searching by words only. {self._failure}"
        if self._background and (self._vectors is None or self._working):
            return "Searching by words only until the embedding model is ready."
        return ""

    def prepare(self) -> None:
        if not self._background:
            with self._lock:
                self._embed(self._backlog())
            return
        if self._failure or not self._lock.acquire(blocking=False):
            return
        # A few new facts are embedded now, so that they are found at once.
        if self._vectors is None or not self._guarded(most=_BATCH):
            self._working = True
            threading.Thread(target=self._guarded, daemon=True).start()

    def candidates(self, reader: Reader, query: Query, limit: int) -> Iterable[Candidate]:
        by_words = lexical.matches(reader, query, limit)
        on_topic = lexical.is_on_topic(reader, query, by_words)
        vectors = self._ready(reader)
        if vectors is None:
            return by_words[:limit] if on_topic else ()
        vector = self._vector(_without_names(query, by_words))
        near = vectors.nearest(reader, vector, query.where, limit)
        # The more facts there are, the nearer one of them comes by chance.
        size = reader.count(Where(Fact))
        least = self._least * min(max(math.log(size + 1, 200), 0.5), 1.0)
        if not near or (not on_topic and near[0][1] < least):
            return by_words[:limit] if on_topic else ()
        found = {candidate.fact.id: candidate for candidate in by_words}
        keys = found.keys() - {fact.id for fact, _ in near}
        near = (
            [
                *near,
                *vectors.nearest(reader, vector, attrs.evolve(query.where, keys=keys), len(keys)),
            ]
            if keys
            else near
        )
        best, floor = max(cosine for _, cosine in near), least * _FLOOR
        scale = _MEANING * (query.weight or 1.0) / max(best - floor, floor, 1e-9)
        for fact, cosine in near:
            own = found.get(fact.id) or lexical.score(query, fact)
            if cosine > floor and (own.score or cosine >= least):
                gain = (cosine - floor) * scale
                found[fact.id] = Candidate(
                    fact=fact, score=own.score + gain, parts={**own.parts, MEANING: gain}
                )
        return sorted(found.values(), key=lambda c: (c.score, c.fact.position), reverse=True)[
            :limit
        ]

    def similar(
        self, reader: Reader, text: str, where: Where[Fact], limit: int
    ) -> Sequence[Candidate] | None:
        vectors = self._ready(reader)
        if vectors is None:
            return None
        near = vectors.nearest(reader, self._embedder.documents([text])[0], where, limit)
        return [Candidate(fact=fact, score=min(cosine, 1.0)) for fact, cosine in near]

    def _ready(self, reader: Reader) -> Vectors | None:
        if self._store is None:
            with self._lock:
                self._embed(list(self._index().missing(reader)))
        return None if self.status() else self._vectors

    def _vector(self, text: str) -> Sequence[float]:
        vector = self._embedder.query(text)
        if len(vector) != self._dimensions:
            raise InputError("The embedder's vectors for queries and for facts differ in length.")
        return vector

    def _index(self) -> Vectors:
        if self._vectors is None:
            # This also loads the model. The length tells apart two settings of one model.
            self._dimensions = len(self._embedder.documents(["memory"])[0])
            store, name = self._store, self._embedder.name
            model = f"{name}/{self._dimensions}"
            own = store.vectors(model) if name and isinstance(store, KeepsVectors) else None
            cache = (
                VectorCache(store.cache_folder, model)
                if name and isinstance(store, KeepsCache)
                else None
            )
            self._vectors = own or ScannedVectors(self._dimensions, cache)
        return self._vectors

    def _backlog(self) -> list[str]:
        if self._store is None:
            return []
        vectors = self._index()
        with self._store.read() as reader:
            state = (reader.revision, reader.last_position)
            texts = [] if state == self._covered else list(vectors.missing(reader))
            self._covered = None if texts else state
            return texts

    def _embed(self, texts: Sequence[str]) -> None:
        for at in range(0, len(texts), _BATCH):
            some = texts[at : at + _BATCH]
            vectors = self._embedder.documents(some)
            if len(vectors[0]) != self._dimensions:
                raise InputError("The embedder's vectors changed in length.")
            self._index().add(dict(zip(some, vectors, strict=True)))
            if self._progress:
                self._progress(at + len(some), len(texts))

    def _guarded(self, most: int | None = None) -> bool:
        """Embed the backlog and release the lock; false, with the lock kept, if it is long."""
        try:
            texts = self._backlog()
            if most is not None and len(texts) > most:
                return False
            self._embed(texts)
        except Exception as error:  # The embedder is the caller's, and can raise anything.
            # A store that is away may come back. A model that cannot be had will not.
            if not isinstance(error, StoreError):
                self._failure = (
                    str(error)
                    if isinstance(error, LeangraphError)
                    else f"The embedder failed: {error!r:.200}"
                )
        self._working = False
        self._lock.release()
        return True


def _without_names(query: Query, found: Sequence[Candidate]) -> str:
    """A name pulls an embedding towards every fact that has it. The ranker rewards it anyway."""
    named = query.named({candidate.fact.entity for candidate in found})
    names = set().union(*map(name_words, named)) | {"s"}
    rest = " ".join(chunk for chunk in query.text.split() if not words(chunk) <= names)
    return rest if words(rest) - STOP_WORDS else query.text
