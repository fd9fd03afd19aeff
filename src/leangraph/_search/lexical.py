"""BM25 over the terms that every store indexes."""

import math
from collections.abc import Iterable, Sequence

import attrs

from leangraph._model import Entity, Fact
from leangraph._search.analysis import SAME_STEM
from leangraph._text.words import recent_words, words
from leangraph.protocols import Reader
from leangraph.protocols._many import locate_each
from leangraph.protocols._query import Candidate, Query
from leangraph.protocols._terms import PROMINENT, name_words, period_term, searchable_text
from leangraph.protocols._where import Where

_K1, _B = 1.2, 0.5
_USUAL_CHARS = 100
# Below this share of the query's weight, the best match is a coincidence.
_ALONE, _TOGETHER = 0.38, 0.22


class LexicalSearcher:
    """Ranks by the words that a fact, its tags and its entity's name share with the query."""

    def candidates(self, reader: Reader, query: Query, limit: int) -> Iterable[Candidate]:
        found = matches(reader, query, limit)
        return found[:limit] if query.loose or is_on_topic(reader, query, found) else ()


def matches(reader: Reader, query: Query, limit: int) -> list[Candidate]:
    """About `limit` facts, best first, however weak the best is."""
    where = Where(Fact, positions=_shortlist(reader, query, limit), states=query.where.states)
    scored = (score(query, fact) for fact in reader.scan(where))
    return sorted(scored, key=lambda found: (found.score, found.fact.position), reverse=True)


def is_on_topic(reader: Reader, query: Query, found: Sequence[Candidate]) -> bool:
    """Whether the memory knows anything about a query: it has its words, an entity or a day."""
    facts = [candidate.fact for candidate in found]
    if query.named({fact.entity for fact in facts}) or (query.periods and not query.weight):
        return True
    if any(is_relevant(query, fact_words(fact) | name_words(fact.entity)) for fact in facts):
        return True
    # "Which port does the service use?" speaks of an entity by its type.
    entities = reader.scan(Where(Entity, entities={fact.entity for fact in facts[:5]}))
    about = {e.name: name_words(e.name) | recent_words(e.type) for e in entities}
    return any(is_relevant(query, fact_words(f) | about.get(f.entity, set())) for f in facts[:5])


def is_relevant(query: Query, words: frozenset[str]) -> bool:
    """Whether something with these words is more than a coincidence."""
    fits = [(term.weight, fit) for term in query.terms if (fit := term.quality(words))]
    if fits and math.fsum(weight for weight, _ in fits) >= 0.999 * query.weight:
        return True
    share = sum(weight * fit for weight, fit in fits) / (query.weight or 1)
    # Two of the query's words seldom meet by chance.
    return share >= (_TOGETHER if sum(fit >= SAME_STEM for _, fit in fits) > 1 else _ALONE)


def _shortlist(reader: Reader, query: Query, limit: int) -> set[int]:
    """The facts worth reading, judged from the index alone. Among equals, the newest."""
    sums: dict[int, float] = {}
    for term in query.terms:
        weight = term.weight * max(term.variants.values())
        shared = {at: sums[at] + weight for at in sums.keys() & term.matches.keys()}
        sums |= dict.fromkeys(term.matches, weight)
        sums |= shared
    groups = [term.variants for term in query.terms]
    asked: list[Sequence[Iterable[str]]] = []
    chosen = set(sorted(sorted(sums), key=sums.__getitem__)[-limit:])
    if len(groups) > 1 and not all(term.complete for term in query.terms):
        # Only the newest matches of a common word are known, so ask for old facts that have it too.
        asked.append(groups)
        if len(groups) > 2:
            asked.append(groups[:2])
    if len(sums) > limit:
        asked.append([[PROMINENT], groups[0]])
    if query.periods:
        asked.append([map(period_term, query.periods)])
    wheres = [attrs.evolve(query.where, terms=[list(t) for t in terms]) for terms in asked]
    return chosen.union(*locate_each(reader, wheres, limit))


def fact_words(fact: Fact) -> frozenset[str]:
    text = searchable_text(fact)
    return recent_words(text) if len(text) < 1_000 else frozenset(words(text))


def score(query: Query, fact: Fact) -> Candidate:
    """BM25 with how well the fact has a word as its frequency: facts are too short for counts."""
    in_text, in_name = fact_words(fact), name_words(fact.entity)
    length = (_K1 + 1) / (1 + _K1 * (1 - _B + _B * min(len(fact.text), 800) / _USUAL_CHARS))
    parts = {}
    for term in query.terms:
        own, named = term.quality(in_text) * length, term.quality(in_name)
        if own or named:
            more, less = (own, named) if own > named else (named, own)
            parts[term.word] = term.weight * (more + 0.1 * less)
    return Candidate(fact=fact, score=sum(parts.values()), parts=parts)
