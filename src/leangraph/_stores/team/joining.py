"""Which records a set of files stands for. Every clone that has the same files gets the same.

Git merges files without knowing what they mean, so two may hold the same entity, fact or edge,
and one may refer to what another branch deleted.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from leangraph._model import (
    DEFAULT_TYPE,
    NOTES_TYPE,
    PURGED,
    SUPERSEDES,
    Entity,
    Link,
    Relation,
    derived_id,
    is_notes,
)
from leangraph._stores.team.fields import Clone
from leangraph._stores.team.manifest import CONFLICT, Problem, Summary
from leangraph._stores.team.paths import DELETED, ENTITIES, FACTS, LINKS, NAME, RELATIONS
from leangraph._text.display import quoted

_RANDOM_NAME = re.compile(r"/[0-9a-f]{14}\.md$")


class Copy(NamedTuple):
    """One version in one file, with the id that it has there."""

    file: str
    version: int
    digest: str
    id: str = ""


class FactOutline(NamedTuple):
    """The parts of a fact that depend on other files, such as its entity's present name.

    Attributes:
        retired_by: The links from successors that no longer exist. They leave it retired.
    """

    entity: str
    successor: str | None
    retired_by: tuple[Copy, ...]


class Joined(NamedTuple):
    record: Entity | Relation | Link | FactOutline
    copies: list[Copy]


def marker_of(file: str) -> str:
    """The name of the marker in `deleted/` that keeps this file deleted after a merge."""
    return f"{DELETED}/{file.replace('/', '-').removesuffix('.md')}"


def own_id(id_: str, file: str) -> str:
    """A new id for a record whose file repeats another file's id."""
    return derived_id(id_, ascii(file))


