"""What an agent should know before it is asked anything.

The text depends only on what is stored and on the cited code, never on use counts or the time of
day, so that a prompt which starts with it stays in the model's cache.
"""

from collections.abc import Callable
from itertools import chain, islice, zip_longest

import attrs

from leangraph._model import GLOBAL, MESSAGE, Entity, Fact, is_notes
from leangraph._text.credentials import masked
from leangraph._text.display import counted, label, without_tags
from leangraph._text.roles import ROLES, USER_NAMES, entity_role, kinds_of, role_of
from leangraph._text.tokens import clip, cost
from leangraph.protocols import Reader, Where
from leangraph.protocols._terms import BEFORE, PROMINENT, name_term
from leangraph.results import Found, Hit
from leangraph.results._lines import fact_text
from leangraph.results._page import Page

# The most facts that one look-up reads, and the most cited ones whose code is checked.
_READ, _CHECKED = 2_000, 60
# Other facts are given only while all of them together are this short.
_FEW_TOKENS = 150
_LINE_TOKENS = 90
_TOPICS = 8
_FOR_TOPICS = "topic, " * 6
_HEADINGS = {
    "rule": ("Rules", "rule", "rules"),
    "preference": ("User", "preference", "preferences"),
    "pending": ("Pending", "pending item", "pending work"),
}


@attrs.define
class _Section:
    heading: str
    noun: str
    query: str
    facts: list[Fact]
    total: int
    shown: list[tuple[Fact, str]] = attrs.field(factory=list)


