"""How one record reads in an answer."""

from collections.abc import Sequence

from leangraph._model import GLOBAL, Edit, Entity, Fact, Link, Record, Relation
from leangraph._text.display import label, one_line, quoted
from leangraph.results._values import Correction

_HINTS_SHOWN = 6
TOUCHED_REPOSITORY = " This changed the repository's memory."


def entity_line(entity: Entity) -> str:
    return f"{label(entity.name)} [{label(entity.type)}]" if entity.type else label(entity.name)


def relation_line(relation: Relation) -> str:
    return f"{label(relation.subject)} -{label(relation.type)}-> {label(relation.object)}"


def state_name(fact: Fact) -> str:
    return "retired" if fact.retired else fact.state


def fact_text(fact: Fact, text: str | None = None) -> str:
    """A fact's text, or a part of it, after what a reader must know to trust it."""
    marks = [] if fact.state == "current" else [state_name(fact)]
    if fact.occurred_at and not fact.dated:
        marks.append(fact.occurred_at.date().isoformat())
    if fact.newer:
        marks.append("newer")
    if fact.expires_at:
        marks.append(f"until {fact.expires_at.date().isoformat()}")
    marks += (one_line(mark) for mark in (fact.layer, fact.doubt, fact.moved) if mark)
    shown = one_line(fact.text if text is None else text)
    return f"({', '.join(marks)}) {shown}" if marks else shown


def fact_details(fact: Fact, score: float | None = None) -> str:
    """A fact with the id and the attributes that the id-based tools work with."""
    details = [fact.kind, *(f"#{tag}" for tag in fact.tags)]
    if fact.scope != GLOBAL:
        details.append(fact.scope)
    if fact.importance != 3:
        details.append(f"importance {fact.importance}")
    if fact.pinned:
        details.append("pinned")
    if score is not None:
        details.append(f"score {score:.2g}" if score < 10 else f"score {score:.0f}")
    shown = one_line(", ".join(details)).replace("]", ")")
    return f"{label(fact.id)} [{shown}] {fact_text(fact)}"


def record_line(record: Record) -> str:
    if isinstance(record, Fact):
        return f"{label(record.entity)}: {quoted(record.text)}"
    if isinstance(record, Entity):
        return f"entity {entity_line(record)}"
    if isinstance(record, Link):
        return f"link {label(record.source)} -{label(record.type)}-> {label(record.target)}"
    return relation_line(record)


def edit_line(edit: Edit) -> str:
    before, after = edit.before, edit.after
    if before is None or after is None:
        return f"{'+' if before is None else '-'} {record_line(edit.record)}"
    if isinstance(before, Fact) and isinstance(after, Fact):
        return f"~ {record_line(before)} {_fact_difference(before, after)}"
    now = entity_line(after) if isinstance(after, Entity) else "moved"
    return f"~ {record_line(before)} → {now}"


def _fact_difference(before: Fact, after: Fact) -> str:
    parts = []
    if before.text != after.text:
        parts.append(quoted(after.text))
    if before.entity != after.entity:
        parts.append(f"on {label(after.entity)}")
    if state_name(before) != state_name(after):
        parts.append(state_name(after))
    for name in ("kind", "tags", "scope", "importance", "pinned"):
        if (value := getattr(after, name)) != getattr(before, name):
            parts.append(one_line(f"{name} {', '.join(value) if name == 'tags' else value}"))
    if after.before != before.before:
        patterns = ", ".join(map(quoted, after.before))
        parts.append(f"before {patterns or 'cleared'}")
    if after.when != before.when:
        parts.append(f"when {quoted(after.when)}" if after.when else "when cleared")
    for name, shown in (("fact_key", "key"), ("expires_at", "expiry"), ("cites", "citations")):
        if getattr(after, name) != getattr(before, name):
            parts.append(f"{shown} changed")
    return "→ " + ("; ".join(parts) or "details changed")


def hint_line(hints: Sequence[Correction]) -> str:
    """What a writer is told of the facts that it may have outdated; "" if there are none."""
    older = list({hint.older.id: hint.older for hint in hints}.values())[:_HINTS_SHOWN]
    named = (f"{label(f.id)} on {label(f.entity)}: {quoted(f.text, 120)}" for f in older)
    return f"\nSimilar, and maybe still true: {'; '.join(named)}." if older else ""
