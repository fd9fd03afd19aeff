"""The text of ranked answers: `recall`, `context` and `search_entities`."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import attrs

from leangraph._model import Fact, Relation, is_notes
from leangraph._text.credentials import masked
from leangraph._text.display import counted, label, listed, quoted, without_tags
from leangraph._text.tokens import clip, cost
from leangraph.protocols._query import Query
from leangraph.results import EntityHit, Found, Hit
from leangraph.results._lines import entity_line, fact_details, fact_text, relation_line
from leangraph.results._page import UNLIMITED, Page, more

T = TypeVar("T")

FACTS_PER_HIT = 5
# A new entity costs a heading too, so its first fact counts as this share of its score.
_AFTER_HEADING = 0.8
# Fewer characters of a fact than this say too little to be worth showing.
_SHORTEST_CUT = 20


def _found(text: str, hits: Sequence[T], omitted: int, query: Query) -> Found[T]:
    return Found(
        text=text,
        hits=tuple(hits),
        omitted=omitted,
        unknown=query.unknown,
        corrected=dict(query.corrected),
    )


def _word_notes(query: Query) -> str:
    corrected = dict(query.corrected)
    notes = [f'No "{word}"; used "{instead}".' for word, instead in query.corrected[:4]]
    if unknown := [word[:30] for word in query.unknown if word not in corrected]:
        notes.append(f"Found nowhere: {listed(unknown, 5)}.")
    return " ".join(notes)


def nothing_known(query: Query, empty: str, max_tokens: int | None) -> Found[T]:
    """`empty` says where the store is, if it holds nothing at all."""
    line = f"Nothing known about {quoted(query.text, 60)}. {empty or _word_notes(query)}"
    return _found(Page(max_tokens).text(line.rstrip()), (), 0, query)


def excerpt(fact: Fact, query: Query, most: int) -> str:
    """A fact's text: whole up to `most` characters, else the part around its rarest match."""
    text = fact.text
    if len(text) <= most:
        return fact_text(fact)
    lowered = text.lower()
    rarest = sorted(query.terms, key=lambda term: -term.weight)
    places = (lowered.find(word) for term in rarest for word in term.variants)
    place = next((at for at in places if at >= 0), 0)
    if place < most - 40:
        return fact_text(fact, text[:most] + "…")
    # The opening says what the fact is about, so it stays.
    opening = most * 2 // 5
    start = max(opening, min(place - most // 5, len(text) - most + opening))
    end = start + most - opening
    return fact_text(fact, f"{text[:opening]}…{text[start:end]}{'…' if end < len(text) else ''}")


def explanation(hit: Hit) -> str:
    shares = (f"{name} {share / hit.score:+.0%}" for name, share in hit.signals.items())
    return f"  score {hit.score:.3g}: {', '.join(shares)}"


def recalled(
    query: Query,
    hits: Sequence[Hit],
    relations: Sequence[Relation],
    *,
    offset: int,
    limit: int,
    max_tokens: int | None,
    ids: bool,
    explain: bool,
) -> Found[Hit]:
    """Facts grouped by entity, so that each name takes tokens only once."""
    page = Page(max_tokens, more(999, "offset=999, or raise max_tokens") if len(hits) > 1 else "")
    if notes := _word_notes(query):
        page.add(clip(notes, page.room // 3))
    edges = ["## relations", *(f"- {relation_line(relation)}" for relation in relations)]
    if relations and (not hits or sum(map(cost, edges)) < page.room // 2):
        page.fill(edges)
    groups: dict[str, list[str]] = {}
    shown = 0
    for hit in hits[offset : offset + limit]:
        fact = hit.fact
        heading = [] if fact.entity in groups else [f"## {label(fact.entity)}"]
        lines = [f"- {fact_details(fact, hit.score) if ids else fact_text(fact)}"]
        lines += [explanation(hit)] if explain else []
        if not page.take(*heading, *lines):
            if shown and len(fact.text) <= 600:
                break
            heading = [clip(line, page.room // 2) for line in heading]
            room = min(page.room - sum(map(cost, heading)) - 12, 400 if shown else UNLIMITED)
            start = f"- {label(fact.id)} " if ids else "- "
            lines = [clip(start + excerpt(fact, query, max(room - 40, 60)), room)]
            if (shown and room < 160) or not lines[0] or not page.take(*heading, *lines):
                break
        groups.setdefault(fact.entity, heading).extend(lines)
        shown += 1
    page.lines += [line for lines in groups.values() for line in lines]
    omitted = max(len(hits) - offset - shown, 0)
    closing = more(omitted, f"offset={offset + shown}, or raise max_tokens")
    if offset and offset >= len(hits):
        closing = f"Only {counted(len(hits), 'fact')} match; lower offset."
    found = _found(page.text(closing), hits[offset : offset + shown], omitted, query)
    return attrs.evolve(found, relations=tuple(relations))


def memory_block(
    query: Query, hits: Sequence[Hit], *, max_chars: int | None, max_tokens: int | None
) -> Found[Hit]:
    """A `<memory>` block for a prompt, or no text at all if no fact fits."""
    opening, closing = "<memory>", "</memory>"
    page = Page(max_tokens, closing)
    chars = (UNLIMITED if max_chars is None else max_chars) - len(opening) - len(closing) - 1
    shown: list[Hit] = []
    page.add(opening)
    for hit in hits:
        fact = attrs.evolve(hit.fact, text=masked(hit.fact.text))
        about = "" if is_notes(fact.entity) else f"{label(masked(fact.entity))}: "
        start = f"- [{label(fact.kind)}] {about}"
        lines = [without_tags(start + t) for t in (fact_text(fact), excerpt(fact, query, 300))]
        # The best fact is cut short if it must be. Lesser ones leave their room to the next.
        if not shown:
            cut = lines[-1] if len(lines[-1]) < chars else lines[-1][: max(chars - 2, 0)] + "…"
            cut = page.clipped(cut)
            lines += [cut] if len(cut) > len(start) + _SHORTEST_CUT else []
        for line in lines:
            if len(line) < chars and page.add(line):
                chars -= len(line) + 1
                shown.append(hit)
                break
    return _found(page.text(closing) if shown else "", shown, len(hits) - len(shown), query)


class Totals(NamedTuple):
    """How many entities a search found. `exact` is false when common words hid some."""

    complete: int
    partial: int
    archived: int
    exact: bool


def _summary(query: Query, totals: Totals) -> str:
    plus = "" if totals.exact else "+"
    several = len(query.terms) + len(query.unknown) - len(query.corrected) > 1
    if not totals.complete and not totals.partial:
        counts = "No current facts match."
    elif not totals.partial:
        counts = f"{totals.complete:,}{plus} match{' every word' if several else ''}."
    elif totals.complete:
        counts = f"{totals.complete:,}{plus} match every word, {totals.partial:,}{plus} some."
    else:
        counts = f"None match every word; {totals.partial:,}{plus} some."
    return f"{counts} {_word_notes(query)}".rstrip()


def _heading(hit: EntityHit) -> str:
    if hit.archived:
        return f"- {entity_line(hit.entity)} {hit.fact_count} archived"
    relations = f", {hit.relation_count} rel" if hit.relation_count else ""
    return f"- {entity_line(hit.entity)} {hit.fact_count} obs{relations}"


def _section(previous: EntityHit | None, hit: EntityHit) -> list[str]:
    if hit.archived and not (previous and previous.archived):
        return ["Only in the archive (archived_observations):"]
    if previous and previous.complete and not hit.complete and not hit.archived:
        return ["Closest:"]
    return []


def searched(
    query: Query,
    hits: Sequence[EntityHit],
    worth: Sequence[Sequence[float]],
    totals: Totals,
    *,
    offset: int,
    max_tokens: int | None,
    fact_chars: int,
) -> Found[EntityHit]:
    """Entities in rank order, with the facts that are worth most.

    `worth` scores each hit's facts. The budget goes to the best line that is not yet shown,
    whether that is a further fact of a shown entity or the first of the next.
    """
    total = totals.complete + totals.partial + totals.archived
    page = Page(max_tokens, more(total, f"offset={offset + 99}") if total > 1 else "")
    page.add_start(clip(_summary(query, totals), max(page.room // 2, 80)))
    blocks: list[list[str]] = []
    waiting: list[tuple[float, int, str]] = []

    def spend(floor: float) -> None:
        waiting.sort(key=lambda entry: entry[0])
        while waiting and waiting[-1][0] > floor:
            _, block, line = waiting.pop()
            if page.take(line):
                blocks[block].append(line)

    for at, hit in enumerate(hits):
        spend(_AFTER_HEADING * max((scores[0] for scores in worth[at:] if scores), default=0.0))
        lines = [f"  › {excerpt(fact, query, fact_chars)}" for fact in hit.facts[:FACTS_PER_HIT]]
        lines = lines or [f"  › {relation_line(relation)}" for relation in hit.relations[:1]]
        block = [*_section(hits[at - 1] if at else None, hit), _heading(hit), *lines[:1]]
        if not page.take(*block):
            if blocks:
                break
            # The first hit is cut to fit. Otherwise the next offset would be the same as this one.
            block = [page.clipped("\n".join(block))]
            if not block[0] or not page.take(*block):
                break
        blocks.append(block)
        waiting += [
            (score, at, line) for score, line in zip(worth[at][1:], lines[1:], strict=False)
        ]
    spend(0.0)
    page.lines += [line for block in blocks for line in block]
    omitted = max(total - offset - len(blocks), 0)
    closing = more(omitted, f"offset={offset + len(blocks)}")
    return _found(page.text(closing), hits[: len(blocks)], omitted, query)
