"""Tables as bytes, from which a record or a list of positions is decoded only when it is needed."""

import json
import zlib
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, cast

from leangraph._model import ANY_STATE, Fact, Record
from leangraph._stores.tables import Index, Tables
from leangraph._stores.vocabulary import shortest, starting_with
from leangraph.protocols._rows import fact_texts_in, from_row, to_row
from leangraph.protocols._where import Facet, R, Where

_ROWS_PER_PAGE = 8
# Any other index is built from the records when a read asks for it, as in all Tables.
_PACKED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(
        ("current", "archived", "superseded"),
        ("all", "terms", "entities", "types", "scopes", "tags"),
    ),
    **dict.fromkeys(("entity", "relation"), ("all", "terms", "entities", "types")),
    "link": ("all", "ends", "types"),
}
_WITH_TERMS = [shelf for shelf, packed in _PACKED.items() if "terms" in packed]
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def pack(tables: Tables) -> dict[str, bytes]:
    """The named parts that `PackedTables` reads."""
    positions = sorted(tables._rows)
    records = [tables._rows[at] for at in positions]
    pages = [
        _encode([to_row(record) for record in records[at : at + _ROWS_PER_PAGE]]).encode()
        for at in range(0, len(records), _ROWS_PER_PAGE)
    ]
    names: dict[str, int] = {}
    owners = [names.setdefault(r.entity, len(names)) if type(r) is Fact else 0 for r in records]
    parts = {
        "positions": _numbers(positions),
        "pages": b"".join(pages),
        "page starts": _starts(pages),
        "owners": _numbers(owners),
        "names": _encode(list(names)).encode(),
        "keys": _by_hash((key, record.position) for key, record in tables.by_key.items()),
        "texts": _by_hash((r.text, r.position) for r in records if type(r) is Fact),
    }
    vocabulary: list[str] = []
    for shelf, packed in _PACKED.items():
        for name in packed:
            index = tables._index(shelf, name)
            values = sorted(index)
            vocabulary += values if name == "terms" else ()
            lists = [index[value] for value in values]
            parts[f"{shelf} {name} values"] = _encode(values).encode()
            parts[f"{shelf} {name} starts"] = _starts(lists)
            parts[f"{shelf} {name}"] = _numbers(list(chain.from_iterable(lists)))
    # No term has a line break. A part of one is found in this text without decoding a list.
    parts["vocabulary"] = "\n".join(["", *set(vocabulary), ""]).encode("utf-8", "surrogatepass")
    return parts


def _numbers(numbers: list[int]) -> bytes:
    return array("I", numbers).tobytes()


def _starts(items: Iterable[Sequence[int]]) -> bytes:
    return _numbers(list(accumulate(map(len, items), initial=0)))


def _hash(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "surrogatepass")) << 32


def _by_hash(positions: Iterable[tuple[str, int]]) -> bytes:
    """Sorted numbers, each with a text's hash in its upper half and a position in its lower."""
    return array("Q", sorted([_hash(text) | at for text, at in positions])).tobytes()


def _lines_with(part: str, text: str) -> Iterator[str]:
    """The text begins and ends with a line break."""
    at = -1 if "\n" in part else text.find(part)
    while at >= 0:
        end = text.index("\n", at)
        yield text[text.rindex("\n", 0, at) + 1 : end]
        at = text.find(part, end)


