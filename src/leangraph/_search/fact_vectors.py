"""Keeps the vectors of one store's facts up to date, at once or in the background."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from leangraph._search.embedders import AnyEmbedder, EmbedderError
from leangraph._search.vector_cache import VectorCache
from leangraph._search.vectors import ScannedVectors, still_stored
from leangraph.errors import LeangraphError, StoreError
from leangraph.protocols import KeepsCache, KeepsVectors, Reader, Store, Vectors

_BATCH = 64
_QUICK_BACKLOG = 500
# An embedder that is down may take long to say so, so not every search asks it.
RETRY_SECONDS = 5.0


class FactVectors:
    """Without a `store`, it follows whichever Reader it is given, and caches nothing on disk."""

    def __init__(
        self,
        embedder: AnyEmbedder,
        store: Store | None,
        *,
        background: bool,
        progress: Callable[[int, int], None] | None,
        at_most: int | None = None,
    ) -> None:
        self._embedder, self.store = embedder, store
        self._background, self._progress, self._at_most = background, progress, at_most
        self._lock = threading.Lock()
        self._vectors: Vectors | None = None
        self._embedded_up_to: tuple[int, int] | None = None
        self._searches: set[object] = set()
        self._working = False
        self._failure, self._failed_at = "", 0.0
        self._cache: VectorCache | None = None

    def status(self) -> str:
        if self._failure:
            return f"Searching by words only. {self._failure}"
        if self._working or (self._background and self._vectors is None):
            return "Searching by words only until the embedding model is ready."
        return ""

    @contextmanager
    def working_on_a_search(self) -> Iterator[None]:
        token = object()
        try:
            self._searches.add(token)
            yield
        finally:
            self._searches.discard(token)

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """If the embedder fails, leave the block, and go by words until it is tried again."""
        try:
            yield
        except EmbedderError as error:
            self._fail(str(error))

    def _fail(self, reason: str) -> None:
        self._failure, self._failed_at = reason, time.monotonic()

    def _is_paused(self) -> bool:
        return bool(self._failure) and time.monotonic() - self._failed_at < RETRY_SECONDS

    def is_quick(self) -> bool:
        if self._searches:
            return False
        if self._background or self._at_most is not None:
            return True
        if not self._is_paused():
            with self._lock, self.noting_failure():
                return len(self._backlog()) <= _QUICK_BACKLOG
        return False

    def update(self) -> None:
        """Embed the store's new facts. In the background, a long job is only started."""
        if self._is_paused():
            return
        if self._at_most is not None:
            self._working = not self._try_to_embed(self._at_most, part=True)
        elif not self._background:
            with self._lock, self.noting_failure():
                self._embed(self._backlog())
                self._failure = ""
        elif self._working:
            return
        # With the model loaded, a few new facts are embedded now, to be found at once.
        elif self._failure or not self._embedder.has_answered or not self._try_to_embed(_BATCH):
            self._working = True
            threading.Thread(target=self._try_to_embed, daemon=True).start()

    def ready(self, reader: Reader) -> Vectors | None:
        """The index to search, or `None` while searches must go by words."""
        if self.store is None:
            if not self._is_paused():
                with self._lock, self.noting_failure():
                    self._embed(list(self._index().missing(reader)))
                    self._failure = ""
            return None if self._failure else self._vectors
        if self._vectors is None and not self._failure:
            self.update()
        return None if self.status() else self._vectors

    def _index(self) -> Vectors:
        if self._vectors is None:
            model, size = self._embedder.identify()
            store, name, own = self.store, self._embedder.name, None
            if name and isinstance(store, KeepsVectors):
                own = store.vectors(model)
            if name and isinstance(store, KeepsCache):
                self._cache = VectorCache(store.cache_folder, model)
            self._vectors = own or ScannedVectors(size, self._cache, one_store=store is not None)
        return self._vectors

    def _backlog(self) -> list[str]:
        if self.store is None:
            return []
        vectors = self._index()
        with self.store.read() as reader:
            state = (reader.revision, reader.last_position)
            texts = [] if state == self._embedded_up_to else list(vectors.missing(reader))
            self._embedded_up_to = None if texts else state
            return texts

    def _embed(self, texts: Sequence[str]) -> None:
        for at in range(0, len(texts), _BATCH):
            some = texts[at : at + _BATCH]
            vectors = dict(zip(some, self._embedder.documents(some), strict=True))
            if kept := self._not_erased(some):
                self._index().add({text: vectors[text] for text in kept})
                # A purge may have removed the cache between that check and the write.
                if self._cache and len(self._not_erased(kept)) < len(kept):
                    self._cache.clear()
            if self._progress:
                self._progress(at + len(some), len(texts))

    def _not_erased(self, texts: Sequence[str]) -> Sequence[str]:
        """Embedding takes long, and must not put back what a purge has erased in the meantime."""
        if self.store is None:
            return texts
        with self.store.read() as reader:
            return still_stored(reader, texts)

    def _try_to_embed(self, most: int | None = None, *, part: bool = False) -> bool:
        """Embed the backlog, and record a failure.

        If it has more than `most` texts, return false, after embedding that many if `part`.
        """
        try:
            with self._lock:
                texts = self._backlog()
                if most is not None and len(texts) > most:
                    self._embed(texts[:most] if part else [])
                    self._failure = ""
                    return False
                self._embed(texts)
                self._failure = ""
        except StoreError:
            pass  # A store that is away may come back, so the next search tries again.
        except LeangraphError as error:
            self._fail(str(error))
        except Exception as error:  # `progress` is the caller's, and can raise anything.
            self._fail(f"Embedding failed: {error!r:.200}")
        self._working = False
        return True
