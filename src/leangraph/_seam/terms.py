"""The terms under which a store indexes each record.

Terms that begin with `MARK` are not words. They let one inverted index also answer "which
entity has this folded name", "which facts are from this day" and "which facts are prominent".
"""

from leangraph._model import DATE, Entity, Fact, Record, Relation, is_notes
from leangraph._text.dates import periods_of
from leangraph._text.words import fold_name, recent_words, words

MARK = "="
PROMINENT = f"{MARK}!"


def name_term(name: str) -> str:
    return f"{MARK}n{fold_name(name)[:200]}"


def period_term(period: str) -> str:
    return f"{MARK}t{period}"


def days_of(fact: Fact) -> list[str]:
    """The days that a fact is about, or else the day on which it was written."""
    days = DATE.findall(fact.text) if "-" in fact.text else []
    when = fact.occurred_at or (None if days else fact.created_at)
    return [*days, when.date().isoformat()] if when else days


def name_words(entity: str) -> frozenset[str]:
    # A notes entity's name is bookkeeping: "notes" must not match every note.
    return frozenset() if is_notes(entity) else recent_words(entity)


def searchable_text(fact: Fact) -> str:
    return " ".join((fact.text, *fact.tags)) if fact.tags else fact.text


def index_terms(record: Record) -> set[str]:
    """The terms to index a record under. A store treats them as opaque strings."""
    if isinstance(record, Fact):
        terms = words(searchable_text(record))
        terms |= name_words(record.entity)
        for day in days_of(record):
            terms.update(map(period_term, periods_of(day)))
        if record.pinned or record.importance > 3:
            terms.add(PROMINENT)
        return terms
    if isinstance(record, Entity):
        return {*words(record.name), *words(record.type), name_term(record.name)}
    if isinstance(record, Relation):
        return words(record.type)
    return set()
