"""Sorted lists of positions, and lazy set algebra over them."""

import heapq
from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

Postings = list[int]
AnyOf = Sequence[Postings]

_FIRST_WINDOW = 256
_FEW_LISTS = 4


def insert(index: dict[str, Postings], values: Iterable[str], position: int) -> None:
    for value in values:
        postings = index.get(value)
        if postings is None:
            index[value] = [position]
        elif postings[-1] < position:
            postings.append(position)
        else:
            insort(postings, position)


def remove(index: dict[str, Postings], values: Iterable[str], position: int) -> None:
    for value in values:
        postings = index[value]
        del postings[bisect_left(postings, position)]
        if not postings:
            del index[value]


def regroup(
    by_piece: dict[str, Postings], terms_of: Callable[[str], Sequence[str]]
) -> dict[str, Postings]:
    """Turn an index by piece of text into one by term. It takes over the lists of `by_piece`."""
    index: dict[str, Postings] = {}
    unsorted = set()
    for piece, positions in by_piece.items():
        terms = terms_of(piece)
        for term in terms:
            if term not in index:
                index[term] = positions if len(terms) == 1 else positions.copy()
                continue
            if index[term][-1] >= positions[0]:
                unsorted.add(term)
            index[term] += positions
    for term in unsorted:
        index[term] = sorted(set(index[term]))
    return index


def select_any(plans: Sequence[Sequence[AnyOf]], limit: int | None, reverse: bool) -> Iterable[int]:
    """The positions that `select` gives for any of the plans, which must have none in common."""
    if limit and len(plans) == 1 and len(plans[0]) == 1 and len(lists := plans[0][0]) <= _FEW_LISTS:
        # Most reads are of this kind, and the ends of the lists answer it.
        ends = [postings[: -limit - 1 : -1] if reverse else postings[:limit] for postings in lists]
        return ends[0] if len(ends) == 1 else sorted(set().union(*ends), reverse=reverse)[:limit]
    streams = [chain.from_iterable(select(plan, reverse=reverse)) for plan in plans]
    return islice(
        streams[0] if len(streams) == 1 else heapq.merge(*streams, reverse=reverse), limit
    )


def select(conditions: Sequence[AnyOf], *, reverse: bool) -> Iterator[Postings]:
    """The positions that are in some list of every condition, in order, a window at a time.

    Windows double in size, so a caller that wants few results pays for few.
    """
    driver, *others = sorted(conditions, key=lambda lists: sum(map(len, lists)))
    if not driver:
        return
    longest = max(driver, key=len)
    for low, high in _windows(longest, reverse):
        slices = [p[bisect_left(p, low) : bisect_left(p, high)] for p in driver]
        if others:
            found = set().union(*slices)
            for lists in others:
                found = _within(found, lists, low, high)
            window = sorted(found)
        else:
            window = slices[0] if len(slices) == 1 else sorted(set().union(*slices))
        yield window[::-1] if reverse else window


def _windows(postings: Postings, reverse: bool) -> Iterator[tuple[float, float]]:
    edge = float("inf") if reverse else float("-inf")
    taken = _FIRST_WINDOW
    while taken < len(postings):
        cut = postings[-taken if reverse else taken]
        yield (cut, edge) if reverse else (edge, cut)
        edge, taken = cut, taken * 2
    yield (float("-inf"), edge) if reverse else (edge, float("inf"))


def _within(found: set[int], lists: AnyOf, low: float, high: float) -> set[int]:
    kept: set[int] = set()
    for postings in lists:
        start, end = bisect_left(postings, low), bisect_left(postings, high)
        # One binary search costs about as much as scanning twelve entries.
        if end - start > 12 * len(found):
            last = end - 1
            kept.update(p for p in found if postings[bisect_left(postings, p, start, last)] == p)
        else:
            kept.update(found.intersection(postings[start:end]))
    return kept
