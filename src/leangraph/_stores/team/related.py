"""Finds the few files that must be joined to see what a change affects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from leangraph._model import Edit, Entity, Fact, Link, derived_id
from leangraph._stores.team.joining import marker_of, own_id
from leangraph._stores.team.manifest import Summary
from leangraph._stores.team.paths import ENTITIES, FACTS, LINKS, RELATIONS


def _terms(file: str, row: list[Any]) -> list[str]:
    """What a file shares with the files that it is joined with. A false match only adds a file."""
    if file.startswith(FACTS):
        return [row[0], own_id(row[0], file), row[3], row[7]]
    if file.startswith(ENTITIES):
        return [row[0], own_id(row[0], file), row[1]]
    if file.startswith(LINKS):
        return [row[0], row[2]]
    return [f"{row[4]} from {subject}" for subject in row[:2] if subject]


def _mentions(file: str, row: list[Any]) -> list[list[str]]:
    """The name and the id of each entity that a fact or a relation refers to."""
    if file.startswith(RELATIONS):
        return [row[:2], row[2:4]]
    return [row[1:3]] if file.startswith(FACTS) else []


class RelatedFiles:
    """An inverted index of `files`. Every change to them must pass through `of` first."""

    def __init__(self, files: Mapping[str, Summary]) -> None:
        self.files = files
        self._by_term: dict[str, set[str]] = defaultdict(set)
        self._add(files)

    def _add(self, files: Mapping[str, Summary | None]) -> None:
        for file, summary in files.items():
            for row in summary.versions if summary else ():
                mentions = (f"about {x}" for pair in _mentions(file, row) for x in pair if x)
                for term in (marker_of(file), *_terms(file, row), *mentions):
                    self._by_term[term].add(file)
        self._by_term.pop("", None)

    def having(self, terms: Iterable[str]) -> set[str]:
        return {file for term in terms for file in self._by_term.get(term, ())}

    def of(self, changed: Mapping[str, Summary | None], edits: Iterable[Edit] = ()) -> set[str]:
        self._add(changed)

        def rows(file: str) -> Iterator[list[Any]]:
            for summary in filter(None, (self.files.get(file), changed.get(file))):
                yield from summary.versions

        def entity(names: Iterable[str], *, changes: bool = False, type_: str = "") -> set[str]:
            """The terms for an entity's files, and for its relations of one type."""
            aliases, files = set(filter(None, names)), set[str]()
            while more := {f for f in self.having(aliases) if f.startswith(ENTITIES)} - files:
                files |= more
                aliases.update(term for f in more for row in rows(f) for term in _terms(f, row))
            kept = (f for f in files if marker_of(f) not in self.files)
            terms = aliases | {f"{type_} from {alias}" for alias in aliases if type_}
            # An entity that has no file exists for as long as a fact names it.
            if changes or not any(self.files.get(f, Summary("", [])).versions for f in kept):
                terms.update(f"about {alias}" for alias in aliases)
            return terms

        terms: set[str] = set()
        for record in (record for edit in edits for record in edit.versions):
            if isinstance(record, Fact):
                terms |= {record.id, derived_id(record.text), *entity([record.entity])}
            elif isinstance(record, Entity):
                terms |= entity([record.id, record.name], changes=True)
            elif isinstance(record, Link):
                terms |= {record.source, record.target}
            else:
                terms |= entity([record.subject], type_=record.type) | entity([record.object])
        seeds = changed.keys() | self.having(changed)  # A marker stands for the file that it hides.
        found: set[str] = set()
        seen: set[str] = set()
        while more := (seeds | self.having(terms - seen)) - found:
            found |= more
            seen, terms = seen | terms, set()
            for file, row in ((f, r) for f in more for r in rows(f)):
                terms.update(_terms(file, row))
                if file.startswith(ENTITIES) and file in seeds:
                    terms |= entity(_terms(file, row), changes=True)
                type_ = row[4] if file.startswith(RELATIONS) else ""
                for n, names in enumerate(_mentions(file, row)):
                    terms |= entity(names, type_="" if n else type_)
        return found | set(map(marker_of, found))