class Joining:
    """The records that some files hold, once copies, renames and deletions are resolved.

    Attributes:
        records: By key, in the order in which a new clone numbers them.
        names: Each entity's name, by the id in any of its files.
        copied: The files that have another file's id, and say something else.
    """

    def __init__(self, files: Mapping[str, Summary], clone: Clone) -> None:
        self.files, self._clone = files, clone
        self.copied: set[str] = set()
        self._keyed: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        self.records: dict[str, Joined] = {}
        self.names: dict[str, str] = {}
        self._entities: set[str] = set()
        self._fact_keys: dict[str, str] = {}
        self._rows: dict[str, list[tuple[list[Any], Copy]]] = defaultdict(list)
        # Of a file and its copy, the one that we named comes first, and so keeps the id.
        for file in sorted(files, key=lambda file: (not _RANDOM_NAME.search(file), file)):
            for n, row in enumerate(() if marker_of(file) in files else files[file].versions):
                copy = Copy(file, n, files[file].digest, row[0])
                self._rows[file.partition("/")[0]].append((row, copy))
        self._join_entities()
        # A fact may have been written by hand, or another branch may have deleted its entity.
        named = {self.names.get(row[2], row[1]) for row, _ in self._rows[FACTS]}
        for name in sorted(named - self._entities):
            type_ = NOTES_TYPE if is_notes(name) else DEFAULT_TYPE
            self._add_entity(derived_id("entity", name), name, type_, [], [])
        self._join_facts()
        self._join_relations()
        self._join_links()

    def _free(self, id_: str, copy: Copy) -> str:
        while id_ in self.records:
            id_ = own_id(id_, copy.file)
        return id_

    def _with_own_ids(self, folder: str) -> Iterator[tuple[list[Any], Copy]]:
        owners: dict[str, tuple[str, object]] = {}
        for row, copy in self._rows[folder]:
            says = (self.names.get(row[2], row[1]), row[3]) if folder == FACTS else row[1]
            file, said = owners.setdefault(copy.id, (copy.file, says))
            if is_copy := file != copy.file and said != says:
                self.copied.add(copy.file)
            yield row, copy._replace(id=own_id(copy.id, copy.file)) if is_copy else copy

    def _join_entities(self) -> None:
        by_name = defaultdict(list)
        for (_, name, type_, scopes), copy in self._with_own_ids(ENTITIES):
            by_name[self.names.setdefault(copy.id, name)].append((type_, scopes, copy))
        for name, group in sorted(by_name.items()):
            type_, scopes, _ = min(group, key=lambda one: one[0] == DEFAULT_TYPE)
            copies = [copy for _, _, copy in group]
            self._add_entity(min(copy.id for copy in copies), name, type_, scopes, copies)

    def _add_entity(
        self, id_: str, name: str, type_: str, scopes: list[str], copies: list[Copy]
    ) -> None:
        here = () if is_notes(name) else self._clone.scopes_here(scopes)
        entity = Entity(id=self._free(id_, Copy(name, 0, "")), name=name, type=type_, scopes=here)
        self.records[entity.id] = Joined(entity, copies)
        self._entities.add(name)

    def _join_facts(self) -> None:
        rows = sorted(self._with_own_ids(FACTS), key=lambda pair: pair[0][5:7])
        successors, retired = self._successors({copy.id for _, copy in rows})
        keys: dict[tuple[object, ...], str] = {}
        for (_, name, ref, text, archived, *_, fact_key), copy in rows:
            id_, entity = copy.id, self.names.get(ref, name)
            successor = successors.get(id_)
            retired_by = () if successor else tuple(retired.get(id_, ()))
            same = (entity, text, archived, successor, bool(retired_by))
            if (key := keys.get(same)) is None:
                key = keys[same] = self._free(id_, copy)
                self.records[key] = Joined(FactOutline(entity, successor, retired_by), [])
            self.records[key].copies.append(copy)
            self._fact_keys.setdefault(id_, key)
            if fact_key and not (archived or successor or retired_by):
                self._keyed[entity, fact_key].setdefault(key, copy.file)
        for key in {self._fact_keys[id_] for id_ in successors}:
            outline, copies = self.records[key]
            assert isinstance(outline, FactOutline)
            newer = self._fact_keys[successors[copies[0].id]]
            self.records[key] = Joined(outline._replace(successor=newer), copies)

    def _successors(self, ids: set[str]) -> tuple[dict[str, str], dict[str, list[Copy]]]:
        successors: dict[str, str] = {}
        retired: dict[str, list[Copy]] = defaultdict(list)
        # Shortcuts to the newest fact of each chain.
        newer: dict[str, str] = {}
        self._loops: set[Copy] = set()
        for (source, type_, target), copy in self._rows[LINKS]:
            if type_ != SUPERSEDES or target not in ids or target in successors:
                continue
            if source not in ids:
                retired[target].append(copy)
                continue
            newest, passed = source, [target]
            while newest in newer:
                passed.append(newest)
                newest = newer[newest]
            if newest == target:
                self._loops.add(copy)
            else:
                successors[target] = source
                newer.update(dict.fromkeys(passed, newest))
        return successors, retired

    def _join_relations(self) -> None:
        for (*ends, type_, scopes), copy in self._rows[RELATIONS]:
            names = [self.names.get(ends[at + 1], ends[at]) for at in (0, 2)]
            # Another branch may have deleted an end.
            if all(
                n in self._entities or not ref for n, ref in zip(names, ends[1::2], strict=True)
            ):
                here = self._clone.scopes_here(scopes)
                edge = Relation(subject=names[0], type=type_, object=names[1], scopes=here)
                self._add_edge(edge, copy)

    def _join_links(self) -> None:
        for (source, type_, target), copy in self._rows[LINKS]:
            one, other = self._fact_keys.get(source), self._fact_keys.get(target)
            if type_ == PURGED:
                one, other = source, target
            if one and other and one != other and copy not in self._loops:
                self._add_edge(Link(source=one, type=type_, target=other), copy)

    def _add_edge(self, edge: Relation | Link, copy: Copy) -> None:
        joined = self.records.get(edge.key)
        if joined is None or type(joined.record) is type(edge):
            self.records.setdefault(edge.key, Joined(edge, [])).copies.append(copy)

    def keys_in(self, files: set[str]) -> dict[str, list[tuple[str, Copy]]]:
        """The records that each of these files holds a copy of."""
        found: dict[str, list[tuple[str, Copy]]] = {file: [] for file in files}
        for key, joined in self.records.items() if files else ():
            for copy in joined.copies:
                if copy.file in files:
                    found[copy.file].append((key, copy))
        return found

    def problems(self) -> Iterator[tuple[str, Problem]]:
        """At most one for each file: a later one replaces an earlier one."""
        for (entity, _), files in self._keyed.items():
            if len(set(files.values())) > 1:
                shown = " and ".join(map(_shown, list(files.values())[:3]))
                message = f"{shown} are in conflict: they set one key of {quoted(entity, 80)}."
                remedy = f"Set the key again, or {_remove_one(list(files))}."
                yield min(files.values()), Problem(CONFLICT, message, remedy, list(files))
        hidden = {f for f, s in self.files.items() if s.versions and marker_of(f) in self.files}
        troubled = {file for file, summary in self.files.items() if summary.problem}
        for file, copies in self.keys_in(troubled | hidden).items():
            shown, problem = _shown(file), self.files[file].problem
            ids = list(dict.fromkeys(key for key, _ in copies)) if file.startswith(FACTS) else []
            keep = f"delete {_shown(marker_of(file))}"
            if problem == CONFLICT and file in hidden:
                message = f"{shown} is in conflict: one side edited it, and the other deleted it."
                ids = [row[0] for row in self.files[file].versions if file.startswith(FACTS)]
                remedy = (
                    "To agree, empty the file. To keep the edit, remove git's conflict marks and "
                    f"{keep}. Then `git add` the folder."
                )
            elif problem == CONFLICT:
                message = f"{shown} is in conflict: both sides of a merge edited it."
                other_way = f", or {_remove_one(ids)}" if ids[1:] else ""
                remedy = f"Keep one side of git's conflict marks in the file{other_way}. "
                remedy += "Then `git add` the file."
            elif problem:
                message, remedy = f"{shown} is left out: {problem}.", "Mend the file or delete it."
            else:
                message = f"{shown} is left out: it is marked as deleted."
                remedy = f"To keep what it says, {keep}. Otherwise empty the file."
            check = CONFLICT if problem == CONFLICT else "unreadable"
            yield file, Problem(check, message, remedy, ids, file if check == CONFLICT else "")


def _shown(file: str) -> str:
    return quoted(f"{NAME}/{file}", 80)


def _remove_one(ids: list[str]) -> str:
    return f"run `leangraph rm` on the wrong version ({' or '.join(quoted(i, 40) for i in ids)})"
