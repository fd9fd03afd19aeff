"""What leangraph's own stores can do beyond the `Store` protocol."""

from datetime import UTC, datetime

from leangraph._model import Change, Effects, now
from leangraph._stores.namespaces import DEFAULT_NAMESPACE
from leangraph.protocols import Store
from leangraph.protocols._where import all_classes


class BuiltInStore(Store):
    """The base class of the stores that `leangraph.open` makes.

    Attributes:
        in_memory: Whether it holds all its records in this process.
        never_warns: Whether its Readers' `warnings` are always empty.
    """

    in_memory = False
    never_warns = False

    def keys(self) -> list[str]:
        """The keys of all the namespaces at this location. Ask the default namespace's store."""
        return [DEFAULT_NAMESPACE]

    def erase_namespace(self) -> list[str]:
        """Erase the records, history, caches and backups. Returns each place where text remains.

        Copies go before the store itself, so that an erasure which is cut short can be run again.
        """
        return erase_all_records(self)


def erase_all_records(store: Store) -> list[str]:
    """Erase a namespace with the methods of `Store` alone."""
    with store.write() as writer:
        edits = (edit for c in list(writer.changes()) for edit in writer.edits(c.revision))
        records = [record for edit in edits for record in edit.versions]
        records += [record for where in all_classes() for record in writer.scan(where)]
        if not records:
            return []
        remains = writer.erase(records)
        revision, purge = writer.revision + 1, Effects(purge=True)
        writer.record(
            Change(revision=revision, time=now(), agent="library", action="purge", effects=purge)
        )
    with store.write() as writer:
        writer.forget_history(datetime.max.replace(tzinfo=UTC))
    return list(remains)
