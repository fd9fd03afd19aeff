"""The files that a write changes. It changes as few as it can, so that merges stay clean.

- A new record gets a file with a random name, so two branches never add the same file.
- Facts and relations refer to an entity by id, so a rename changes the entity's file alone.
- "Superseded" follows from a link's file, so the older fact's file stays as it is.
- A deleted record's file is emptied, not removed: git would take a removed file and a similar new
  one for a rename. A marker keeps it deleted if a squashed branch brings its content back.
"""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from leangraph._model import SUPERSEDES, Edit, Entity, Fact, Link, Record, Relation
from leangraph._stores.team import text_form
from leangraph._stores.team.fields import Clone, reference
from leangraph._stores.team.index_edits import by_key, says_the_same
from leangraph._stores.team.joining import Copy, FactOutline, Joining, marker_of
from leangraph._stores.team.paths import ENTITIES, FACTS, LINKS, RELATIONS
from leangraph._stores.team.text_form import Fields
from leangraph.protocols import Reader

_FOLDERS = {Entity: ENTITIES, Relation: RELATIONS, Fact: FACTS, Link: LINKS}


class FileEdits:
    """Turns edits into `files`, each file's new content. `index` must already have the edits."""

    def __init__(
        self,
        edits: Sequence[Edit],
        joining: Joining,
        index: Reader,
        clone: Clone,
    ) -> None:
        self._joining, self._clone = joining, clone
        self._after = {edit.record.key: edit.after for edit in edits}
        self._follow_entities(edits)
        self.files: dict[str, bytes] = {}
        # A copy gets its id in writing, or it would inherit the original's when that is deleted.
        self._touched = set(joining.copied)
        self._kept = self._renamed_relations(edits)
        self._orders: dict[object, int] = {}
        retiring = self._retiring(edits)
        # Links come last, because a fact in conflict gets its own id once its file is touched.
        for edit in sorted(edits, key=lambda edit: isinstance(edit.record, Link)):
            if edit.record.key not in retiring:
                self._take(edit)
        by_file = joining.keys_in(self._touched)
        others = {key for copies in by_file.values() for key, _ in copies} - self._after.keys()
        records = {**by_key(index, others), **self._after}
        for file, copies in by_file.items():
            versions = {
                key: self._fields(record, copy, key if len(copies) > 1 else copy.id)
                for key, copy in copies
                if (record := records.get(key))
            }
            self.files[file] = text_form.render(list(versions.values()))
            if not versions:
                self.files[marker_of(file)] = b""

    def _copies(self, key: str) -> list[Copy]:
        joined = self._joining.records.get(key)
        return joined.copies if joined else []

    def _follow_entities(self, edits: Sequence[Edit]) -> None:
        """Work out the names that the ids in the files stand for after this write."""
        self._names = dict(self._joining.names)
        for edit in edits:
            if isinstance(edit.record, Entity):
                for id_ in [copy.id for copy in self._copies(edit.record.id)] or [edit.record.id]:
                    self._names.pop(id_, None)
                    if edit.after:
                        self._names[id_] = edit.record.name
        self._ids = {name: id_ for id_, name in sorted(self._names.items(), reverse=True)}

    def _row(self, copy: Copy) -> list[Any]:
        return self._joining.files[copy.file].versions[copy.version]

    def _renamed_relations(self, edits: Sequence[Edit]) -> set[str | Copy]:
        """A relation's key holds its ends' names, so a rename removes it and adds another.

        Returns:
            The keys that need no new file, and the copies that stand for them as they are.
        """
        kept: set[str | Copy] = set()
        for edit in edits:
            if isinstance(edit.before, Relation) and edit.after is None:
                for copy in self._copies(edit.before.key):
                    row = self._row(copy)
                    subject, object_ = (self._names.get(row[at + 1], row[at]) for at in (0, 2))
                    key = Relation(subject=subject, type=edit.before.type, object=object_).key
                    if self._after.get(key):
                        kept |= {key, copy}
        return kept

    def _retiring(self, edits: Sequence[Edit]) -> set[str]:
        """The keys that need no new file: a link from a deleted successor retires its target."""
        by_id, keys = {edit.record.key: edit for edit in edits}, set()
        for link in (edit.before for edit in edits if edit.after is None):
            if isinstance(link, Link) and link.type == SUPERSEDES and link.target in by_id:
                was, now = by_id[link.target].before, by_id[link.target].after
                is_deleted = self._after.get(link.source, link) is None
                if is_deleted and isinstance(was, Fact) and isinstance(now, Fact):
                    retired = attrs.evolve(was, superseded_by=None, archived=True, retired=True)
                    if now == attrs.evolve(retired, updated_at=now.updated_at):
                        keys |= {link.key, now.key}
        return keys

    def _take(self, edit: Edit) -> None:
        before, after, key = edit.before, edit.after, edit.record.key
        copies = self._copies(key)
        if not copies:
            if after and key not in self._kept:
                for fields in self._first_versions(after):
                    name = f"{_FOLDERS[type(after)]}/{os.urandom(7).hex()}.md"
                    self.files[name] = text_form.render([fields])
            return
        outline = self._joining.records[key].record
        if isinstance(before, Fact) and isinstance(after, Fact):
            if isinstance(outline, FactOutline) and not after.archived:
                self._touched.update(copy.file for copy in outline.retired_by)
            if says_the_same(before, after, self._clone):
                rows = ((copy, self._row(copy)) for copy in copies)
                copies = [c for c, row in rows if self._names.get(row[2], row[1]) != after.entity]
        self._touched.update(copy.file for copy in copies if copy not in self._kept)

    def _first_versions(self, record: Record) -> Iterable[Fields]:
        fields = self._fields(record, None, record.key)
        if isinstance(record, Link) and record.type == SUPERSEDES:
            # Two people may have saved the older fact, and neither copy may stay current.
            ids = dict.fromkeys(self._ids_of(record.target))
            return [fields | {"to": id_} for id_ in ids]
        return [fields]

    def _ids_of(self, key: str) -> list[str]:
        return [key if self._is_split(copy) else copy.id for copy in self._copies(key)] or [key]

    def _is_split(self, copy: Copy) -> bool:
        return copy.file in self._touched and len(self._joining.files[copy.file].versions) > 1

    def _entity(self, field: str, name: str) -> Fields:
        written = self._clone.name_in_file(name)
        if name not in self._ids:
            return {field: written}
        return {field: written, f"{field}_ref": reference(self._ids[name], written)}

    def _fields(self, record: Record, copy: Copy | None, id_: str) -> Fields:
        clone = self._clone
        if isinstance(record, Link):
            source, target = (self._ids_of(end)[0] for end in (record.source, record.target))
            return {"from": source, "type": record.type, "to": target}
        if isinstance(record, Relation):
            subject, object_ = (self._entity(n, getattr(record, n)) for n in ("subject", "object"))
            return {**subject, "type": record.type, **object_} | clone.scopes_in_file(record.scopes)
        if isinstance(record, Entity):
            # With a line between them, one branch can change the name and another the type.
            fields: Fields = {
                "name": clone.name_in_file(record.name),
                "id": id_,
                "type": record.type,
            }
            return fields | clone.scopes_in_file(record.scopes)
        fields = {"id": id_, **self._entity("entity", record.entity), **clone.details(record)}
        if record.updated_at == record.created_at:
            fields.pop("updated_at", None)
        # The facts of one write share their time, and a new clone needs their order.
        self._orders[record.created_at] = self._orders.get(record.created_at, -1) + 1
        if order := self._row(copy)[6] if copy else self._orders[record.created_at]:
            fields["order"] = order
        return fields | {"text": record.text}
