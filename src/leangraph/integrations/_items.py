"""LangGraph's items as facts.

An item is a note in a scope of its own, so equal values never merge and no cap or clean-up touches
one. The note's text is what a search may match, and its metadata is the item exactly. Its tags
stand for each prefix of the item's namespace, so that the store narrows a search before any limit.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import Any

import attrs
from langgraph.store.base import PutOp, get_text_at_path

from leangraph._graph import checks
from leangraph._model import NOTES_PREFIX, Fact
from leangraph.errors import InputError
from leangraph.protocols import Graph

INDEXED, _UNINDEXED = "item", "unindexed item"
_FIELD = "langgraph"
_TAGGED_LEVELS = 8
_READABLE_CHARS = 200
# Tags are searched as words. One made of consonants alone matches nothing that people ask.
_CONSONANTS = str.maketrans("0123456789abcdef", "bcdfghjklmnpqrst")


def _digest(parts: Sequence[str], size: int) -> str:
    return blake2b(json.dumps(parts).encode(), digest_size=size).hexdigest()


def prefix_tag(prefix: Sequence[str]) -> str:
    """The tag of every item under this prefix. Others may have it too."""
    return _digest(prefix[:_TAGGED_LEVELS], 6).translate(_CONSONANTS)


def _scope(namespace: Sequence[str], key: str) -> str:
    parts = [*namespace, key]
    safe = [re.sub(r"[^\w.@-]", "_", part) for part in parts]
    path = "/".join(["store", *safe])
    if safe == parts and len(path) <= _READABLE_CHARS:
        return path
    return f"{path[:_READABLE_CHARS]}#{_digest(parts, 16)}"


def fields_of(fact: Fact) -> dict[str, Any] | None:
    """The arguments for an `Item`, if the fact is one."""
    item = fact.metadata.get(_FIELD)
    if not isinstance(item, dict) or item.keys() != {"namespace", "key", "value"}:
        return None
    times = {"created_at": fact.created_at, "updated_at": fact.updated_at}
    return {**item, **times, "namespace": tuple(item["namespace"])}


def find(graph: Graph, namespace: Sequence[str], key: str) -> Fact | None:
    records = list(graph.records(current=True, entity=NOTES_PREFIX + _scope(namespace, key)))
    for fact in (record for record in records if isinstance(record, Fact)):
        item = fields_of(fact)
        if item and (item["namespace"], item["key"]) == (tuple(namespace), key):
            return fact
    return None


def write(graph: Graph, op: PutOp, default_fields: Sequence[str] | None) -> None:
    """Put or delete one item. Call it inside a transaction."""
    old, scope = find(graph, op.namespace, op.key), _scope(op.namespace, op.key)
    if op.value is None:
        if old:
            graph.delete_entity(old.entity)
        return
    if not isinstance(op.value, Mapping):
        raise InputError(f"An item's value must be a dict, not {type(op.value).__name__}.")
    item = {"namespace": list(op.namespace), "key": op.key, "value": dict(op.value)}
    graph = graph.using(limits=attrs.evolve(graph.limits, note_chars=None))
    levels = range(min(len(op.namespace), _TAGGED_LEVELS) + 1)
    details: dict[str, Any] = {
        "tags": [prefix_tag(op.namespace[:level]) for level in levels],
        "metadata": {_FIELD: item},
    }
    # The value is walked for its text only once the Graph's own check has found it to be JSON.
    value = json.loads(checks.details(**details)["metadata"])[_FIELD]["value"]
    text = _text(value, default_fields if op.index is None else op.index or ())
    details.update(text=text or "…", kind=INDEXED if text else _UNINDEXED, scope=scope)
    if old:
        graph.update(old.id, **details)
    else:
        graph.remember(**details)


def _text(value: dict[str, Any], paths: Sequence[str] | None) -> str:
    if paths is None or "$" in paths:
        return "; ".join(_phrases(value)).strip()
    return "; ".join(text for path in paths for text in get_text_at_path(value, path)).strip()


def _phrases(value: object, name: str = "") -> Iterator[str]:
    """JSON without its punctuation and escapes, which would hide words from a search."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _phrases(inner, f"{name}{key}: ")
    elif isinstance(value, list):
        for at, inner in enumerate(value):
            yield from _phrases(inner, "" if at else name)
    elif value is not None:
        yield f"{name}{value}"
