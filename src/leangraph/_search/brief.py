"""What an agent should know before it is asked anything.

The text depends only on what is stored and on the cited code, never on use counts or the time of
day, so that a prompt which starts with it stays in the model's cache.
"""

from collections.abc import Callable, Iterable
from itertools import zip_longest

import attrs

from leangraph._model import GLOBAL, MESSAGE, Entity, Fact, is_notes
from leangraph._text.credentials import masked
from leangraph._text.display import counted, label, without_tags
from leangraph._text.roles import USER_NAMES, is_a, is_user, kinds_of
from leangraph._text.tokens import clip, cost
from leangraph.protocols import Reader, Where
from leangraph.protocols._terms import PROMINENT, name_term
from leangraph.results import Found, Hit
from leangraph.results._lines import fact_text
from leangraph.results._page import Page

# How many facts of one kind are looked at: far more than any brief can show.
_CONSIDERED = 200
_RECENT = 5
_LINE_TOKENS = 90
_TOPICS = 8
_FOR_TOPICS = "topic, " * 6


@attrs.define
class _Section:
    heading: str
    noun: str
    facts: list[Fact]
    total: int
    shown: list[tuple[Fact, str]] = attrs.field(factory=list)


def brief(
    reader: Reader,
    marked: Callable[[Fact], Fact],
    max_tokens: int | None,
) -> Found[Hit]:
    """The sections take turns, so that 500 rules leave room for the pending work."""
    kinds = reader.tally(Where(Fact), "type")
    saved = Where(
        Fact, types=[kind for kind in kinds if kind != MESSAGE] if MESSAGE in kinds else None
    )
    total = sum(kinds.values()) - kinds.get(MESSAGE, 0)
    newest = list(reader.scan(saved, limit=_CONSIDERED, reverse=True))
    pins, *others = sections = _sections(reader, saved, kinds)
    listed = {fact.id for section in sections for fact in section.facts}
    latest = sorted((f for f in newest if f.id not in listed), key=_last_change, reverse=True)
    recent = _Section("Recent", "", latest, 0)

    def fill(page: Page, turns: Iterable[tuple[_Section, Fact]], *, trial: bool = False) -> bool:
        for section, fact in turns:
            heading = [] if section.shown else [f"{section.heading}:"]
            if trial:
                if not page.take(*heading, _line(fact)):
                    return False
            # Checking a fact's code takes time, so only one that has room is checked.
            elif cost(_line(fact)) < page.room:
                line = _line(fact := marked(fact))
                if page.take(*heading, line):
                    section.shown.append((fact, line))
        return True

    def new_page(closing: str) -> Page:
        return Page(max_tokens, f"<memory>\n{closing}\n</memory>")

    longest_closing = _closing(sections, total, [])
    everything = [(s, fact) for s in (*sections, recent) for fact in s.facts]
    if len(everything) >= total and fill(new_page(""), everything, trial=True):
        fill(page := new_page(""), everything)
    else:
        page, all_pins = new_page(longest_closing + _FOR_TOPICS), [(pins, f) for f in pins.facts]
        recent.facts = latest[:_RECENT]
        pins_fit = fill(new_page(longest_closing), all_pins, trial=True)
        fill(page, all_pins if pins_fit else [])
        turns = ([(s, f) for f in s.facts] for s in (*(others if pins_fit else sections), recent))
        fill(page, (turn for turns in zip_longest(*turns) for turn in turns if turn))
        page.room += cost(_FOR_TOPICS)

    sections.append(recent)
    hits = [
        Hit(fact=f, score=1.0, signals={s.heading.lower(): 1.0})
        for s in sections
        for f, _ in s.shown
    ]
    lines = ["<memory>"]
    for section in (section for section in sections if section.shown):
        sound_first = sorted(section.shown, key=lambda pair: pair[0].doubt is not None)
        lines += [f"{section.heading}:", *(line for _, line in sound_first)]
    if left := total - len(hits):
        shown = {hit.fact.id for hit in hits}
        names = [
            *dict.fromkeys(f.entity for f in newest if f.id not in shown and not is_notes(f.entity))
        ]
        room = page.room + cost(longest_closing)
        closings = (_closing(sections, left, names[:n]) for n in range(_TOPICS, -1, -1))
        lines += next(([closing] for closing in closings if cost(closing) <= room), [])
    text = "\n".join([*lines, "</memory>"]) if len(lines) > 1 else ""
    fits = max_tokens is None or cost(text) <= 4 * max_tokens
    return (
        Found(text=text, hits=tuple(hits), omitted=left)
        if fits
        else Found(text="", hits=(), omitted=total)
    )


def _sections(reader: Reader, saved: Where[Fact], kinds: Iterable[str]) -> list[_Section]:
    """Pins, rules, preferences and pending work. A fact is in the first of them that it suits."""
    prominent = list(
        reader.scan(attrs.evolve(saved, terms=[(PROMINENT,)]), limit=25 * _CONSIDERED, reverse=True)
    )
    taken: set[str] = set()

    def section(heading: str, noun: str, facts: Iterable[Fact], unread: int = 0) -> _Section:
        own = {fact.id: fact for fact in facts if fact.id not in taken}
        taken.update(own)
        return _Section(heading, noun, sorted(own.values(), key=_priority), len(own) + unread)

    sections = [section("Pinned", "pinned fact", (fact for fact in prominent if fact.pinned))]
    for heading, noun, role in (
        ("Rules", "rule", "rule"),
        ("User", "preference", "preference"),
        ("Pending", "pending item", "pending"),
    ):
        terms = {role, f"{role}s"}
        if role == "preference":
            terms.update(("user", *map(name_term, USER_NAMES)))
        entities = reader.scan(Where(Entity, terms=[terms]), limit=25 * _CONSIDERED, reverse=True)
        names = {e.name for e in entities if is_a(e, role) or (role == "preference" and is_user(e))}
        own_kinds = kinds_of(role, kinds)
        other_kinds = [kind for kind in kinds if kind not in own_kinds and kind != MESSAGE]
        wheres = Where(Fact, types=own_kinds), Where(Fact, types=other_kinds, entities=names)
        facts = [f for where in wheres for f in reader.scan(where, limit=_CONSIDERED, reverse=True)]
        facts += [f for f in prominent if f.kind in own_kinds or f.entity in names]
        unread = sum(map(reader.count, wheres)) - len({fact.id for fact in facts})
        sections.append(section(heading, noun, facts, unread))
    return sections


def _priority(fact: Fact) -> tuple[int, bool, int]:
    return -fact.importance, fact.scope == GLOBAL, -fact.position


def _last_change(fact: Fact) -> tuple[float, int]:
    return (fact.updated_at.timestamp() if fact.updated_at else 0.0), fact.position


def _line(fact: Fact) -> str:
    about = "" if is_notes(fact.entity) else f"{label(masked(fact.entity))}: "
    # Masked first, since a cut could leave half of a secret unrecognisable.
    text = masked(fact.text)
    text = text if fact.pinned else clip(text, 4 * _LINE_TOKENS)
    return without_tags(f"- {about}{fact_text(fact, text)}")


def _closing(sections: list[_Section], left: int, topics: list[str]) -> str:
    omitted = [counted(n, s.noun) for s in sections if (n := s.total - len(s.shown)) > 0]
    among = f", with {', '.join(omitted)}" if omitted else ""
    about = f" Search for: {', '.join(label(masked(topic)) for topic in topics)}." if topics else ""
    return without_tags(
        f"(Not shown: {counted(left, 'fact')}{among}.{about or ' Search for them.'})"
    )
