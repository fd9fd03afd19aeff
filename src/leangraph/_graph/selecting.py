"""Pages of facts by their text or their time. The index picks the facts that are worth reading."""

import heapq
import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from itertools import islice
from typing import NamedTuple

import attrs

from leangraph._graph import checks
from leangraph._model import Fact
from leangraph._text.words import LONGEST
from leangraph.protocols import Reader, Where
from leangraph.protocols._terms import MARK, period_term

_EVERY_TERM = 2**31 - 1
# So few facts are quicker to read than the list of terms.
_FEW = 500
# A fact is indexed under its day in its own time zone, which can be two days from another zone's.
_ZONE_DAYS = 2
_RUN = re.compile(r"[a-z0-9]{2,}")
# "ßc++" folds to "ssc++", but is indexed as "ss" and "c++".
_AFTER_S = re.compile(r"(?<=s)[a-z](?![a-z0-9])")


class Selection(NamedTuple):
    """A page of facts, newest first. With `more`, counting stopped at `total`."""

    facts: list[Fact]
    total: int
    more: bool = False


def select(
    reader: Reader,
    where: Where[Fact],
    containing: str | None,
    offset: int,
    end: int | None,
    most: int | None = None,
) -> Selection:
    """Where a count has to read the facts, it stops at `most`, which is `end` or more."""
    parts = checks.query(containing).casefold().split() if containing else []
    if not (parts or where.since or where.until):
        found = reader.scan(where, limit=end, reverse=True)
        return Selection(list(islice(found, offset, None)), reader.count(where))
    scans = (_newest(reader, one, most) for one in _narrowed(reader, where, parts))
    page: list[Fact] = []
    total = 0
    for fact in heapq.merge(*scans, key=lambda fact: -fact.position):
        text = fact.text.casefold()
        if all(part in text for part in parts):
            if total == most:
                return Selection(page, total, more=True)
            if offset <= total and (end is None or total < end):
                page.append(fact)
            total += 1
    return Selection(page, total)


def _newest(reader: Reader, where: Where[Fact], expected: int | None) -> Iterator[Fact]:
    """Every fact that passes. A limit lets a store read only the end of its index."""
    done = 0
    if expected is not None:
        for fact in reader.scan(where, limit=2 * expected, reverse=True):
            done += 1
            yield fact
        if done < 2 * expected:
            return
    yield from islice(reader.scan(where, reverse=True), done, None)


def _narrowed(reader: Reader, where: Where[Fact], parts: list[str]) -> list[Where[Fact]]:
    """Conditions that no fact passes twice, and that every wanted fact passes once."""
    indexed = attrs.evolve(where, since=None, until=None, sessions=None, metadata=None)
    if len(reader.locate(indexed, _FEW)) < _FEW:
        return [where]
    where = attrs.evolve(where, terms=[*where.terms, *_words_with(reader, parts)])
    if not (where.since or where.until):
        return [where]
    days = _days(reader, where.since, where.until)
    # A fact whose text holds a date is not indexed under the day on which it was written.
    return [
        attrs.evolve(where, dated=False, terms=[*where.terms, days]),
        attrs.evolve(where, dated=True),
    ]


def _words_with(reader: Reader, parts: Iterable[str]) -> list[list[str]]:
    """For the longest runs of ASCII letters and digits, the indexed words that may hold each."""
    runs = sorted(set(_RUN.findall(_AFTER_S.sub("", " ".join(parts)))), key=len)[-3:]
    terms = reader.terms(limit=_EVERY_TERM) if runs else ()
    # The index has only the start of a very long word, and the run may be in the rest.
    found = ([t for t in terms if run in t or len(t) == LONGEST] for run in reversed(runs))
    return [[term for term in group if not term.startswith(MARK)] for group in found]


def _days(reader: Reader, since: datetime | None, until: datetime | None) -> list[str]:
    first = date.fromordinal(max((since or date.min).toordinal() - _ZONE_DAYS, 1))
    last = date.fromordinal(min((until or date.max).toordinal() + _ZONE_DAYS, date.max.toordinal()))
    low, high = period_term(first.isoformat()), period_term(last.isoformat())
    periods = reader.terms(prefix=period_term(""), limit=_EVERY_TERM)
    return [term for term in periods if len(term) == len(low) and low <= term <= high]