class PackedTables(Tables):
    """Answers as the Tables that were packed did. It cannot be changed."""

    def __init__(self, parts: Mapping[str, memoryview], last_position: int) -> None:
        super().__init__()
        self._parts, self.last_position = parts, last_position
        self._rows = self._records = _Records(parts)
        self.by_key = cast("dict[str, Record]", _Lookup(self._with_key))

    def records(self) -> Iterator[Record]:
        return map(self._records.__getitem__, self._records.positions)

    def copy_terms_to(self, tables: Tables) -> None:
        """Give Tables of the same records our index of terms, which is slow to build."""
        # One object for each position takes far less memory than one for each entry.
        same = {at: at for at in tables._rows}.__getitem__
        for shelf in _WITH_TERMS:
            index = self._index(shelf, "terms")
            tables._indexes[shelf]["terms"] = {term: list(map(same, index[term])) for term in index}

    def locate(self, where: Where[Fact], limit: int) -> dict[int, str]:
        positions, owners = self._records.positions, self._parts["owners"].cast("I")
        names, found = self._names, self._positions(where, limit, True)
        return {at: names[owners[bisect_left(positions, at)]] for at in found}

    def tally(self, where: Where[R], facet: Facet) -> dict[str, int]:
        if facet == "text" and where == Where(Fact, states=ANY_STATE):
            # A search by meaning starts with this, so it must not wait for every fact to be built.
            return Counter(fact_texts_in(self._records.rows()))
        return super().tally(where, facet)

    def terms(self, *, prefix: str = "", containing: str = "", limit: int) -> list[str]:
        if containing and not prefix:
            return shortest(_lines_with(containing, self._term_lines), limit)
        indexes = [cast("_PackedIndex", self._index(shelf, "terms")) for shelf in _WITH_TERMS]
        found = set().union(*(starting_with(prefix, index.sorted_values) for index in indexes))
        return shortest([term for term in found if containing in term], limit)

    @cached_property
    def _term_lines(self) -> str:
        return str(self._parts["vocabulary"], "utf-8", "surrogatepass")

    @cached_property
    def _names(self) -> list[str]:
        return list(json.loads(bytes(self._parts["names"])))

    def _index(self, shelf: str, name: str) -> Index:
        indexes = self._indexes[shelf]
        if name not in indexes:
            if name in _PACKED[shelf]:
                indexes[name] = cast("Index", _PackedIndex(self._parts, f"{shelf} {name}"))
            elif name == "flags" and shelf in _WITH_TERMS:  # Every flag is a term.
                indexes[name] = cast("Index", _PackedIndex(self._parts, f"{shelf} terms"))
            elif name == "texts":
                indexes[name] = cast("Index", _Lookup(lambda text: self._with_text(shelf, text)))
        return super()._index(shelf, name)

    def _with_key(self, key: str) -> Record | None:
        return next((record for record in self._hashed("keys", key) if record.key == key), None)

    def _with_text(self, state: str, text: str) -> list[int]:
        facts = cast("Iterator[Fact]", self._hashed("texts", text))
        return [fact.position for fact in facts if fact.text == text and fact.state == state]

    def _hashed(self, part: str, text: str) -> Iterator[Record]:
        entries, low = self._parts[part].cast("Q"), _hash(text)
        same = entries[bisect_left(entries, low) : bisect_left(entries, low + 2**32)]
        return (self._records[entry - low] for entry in same)


class _Records(dict[int, Record]):
    """By position. The dictionary itself holds those that have been decoded."""

    def __init__(self, parts: Mapping[str, memoryview]) -> None:
        self.positions = parts["positions"].cast("I")
        self._pages, self._starts = parts["pages"], parts["page starts"].cast("I")
        self._last_page: tuple[int, list[Any]] = (-1, [])

    def __contains__(self, position: Any) -> bool:
        at = bisect_left(self.positions, position)
        return at < len(self.positions) and self.positions[at] == position

    def __missing__(self, position: int) -> Record:
        page, row = divmod(bisect_left(self.positions, position), _ROWS_PER_PAGE)
        if self._last_page[0] != page:
            self._last_page = (page, self._page(page))
        record = self[position] = from_row(self._last_page[1][row])
        return record

    def rows(self) -> Iterator[Any]:
        return chain.from_iterable(map(self._page, range(len(self._starts) - 1)))

    def _page(self, number: int) -> Any:
        return json.loads(
            str(self._pages[self._starts[number] : self._starts[number + 1]], "ascii")
        )


class _PackedIndex(Mapping[str, Sequence[int]]):
    def __init__(self, parts: Mapping[str, memoryview], name: str) -> None:
        self.sorted_values: list[str] = json.loads(bytes(parts[f"{name} values"]))
        self._starts, self._positions = parts[f"{name} starts"].cast("I"), parts[name].cast("I")

    def get(self, value: str, default: Any = None) -> Any:
        at = bisect_left(self.sorted_values, value)
        if at == len(self.sorted_values) or self.sorted_values[at] != value:
            return default
        return self._positions[self._starts[at] : self._starts[at + 1]]

    def __contains__(self, value: Any) -> bool:
        return self.get(value) is not None

    def __getitem__(self, value: str) -> Sequence[int]:
        if (found := self.get(value)) is None:
            raise KeyError(value)
        return cast("Sequence[int]", found)

    def __iter__(self) -> Iterator[str]:
        return iter(self.sorted_values)

    def __len__(self) -> int:
        return len(self.sorted_values)


class _Lookup:
    """The part of a dictionary that Tables need where they never list the keys."""

    def __init__(self, find: Callable[[str], object]) -> None:
        self.get = find

    def __contains__(self, key: str) -> bool:
        return bool(self.get(key))

    def __getitem__(self, key: str) -> object:
        return self.get(key)
