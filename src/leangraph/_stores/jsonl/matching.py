"""Works out which known facts and entities the lines of an edited graph file are."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain

from leangraph._model import (
    GLOBAL,
    Entity,
    Fact,
    Record,
)
from leangraph._stores.jsonl import inherited_scopes
from leangraph._stores.jsonl.inherited_scopes import Lost, Scopes, scopes_of
from leangraph._stores.jsonl.likeness import corrections, resemblances
from leangraph._stores.jsonl.parsing import Node

# An entity's name and a text. The file lists it once, however many scopes have a fact with it.
Line = tuple[str, str]
Lines = dict[Line, list[Fact]]


def is_hidden(record: Record | None) -> bool:
    """Whether a record is a fact that the graph file leaves out."""
    return isinstance(record, Fact) and (record.state != "current" or record.has_expired())


def by_line(facts: Iterable[Fact]) -> Lines:
    lines: Lines = {}
    for fact in facts:
        lines.setdefault((fact.entity, fact.text), []).append(fact)
    return lines


def _last_in_file(facts: list[Fact]) -> list[Fact]:
    """Select the deleted or hidden facts that a line showed when it was last in the file."""
    last = [fact for fact in facts if not is_hidden(fact)]
    if not last:
        times = [fact.updated_at.timestamp() if fact.updated_at else 0 for fact in facts]
        last = [fact for fact, time in zip(facts, times, strict=True) if time == max(times)]
    by_scope = {fact.scope: fact for fact in facts}
    return sorted({f.scope: by_scope[f.scope] for f in last}.values(), key=lambda f: f.position)


def match(changed: dict[str, Node], current: Lines, absent: list[Fact]) -> Lines:
    """Which known facts each line is: by entity and text, then by a text that is unique."""
    free = {line: _last_in_file(facts) for line, facts in by_line(absent).items()} | current
    if not free:
        return {}
    wanted = [(name, text) for name, node in changed.items() for text in node.texts]
    matches = {line: free.pop(line) for line in wanted if line in free}
    offered: dict[str, list[list[Fact]]] = defaultdict(list)
    for (_, text), facts in free.items():
        if shown := [fact for fact in facts if not is_hidden(fact)]:
            offered[text].append(shown)
    asked: dict[str, list[str]] = defaultdict(list)
    for name, text in wanted:
        if (name, text) not in matches:
            asked[text].append(name)
    for text, names in asked.items():
        if len(names) == 1 and len(offered.get(text, ())) == 1:
            matches[names[0], text] = offered[text][0]
    return matches


def match_corrections(
    changed: dict[str, Node], current: Lines, matches: Lines, known: Mapping[str, Entity]
) -> None:
    """Add the lines that differ from a lost line of their entity only by typing errors."""
    claimed = {facts[0].id for facts in matches.values()}
    # Any entity that is new may be any that is gone, renamed. Those share the key `None`.
    lost: dict[str | None, list[Line]] = defaultdict(list)
    for line, facts in current.items():
        if facts[0].id not in claimed:
            lost[line[0] if line[0] in changed else None].append(line)
    new: dict[str | None, list[Line]] = defaultdict(list)
    for name, node in changed.items() if lost else ():
        unmatched = ((name, text) for text in node.texts if (name, text) not in matches)
        new[name if name in known else None] += unmatched
    for owner, lines in new.items():
        found = corrections([text for _, text in lines], [text for _, text in lost[owner]])
        matches.update((lines[at], current[lost[owner][old]]) for at, old in found.items())


def replaced_entities(new: dict[str, Node], gone: list[Entity]) -> dict[str, Entity]:
    """For each new entity, the removed one that it may be, renamed and reworded at once."""
    if not gone:
        return {}
    names = list(new)
    alike = resemblances(names, [entity.name for entity in gone])
    found = {names[at]: gone[old] for at, old in alike.items()}
    taken = set(alike.values())
    by_type: dict[str, list[Entity]] = defaultdict(list)
    for at, entity in reversed(list(enumerate(gone))):
        if at not in taken:
            by_type[entity.type].append(entity)
    for name, node in new.items():
        if name not in found and by_type[node.type]:
            found[name] = by_type[node.type].pop()
    return found


def scopes_of_new_lines(
    changed: dict[str, Node],
    origins: Mapping[str, Entity],
    current: Lines,
    matches: Lines,
    deleted: list[Fact],
) -> dict[Line, Scopes]:
    """The scopes for each unmatched line. `origins` maps new names to the old entities."""
    if not origins and not current and not deleted:
        return {}
    claimed = {fact.id for facts in matches.values() for fact in facts}
    before: dict[str, list[list[Fact]]] = defaultdict(list)
    for (name, _), facts in current.items():
        before[name].append(facts)
    found: dict[Line, Scopes] = {}
    undecided: list[Line] = []
    for name, node in changed.items():
        places = {text: at for at, text in enumerate(node.texts) if (name, text) not in matches}
        origin = origins.get(name)
        own = before[origin.name] if origin and places else []
        lost = [
            Lost(facts[0].text, at, scopes_of(facts))
            for at, facts in enumerate(own)
            if facts[0].id not in claimed
        ]
        rewritten = inherited_scopes.of_rewritten(places, lost)
        usual = inherited_scopes.of_added_fact(name, origin, chain.from_iterable(own))
        for text in places:
            found[name, text] = rewritten.get(text) or (usual,)
            if text not in rewritten and usual == GLOBAL:
                undecided.append((name, text))
    # A line may have been moved to another entity, or cut in one save and put back in the next.
    removed = by_line(sorted((f for f in deleted if not is_hidden(f)), key=lambda f: f.position))
    elsewhere = [
        Lost(text, 0, scopes_of(facts))
        for (_, text), facts in (removed | current).items()
        if facts[0].id not in claimed
    ]
    alike = inherited_scopes.of_resembling([text for _, text in undecided], elsewhere)
    return found | {undecided[at]: scopes for at, scopes in alike.items() if scopes}


def previous_entity(
    name: str,
    node: Node,
    matches: Lines,
    removed_entities: dict[str, Entity],
    deleted_facts: list[Fact],
) -> Entity | None:
    """The removed entity that had most of this one's facts. A name alone may be reused."""
    if not removed_entities:
        return None
    owners = [facts[0].entity for text in node.texts if (facts := matches.get((name, text)))]
    if name in owners and name in removed_entities:
        return removed_entities[name]
    if not node.texts and name in removed_entities:
        had_facts = any(fact.entity == name and not is_hidden(fact) for fact in deleted_facts)
        return None if had_facts else removed_entities[name]
    owner = max(dict.fromkeys(owners), key=owners.count, default=None)
    return (
        removed_entities.get(owner)
        if owner and 2 * owners.count(owner) >= len(node.texts)
        else None
    )
