"""One interface to every kind of embedder: ours, LangChain's, LlamaIndex's, a function."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from leangraph._extras import MissingExtraError
from leangraph.errors import InputError, LeangraphError

Vector = list[float]


class EmbedderError(LeangraphError):
    """The embedder raised, or gave something that is no vector."""


@contextmanager
def _as_embedder_error() -> Iterator[None]:
    try:
        yield
    except MissingExtraError:
        raise
    except LeangraphError as error:
        raise EmbedderError(str(error)) from error
    except Exception as error:  # The embedder is the caller's, and can raise anything.
        raise EmbedderError(f"The embedder failed: {error!r:.200}") from error


class AnyEmbedder:
    """`name` identifies the model, or is `None` if nothing does, and then nothing is cached."""

    def __init__(self, embedder: Any) -> None:
        self.source = embedder
        self._many: Callable[[list[str]], Any]
        self._query: Callable[[str], Any] | None = None
        if hasattr(embedder, "embed_documents"):
            self._many, self._query = embedder.embed_documents, embedder.embed_query
        elif hasattr(embedder, "get_text_embedding_batch"):
            self._many, self._query = (
                embedder.get_text_embedding_batch,
                embedder.get_query_embedding,
            )
        elif hasattr(embedder, "embed") or callable(embedder):
            self._many = getattr(embedder, "embed", embedder)
            self._query = getattr(embedder, "embed_query", None)
        else:
            raise InputError(
                f"{type(embedder).__name__} is no embedder. Give an object with embed(texts), "
                "LangChain or LlamaIndex embeddings, or a function from texts to vectors."
            )
        self._size = 0
        names = (
            getattr(embedder, key, None) for key in ("name", "model_name", "model", "model_id")
        )
        self.name = next(
            (n for n in names if isinstance(n, str) and n not in ("", "unknown")), None
        )

    @property
    def has_answered(self) -> bool:
        return self._size > 0

    def identify(self) -> tuple[str, int]:
        """What the model's vectors are filed under, and their length. This loads the model."""
        # The length tells apart two settings of one model.
        size = len(self.documents(["memory"])[0])
        fingerprint = getattr(self.source, "fingerprint", "")
        suffix = f"/{fingerprint}" if fingerprint and isinstance(fingerprint, str) else ""
        return f"{self.name}/{size}{suffix}", size

    @_as_embedder_error()
    def documents(self, texts: Sequence[str]) -> list[Vector]:
        vectors = [self._checked(vector) for vector in self._many(list(texts))]
        if len(vectors) != len(texts):
            raise InputError("The embedder must give one vector for each text.")
        return vectors

    @_as_embedder_error()
    def query(self, text: str) -> Vector:
        return self._checked(self._query(text)) if self._query else self.documents([text])[0]

    def _checked(self, vector: Any) -> Vector:
        """The vector at unit length."""
        values = list(map(float, vector))
        length = math.hypot(*values)
        if not values or not math.isfinite(length):
            raise InputError("The embedder gave an empty vector, or one that is not finite.")
        self._size = self._size or len(values)
        if len(values) != self._size:
            raise InputError("The embedder's vectors, for facts and queries, differ in length.")
        return [value / length for value in values] if length else values
