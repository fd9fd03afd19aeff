"""Long-term memory for AI agents that costs few tokens, finds the right fact, and loses nothing."""

from leangraph._limits import Limits
from leangraph._model import Change, Edit, Entity, Fact, Link, Relation, Source
from leangraph._open import open
from leangraph._text.tokens import estimate_tokens
from leangraph.errors import ConflictError, InputError, LeangraphError, NotFoundError, StoreError
from leangraph.protocols import Graph, Searcher, Store

__version__ = "0.1.0"

__all__ = [
    "Change",
    "ConflictError",
    "Edit",
    "Entity",
    "Fact",
    "Graph",
    "InputError",
    "LeangraphError",
    "Limits",
    "Link",
    "NotFoundError",
    "Relation",
    "Searcher",
    "Source",
    "Store",
    "StoreError",
    "estimate_tokens",
    "open",
]
