"""Tells a writer which stored facts a new one may outdate. It is a hint, and hides nothing."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any, TypeVar

import attrs

from leangraph._graph import checks
from leangraph._graph.lookup import need_fact
from leangraph._graph.reading import get
from leangraph._graph.searching import search_of, searching
from leangraph._graph.view import View
from leangraph._model import MESSAGE, Fact, is_structured
from leangraph._search.corrections import reports_a_change, reworded_by
from leangraph._text.display import counted, label, quoted
from leangraph.protocols import Reader, Where
from leangraph.results import Correction, Listing, Outcome, Remembered
from leangraph.results import _browsing as browsing
from leangraph.results._lines import hint_line

A = TypeVar("A", bound=Outcome)

# How many of a write's facts get hints, and how many of the newest a review looks at.
HINTED, _REVIEWED = 10, 50


def corrections(view: View, fact_ids: Sequence[str], max_tokens: int | None) -> Listing[Correction]:
    checks.paging(max_tokens)
    ids = checks.strings(fact_ids, "ids")
    with view.reading_all() as reader:
        shown = view.as_shown(reader)
        facts = [need_fact(view.in_scope(reader), fact_id) for fact_id in ids]
        facts = facts or list(shown.scan(Where(Fact), limit=_REVIEWED, reverse=True))
        if view.layered and not ids:
            # A layer's facts come after the graph's own, however old they are.
            with view.reading_store(None) as own:
                newest = view.visible(own).scan(Where(Fact), limit=_REVIEWED, reverse=True)
                keys = {fact.id for fact in newest} - {fact.id for fact in facts}
            facts = [*shown.scan(Where(Fact, keys=keys), reverse=True), *facts]
        # Embedding must wait until the snapshot has ended. Without any, the searches share it.
        if shares_snapshot := view.searcher.is_lexical:
            found = _corrections(view, facts, among_themselves=not ids, reader=shown)
    if not shares_snapshot:
        found = _corrections(view, facts, among_themselves=not ids)
    return browsing.listing(
        counted(len(found), "possible correction") + (":" if found else "."),
        found,
        lambda pair: (
            "- "
            + " may outdate ".join(
                f"{label(fact.id)} {quoted(fact.text, 80)}" for fact in (pair.fact, pair.older)
            )
        ),
        max_tokens=max_tokens,
        fetch="raise max_tokens",
    )


def _corrections(
    view: View, facts: Sequence[Fact], *, among_themselves: bool, reader: Reader | None = None
) -> list[Correction]:
    apart = set() if among_themselves else {fact.id for fact in facts}
    found = []
    for fact in facts:
        if fact.kind != MESSAGE and not is_structured(fact):
            # A hint is not worth waiting for another thread's embedding, or for a long backlog.
            by_words = not among_themselves and not view.searcher.is_quick()
            query = fact.text if reports_a_change(fact) else ""
            with (
                searching(view, query, prepare=not by_words)
                if reader is None
                else nullcontext(search_of(view, reader))
            ) as search:
                older = search.outdated_by(fact, apart, by_words=by_words)
            found += [Correction(fact=fact, older=other) for other in older]
    return found


def hinted(view: View, answer: A) -> A:
    """Call it once the write has ended, so that no other writer waits for the search."""
    if view.transaction is None:
        # The write is saved, so neither the store nor a caller's embedder may fail it now.
        with suppress(Exception):
            facts = [get(view, f.id) if f.layer else f for f in answer.facts[:HINTED]]
            return with_hints(answer, _corrections(view, facts, among_themselves=False))
    elif isinstance(answer, Remembered):
        with view.reading() as reader:
            return attrs.evolve(answer, similar=tuple(reworded_by(reader, answer.fact)[:1]))
    return answer


def with_hints(answer: A, hints: Sequence[Correction]) -> A:
    data: dict[str, Any] = {"text": f"{answer}{hint_line(hints)}", "corrections": tuple(hints)}
    if isinstance(answer, Remembered):
        data["similar"] = tuple(hint.older for hint in hints)
    return attrs.evolve(answer, **data)
