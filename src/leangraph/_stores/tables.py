"""Records in memory, with indexes that are built when first needed and then kept in step."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import chain, islice, repeat
from typing import Any, cast

from leangraph._model import Edit, Entity, Fact, Link, Record, Relation
from leangraph._stores import postings
from leangraph._stores.postings import AnyOf, Postings
from leangraph._stores.vocabulary import Vocabulary, shortest
from leangraph.protocols._base import tally_of
from leangraph.protocols._terms import FLAG, flags, piece_terms, pieces
from leangraph.protocols._where import FILTERS, Facet, R, Where, counts_add_up, lookups, other_tests

Index = dict[str, Postings]

# A shelf is the records of one class, or the facts in one state. Each has its own indexes, so
# the commonest filter costs nothing.
_SHELF: dict[type, str] = {Entity: "entity", Relation: "relation", Link: "link"}
_VALUES: dict[str, Callable[[Any], Iterable[str]]] = {
    "all": lambda record: ("",),
    "flags": flags,
    **{name: meaning.values for name, meaning in FILTERS.items()},
}
_SEARCHED = ("current", "archived", "superseded", "entity", "relation")
# Checking this many records one by one is cheaper than building an index of a whole shelf.
_FEW = 64


def _shelf(record: Record) -> str:
    return record.state if isinstance(record, Fact) else _SHELF[type(record)]


class Tables:
    """The record-reading half of a `Reader`. The owner keeps reads apart from `apply`."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.by_key: dict[str, Record] = {record.key: record for record in records}
        self._rows = {record.position: record for record in self.by_key.values()}
        self.last_position = max(self._rows, default=0)
        self._indexes: dict[str, dict[str, Index]] = defaultdict(dict)
        self._vocabulary: Vocabulary | None = None

    @property
    def has_terms(self) -> bool:
        """Whether the index of terms, the slowest to build, is there."""
        return "terms" in self._indexes["current"]

    def put(self, key: str, record: Record | None) -> None:
        """Set or remove the record with this key."""
        if (old := self.by_key.pop(key, None)) is not None:
            del self._rows[old.position]
            for name, index in self._indexes[_shelf(old)].items():
                postings.remove(index, _VALUES[name](old), old.position)
        if record is None:
            return
        self.by_key[key] = self._rows[record.position] = record
        self.last_position = max(self.last_position, record.position)
        for name, index in self._indexes[_shelf(record)].items():
            values = _VALUES[name](record)
            if name == "terms" and self._vocabulary:
                for term in values:
                    if term not in index:
                        self._vocabulary.add(term)
            postings.insert(index, values, record.position)

    def apply(self, edits: Iterable[Edit]) -> None:
        for edit in edits:
            self.put(edit.record.key, edit.after)

    def become(self, other: "Tables") -> "Tables":
        """Update these tables to equal `other`, or return `other` if indexing it costs less."""
        keys = [key for key, record in other.by_key.items() if self.by_key.get(key) != record]
        keys.extend(self.by_key.keys() - other.by_key.keys())
        if len(keys) > len(other.by_key) // 4:
            return other
        # Two histories may have given one position to different records.
        for key in keys:
            self.put(key, None)
        for key in keys:
            self.put(key, other.by_key.get(key))
        self.last_position = other.last_position
        return self

    def scan(
        self, where: Where[R], *, limit: int | None = None, reverse: bool = False
    ) -> Iterable[R]:
        found = self._positions(where, limit, reverse)
        return cast("Iterable[R]", map(self._rows.__getitem__, found))

    def locate(self, where: Where[Fact], limit: int) -> dict[int, str]:
        facts = cast("dict[int, Fact]", self._rows)
        return {at: facts[at].entity for at in self._positions(where, limit, True)}

    def count(self, where: Where[R]) -> int:
        if where.keys is None and where.positions is None and not other_tests(where):
            plans = self._plans(where)
            if all(len(plan) == 1 and len(plan[0]) < 2 for plan in plans) or counts_add_up(where):
                return sum(len(found) for plan in plans for found in plan[0])
        return sum(1 for _ in self._positions(where, None, False))

    def tally(self, where: Where[R], facet: Facet) -> dict[str, int]:
        wanted = where.entities if facet == "entity" else None
        if wanted is not None and where == Where(where.of, entities=wanted, states=where.states):
            indexes = [self._index(shelf, "entities") for shelf in _shelves(where)]
            counts = {name: sum(len(index.get(name, ())) for index in indexes) for name in wanted}
            return {name: count for name, count in counts.items() if count}
        if facet == "type" and where == Where(where.of, states=where.states):
            indexes = [self._index(shelf, "types") for shelf in _shelves(where)]
            types = dict.fromkeys(chain(*indexes))
            return {type_: sum(len(index.get(type_, ())) for index in indexes) for type_ in types}
        return tally_of(self.scan(where), where, facet)

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        counts: dict[str, int] = {}
        for shelf in _SEARCHED:
            index = self._index(shelf, "terms")
            few = len(terms) <= len(index)
            for term in filter(index.__contains__, terms) if few else index.keys() & terms:
                counts[term] = counts.get(term, 0) + len(index[term])
        return counts

    def terms(self, *, prefix: str = "", containing: str = "", limit: int) -> list[str]:
        indexes = [self._index(shelf, "terms") for shelf in _SEARCHED]
        if self._vocabulary is None:
            self._vocabulary = Vocabulary(set().union(*indexes))
        found = set(self._vocabulary.find(prefix, containing))
        unused = found
        for index in indexes:
            unused = unused.difference(index)
        return shortest(found - unused, limit)

    def _positions(self, where: Where[R], limit: int | None, reverse: bool) -> Iterable[int]:
        named, rows = self._named(where), self._rows
        if named is not None:
            in_order = sorted(named, reverse=reverse)
            return islice((at for at in in_order if where.matches(rows[at])), limit)
        if not (plans := self._plans(where)):
            return ()
        if tests := other_tests(where):
            found = postings.select_any(plans, None, reverse)
            return islice((at for at in found if all(test(rows[at]) for test in tests)), limit)
        return postings.select_any(plans, limit, reverse)

    def _named(self, where: Where[R]) -> Collection[int] | None:
        """The few positions to check one by one, or `None` if the indexes should answer."""
        if where.keys is not None:
            return {self.by_key[key].position for key in where.keys if key in self.by_key}
        if where.positions is not None:
            return set(filter(self._rows.__contains__, where.positions))
        if where.entities is not None and (where.texts is not None or where.dated is not None):
            indexes = [self._index(shelf, "entities") for shelf in _shelves(where)]
            lists = [index.get(name, ()) for index in indexes for name in where.entities]
            if sum(map(len, lists)) <= _FEW:
                return set().union(*lists)
        return None

    def _plans(self, where: Where[R]) -> list[list[AnyOf]]:
        """For each shelf that may have a match: the lists that meet each condition."""
        asked, plans = lookups(where) or [("all", ("",))], []
        for shelf in _shelves(where):
            plan: list[AnyOf] = []
            for name, values in asked:
                index = self._index(shelf, _index_for(name, values))
                if not (lists := list(filter(None, map(index.get, set(values))))):
                    break
                plan.append(lists)
            else:
                plans.append(plan)
        return plans

    def _index(self, shelf: str, name: str) -> Index:
        indexes = self._indexes[shelf]
        if name not in indexes:
            if name == "all":
                self._shelve()
            elif name == "terms":
                indexes[name] = postings.regroup(self._grouped(shelf, pieces), piece_terms)
            else:
                indexes[name] = self._grouped(shelf, _VALUES[name])
        return indexes[name]

    def _shelve(self) -> None:
        shelves: Index = {shelf: [] for shelf in (*_SEARCHED, "link")}
        for at in sorted(self._rows):
            shelves[_shelf(self._rows[at])].append(at)
        for shelf, positions in shelves.items():
            self._indexes[shelf]["all"] = {"": positions} if positions else {}

    def _grouped(self, shelf: str, values_of: Callable[[Any], Iterable[str]]) -> Index:
        groups: Index = defaultdict(list)
        rows = self._rows
        for at in self._index(shelf, "all").get("", ()):
            for value in values_of(rows[at]):
                groups[value].append(at)
        return dict(groups)


def _index_for(name: str, values: Collection[str]) -> str:
    # The index of all terms is slow to build, and most reads that ask for a flag need no other.
    is_flag = map(str.startswith, values, repeat(FLAG))
    return "flags" if name == "terms" and all(is_flag) else name


def _shelves(where: Where[R]) -> Collection[str]:
    return set(where.states) if where.of is Fact else (_SHELF[where.of],)
