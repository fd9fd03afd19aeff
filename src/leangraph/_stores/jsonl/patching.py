"""Carries a Change into the graph file. Lines that it does not touch keep their bytes."""

from collections.abc import Iterable, Mapping, Sequence

import attrs

from leangraph._limits import LINE_BYTES
from leangraph._model import Edit, Entity, Fact, Record, Relation
from leangraph._stores.jsonl.parsing import GraphFile
from leangraph._stores.jsonl.records import Json
from leangraph._stores.jsonl.scanning import STRICT
from leangraph._stores.overlay import Overlay
from leangraph._stores.tables import Tables
from leangraph._text.display import quoted, storable
from leangraph.errors import ConflictError, InputError
from leangraph.protocols._terms import EXPIRING
from leangraph.protocols._where import Where


def patched(
    file: GraphFile,
    before: Tables,
    after: Overlay | Tables,
    edits: Sequence[Edit],
    restored_keys: Mapping[str, Json] = {},
) -> GraphFile:
    """The file after the edits. Where it already differs from `before`, that difference stays.

    `restored_keys` gives back, by record key, the unknown keys that were `dropped` earlier.
    """
    file = attrs.evolve(
        file,
        lines=list(file.lines),
        entity_lines=dict(file.entity_lines),
        odd=False,
        damaged=[],
        problems=[],
        oddities=[],
        dropped={},
    )
    expiring = before.scan(Where(Fact, terms=[(EXPIRING,)]))
    expired = {fact.id: fact.entity for fact in expiring if fact.has_expired()}
    names = dict.fromkeys((*_names(edits), *expired.values()))
    old = {entity.id: entity for entity in before.scan(Where(Entity, entities=names))}
    new = {entity.id: entity for entity in after.scan(Where(Entity, entities=names))}
    # Another scope's fact may have had the same text, on a line that was just deleted outside.
    added = {edit.record.key for edit in edits if edit.before is None}
    # A fact that has expired may be extended by this Change.
    added.update(expired)
    # All old names are released first, because a Change may swap two of them.
    places = {id_: file.entity_lines.pop(entity.name, None) for id_, entity in old.items()}
    for id_ in {**old, **new}:
        was, now, at = old.get(id_), new.get(id_), places.get(id_)
        record: Json = {} if at is None else STRICT.decode((file.lines[at] or b"").decode())
        known = dict.fromkeys(_texts(before, was))
        in_file = dict.fromkeys(map(storable, record.get("observations", ())))
        from_outside = [text for text in in_file if text not in known]
        if now is None:
            if was and from_outside:
                raise ConflictError(
                    f"Another program just changed {quoted(was.name)}. Try again.", written=False
                )
            if at is not None:
                _drop(file, at, id_)
            continue
        facts = (f for f in after.scan(Where(Fact, entities=(now.name,))) if not f.has_expired())
        kept = [f.text for f in facts if f.text in in_file or f.text not in known or f.id in added]
        retyped = at is None or was is None or was.type != now.type
        changed = {
            **(record or {"type": "entity"}),
            "name": now.name,
            "entityType": now.type if retyped else record["entityType"],
            "observations": list(dict.fromkeys(kept + from_outside)),
            **({} if record else restored_keys.get(id_, {})),
        }
        if at is None:
            at = len(file.lines)
            file.lines.append(None)
        if changed != record:
            file.lines[at] = _within_limit(file.encode(changed), now)
        file.entity_lines[now.name] = at
    if relations := [edit for edit in edits if isinstance(edit.record, Relation)]:
        _patch_relations(
            file,
            relations,
            {old[i].name: new[i].name for i in old.keys() & new.keys()},
            restored_keys,
        )
    return file


def _drop(file: GraphFile, at: int, key: str) -> Json:
    record: Json = STRICT.decode((file.lines[at] or b"").decode())
    if unknown := file.unknown_keys(at):
        file.dropped[key] = unknown
    file.lines[at] = None
    return record


def _names(edits: Iterable[Edit]) -> Iterable[str]:
    for edit in edits:
        for record in edit.versions:
            if isinstance(record, Entity):
                yield record.name
            elif isinstance(record, Fact) and _shown(edit.before) != _shown(edit.after):
                yield record.entity


def _shown(record: Record | None) -> tuple[object, ...] | None:
    """All that decides how the graph file shows a fact."""
    if isinstance(record, Fact) and record.state == "current":
        return record.entity, record.text, record.position, record.expires_at
    return None


def _texts(reader: Overlay | Tables, entity: Entity | None) -> list[str]:
    return [f.text for f in reader.scan(Where(Fact, entities=(entity.name,)))] if entity else []


def _within_limit(line: bytes, entity: Entity) -> bytes:
    if len(line) > LINE_BYTES:
        raise InputError(
            f"{quoted(entity.name)} would take over {LINE_BYTES >> 20} MB, the limit for one "
            "entity in a JSONL store. Use more entities, or a SQLite store."
        )
    return line


def _patch_relations(
    file: GraphFile,
    edits: Sequence[Edit],
    renamed: dict[str, str],
    restored_keys: Mapping[str, Json],
) -> None:
    file.relation_lines = dict(file.relation_lines)
    # A relation that follows a renamed entity keeps its line, and any keys that we do not know.
    freed: dict[str, tuple[int, Json]] = {}
    for gone in (edit.before for edit in edits if edit.after is None):
        if isinstance(gone, Relation) and gone.key in file.relation_lines:
            at = file.relation_lines.pop(gone.key)
            subject, object_ = (renamed.get(end, end) for end in (gone.subject, gone.object))
            successor = Relation(subject=subject, type=gone.type, object=object_)
            freed[successor.key] = at, _drop(file, at, gone.key)
    for relation in (edit.after for edit in edits):
        if isinstance(relation, Relation) and relation.key not in file.relation_lines:
            at, record = freed.get(relation.key, (len(file.lines), {"type": "relation"}))
            ends = {"from": relation.subject, "to": relation.object, "relationType": relation.type}
            file.lines[at : at + 1] = [
                file.encode({**record, **ends, **restored_keys.get(relation.key, {})})
            ]
            file.relation_lines[relation.key] = at
