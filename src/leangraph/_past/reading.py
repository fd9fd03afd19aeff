"""Reading on in an earlier conversation, from an excerpt."""

import re
from bisect import bisect
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from leangraph._past import excerpts
from leangraph._past.excerpts import SELECT_PASSAGES, Excerpts, Passage, Sentence
from leangraph._past.projects import in_project
from leangraph._text.display import quoted
from leangraph._text.tokens import cost
from leangraph.errors import InputError, NotFoundError

if TYPE_CHECKING:
    from leangraph._past.index import Index

# "3:14" is passage 14 of conversation 3, and "3:14+80" is 80 characters into it.
# "..3:14" is what comes before that place, and "3:14.." what starts there.
_REF = r"(\.\.)?([0-9]{1,15}):([0-9]{1,15})(?:\+([0-9]{1,4}))?(\.\.)?"


def around(index: "Index", ref: str, *, folder: Path | None, max_tokens: int = 600) -> Excerpts:
    """The conversation at a ref, with the refs that go further back and on."""
    found = re.fullmatch(_REF, ref.strip().strip("[]"))
    if not found:
        raise InputError(f'{quoted(ref, 40)} is not a ref. Give one from an answer, like "3:14".')
    conversation, number, offset = (int(digits or 0) for digits in found.group(2, 3, 4))
    condition, values = in_project(folder)
    reach = min(max_tokens // 10 + 2, 100_000)  # A passage never takes under ten tokens.
    rows = index.db.execute(
        f"{SELECT_PASSAGES} WHERE conversation = ? AND number BETWEEN ? AND ? AND {condition}"
        " ORDER BY number",
        (conversation, number - reach, number + reach, *values),
    )
    said = list(excerpts.sentences(map(Passage._make, rows)))
    places = (n for n, s in enumerate(said) if s.passage.number == number and s.start >= offset)
    start = end = next(places, -1)
    if start < 0:
        where = "this project's" if folder else "the"
        raise NotFoundError(f"No {quoted(ref)} in {where} conversations. Search again for a ref.")

    def page(first: int, last: int) -> Excerpts:
        further = [f"earlier: ..{_place(said[first])}"] if first else []
        further += [f"later: {_place(said[last])}.."] if last < len(said) else []
        messages = groupby(said[first:last], lambda sentence: sentence.message)
        hits = [excerpts.excerpt(list(some)) for _, some in messages]
        return excerpts.shown(hits, f"({'; '.join(further)})" if further else "")

    def widest(spans: Sequence[tuple[int, int]], share: float = 1) -> tuple[int, int]:
        fitting = bisect(spans, 4 * max_tokens * share, key=lambda span: cost(page(*span).text))
        return spans[max(fitting - 1, 0)]

    # What follows gets most of the room, and what comes before gets the rest.
    for backwards, share in ((False, 0.75), (True, 1), (False, 1)):
        if backwards and not found[5]:
            start, end = widest([(first, end) for first in range(start, -1, -1)], share)
        elif not backwards and not found[1]:
            start, end = widest([(start, last) for last in range(end, len(said) + 1)], share)
    if start == end:
        reason = "Nothing is earlier." if found[1] and not start else "Raise max_tokens to read it."
        return excerpts.nothing(reason, max_tokens)
    return page(start, end)


def _place(sentence: Sentence) -> str:
    return f"{sentence.ref}+{sentence.start}" if sentence.start else sentence.ref
