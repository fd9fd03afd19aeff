"""The names of a location's namespaces. Stores keep only a key, which is mostly a digest."""

import json
from contextlib import suppress

from leangraph._graph.graph import StoredGraph
from leangraph._graph.view import View
from leangraph._limits import Limits
from leangraph._open import namespace_keys, open_keyed
from leangraph._search.lexical import LexicalSearcher
from leangraph._stores.namespaces import DEFAULT_NAMESPACE, hint_of, namespace_key
from leangraph.errors import NotFoundError

# The key of the namespace that lists the others. No name gives it, since it has no digest.
_LIST = "names"
# The key of the user whose id is "default", which elsewhere names the application's own memory.
_USER_NAMED_DEFAULT = f"{DEFAULT_NAMESPACE}-user"
_ANY_TEXT = Limits(fact_chars=None, facts_per_entity=None, refuse_credentials=False)


class StoredKey(str):
    """Stands for a namespace whose name was never recorded. A plain string cannot pose as one."""

    __slots__ = ()


def key_of(namespace: str) -> str:
    if isinstance(namespace, StoredKey):
        return str(namespace)
    return _USER_NAMED_DEFAULT if namespace == DEFAULT_NAMESPACE else namespace_key(namespace)


def _is_spelt_out(key: str) -> bool:
    """Whether a key holds the whole name, as that of "alice" does."""
    return key_of(hint_of(key)) == key


def needs_a_record(namespace: str) -> bool:
    return not isinstance(namespace, StoredKey) and not _is_spelt_out(key_of(namespace))


class Names:
    """The recorded names. Their store stays open, because opening a JSONL file reads all of it."""

    def __init__(self, location: str, limits: Limits) -> None:
        self._location = location
        self._list = StoredGraph(
            View(open_keyed(location, _LIST, limits), LexicalSearcher(), _ANY_TEXT)
        )

    def record(self, namespace: str) -> None:
        key = key_of(namespace)
        if not list(self._list.records(entity=key)):
            # In a transaction, a write does not search for the facts that it may outdate.
            with self._list.transaction() as tx:
                # As JSON, since a name may hold characters that a fact cannot.
                tx.create_entity(key, "namespace", [json.dumps(namespace)])

    def erase(self, namespace: str) -> tuple[str, ...]:
        """Returns each place where the name remains."""
        with suppress(NotFoundError):
            return self._list.purge(key_of(namespace)).remains if self._list.revision else ()
        return ()

    def in_use(self) -> list[str]:
        recorded = {fact.entity: json.loads(fact.text) for fact in self._list.facts(limit=None)}
        return [
            hint_of(key) if _is_spelt_out(key) else recorded.get(key, StoredKey(key))
            for key in namespace_keys(self._location)
            if key not in (DEFAULT_NAMESPACE, _LIST)
        ]

    def close(self) -> None:
        self._list.close()
