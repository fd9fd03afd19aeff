"""How facts enter an entity: repeats merge, the count cap archives, and the writer is told."""

from collections.abc import Collection, Iterable, Sequence

from leangraph._graph import checks
from leangraph._graph.draft import Draft, fact_by_text
from leangraph._limits import Limits
from leangraph._model import DATE, Fact, is_notes, new_id
from leangraph._search.similarity import NEAR_DUPLICATE, similar_facts
from leangraph._text.display import counted, listed, quoted
from leangraph.errors import InputError
from leangraph.protocols._where import Where
from leangraph.results import Outcome

_HINTED = 10


def new_fact(draft: Draft, entity: str, text: str, **details: object) -> Fact:
    return Fact(
        id=new_id(),
        entity=entity,
        text=text,
        created_at=draft.time,
        updated_at=draft.time,
        **details,  # type: ignore[arg-type]
    )


def put(draft: Draft, fact: Fact) -> tuple[Fact, bool]:
    """Store a fact, or merge it with its twin. The flag says whether the text became current."""
    if twin := fact_by_text(draft, fact.entity, fact.text, "current"):
        return draft.absorb(twin, fact), False
    if twin := fact_by_text(draft, fact.entity, fact.text, "archived"):
        return draft.alter(draft.absorb(twin, fact), archived=False), True
    return draft.add(fact), True


def overflow(draft: Draft, entity: str, limits: Limits, spare: Collection[str] = ()) -> list[Fact]:
    """Archive the oldest dated, unpinned facts that are over the cap."""
    if limits.facts_per_entity is None or is_notes(entity):
        return []
    excess = draft.count(Where(Fact, entities=(entity,))) - limits.facts_per_entity
    if excess <= 0:
        return []
    dated = draft.scan(Where(Fact, entities=(entity,), dated=True))
    movable = [fact for fact in dated if not fact.pinned and fact.id not in spare]
    movable.sort(key=lambda fact: max(DATE.findall(fact.text)))
    return [draft.alter(fact, archived=True) for fact in movable[:excess]]


def near_duplicates(draft: Draft, fact: Fact) -> list[Fact]:
    where = Where(Fact, entities=(fact.entity,))
    return [other for other, _ in similar_facts(draft, fact, where, NEAR_DUPLICATE)[:3]]


def archive_note(archived: Sequence[Fact]) -> str:
    texts = listed([quoted(fact.text, 50) for fact in archived], 3)
    return f" Over the cap, so archived {len(archived):,}: {texts}." if archived else ""


def checked_facts(draft: Draft, entity: str, texts: Iterable[str], limits: Limits) -> list[Fact]:
    """Plain facts for an entity. The error names every bad one."""
    facts, problems = [], []
    for number, text in enumerate(checks.strings(texts, "facts"), 1):
        subject = f"Fact {number} of {quoted(entity)}"
        try:
            fact = new_fact(draft, entity, checks.fact_text(text, entity, "fact", limits, subject))
            checks.no_credential(fact, limits, subject)
        except InputError as error:
            problems.append(str(error))
        else:
            facts.append(fact)
    if problems:
        raise InputError("\n".join(problems))
    return facts


def add_all(draft: Draft, opening: str, facts: Sequence[Fact], limits: Limits) -> Outcome:
    """Add one entity's facts. `opening` has `{}` where the count goes."""
    added = [fact for fact, fresh in (put(draft, fact) for fact in facts) if fresh]
    before, _, after = opening.rpartition("{}")
    text = before + counted(len(added), "fact") + after
    if repeats := len(facts) - len(added):
        text += f" Skipped {repeats:,} already there."
    if not added:
        return draft.outcome(text)
    # The newest fact stays: a write that vanished at once would look like a failure.
    archived = overflow(draft, added[0].entity, limits, spare=(added[-1].id,))
    text += archive_note(archived)
    advised_chars = (limits.fact_chars or 0) // 2
    if advised_chars and (long := sum(len(fact.text) > advised_chars for fact in added)):
        text += f" {long:,} over {advised_chars} characters; aim for less."
    fresh_ids = {fact.id for fact in added}
    had_others = draft.count(Where(Fact, entities=(added[0].entity,))) > len(added) - len(archived)
    for fact in added[:_HINTED] if had_others else ():
        if older := [o for o in near_duplicates(draft, fact) if o.id not in fresh_ids]:
            text += f" Similar to {quoted(older[0].text, 80)}; remove that if it is outdated."
            break
    return draft.outcome(text, added, archived)
