"""What a turn of a conversation gains from the turns just before and after it."""

from collections.abc import Mapping

from leangraph.protocols import Candidate
from leangraph.protocols._terms import name_words

# The share of a neighbour's relevance that a turn takes, by the neighbour's distance.
SHARES = {-1: 0.6, 1: 0.45, -2: 0.3, 2: 0.3}
# A reply takes more than that from the question before it.
_FROM_QUESTION = 0.9


def gain(found: Candidate, candidates: Mapping[int, Candidate]) -> float:
    """The relevance of the query's words that a candidate lacks and its neighbours have."""
    gains: dict[str, float] = {}
    fact = found.fact
    for step, share in SHARES.items():
        other = candidates.get(fact.position + step)
        if other is None or not other.parts or other.fact.session != fact.session:
            continue
        # Where the next fact has the same entity, nobody is taking turns.
        next_one = candidates.get(fact.position + (1 if step > 0 else -1))
        if next_one and next_one.fact.entity == fact.entity:
            continue
        if step == -1 and "?" in other.fact.text[-200:]:
            share = _FROM_QUESTION
        name = name_words(other.fact.entity)
        for word, part in other.parts.items():
            if word not in name:
                extra = share * part - found.parts.get(word, 0.0) / 2
                gains[word] = max(gains.get(word, 0.0), extra)
    return sum(gains.values())
