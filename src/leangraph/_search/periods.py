"""Answers by time: "what did we do yesterday?", and "what was the last deployment?"."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import attrs

from leangraph._model import MESSAGE, Fact
from leangraph._search.analysis import SAME_STEM
from leangraph._search.lexical import fact_words
from leangraph._text.dates import adjacent_days, is_past_tense, periods_of, without_dates
from leangraph._text.english import is_grammar, is_vague, stem
from leangraph._text.words import query_tokens
from leangraph.protocols import Query, Reader, Term, Where
from leangraph.protocols._terms import days_of, name_words, period_term, time_of
from leangraph.results import Hit

_MOST = 2_000
_LONGEST_QUESTION = 200
_ACTIVITIES = """
accomplish activity catch change decide done event everything fact highlight learn list memory new
note over overview progress recap rundown save show summarise summarize summary timeline up work
"""
_ANY_ACTIVITY = frozenset(map(stem, _ACTIVITIES.split()))
_END = (
    r"\b(?:(?P<late>last|latest|newest|most recent(?:ly)?)|first|earliest|oldest)\b"
    r"(?: (?:times?|few|\d|two|three|four|five|ten)(?!\S))?"
)
# Here the word gives a place in a row, a season or a duration.
_OTHER_SENSE = (
    r"\b(?:first|last)(?:[-,]| (?:name|arg(?:ument)?|param(?:eter)?|line|char(?:acter)?|letter|word"
    r"|digit|byte|element|item|column|row|page|step|place|half|resort|weekend|season|spring|summer"
    r"|autumn|fall|winter|quarter)s?\b)|\b(?:at|to) (?:first|last)\b|\bhow long\b.* last\W*$"
)
# Without one of these before it or a past tense, it is about order: "what do I run first?".
_BEFORE_A_NOUN = r"(?:^|\b(?:the|my|our|your|his|her|its|their|very) |['’]s )$"


def names_only_a_time(query: Query) -> bool:
    return bool(query.periods) and not _has_subject(without_dates(query.text))


def facts_of_that_time(reader: Reader, query: Query) -> list[Hit]:
    """Events first, then the facts that were only written then; of each, the latest first."""
    facts = reader.scan(_in_periods(query.where, query.periods), limit=_MOST, reverse=True)
    return _by_time(facts, query.periods, _is_dated, latest=True)


def last_or_first(reader: Reader, query: Query, analyse: Callable[[str], Query]) -> list[Hit]:
    """If the query asks for the last or first of something: the facts on it, from that end."""
    end = _end_asked_for(query.text)
    if end is None:
        return []
    latest, subject = bool(end["late"]), f"{end.string[: end.start()]} {end.string[end.end() :]}"
    terms: list[Term] = []
    if _has_subject(subject):
        about = analyse(" ".join(_telling_words(subject)))
        terms = list(about.terms)
        if about.unknown:
            return []
    where = _in_periods(query.where, query.periods)
    facts = _with_all(reader, where, terms, latest=latest)
    # A fact that has the word itself either answers outright, or shows that it is part of a name.
    if terms and end[0] in {"first", "last", "oldest"} and any(_says(f, end[0]) for f in facts):
        return []
    done = {word for term in terms for word in term.variants if word.endswith("ed")}

    def is_event(fact: Fact) -> bool:
        reports = is_past_tense(fact.text) or not done.isdisjoint(fact_words(fact))
        return fact.kind != MESSAGE and (_is_dated(fact) or reports)

    return _by_time(facts, query.periods, is_event, latest=latest)


def before(timed: Sequence[Hit], others: Sequence[Hit]) -> list[Hit]:
    """Put the hits that are in order of time first, with scores to match."""
    best, seen = max((hit.score for hit in others), default=1.0), {hit.fact.id for hit in timed}
    raised = (attrs.evolve(hit, score=best, signals={"date": best}) for hit in timed)
    return [*raised, *(hit for hit in others if hit.fact.id not in seen)]


def _end_asked_for(text: str) -> re.Match[str] | None:
    if len(text) > _LONGEST_QUESTION or not re.search(_END, text.lower()):
        return None
    text = without_dates(text).strip()
    end = re.search(_END, text)
    if end is None or re.search(_OTHER_SENSE, text):
        return None
    is_adverb = end[0] in {"first", "last"} and not re.search(_BEFORE_A_NOUN, text[: end.start()])
    return None if is_adverb and not is_past_tense(text) else end


def _says(fact: Fact, word: str) -> bool:
    return word in fact_words(fact) and word in without_dates(fact.text)


def _telling_words(text: str) -> list[str]:
    said = (token.whole for token in query_tokens(text))
    return [word for word in said if not is_grammar(word) and not is_vague(word)]


def _has_subject(text: str) -> bool:
    return any(stem(word) not in _ANY_ACTIVITY for word in _telling_words(text))


def _with_all(reader: Reader, where: Where[Fact], terms: list[Term], *, latest: bool) -> list[Fact]:
    """The statements that have every term, in their text or in their entity's name."""
    wheres = [attrs.evolve(where, terms=[*where.terms, term.variants]) for term in terms[:2]]
    scans = (reader.scan(one, limit=_MOST, reverse=latest) for one in wheres or [where])
    return [
        fact
        for fact in {fact.id: fact for fact in chain.from_iterable(scans)}.values()
        if not fact.text.endswith("?")
        and all(t.quality(fact_words(fact) | name_words(fact.entity)) >= SAME_STEM for t in terms)
    ]


def _in_periods(where: Where[Fact], periods: Sequence[str]) -> Where[Fact]:
    # The index has a fact under its day where it was written, which may be another day here.
    indexed = set(periods).union(*map(adjacent_days, periods))
    return attrs.evolve(where, terms=[list(map(period_term, indexed))]) if periods else where


def _by_time(
    facts: Iterable[Fact], periods: Sequence[str], is_event: Callable[[Fact], bool], *, latest: bool
) -> list[Hit]:
    found, named = [], set(periods)
    for fact in facts:
        days = [day for day in days_of(fact) if not named or not named.isdisjoint(periods_of(day))]
        if days or not named:
            day, time = (max if latest else min)(days, default=""), time_of(fact)
            order = (is_event(fact) == latest, day, time.timestamp() if time else 0, fact.position)
            found.append((order, fact))
    found.sort(key=lambda entry: entry[0], reverse=latest)
    return [Hit(fact=fact, score=1.0, signals={"date": 1.0}) for _, fact in found]


def _is_dated(fact: Fact) -> bool:
    return fact.occurred_at is not None or fact.dated
