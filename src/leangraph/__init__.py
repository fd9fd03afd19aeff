"""Long-term memory for AI agents that costs few tokens, finds the right fact, and loses nothing."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from leangraph._limits import Limits
from leangraph._model import Change, Citation, Edit, Effects, Entity, Fact, Link, Relation, Source
from leangraph._open import open
from leangraph._text.tokens import estimate_tokens
from leangraph.errors import ConflictError, InputError, LeangraphError, NotFoundError, StoreError
from leangraph.protocols import Graph, Searcher, Store

# Loaded at first use, so that `import leangraph` stays quick and needs no extra.
_LAZY = {
    "HybridSearcher": "_search.hybrid",
    "LocalEmbedder": "_search.local_embedder",
    "copy": "_copy",
    "export_to": "_formats.exporting",
    "import_from": "_formats.importing",
}

if TYPE_CHECKING:
    from leangraph._copy import copy
    from leangraph._formats.exporting import export_to
    from leangraph._formats.importing import import_from
    from leangraph._search.hybrid import HybridSearcher
    from leangraph._search.local_embedder import LocalEmbedder
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'leangraph' has no attribute {name!r}")
        return getattr(_import_module(f"leangraph.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *_LAZY]


__version__ = "0.1.0"

__all__ = [
    "Change",
    "Citation",
    "ConflictError",
    "Edit",
    "Effects",
    "Entity",
    "Fact",
    "Graph",
    "HybridSearcher",
    "InputError",
    "LeangraphError",
    "Limits",
    "Link",
    "LocalEmbedder",
    "NotFoundError",
    "Relation",
    "Searcher",
    "Source",
    "Store",
    "StoreError",
    "copy",
    "estimate_tokens",
    "export_to",
    "import_from",
    "open",
]
