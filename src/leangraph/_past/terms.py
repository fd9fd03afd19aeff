"""The words of a question: what each weighs, and which passages and sentences have it."""

import math
import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from leangraph._text.english import irregular_forms, is_grammar, is_vague, stem
from leangraph._text.words import query_tokens

_MOST_WORDS = 32
_LONGEST_QUERY = 2_000
_VAGUE = 0.3
# In a short history every word looks common, so rarity is judged as if it had this many more.
_ASSUMED_PASSAGES = 100
# Accents stay as they were typed, because FTS5 folds fewer of them than our tokeniser does.
_WORD = re.compile(r"\d+(?:\.\d+)+|[^\W_]+")
_COMPOUND = re.compile(r"\b[^\W_]+(?:[-_./][^\W_]+)+")


class Match(NamedTuple):
    """A passage that has a term. `message` is the number of its message's first passage."""

    conversation: int
    number: int
    message: int
    strength: float


class Term(NamedTuple):
    """A word, with its share of the question's weight.

    Attributes:
        pattern: An FTS5 query, or for a script without spaces the characters to look for.
    """

    pattern: str
    weight: float
    matches: list[Match]


def rarity(found: int, total: int) -> float:
    """BM25's inverse document frequency."""
    return math.log((max(total, found) + 1) / (found + 0.5))


def _patterns(query: str) -> dict[str, float]:
    words, patterns = {}, {}
    for word in _WORD.findall(query):
        tokens = query_tokens(word)
        if any(token.unspaced for token in tokens):
            # FTS5 takes a whole unspaced sentence for one word.
            for token in tokens:
                pieces = [part for part in token.parts if len(part) == 2] or [token.whole]
                patterns.update({piece: 1.0 for piece in pieces if not is_grammar(piece)})
        elif not is_grammar(word.lower()):
            words[stem(word.lower())] = word.lower()
    for word in words.values():
        forms = sorted({word, *irregular_forms(word)})
        patterns[" OR ".join(f'"{form}"' for form in forms)] = _VAGUE if is_vague(word) else 1.0
    return dict(list(patterns.items())[:_MOST_WORDS])


def _is_full_text(pattern: str) -> bool:
    return pattern.startswith('"')


def look_up(
    db: sqlite3.Connection, query: str, condition: str, values: Sequence[str], passages: int
) -> list[Term]:
    """A query's terms in the conversations that meet a condition, and have so many passages."""
    query = query[:_LONGEST_QUERY]
    patterns = _patterns(query)
    # A path or an identifier also counts as a whole, if it is found so.
    phrases = {f'"{found.lower()}"': 1.0 for found in _COMPOUND.findall(query)[:_MOST_WORDS]}
    inside = f"conversation IN (SELECT id FROM conversations WHERE {condition})"
    terms = []
    for pattern, share in (phrases | patterns).items():
        source = (
            "-rank FROM passages_fts(?) CROSS JOIN passages ON id = passages_fts.rowid WHERE"
            if _is_full_text(pattern)
            else "1 FROM passages WHERE instr(text, ?) AND"
        )
        sql = f"SELECT conversation, number, number - part, {source} {inside}"
        matches = list(map(Match._make, db.execute(sql, (pattern, *values))))
        if matches or pattern in patterns:
            weight = share * rarity(len(matches), passages + _ASSUMED_PASSAGES)
            terms.append(Term(pattern, weight, matches))
    total = sum(term.weight for term in terms)
    return [term._replace(weight=term.weight / total) for term in terms]


def holders(terms: Sequence[Term], texts: Sequence[str]) -> list[set[int]]:
    """For each term, the positions of the texts that have it, by the index's own stemmer."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE texts USING fts5 (text, tokenize='porter unicode61')")
        db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))
        return [
            {at for (at,) in db.execute("SELECT rowid FROM texts(?)", (term.pattern,))}
            if _is_full_text(term.pattern)
            else {at for at, text in enumerate(texts) if term.pattern in text}
            for term in terms
        ]
