"""Finds what a purge must erase from a backup, which may hold records that the store forgot."""

from collections.abc import Collection

import attrs

from leangraph._model import ANY_STATE, Edit, Entity, Fact, Link, Record, Relation, entities_of
from leangraph.protocols import Reader
from leangraph.protocols._where import Where, all_classes


def versions_in_backup(backup: Reader, erased: Collection[Record]) -> list[Record]:
    """What a backup has of the erased records, and of all that belonged to them at the time."""
    keys = {record.key for record in erased}
    current = _current(backup, keys)
    about = {name for record in erased for name in Edit(None, record).about}
    found = [*current, *(r for r in _past(backup, about) if r.key in keys)]

    names = {record.name for record in current if isinstance(record, Entity)}
    found += backup.scan(Where(Fact, entities=names, states=ANY_STATE))
    found += backup.scan(Where(Relation, entities=names))
    found += _deleted_from(backup, [record for record in found if isinstance(record, Entity)])

    ids = {record.id for record in found if isinstance(record, Fact)}
    found += backup.scan(Where(Link, ends=ids))
    return found + [record for record in _past(backup, ids) if isinstance(record, Link)]


def _deleted_from(backup: Reader, entities: list[Entity]) -> list[Record]:
    """The records that are only in the history, under a name that no other entity ever had."""
    names, ids = {entity.name for entity in entities}, {entity.id for entity in entities}
    past = _past(backup, names)
    named = (*past, *backup.scan(Where(Entity, entities=names)))
    names -= {r.name for r in named if isinstance(r, Entity) and r.id not in ids}
    alive = {record.key for record in _current(backup, {record.key for record in past})}
    return [r for r in past if r.key not in alive and not names.isdisjoint(entities_of(r))]


def _current(backup: Reader, keys: set[str]) -> list[Record]:
    return [r for where in all_classes() for r in backup.scan(attrs.evolve(where, keys=keys))]


def _past(backup: Reader, about: set[str]) -> list[Record]:
    return [
        record
        for change in backup.changes(about=about)
        for edit in backup.edits(change.revision, about=about)
        for record in edit.versions
    ]
