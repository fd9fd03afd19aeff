"""The terms under which a store indexes each record.

Terms that begin with `MARK` are not words. They let one inverted index also answer "which
entity has this folded name", "which facts are from this day" and "which facts are prominent".
"""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from hashlib import blake2b

from leangraph._model import DATE, Entity, Fact, Record, Relation, derived_id, is_notes
from leangraph._text.dates import periods_of
from leangraph._text.words import chunk_words, fold_name, recent_words

MARK = "="
# Flags are the terms that follow from a fact's fields, without reading its words.
PROMINENT = FLAG = f"{MARK}!"
EXPIRING = f"{FLAG}x"
BEFORE = f"{FLAG}b"
# A fact that has a `when` has this flag, and the same followed by the digest of its embedded text.
WHEN = f"{FLAG}w"
DIGEST = "#"
CITES = f"{FLAG}c"


def digest(value: str) -> str:
    hashed = blake2b(value.encode("utf-8", "surrogatepass"), digest_size=15).digest()
    return DIGEST + b64encode(hashed).decode()


def name_term(name: str) -> str:
    return f"{MARK}n{fold_name(name)[:200]}"


def key_term(key: str) -> str:
    return f"{FLAG}k{derived_id(key)}"


def citation_term(path: str) -> str:
    return CITES + derived_id(path)


def flags(record: Record) -> set[str]:
    """Those of a record's terms that begin with `FLAG`."""
    if not isinstance(record, Fact):
        return set()
    found = {citation_term(cite.path) for cite in record.cites} if record.cites else set()
    if record.pinned or record.importance > 3:
        found.add(PROMINENT)
    if record.expires_at:
        found.add(EXPIRING)
    if record.before:
        found.add(BEFORE)
    if record.when:
        found.update((WHEN, WHEN + digest(embedded_text(record))))
    if record.fact_key:
        found.add(key_term(record.fact_key))
    return found


def period_term(period: str) -> str:
    return f"{MARK}t{period}"


def days_of(fact: Fact) -> list[str]:
    """The days that a fact is about, or else the day on which it was written."""
    days = DATE.findall(fact.text) if "-" in fact.text else []
    when = fact.occurred_at or (None if days else fact.created_at)
    return [*days, when.date().isoformat()] if when else days


def time_of(fact: Fact) -> datetime | None:
    """When a fact occurred, or else when it was written."""
    return fact.occurred_at or fact.created_at


@lru_cache(maxsize=4_096)
def name_words(entity: str) -> frozenset[str]:
    # A notes entity's name is bookkeeping: "notes" must not match every note.
    return frozenset() if is_notes(entity) else recent_words(entity)


def searchable_text(fact: Fact) -> str:
    text = f"{fact.when} {fact.text}" if fact.when else fact.text
    return " ".join((text, *fact.tags)) if fact.tags else text


def embedded_text(fact: Fact) -> str:
    """The text that a fact is embedded as, and that its vector is filed under."""
    return f"{' '.join(fact.when.split())}:\n{fact.text}" if fact.when else fact.text


def texts_embedded_as(embedded: Iterable[str]) -> set[str]:
    """Every text that a fact may have if its `embedded_text` is one of these."""
    return {text for one in embedded for text in (one, one.split(":\n", 1)[-1])}


def index_terms(record: Record) -> set[str]:
    """The terms to index a record under. A store treats them as opaque strings."""
    return set().union(*map(piece_terms, pieces(record)))


def pieces(record: Record) -> set[str]:
    """A record's raw material for terms. Pieces repeat, so a bulk build analyses each just once.

    A piece is a run of text without spaces, or, after a space, a ready term or an ISO day.
    """
    if isinstance(record, Fact):
        found = set(searchable_text(record).split())
        if not is_notes(record.entity):
            found.update(record.entity.split())
        for day in days_of(record):
            found.add(f" {day}")
        for flag in flags(record):
            found.add(f" {flag}")
        return found
    if isinstance(record, Entity):
        return {*record.name.split(), *record.type.split(), f" {name_term(record.name)}"}
    return set(record.type.split()) if isinstance(record, Relation) else set()


def piece_terms(piece: str) -> Sequence[str]:
    if piece[0] != " ":
        return chunk_words(piece)
    return (piece[1:],) if piece[1] == MARK else [period_term(p) for p in periods_of(piece[1:])]
