"""Guesses which fact corrects another. A guess changes the order or gives a hint, and no more.

Closeness alone says little, because a fact is as close to its siblings as to its correction. So a
correction must report a change, or repeat the older fact with one part changed.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cmp_to_key
from itertools import takewhile

import attrs

from leangraph._model import GLOBAL, MESSAGE, Fact, stated_at
from leangraph._search.lexical import fact_words
from leangraph._search.pool import Pool
from leangraph._search.similarity import overlap, statement, word_overlap
from leangraph._text.dates import is_past_tense
from leangraph._text.english import STOP_WORDS
from leangraph._text.words import words
from leangraph.protocols import Candidate, Reader, Where
from leangraph.protocols._terms import embedded_text, name_words

# "Was removed" reports a change, but "is removed" and "the removed file" describe how things are.
_DESCRIBING = "".join(
    rf"(?<!\b{word} )" for word in ("a", "an", "the", "is", "are", "be", "get", "not")
)
_CHANGE = (
    r"\b(now|no longer|any ?(more|longer)|instead|actually|correction|update(?=:)|turn(s|ed) out"
    r"|going forward|(is|are) (gone|done|obsolete)"
    rf"|{_DESCRIBING}(chang|mov|switch|renam|replac|migrat|upgrad|downgrad|revert|revers|deprecat"
    r"|rais|lower|increas|decreas|reduc|bump|remov|delet|dropp|swapp|stopp|retir|fix|correct|updat"
    r"|resolv|finish|shipp|abandon|cancell?|postpon|reschedul)ed)\b"
)
_NEGATIONS = frozenset(("no", "not", "never"))
_FIGURE = r"([$€£¥]?)(\d+(?:[.,:]\d+)*)[ -]?(%|[^\W\d]*)"
# Two facts are on one subject if they are this near by cosine, or share this much of their words.
_SAME_SUBJECT = {"cosine": 0.45, "words": 0.12}
# Unrelated texts stay under this cosine, as `Candidate.similarity` says.
_UNRELATED = 0.3
# A correction scores at least this share of what it corrects.
_LEAST_SCORE = 0.1
# How many of the best hits may be corrected, may be a later turn, and may be a correction.
_CORRECTED, _TURNS, _COMPARED = 3, 5, 12
# A turn of a conversation that scores this share of an earlier one answers about as well.
_AS_GOOD = 0.8
# How many of the newest facts that begin alike are compared with a new one.
_ALIKE = 16
# Longer texts are not compared word by word.
_LONGEST = 1_000


def reports_a_change(fact: Fact) -> bool:
    return re.search(_CHANGE, fact.text.lower()) is not None


def rewords(fact: Fact, older: Fact) -> bool:
    """Whether a fact repeats another but for one short part, such as a value or a "not".

    A difference at the start, or in two places, is likely to name another subject.
    """
    if max(len(fact.text), len(older.text)) > _LONGEST:
        return False
    # "Listens on port 80" is about its entity, unless the text names the other one.
    if fact.entity != older.entity and not name_words(older.entity) <= fact_words(fact):
        return False
    new, old = statement(fact.text), statement(older.text)
    start = _same_at_start(new, old)
    end = _same_at_start(new[start:][::-1], old[start:][::-1])
    changed = max(len(new), len(old)) - start - end
    return start >= 2 and changed <= min(2, (start + end) / 2)


def _contradicts(fact: Fact, reworded: Fact) -> bool:
    """Two numbers or a "not" cannot both hold, but "likes tea" and "likes coffee" can."""
    differing = set(statement(fact.text)) ^ set(statement(reworded.text))
    opposed = all(word in _NEGATIONS or word[-1].isdigit() for word in differing)
    is_event = fact.occurred_at is not None or fact.dated
    return reports_a_change(fact) or (bool(differing) and opposed and not is_event)


def _same_at_start(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def in_reach_of(fact: Fact) -> Where[Fact]:
    """The facts that a new one is compared with: a project's fact outdates no other project's."""
    return Where(Fact, scopes=None if fact.scope == GLOBAL else (fact.scope, GLOBAL))


def reworded_by(reader: Reader, fact: Fact) -> list[Fact]:
    """The stored facts that this one rewords, newest first."""
    start = words(" ".join(statement(fact.text[:80])[:2])) - STOP_WORDS
    where = attrs.evolve(in_reach_of(fact), terms=[(word,) for word in sorted(start)[:2]])
    alike = list(reader.scan(where, limit=_ALIKE, reverse=True))
    if len(alike) == _ALIKE:
        own = attrs.evolve(where, entities=(fact.entity,))
        alike = list(reader.scan(own, limit=_ALIKE, reverse=True))
    return [other for other in alike if other.id != fact.id and rewords(fact, other)]


def changed_by(fact: Fact, found: Sequence[Candidate]) -> list[Fact]:
    """The best candidate for the text of a fact that reports a change, if it is on its subject."""
    return [c.fact for c in found[:1] if _is_close(fact, c.fact, c.similarity)]


def successions(pool: Pool) -> Iterator[tuple[Fact, Fact, bool]]:
    """A candidate, the hit that it belongs above, and whether it may be marked as its correction.

    The oldest come first, so that a correction of a correction ends up on top.
    """
    best, scores = pool.ranked(_COMPARED), dict(pool.scores)
    for fact in sorted(best, key=cmp_to_key(_oldest_first)):
        older = [other for other in best if _may_outdate(fact, other)]
        leading = [other for other in older if other in best[:_CORRECTED]]
        if _is_said(fact):
            # A question about the past may well be after the earlier turn.
            if fact not in best[:_TURNS] or is_past_tense(pool.query.text):
                continue
            for other in leading:
                as_good = scores[fact.position] >= _AS_GOOD * scores[other.position]
                if as_good and _has_new_figure(fact, other):
                    yield fact, other, False
        for other, sure in _corrected(pool, fact, older) if leading else ():
            if (
                other in leading
                and scores[fact.position] >= _LEAST_SCORE * scores[other.position]
                and not _is_sibling(pool, other, fact)
            ):
                # One write gives its facts one time, and a graph file gives them none.
                apart = stated_at(fact) != stated_at(other)
                yield fact, other, sure and apart and not _is_said(fact)


def _corrected(pool: Pool, fact: Fact, older: list[Fact]) -> list[tuple[Fact, bool]]:
    """The older facts that this one seems to correct, and whether it is surely on their subject."""
    if reworded := [(other, _contradicts(fact, other)) for other in older if rewords(fact, other)]:
        return reworded
    if not reports_a_change(fact):
        return []
    cosines = pool.cosines(embedded_text(fact), list(map(embedded_text, older)))
    own = _words(fact) - STOP_WORDS

    def closeness(at: int) -> tuple[float, int]:
        shared = overlap(own, _words(older[at]) - STOP_WORDS)
        return shared + (cosines[at] if cosines else 0.0), older[at].position

    # Only the closest, or a correction would also displace the siblings of what it corrects.
    at = max(range(len(older)), key=closeness)
    other, cosine = older[at], cosines[at] if cosines else None
    related = (cosine or 0.0) >= _UNRELATED or len(own & _words(other)) > 1
    sure = _is_close(fact, other, cosine)
    return [(other, sure)] if sure or related or _shares_key_word(pool, other, fact) else []


def _is_close(fact: Fact, other: Fact, cosine: float | None) -> bool:
    if cosine is None:
        return word_overlap(fact, other) >= _SAME_SUBJECT["words"]
    return cosine >= _SAME_SUBJECT["cosine"]


def _shares_key_word(pool: Pool, fact: Fact, other: Fact) -> bool:
    """Whether the other fact has the rarest of the query's words that this one has."""
    own, theirs = _words(fact), _words(other)
    asked = [term for term in pool.query.terms if term.quality(own)]
    rarest = max((term.weight for term in asked), default=0.0)
    return any(term.quality(theirs) for term in asked if term.weight == rarest)


