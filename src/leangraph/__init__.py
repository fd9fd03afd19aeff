"""Long-term memory for AI agents that costs few tokens, finds the right fact, and loses nothing."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

# Each name is loaded at first use: a hook starts at every tool call, and most need none of them.
_MODULES = {
    "_copy": "copy",
    "_formats.exporting": "export_to",
    "_formats.importing": "import_from",
    "_limits": "Limits",
    "_model": "Change Citation Edit Effects Entity Fact Link Relation Source",
    "_open": "open",
    "_search.hybrid": "HybridSearcher",
    "_search.local_embedder": "LocalEmbedder",
    "_text.tokens": "estimate_tokens",
    "errors": "ConflictError InputError LeangraphError NotFoundError StoreError",
    "protocols": "Graph Searcher Store",
}
_LAZY = {name: module for module, names in _MODULES.items() for name in names.split()}

if TYPE_CHECKING:
    from leangraph._copy import copy
    from leangraph._formats.exporting import export_to
    from leangraph._formats.importing import import_from
    from leangraph._limits import Limits
    from leangraph._model import (
        Change,
        Citation,
        Edit,
        Effects,
        Entity,
        Fact,
        Link,
        Relation,
        Source,
    )
    from leangraph._open import open
    from leangraph._search.hybrid import HybridSearcher
    from leangraph._search.local_embedder import LocalEmbedder
    from leangraph._text.tokens import estimate_tokens
    from leangraph.errors import (
        ConflictError,
        InputError,
        LeangraphError,
        NotFoundError,
        StoreError,
    )
    from leangraph.protocols import Graph, Searcher, Store
else:

    def __getattr__(name: str) -> object:
        if name in ("errors", "protocols", "results"):
            return _import_module(f"leangraph.{name}")
        if name not in _LAZY:
            raise AttributeError(f"module 'leangraph' has no attribute {name!r}")
        value = globals()[name] = getattr(_import_module(f"leangraph.{_LAZY[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})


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
