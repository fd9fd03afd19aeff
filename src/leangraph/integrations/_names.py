"""The names of a location's namespaces. Stores keep only a key, which is mostly a digest."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import attrs

from leangraph._graph import StoredGraph
from leangraph._limits import Limits
from leangraph._open import namespace_keys, open_keyed
from leangraph._search.lexical import LexicalSearcher
from leangraph._stores.namespaces import DEFAULT_NAMESPACE, hint_of, namespace_key
from leangraph.errors import NotFoundError
from leangraph.protocols import Graph

# The key of the namespace that lists the others. No user's key is without a digest.
_LIST = "names"
_ANY_TEXT = Limits(fact_chars=None, facts_per_entity=None, refuse_credentials=False)


class StoredKey(str):
    """Stands for a namespace whose name was never recorded. A plain string cannot pose as one."""

    __slots__ = ()


def key_of(namespace: str) -> str:
    return str(namespace) if isinstance(namespace, StoredKey) else namespace_key(namespace)


def _is_spelt_out(key: str) -> bool:
    """Whether a key holds the whole name, as that of "alice" does."""
    return namespace_key(hint_of(key)) == key


def needs_a_record(namespace: str) -> bool:
    return not isinstance(namespace, StoredKey) and not _is_spelt_out(key_of(namespace))


@attrs.frozen
class Names:
    _location: str = attrs.field(repr=False)
    _limits: Limits

    def record(self, namespace: str) -> None:
        key = key_of(namespace)
        with self._list() as names:
            if not any(list(names.records(entity=key))):
                # As JSON, since a name may hold characters that a fact cannot.
                with names.transaction() as tx:
                    tx.remember(json.dumps(namespace), entity=key)

    def erase(self, namespace: str) -> tuple[str, ...]:
        """Returns each place where the name remains."""
        with self._list() as names, suppress(NotFoundError):
            return names.purge(key_of(namespace)).remains if names.revision else ()
        return ()

    def in_use(self) -> list[str]:
        # While the list is open, the other namespaces of a database reuse its connections.
        with self._list() as names:
            recorded = {fact.entity: json.loads(fact.text) for fact in names.facts(limit=None)}
            keys = [key for key in namespace_keys(self._location) if self._is_in_use(key)]
        return [
            hint_of(key) if _is_spelt_out(key) else recorded.get(key, StoredKey(key))
            for key in keys
        ]

    def _is_in_use(self, key: str) -> bool:
        if key != DEFAULT_NAMESPACE:
            return key != _LIST
        # This key is listed whether or not anything was ever written under it.
        with closing(open_keyed(self._location, key, self._limits)) as store, store.read() as old:
            return bool(old.revision or old.last_position)

    @contextmanager
    def _list(self) -> Iterator[Graph]:
        store = open_keyed(self._location, _LIST, self._limits)
        with StoredGraph(store, LexicalSearcher(), _ANY_TEXT) as names:
            yield names
