"""Which records a set of files stands for. Every clone that has the same files gets the same.

Git merges files without knowing what they mean, so two may hold the same entity, fact or edge,
and one may refer to what another branch deleted.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from leangraph._model import (
    DEFAULT_TYPE,
    NOTES_TYPE,
    SUPERSEDES,
    Edit,
    Entity,
    Fact,
    Link,
    Relation,
    derived_id,
    is_notes,
)
from leangraph._stores.team.fields import Clone
from leangraph._stores.team.layout import DELETED, ENTITIES, FACTS, LINKS, NAME, RELATIONS
from leangraph._stores.team.manifest import CONFLICT, Problem, Summary
from leangraph._text.display import quoted


class Copy(NamedTuple):
    """One version in one file, with the id that it has there."""

    file: str
    version: int
    digest: str
    id: str = ""


class FactOutline(NamedTuple):
    """What other files decide about a fact. The rest is in its own.

    Attributes:
        retired_by: The links from successors that no longer exist. They leave it archived.
    """

    entity: str
    successor: str | None
    retired_by: tuple[Copy, ...]


class Joined(NamedTuple):
    record: Entity | Relation | Link | FactOutline
    copies: list[Copy]


def marker_of(file: str) -> str:
    """The file whose presence keeps this one deleted."""
    return f"{DELETED}/{file.replace('/', '-').removesuffix('.md')}"


def _marked_by(marker: str) -> str:
    return marker.removeprefix(f"{DELETED}/").replace("-", "/", 1) + ".md"


def related_files(
    versions: Sequence[Mapping[str, Summary]], changed: Collection[str], edits: Iterable[Edit] = ()
) -> set[str]:
    """The fact files that must be joined to see what some changed files, or some edits, affect.

    Facts affect each other only through a shared id, a shared text or a link.
    """
    changed = {_marked_by(file) if file.startswith(DELETED) else file for file in changed}
    # Ids and digests of texts. One that is taken for the other only adds a file.
    marks: set[str] = set()
    for record in (record for edit in edits for record in edit.versions):
        if isinstance(record, Fact):
            marks.update((record.id, derived_id(record.text)))
        elif isinstance(record, Link):
            marks.update((record.source, record.target))
    facts: list[tuple[str, list[Any]]] = []
    found = {file for file in changed if file.startswith(FACTS)}
    entities: set[str] = set()
    for n, files in enumerate(versions):
        for file in changed if n else files:
            if (summary := files.get(file)) is None:
                continue
            if file.startswith(FACTS):
                facts += [(file, row) for row in summary.versions]
                if summary.problem:
                    found.add(file)
            elif file.startswith(LINKS):
                marks.update(end for row in summary.versions for end in (row[0], row[2]))
            elif file in changed and file.startswith(ENTITIES):
                entities.update(row[0] for row in summary.versions)
    while more := [
        (file, row)
        for file, row in facts
        if (file in found or row[0] in marks or row[3] in marks or row[2] in entities)
        and not (file in found and row[0] in marks and row[3] in marks)
    ]:
        found.update(file for file, _ in more)
        marks.update(mark for _, row in more for mark in (row[0], row[3]))
    return found


class Joining:
    """With `only`, the facts in other files are left out, which saves most of the work.

    Attributes:
    records: By key, in the order in which a new clone numbers them.
    names: Each entity's name, by the id in any of its files.
    """

    def __init__(
        self, files: dict[str, Summary], clone: Clone, only: Collection[str] | None
    ) -> None:
        self.files, self._clone = files, clone
        self.records: dict[str, Joined] = {}
        self.names: dict[str, str] = {}
        self._entities: set[str] = set()
        self._fact_keys: dict[str, str] = {}
        self._rows: dict[str, list[tuple[list[Any], Copy]]] = defaultdict(list)
        deleted = {_marked_by(file) for file in files if file.startswith(DELETED)}
        named: set[tuple[str, str]] = set()
        for file in sorted(files.keys() - deleted):
            summary, is_fact = files[file], file.startswith(FACTS)
            for n, row in enumerate(summary.versions):
                if is_fact:
                    named.add((row[1], row[2]))
                if not is_fact or only is None or file in only:
                    copy = Copy(file, n, summary.digest, row[0])
                    self._rows[file.partition("/")[0]].append((row, copy))
        self._join_entities()
        # A fact may have been written by hand, or another branch may have deleted its entity.
        for name in sorted({self.names.get(ref, name) for name, ref in named} - self._entities):
            type_ = NOTES_TYPE if is_notes(name) else DEFAULT_TYPE
            self._add_entity(derived_id("entity", name), name, type_, [], [])
        self._join_facts()
        self._join_relations()
        self._join_links()

    def _free(self, id_: str, copy: Copy) -> str:
        while id_ in self.records:
            id_ = derived_id(id_, ascii(copy.file))
        return id_

    def _join_entities(self) -> None:
        by_name = defaultdict(list)
        for (id_, name, type_, scopes), copy in self._rows[ENTITIES]:
            by_name[self.names.setdefault(id_, name)].append((type_, scopes, copy))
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
        rows = sorted(self._rows[FACTS], key=lambda pair: pair[0][5:])
        successors, retired = self._successors({copy.id for _, copy in rows})
        keys: dict[tuple[object, ...], str] = {}
        for (id_, name, ref, text, archived, *_), copy in rows:
            entity = self.names.get(ref, name)
            successor = successors.get(id_)
            retired_by = () if successor else tuple(retired.get(id_, ()))
            same = (entity, text, archived, successor, bool(retired_by))
            if (key := keys.get(same)) is None:
                key = keys[same] = self._free(id_, copy)
                self.records[key] = Joined(FactOutline(entity, successor, retired_by), [])
            self.records[key].copies.append(copy)
            self._fact_keys.setdefault(id_, key)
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

    def problems(self) -> Iterator[Problem]:
        troubled = {file for file, summary in self.files.items() if summary.problem}
        for file, copies in sorted(self.keys_in(troubled).items()):
            shown, problem = quoted(f"{NAME}/{file}", 80), self.files[file].problem
            ids = list(dict.fromkeys(key for key, _ in copies)) if file.startswith(FACTS) else []
            if problem != CONFLICT:
                remedy = "Mend the file or delete it."
                yield Problem("unreadable", f"{shown} is left out: {problem}.", remedy, [])
            elif marker_of(file) in self.files:
                remedy = (
                    "To agree, empty the file. To keep the edit, remove git's conflict marks and "
                    f"delete {quoted(f'{NAME}/{marker_of(file)}', 80)}. Then `git add` the folder."
                )
                message = f"{shown} is in conflict: one side edited it, and the other deleted it."
                yield Problem(CONFLICT, message, remedy, [])
            else:
                remedy = "Keep one side of git's conflict marks in the file"
                if len(ids) > 1:
                    either = " or ".join(quoted(id_, 40) for id_ in ids)
                    remedy += f", or run `leangraph rm` on the wrong version ({either})"
                message = f"{shown} is in conflict: both sides of a merge edited it."
                yield Problem(CONFLICT, message, f"{remedy}. Then `git add` the file.", ids)
