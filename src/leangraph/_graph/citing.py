"""Citations: made when a fact is written, and checked against the code before it is shown."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import attrs

from leangraph._graph import checks
from leangraph._graph.sharing import with_ids
from leangraph._graph.view import View
from leangraph._model import MESSAGE, Citation, Fact, derived_id
from leangraph._text.display import counted, label, one_line
from leangraph.errors import ConflictError, InputError
from leangraph.protocols import Where
from leangraph.protocols._terms import CITES
from leangraph.results import Checked, Outcome, Stale
from leangraph.results._lines import record_line
from leangraph.results._page import more, paged

if TYPE_CHECKING:
    from leangraph._project.checkout import Checkout

_MOST_CITES = 50


def check(view: View, scope: str | None, max_tokens: int | None) -> Checked:
    checks.paging(max_tokens)
    checkout = _need_checkout(view)
    with view.using(scope=scope).reading() as reader:
        facts = [fact for fact in reader.scan(Where(Fact)) if fact.kind != MESSAGE]
    stale = [found for fact in facts if (found := _stale(checkout, fact))]
    heading = f"{len(stale):,} of {counted(len(facts), 'fact')} may be outdated"
    text, _ = paged(
        heading + (":" if stale else "."),
        [
            f"- {label(s.fact.id)} {record_line(s.fact)}\n  "
            + "\n  ".join(one.reason for one in (s, *s.others))
            + (f" {one_line(s.fact.moved)}." if s.fact.moved else "")
            for s in stale
        ],
        lambda shown: more(len(stale) - shown, "raise max_tokens"),
        max_tokens,
    )
    return Checked(text=text, stale=tuple(stale), checked=len(facts))


def _stale(checkout: "Checkout", fact: Fact) -> Stale | None:
    if not (doubts := [doubt for _, doubt in checkout.doubts(fact, thorough=True)]):
        return None
    fact, stamp = checkout.followed(fact, thorough=True), derived_id(ascii(doubts))
    first, *others = (
        Stale(fact=fact, reason=d.reason, path=d.path, was=d.was, now=d.now, stamp=stamp)
        for d in doubts
    )
    return attrs.evolve(first, others=tuple(others))


def confirm(view: View, fact_ids: Sequence[str], seen: Iterable[str] | None) -> Outcome:
    checkout = _need_checkout(view)
    stamps = None if seen is None else checks.strings(seen, "seen")
    with view.writing("confirm", *with_ids(fact_ids)) as draft:
        facts = [view.need_fact(draft, i) for i in dict.fromkeys(checks.strings(fact_ids, "ids"))]
        for fact in facts:
            if stamps is not None and (now := _stale(checkout, fact)) and now.stamp not in stamps:
                raise ConflictError(
                    "The code changed again after it was checked. Look at it once more.",
                    written=False,
                )
        facts = [draft.alter(fact, cites=checkout.confirm(fact)) for fact in facts]
        return draft.outcome(f"Confirmed {counted(len(facts), 'fact')}.", facts)


def cited_paths(view: View) -> list[tuple[str, str]]:
    """Each path that a current fact cites, with the fact's id."""
    with view.reading() as reader:
        terms = reader.terms(prefix=CITES, limit=2**31 - 1)
        facts = reader.scan(Where(Fact, terms=[terms])) if terms else ()
        return [(cite.path, fact.id) for fact in facts for cite in fact.cites]


def checkout_of(view: View) -> "Checkout | None":
    if view.root is None:
        return None
    from leangraph._project.checkout import Checkout

    return Checkout(view.root)


def _need_checkout(view: View) -> "Checkout":
    if checkout := checkout_of(view):
        return checkout
    raise InputError(
        "There is no project folder to check against. Run this inside a project, "
        "or give leangraph.open its root."
    )


def cite(
    view: View, text: str, cites: Iterable[str], earlier: Fact | None = None
) -> tuple[Citation, ...]:
    """`earlier` is the fact that this text rewords, repeats or replaces."""
    given, checkout = checks.strings(cites or (), "cites", _MOST_CITES), checkout_of(view)
    return checkout.cite(checks.string(text, "text"), given, earlier) if checkout else ()


def cite_anew(
    view: View, fact: Fact, text: str | None, cites: Iterable[str] | None
) -> tuple[Citation, ...]:
    """The citations of an edited fact."""
    checkout, text = checkout_of(view), fact.text if text is None else text
    if checkout is None or (cites is None and text == fact.text):
        return fact.cites
    given = None if cites is None else checks.strings(cites, "cites", _MOST_CITES)
    return checkout.edited(fact, checks.string(text, "text"), given)


def doubt_note(view: View, fact: Fact) -> str:
    checkout = checkout_of(view)
    if not (checkout and (doubt := checkout.doubt(fact))):
        return ""
    return f" It may still be outdated ({doubt.mark}). If it holds, confirm it."


def follower(view: View) -> Callable[[Fact], Fact]:
    """For one answer: a function that gives a fact the places where its code is now."""
    checkout = checkout_of(view)
    return checkout.followed if checkout else lambda fact: fact


def marker(view: View) -> Callable[[Fact], Fact]:
    """Like `follower`, and it also marks a fact whose code has changed."""
    checkout = checkout_of(view)

    def marked(fact: Fact) -> Fact:
        if checkout is None or fact.kind == MESSAGE:
            return fact
        doubt, fact = checkout.doubt(fact), checkout.followed(fact)
        return attrs.evolve(fact, doubt=f"may be outdated: {doubt.mark}") if doubt else fact

    return marked
