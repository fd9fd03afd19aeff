"""`Graph` is for callers. To extend leangraph, implement `Store` or `Searcher`."""

from leangraph._text.words import TOKENISER_VERSION
from leangraph.protocols._abilities import (
    ChecksIntegrity,
    EditedOutside,
    KeepsBackups,
    KeepsCache,
    KeepsVectors,
    Vectors,
)
from leangraph.protocols._base import (
    BaseReader,
    BaseStore,
    BaseWriter,
)
from leangraph.protocols._graph import Graph
from leangraph.protocols._query import Candidate, Query, Term
from leangraph.protocols._rows import change_from_json, change_to_json, from_row, to_row
from leangraph.protocols._searcher import Embedder, ReadsMeaning, Searcher
from leangraph.protocols._store import Reader, Store, Writer
from leangraph.protocols._terms import embedded_text, index_terms
from leangraph.protocols._where import Facet, Where, facet_values

__all__ = [
    "TOKENISER_VERSION",
    "BaseReader",
    "BaseStore",
    "BaseWriter",
    "Candidate",
    "ChecksIntegrity",
    "EditedOutside",
    "Embedder",
    "Facet",
    "Graph",
    "KeepsBackups",
    "KeepsCache",
    "KeepsVectors",
    "Query",
    "Reader",
    "ReadsMeaning",
    "Searcher",
    "Store",
    "Term",
    "Vectors",
    "Where",
    "Writer",
    "change_from_json",
    "change_to_json",
    "embedded_text",
    "facet_values",
    "from_row",
    "index_terms",
    "to_row",
]
