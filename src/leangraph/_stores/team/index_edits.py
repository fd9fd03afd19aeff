"""The edits that bring the local index into agreement with the files."""

from collections.abc import Collection
from contextlib import suppress

import attrs

from leangraph._model import Edit, Fact, Record, combined
from leangraph._stores.team.fields import Clone
from leangraph._stores.team.folder import Folder
from leangraph._stores.team.joining import Copy, FactOutline, Joining
from leangraph._stores.team.manifest import versions_in
from leangraph.protocols import Reader
from leangraph.protocols._where import all_classes


def differing_keys(old: Joining, new: Joining) -> set[str]:
    changed = {key for key, joined in new.records.items() if old.records.get(key) != joined}
    return changed | old.records.keys() - new.records.keys()


def by_key(reader: Reader, keys: Collection[str] | None) -> dict[str, Record]:
    wheres = (attrs.evolve(where, keys=keys) for where in all_classes())
    return {record.key: record for where in wheres for record in reader.scan(where)}


def edits_towards(
    files: Joining, keys: Collection[str] | None, index: Reader, folder: Folder, clone: Clone
) -> list[Edit]:
    """Only the records with these keys are compared, or all of them for `None`."""
    stored, position, edits = by_key(index, keys), index.last_position, []
    for key, (outline, copies) in files.records.items():
        if keys is not None and key not in keys:
            continue
        is_fact = isinstance(outline, FactOutline)
        record = _fact(key, outline, copies, folder, clone) if is_fact else outline  # type: ignore[arg-type]
        if record is None or isinstance(record, FactOutline):
            continue
        before = stored.pop(key, None)
        position += before is None
        after = attrs.evolve(record, position=before.position if before else position)
        if not _agrees(before, after, clone):
            edits.append(Edit(before, after))
    return [*(Edit(record, None) for record in stored.values()), *edits]


def _fact(
    key: str, outline: FactOutline, copies: list[Copy], folder: Folder, clone: Clone
) -> Fact | None:
    facts = []
    for copy in copies:
        # A file that has changed since it was summarised is noticed by the next read.
        with suppress(ValueError, IndexError, RecursionError):
            fields = versions_in(folder.read(copy.file))[copy.version]
            facts.append(clone.fact(fields, key, outline.entity))
    if not facts:
        return None
    fact = facts[0]
    for repeat in facts[1:]:
        fact = attrs.evolve(fact, **combined(fact, repeat))
    if outline.retired_by:
        return attrs.evolve(fact, archived=True, retired=True)
    return attrs.evolve(fact, superseded_by=outline.successor) if outline.successor else fact


def _agrees(stored: Record | None, read: Record, clone: Clone) -> bool:
    """Whether the index matches a file, apart from local details such as an import's path."""
    if not (isinstance(stored, Fact) and isinstance(read, Fact)):
        return stored == read
    placed = [(f.entity, f.scope, f.superseded_by) for f in (stored, read)]
    return placed[0] == placed[1] and says_the_same(stored, read, clone)


def says_the_same(one: Fact, other: Fact, clone: Clone) -> bool:
    """Whether two versions have the same text and committed details, whenever they were updated."""
    details = [clone.details(fact) | {"updated_at": None} for fact in (one, other)]
    return one.text == other.text and details[0] == details[1]
