"""Copies stores between back ends, with their history, and checks the result."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import UTC, datetime
from itertools import islice, zip_longest

import attrs

from leangraph._graph import checks
from leangraph._graph.draft import everything
from leangraph._limits import Limits
from leangraph._model import ANY_STATE, Change, Edit, Fact, Record, now
from leangraph._open import Location, key_of, namespace_keys, open_keyed
from leangraph._stores.namespaces import DEFAULT_NAMESPACE, hint_of
from leangraph._text.display import counted, listed
from leangraph.errors import ConflictError, LeangraphError, NotFoundError, StoreError
from leangraph.protocols import Reader, Store
from leangraph.protocols._where import Where, all_classes
from leangraph.results import Copied

_BATCH = 2_000
_END_OF_TIME = datetime.max.replace(tzinfo=UTC)


def copy(
    source: Location,
    target: Location,
    *,
    namespace: str | None = None,
    target_namespace: str | None = None,
    progress: Callable[[int], None] | None = None,
) -> Copied:
    """Copy a store into an empty one, with its history, and compare the two.

    Each namespace is read from one snapshot and written in one transaction.

    Args:
        source: A location, as for `open`. It is only read.
        target: Another.
        namespace: Copy only this one. Then the target's other namespaces need not be empty.
        target_namespace: Its name in the target. Without `namespace`, "default" is copied.
        progress: Called with the number of records copied so far.
    """
    checks.callback(progress, "progress")
    # While one namespace of a database is open, the others reuse its connections.
    with _opened(source, DEFAULT_NAMESPACE) as one, _opened(target, DEFAULT_NAMESPACE) as other:
        job = _Job(source, target, progress)
        in_use = job.keys_in_use()
        if namespace is None and target_namespace is None:
            moves = {key: key for key in in_use}
            must_be_empty = [*namespace_keys(target), *in_use]
        else:
            key = DEFAULT_NAMESPACE if namespace is None else key_of(namespace)
            new_key = key if target_namespace is None else key_of(target_namespace)
            moves, must_be_empty = {key: new_key} if key in in_use else {}, [new_key]
        left = [hint_of(key) for key in in_use if key not in moves]
        if not moves:
            why = f"that namespace is empty (in use: {listed(left)})" if left else "it is empty"
            raise NotFoundError(f"There is nothing to copy from {one.location}: {why}.")
        job.check_empty(must_be_empty)
        job.run(moves)
    spread = f" in {len(moves):,} namespaces" if len(moves) > 1 else ""
    lines = [
        f"Copied {counted(job.records, 'record')} and {counted(job.changes, 'change')}{spread} "
        f"from {one.location} to {other.location}, and verified them.",
        *(f"The source warns: {warning}" for warning in job.warnings),
    ]
    if left:
        lines.append(f"Not copied: {counted(len(left), 'other namespace')} ({listed(left)}).")
    return Copied(
        text="\n".join(lines), namespaces=len(moves), records=job.records, changes=job.changes
    )


@attrs.define
class _Job:
    _source: Location = attrs.field(repr=False)
    _target: Location = attrs.field(repr=False)
    _progress: Callable[[int], None] | None
    records: int = 0
    changes: int = 0
    warnings: list[str] = attrs.field(factory=list)

    def keys_in_use(self) -> list[str]:
        keys = []
        for key in namespace_keys(self._source):
            with _opened(self._source, key) as store, store.read() as reader:
                keys += [] if _is_empty(reader) else [key]
        return keys

    def check_empty(self, keys: list[str]) -> None:
        for key in dict.fromkeys(keys):
            with _opened(self._target, key) as store, store.read() as reader:
                _refuse_unless_empty(reader, store, key)

    def run(self, moves: dict[str, str]) -> None:
        for done, (key, new_key) in enumerate(moves.items()):
            try:
                with _opened(self._source, key) as old, _opened(self._target, new_key) as new:
                    self._move(old, new, new_key)
            except LeangraphError as error:
                if not done:
                    raise
                raise StoreError(
                    f"Stopped at namespace {hint_of(key)}, after copying {done:,} of "
                    f"{len(moves):,} in full: {error}"
                ) from error

    def _move(self, source: Store, target: Store, key: str) -> None:
        with source.read() as old:
            self.warnings += old.warnings()
            # A store takes its revision from its last Change, so a pruned history needs one.
            pruned = old.revision > 0 and not any(old.changes(limit=1))
            stand_in = Change(revision=old.revision, time=now(), agent="library", action="copy")
            with target.write() as writer:
                _refuse_unless_empty(writer, target, key)
                history = [(stand_in, ())] if pruned else self._history(old)
                writer.seed(self._counted(old), history, _uses(old))
            if pruned:
                with target.write() as writer:
                    writer.forget_history(_END_OF_TIME)
            with target.read() as new:
                for one, other in zip_longest(_content(old), _content(new)):
                    if one != other:
                        raise StoreError(
                            f"The copy at {target.location} differs from its source at "
                            f"{one or other!r:.300}. Do not use it. The source is unchanged."
                        )

    def _history(self, reader: Reader) -> Iterator[tuple[Change, Iterable[Edit]]]:
        for after in range(0, reader.revision, _BATCH):
            for change in reversed(list(reader.changes(after=after, before=after + _BATCH + 1))):
                self.changes += 1
                yield change, reader.edits(change.revision)

    def _counted(self, reader: Reader) -> Iterator[Record]:
        records = everything(reader)
        while batch := list(islice(records, _BATCH)):
            yield from batch
            self.records += len(batch)
            if self._progress:
                self._progress(self.records)


def _uses(reader: Reader) -> Iterator[tuple[str, int, datetime]]:
    ids = (fact.id for fact in reader.scan(Where(Fact, states=ANY_STATE)))
    while batch := list(islice(ids, _BATCH)):
        yield from ((fact_id, *use) for fact_id, use in reader.uses(batch).items())


def _content(reader: Reader) -> Iterator[str | Record | Change | Edit]:
    yield f"revision {reader.revision}"
    yield f"counts {[reader.count(where) for where in all_classes()]}"
    yield from everything(reader)
    for change in reader.changes():
        yield change
        yield from reader.edits(change.revision)


@contextmanager
def _opened(location: Location, key: str) -> Iterator[Store]:
    store = open_keyed(location, key, Limits())
    with nullcontext() if store is location else closing(store):
        yield store


def _is_empty(reader: Reader) -> bool:
    return not reader.revision and not any(reader.count(where) for where in all_classes())


def _refuse_unless_empty(reader: Reader, store: Store, key: str) -> None:
    # A warning means that the file has unreadable lines, which may be somebody's data.
    if not _is_empty(reader) or reader.warnings():
        raise ConflictError(
            f"{store.location} is not empty (namespace {hint_of(key)}). Copy to a new location or "
            "an unused namespace; to merge, export and import.",
            written=False,
        )