def brief(
    reader: Reader, marked: Callable[[Fact], Fact], max_tokens: int | None, *, has_code: bool
) -> Found[Hit]:
    """Pins go first, then rules. Preferences and pending work take turns at what is left."""
    kinds = reader.tally(Where(Fact), "type")
    saved = Where(
        Fact, types=[kind for kind in kinds if kind != MESSAGE] if MESSAGE in kinds else None
    )
    total = sum(kinds.values()) - kinds.get(MESSAGE, 0)
    newest = list(reader.scan(saved, limit=_READ if has_code else 200, reverse=True))
    # No line costs less than three tokens.
    sections = _sections(reader, saved, None if max_tokens is None else max(200, max_tokens // 3))
    pins, rules, *others = sections
    queue = [(section, fact) for section in (pins, rules) for fact in section.facts]
    queue += filter(None, chain(*zip_longest(*([(s, f) for f in s.facts] for s in others))))
    listed = {fact.id for _, fact in queue}
    rest = _Section("Other", "", "", [fact for fact in newest if fact.id not in listed], 0)

    cited = (fact for fact in chain((f for _, f in queue), rest.facts) if fact.cites)
    checked = {fact.id: marked(fact) for fact in islice(cited, _CHECKED)}
    stale = sum(fact.doubt is not None for fact in checked.values())
    notice = [_attention(stale, exact=total <= len(newest) and not any(cited))] if stale else []

    def new_page(closing: str) -> Page:
        return Page(max_tokens, "\n".join(["<memory>", *notice, closing, "</memory>"]))

    def fits(page: Page, turns: list[tuple[_Section, Fact]]) -> bool:
        headings = {f"{section.heading}:" for section, _ in turns}
        lines = chain(headings, (_line(checked.get(fact.id, fact)) for _, fact in turns))
        return all(map(page.take, lines))

    longest_closing = _closing(sections, total, [])
    few = [(rest, fact) for fact in rest.facts]
    if (
        len(queue) + len(few) >= total
        and fits(Page(_FEW_TOKENS), few)
        and fits(new_page(""), queue + few)
    ):
        page, spare, whole = new_page(""), 0, True
        queue += few
    elif whole := fits(new_page(longest_closing), queue):
        page, spare = new_page(longest_closing), cost(longest_closing)
    else:
        page, spare = new_page(longest_closing + _FOR_TOPICS), cost(longest_closing + _FOR_TOPICS)
    for section, fact in queue:
        # Checking a fact's code takes time, so only one that has room is checked.
        if whole or cost(_line(fact, whole=False)) < page.room:
            shown = checked.get(fact.id) or marked(fact)
            line = _line(shown, whole=whole)
            if page.take(*([] if section.shown else [f"{section.heading}:"]), line):
                section.shown.append((shown, line))

    sections.append(rest)
    hits = [
        Hit(fact=f, score=1.0, signals={s.heading.lower(): 1.0})
        for s in sections
        for f, _ in s.shown
    ]
    lines = ["<memory>"]
    for section in (section for section in sections if section.shown):
        sound_first = sorted(section.shown, key=lambda pair: pair[0].doubt is not None)
        lines += [f"{section.heading}:", *(line for _, line in sound_first)]
    lines += notice
    if left := total - len(hits):
        names = [*dict.fromkeys(f.entity for f in rest.facts if not is_notes(f.entity))]
        closings = (_closing(sections, left, names[:n]) for n in range(_TOPICS, -1, -1))
        lines += next(([closing] for closing in closings if cost(closing) <= page.room + spare), [])
    text = "\n".join([*lines, "</memory>"]) if len(lines) > 1 else ""
    if max_tokens is not None and cost(text) > 4 * max_tokens:
        return Found(text="", hits=(), omitted=total)
    return Found(text=text, hits=tuple(hits), omitted=left)


def with_role(
    reader: Reader, where: Where[Fact], role: str, limit: int | None = None
) -> tuple[list[Fact], int]:
    """The rules, preferences or pending work, most important first, and how many were not read."""
    kinds = reader.tally(Where(Fact), "type").keys() - {MESSAGE}
    terms = {role, f"{role}s"}
    if role == "preference":
        terms.update(("user", *map(name_term, USER_NAMES)))
    entities = reader.scan(Where(Entity, terms=[terms]), limit=_READ, reverse=True)
    names = {entity.name for entity in entities if entity_role(entity) == role}
    if where.entities is not None:
        names.intersection_update(where.entities)
    plain = kinds.difference(*(kinds_of(each, kinds) for each in ROLES))
    parts = [
        attrs.evolve(where, types=kinds_of(role, kinds)),
        attrs.evolve(where, types=plain, entities=names),
    ]
    read = [fact for part in parts for fact in reader.scan(part, limit=limit, reverse=True)]
    flagged = attrs.evolve(where, terms=[(PROMINENT, BEFORE)])
    found = {fact.id: fact for fact in chain(read, reader.scan(flagged, limit=_READ, reverse=True))}
    unread = sum(reader.count(part) - sum(map(part.matches, found.values())) for part in parts)
    own = (f for f in found.values() if role_of(f, role if f.entity in names else None) == role)
    return sorted(own, key=_priority), unread


def _sections(reader: Reader, saved: Where[Fact], limit: int | None) -> list[_Section]:
    prominent = reader.scan(attrs.evolve(saved, terms=[(PROMINENT,)]), limit=_READ, reverse=True)
    pins = sorted((fact for fact in prominent if fact.pinned), key=_priority)
    sections = [_Section("Pinned", "pinned fact", "", pins, len(pins))]
    for role in ROLES:
        facts, unread = with_role(reader, saved, role, limit)
        facts = [fact for fact in facts if not fact.pinned]
        sections.append(_Section(*_HEADINGS[role], facts, len(facts) + unread))
    return sections


def _priority(fact: Fact) -> tuple[int, bool, int]:
    return -fact.importance, fact.scope == GLOBAL, -fact.position


def _attention(stale: int, *, exact: bool) -> str:
    count = ("" if exact else "at least ") + counted(stale, "fact")
    return f"(The code of {count} has changed. `leangraph check` lists what needs attention.)"


def _line(fact: Fact, *, whole: bool = True) -> str:
    about = "" if is_notes(fact.entity) else f"{label(masked(fact.entity))}: "
    # Masked first, since a cut could leave half of a secret unrecognisable.
    text = masked(fact.text)
    text = text if whole or fact.pinned else clip(text, 4 * _LINE_TOKENS)
    return without_tags(f"- {about}{fact_text(fact, text)}")


def _closing(sections: list[_Section], left: int, topics: list[str]) -> str:
    omitted = [counted(n, s.noun) for s in sections if (n := s.total - len(s.shown)) > 0]
    among = f", with {', '.join(omitted)}" if omitted else ""
    queries = [f'"{s.query}"' for s in sections if s.query and s.total > len(s.shown)]
    queries += (label(masked(topic)) for topic in topics)
    about = f" Search for: {', '.join(queries)}." if queries else ""
    return without_tags(
        f"(Not shown: {counted(left, 'fact')}{among}.{about or ' Search for them.'})"
    )
