"""How facts enter an entity: repeats merge, the count cap archives, and the writer is told."""

from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from typing import Any

import attrs

from leangraph._graph import checks
from leangraph._graph.citing import checkout_of
from leangraph._graph.draft import Draft, twin_of
from leangraph._graph.view import View
from leangraph._model import DATE, MESSAGE, Entity, Fact, is_notes, new_id
from leangraph._text.display import counted, listed, quoted
from leangraph._text.roles import entity_role, role_of
from leangraph.errors import InputError
from leangraph.protocols import Reader, Where
from leangraph.results import Outcome

# The cap archives a fact only once the last date in its text is this long ago.
_RECENT = timedelta(days=30)


def new_fact(draft: Draft, entity: str, text: str, **details: Any) -> Fact:
    details.update(created_at=draft.time, updated_at=draft.time)
    return Fact(id=new_id(), entity=entity, text=text, **details)


def last_other(draft: Draft, facts: Sequence[Fact]) -> int:
    """The position of the newest fact that these facts' entity and scope have besides them."""
    texts = {fact.text for fact in facts}
    own = Where(Fact, entities=[f.entity for f in facts[:1]], scopes=[f.scope for f in facts[:1]])
    newest = draft.scan(own, limit=len(texts) + 1, reverse=True)
    return next((fact.position for fact in newest if fact.text not in texts), 0)


def put(draft: Draft, fact: Fact, latest: int | None = None) -> tuple[Fact, bool]:
    """Store a fact, or merge it with its twin. The flag says whether the text became current.

    A twin from before the position `latest` becomes the latest statement. A list of facts passes
    its `last_other`, so that sending it twice changes nothing.
    """
    twin = twin_of(draft, fact) or twin_of(draft, fact, "archived")
    if twin and twin.kind == MESSAGE and fact.kind != MESSAGE:
        # A saved fact is not the message that had the same words, and it gets the plain text.
        draft.alter(twin, text=as_new_event(draft, twin).text)
        return put(draft, fact, latest)
    if twin is None:
        return draft.add(fact), True
    merged = draft.absorb(twin, fact)
    if twin.position < (last_other(draft, [fact]) if latest is None else latest):
        days = filter(None, (merged.occurred_at, fact.occurred_at))
        merged = draft.alter(
            merged,
            restated_at=draft.time,
            occurred_at=max(days, default=None),
            position=draft.last_position + 1,
        )
    if twin.has_expired():
        return draft.alter(merged, archived=False, expires_at=fact.expires_at), True
    return draft.alter(merged, archived=False), twin.archived


def as_new_event(draft: Draft, message: Fact) -> Fact:
    """A message with a text that its speaker does not have yet: a repeat ends in its date.

    A graph file knows a fact only by its entity and text, so two events need two texts.
    """
    day = (message.occurred_at or message.created_at or draft.time).date().isoformat()
    for text in (message.text, f"{message.text} ({day})"):
        if not twin_of(draft, event := attrs.evolve(message, text=text), "current", "archived"):
            return event
    return attrs.evolve(message, text=f"{message.text} ({day}, {message.id})")


def saved_facts(reader: Reader, where: Where[Fact]) -> Where[Fact]:
    """The same facts without the messages, which the count cap neither counts nor archives."""
    if not reader.locate(attrs.evolve(where, types=(MESSAGE,)), 1):
        return where
    return attrs.evolve(where, types=reader.tally(Where(Fact), "type").keys() - {MESSAGE})


def archive_note(archived: Sequence[Fact]) -> str:
    texts = listed([quoted(fact.text, 50) for fact in archived], 3)
    return f" Over the cap, so archived {len(archived):,}: {texts}." if archived else ""


def fold_note(folded: Sequence[Fact]) -> str:
    texts = listed([quoted(fact.text, 50) for fact in folded], 3)
    return f" Merged {counted(len(folded), 'duplicate')}: {texts}." if folded else ""


def archive_overflow(
    view: View, draft: Draft, entity: str, scope: str, spare: Collection[str] = ()
) -> list[Fact]:
    """Archive one scope's facts that are over the cap and whose dates are past.

    Pins, rules, preferences and pending work stay.
    """
    cap, own = view.limits.facts_per_entity, Where(Fact, entities=(entity,), scopes=(scope,))
    if cap is None or is_notes(entity) or draft.count(own) <= cap:
        return []
    own = saved_facts(draft, own)
    cutoff = (view.clock.today() - _RECENT).isoformat()
    role = next(map(entity_role, draft.scan(Where(Entity, entities=(entity,)))), None)
    dated = (f for f in draft.scan(attrs.evolve(own, dated=True)) if not role_of(f, role))
    aged = ((max(DATE.findall(fact.text)), fact) for fact in dated if not fact.expires_at)
    old = [(day, f) for day, f in aged if day < cutoff and not f.pinned and f.id not in spare]
    excess = max(view.visible(draft).count(own) - cap, 0) if old else 0
    old.sort(key=lambda pair: pair[0])
    return [draft.alter(fact, archived=True) for _, fact in old[:excess]]


def plain_facts(view: View, draft: Draft, entity: str, texts: Iterable[str]) -> list[Fact]:
    """Checked facts for an entity. The error names every bad one."""
    facts, problems, checkout = [], [], checkout_of(view)
    for number, text in enumerate(checks.strings(texts, "facts"), 1):
        subject = f"Fact {number} of {quoted(entity)}"
        try:
            text = checks.fact_text(text, entity, "fact", view.limits, subject)
            fact = new_fact(draft, entity, text, scope=view.scope)
            if checkout and (cites := checkout.cite(text, (), twin_of(draft, fact))):
                fact = attrs.evolve(fact, cites=cites)
            facts.append(fact)
            checks.no_credential(facts[-1], view.limits, subject)
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(problems))
    return facts


def add_all(view: View, draft: Draft, opening: str, facts: Sequence[Fact]) -> Outcome:
    """Add one entity's facts. `opening` has `{}` where the count goes."""
    latest = last_other(draft, facts)
    added = [fact for fact, fresh in (put(draft, fact, latest) for fact in facts) if fresh]
    before, _, after = opening.rpartition("{}")
    text = before + counted(len(added), "fact") + after
    if repeats := len(facts) - len(added):
        text += f" Skipped {repeats:,} already there."
    if not added:
        return draft.outcome(text)
    # The newest fact stays: a write that vanished at once would look like a failure.
    archived = archive_overflow(view, draft, added[0].entity, added[0].scope, spare=(added[-1].id,))
    text += archive_note(archived)
    advised_chars = (view.limits.fact_chars or 0) // 2
    if advised_chars and (long := sum(len(fact.text) > advised_chars for fact in added)):
        text += f" {long:,} over {advised_chars} characters; aim for less."
    return draft.outcome(text, added, archived)
