"""Finds the entity or fact that a caller means, or says what they might have meant."""

import unicodedata
from collections.abc import Callable
from typing import Any

import attrs

from leangraph._graph import checks
from leangraph._graph.draft import entity_by_name, fact_by_id
from leangraph._limits import NAME_CHARS
from leangraph._model import Entity, Fact, Relation, State
from leangraph._text.credentials import redacted
from leangraph._text.display import listed, quoted
from leangraph._text.words import fold_name, words
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Reader
from leangraph.protocols._terms import name_term
from leangraph.protocols._where import R, Where
from leangraph.results._browsing import no_entity

SHORTEST_PART = 8
_NAMES_COMPARED = 2_000
_NAME_FIELDS = {Entity: ("name",), Fact: ("entity",), Relation: ("subject", "object")}


def stored_spelling(reader: Reader, name: str) -> str:
    """The name as its entity has it: "é" may be one character, or "e" and an accent."""
    if name.isascii() or len(name) > NAME_CHARS or entity_by_name(reader, name):
        return name
    alike = (entity.name for entity in reader.scan(Where(Entity, terms=[(name_term(name),)])))
    return next((other for other in alike if is_same_name(name, other)), name)


def with_stored_spelling(record: R, spell: Callable[[str], str]) -> R:
    """A record with `spell` applied to each entity name in it."""
    names: dict[str, Any] = {}
    for field in _NAME_FIELDS.get(type(record), ()):
        if not (name := getattr(record, field)).isascii():
            names[field] = spell(name)
    return attrs.evolve(record, **names) if names else record


def is_same_name(one: str, other: str) -> bool:
    return unicodedata.normalize("NFC", one) == unicodedata.normalize("NFC", other)


def need_entity(reader: Reader, name: str) -> Entity:
    """Writes take exact names: a guess could change the wrong entity."""
    name = stored_spelling(reader, checks.string(name, "The entity's name"))
    entity = entity_by_name(reader, name)
    if entity is None:
        raise NotFoundError(no_entity(redacted(name), suggestions(reader, name)))
    return entity


def forgiving_entity(reader: Reader, name: str) -> Entity | None:
    if exact := entity_by_name(reader, stored_spelling(reader, name)):
        return exact
    folded = fold_name(name)
    alike = reader.scan(Where(Entity, terms=[(name_term(name),)]), limit=10)
    matches = [entity for entity in alike if fold_name(entity.name) == folded]
    return matches[0] if len(matches) == 1 else None


def entity_to_read(reader: Reader, name: str) -> Entity:
    return forgiving_entity(reader, checks.string(name, "entity")) or need_entity(reader, name)


def suggestions(reader: Reader, name: str) -> tuple[str, ...]:
    from rapidfuzz import fuzz, process

    name = name[:200]
    names = {e.name for e in reader.scan(Where(Entity), limit=_NAMES_COMPARED, reverse=True)}
    if len(names) == _NAMES_COMPARED:
        for word in [name_term(name), *sorted(words(name))[:8]]:
            names.update(e.name for e in reader.scan(Where(Entity, terms=[(word,)]), limit=200))
    folded, known = fold_name(name), sorted(names)
    close = process.extract(folded, list(map(fold_name, known)), scorer=fuzz.ratio, limit=3)
    found = [known[at] for _, score, at in close if score >= max(70, close[0][1] - 10)]
    if len(folded) > 2:
        found += sorted((other for other in known if folded in fold_name(other)), key=len)
    return tuple(dict.fromkeys(found))[:3]


def need_fact(reader: Reader, fact_id: str) -> Fact:
    fact = fact_by_id(reader, checks.string(fact_id, "A fact's id"))
    if fact is None:
        raise NotFoundError(
            f"No fact has the id {quoted(redacted(fact_id), 40)}. Search to get its id."
        )
    return fact


def fact_by_part(reader: Reader, entity: str, text: str, state: State, scope: str) -> Fact:
    """Of facts with the same text, it is the one in the graph's own store and in `scope`."""

    def nearest(facts: list[Fact]) -> Fact:
        return min(facts, key=lambda fact: (bool(fact.layer), fact.scope != scope))

    def scan(texts: tuple[str] | None = None) -> list[Fact]:
        # Retired facts are restored as archived ones are.
        states: tuple[State, ...] = (state, "superseded") if state == "archived" else (state,)
        found = reader.scan(Where(Fact, entities=(entity,), texts=texts, states=states))
        return [fact for fact in found if fact.superseded_by is None]

    if exact := scan((text,)):
        return nearest(exact)
    noun = "archived fact" if state == "archived" else "fact"
    part = text.strip()
    facts = scan()
    if len(part) < SHORTEST_PART:
        matches = [fact for fact in facts if fact.text == part]
        advice = f"Give its whole text, or a part of {SHORTEST_PART}+ characters."
    else:
        matches = [fact for fact in facts if part in fact.text]
        advice = "Open the entity to see its facts."
    if len({fact.text for fact in matches}) > 1:
        examples = listed([quoted(fact.text, 60) for fact in matches], 3)
        raise InputError(
            f"{quoted(part, 60)} is in {len(matches)} {noun}s of {quoted(entity)}: {examples}. "
            "Give a longer part."
        )
    if not matches:
        raise NotFoundError(
            f"No {noun} of {quoted(entity)} matches {quoted(redacted(text), 60)}. {advice}"
        )
    return nearest(matches)
