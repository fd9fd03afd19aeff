"""Chooses scopes for the facts and relations that an outside edit adds.

The graph file does not show scopes, and rewording a project's fact must not make it global.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from leangraph._model import GLOBAL, NOTES_PREFIX, Entity, Fact, Relation, is_notes
from leangraph._stores.jsonl.likeness import resemblances

Scopes = tuple[str, ...]


class Lost(NamedTuple):
    """A text that left the file, and its place among its neighbours. No scopes means global."""

    text: str
    place: int
    scopes: Scopes


def scope_in_name(entity: str) -> str | None:
    """The scope whose notes an entity holds."""
    return (is_notes(entity) and entity.removeprefix(NOTES_PREFIX)) or None


def scopes_of(facts: Iterable[Fact]) -> Scopes:
    scopes = tuple(dict.fromkeys(fact.scope for fact in facts))
    return () if scopes == (GLOBAL,) else scopes


def of_added_fact(name: str, entity: Entity | None, facts: Iterable[Fact]) -> str:
    """The scope in the entity's name, or else the only one that uses the entity."""
    if (named := scope_in_name(name)) is not None:
        return named
    users = {*(fact.scope for fact in facts), *(entity.scopes if entity else ())}
    return users.pop() if len(users) == 1 else GLOBAL


def of_resembling(texts: Sequence[str], lost: Sequence[Lost]) -> dict[int, Scopes]:
    """By index, the scopes of the lost text that a new one resembles."""
    if not any(old.scopes for old in lost):
        return {}
    found = resemblances(texts, [old.text for old in lost])
    return {at: lost[source].scopes for at, source in found.items()}


def of_rewritten(places: Mapping[str, int], lost: Sequence[Lost]) -> dict[str, Scopes]:
    """For each new text: the scopes of the lost one that it resembles, or else of the nearest
    that was not global, because it may have been put in wholly different words."""
    narrow = {old.place: old.scopes for old in lost if old.scopes}
    if not narrow:
        return {}
    alike = of_resembling(list(places), lost)
    return {
        text: alike[at]
        if at in alike
        else narrow.get(place) or narrow[min(narrow, key=lambda old: abs(old - place))]
        for at, (text, place) in enumerate(places.items())
    }


def of_relations(
    new: Sequence[Relation], lost: Sequence[Relation], old_names: Mapping[str, str]
) -> list[Scopes]:
    """A new relation may be a lost one with which it shares an end, or which it resembles."""
    if not any(relation.scopes for relation in lost):
        return [()] * len(new)
    olds = [Lost(_wording(old), at, old.scopes) for at, old in enumerate(lost)]
    by_end: dict[str, list[Lost]] = defaultdict(list)
    for relation, old in zip(lost, olds, strict=True):
        for end in (relation.subject, relation.object):
            by_end[end].append(old)
    texts = list(map(_wording, new))
    alike, found = of_resembling(texts, olds), []
    for at, (relation, text) in enumerate(zip(new, texts, strict=True)):
        ends = (old_names.get(end, end) for end in (relation.subject, relation.object))
        near = [old for end in ends for old in by_end.get(end, ())]
        found.append(alike.get(at) or of_rewritten({text: at}, near).get(text, ()))
    return found


def _wording(relation: Relation) -> str:
    return f"{relation.subject} {relation.type} {relation.object}"