def _words(fact: Fact) -> frozenset[str]:
    return fact_words(fact) | name_words(fact.entity)


def _may_outdate(fact: Fact, other: Fact) -> bool:
    return (
        is_later(fact, other)
        and fact.state == "current"
        and fact.importance >= other.importance
        and fact.pinned >= other.pinned
        # A graph file has no times, and its order says little across entities.
        and (fact.entity == other.entity or stated_at(fact) is not None)
        # A project may well differ from what holds in general.
        and (fact.scope != GLOBAL or other.scope == GLOBAL)
        # In a conversation, what one person says does not correct what another said.
        and (fact.entity == other.entity or not _is_said(fact) or not _is_said(other))
    )


def _has_new_figure(turn: Fact, earlier: Fact) -> bool:
    """People often say "6 hours" after "5 hours" without saying that anything has changed."""
    new, old = _figures(turn), _figures(earlier)
    return not {unit for unit, _ in new - old}.isdisjoint(unit for unit, _ in old)


def _figures(fact: Fact) -> set[tuple[str, str]]:
    """Each number in a fact that has a unit, after that unit."""
    found = re.findall(_FIGURE, fact.text.lower())
    return {(sign or word.rstrip("s"), number) for sign, number, word in found if sign or word}


def _is_sibling(pool: Pool, fact: Fact, other: Fact) -> bool:
    """Whether the later fact lacks what was asked about: "staging" in place of "production"."""
    query, theirs = pool.query, _words(other)
    if word_overlap(fact, other) >= 0.3 and not _shares_key_word(pool, fact, other):
        return True
    name = name_words(fact.entity) if query.named([fact.entity]) else frozenset()
    return any(term.quality(name) and not term.quality(theirs) for term in query.terms)


def _is_said(fact: Fact) -> bool:
    """Whether a fact is from a conversation, and its entity is the speaker."""
    return fact.kind == MESSAGE or None not in (fact.session, fact.occurred_at)


def _oldest_first(one: Fact, other: Fact) -> int:
    return 1 if is_later(one, other) else -1


def is_later(one: Fact, other: Fact) -> bool:
    """By when they occurred, else by when they were written. A fact with no date holds now."""
    if one.occurred_at != other.occurred_at:
        return other.occurred_at is not None and (
            not one.occurred_at or one.occurred_at > other.occurred_at
        )
    return is_written_later(one, other)


def is_written_later(one: Fact, other: Fact) -> bool:
    # Positions cannot be compared between layers, but a fact from a graph file has no time.
    first, second = stated_at(one), stated_at(other)
    if first and second and first != second:
        return first > second
    return one.position > other.position
