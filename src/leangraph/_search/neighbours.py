"""What a fact gains from the facts that were written just before and after it."""

import re
from collections.abc import Iterable, Mapping

from leangraph._model import Fact
from leangraph.protocols import Candidate
from leangraph.protocols._terms import name_words

# The share of a neighbour's relevance that a fact takes, by the neighbour's distance.
SHARES = {-1: 0.6, 1: 0.45, -2: 0.3, 2: 0.3}
# A reply takes more than that from the question before it.
_FROM_QUESTION = 0.9
# The items of a list have less to do with each other than the turns of a conversation.
_IN_LIST = 0.4
_GIVES_REASON = re.compile(
    r"\W*(rationale|reason(ing)?|why|because|this|that|therefore)\b", re.IGNORECASE
)


def needed_neighbour(fact: Fact) -> int:
    """1 for a heading, which needs the next fact; -1 for a reason, which needs the last; else 0."""
    return 1 if fact.text.endswith(":") else -1 if _GIVES_REASON.match(fact.text) else 0


def positions_beside(fact: Fact) -> Iterable[int]:
    """The positions whose facts may be hits because this one is."""
    steps = (needed_neighbour(fact),) if fact.session is None else SHARES
    return (fact.position + step for step in steps)


def gain(found: Candidate, candidates: Mapping[int, Candidate]) -> float:
    """The relevance of the query's words that a candidate lacks and its neighbours have."""
    gains: dict[str, float] = {}
    fact = found.fact
    for step, share in SHARES.items():
        other = candidates.get(fact.position + step)
        if other is None or not other.parts or not _written_together(fact, other.fact):
            continue
        if fact.session is None and abs(step) > 1:
            continue
        # Where the next fact has the same entity, nobody is taking turns.
        next_one = candidates.get(fact.position + (1 if step > 0 else -1))
        if next_one and next_one.fact.entity == fact.entity:
            share *= _IN_LIST
        if step == -1 and "?" in other.fact.text[-200:]:
            share = _FROM_QUESTION
        name = name_words(other.fact.entity)
        for word, part in other.parts.items():
            if word not in name:
                extra = share * part - found.parts.get(word, 0.0) / 2
                gains[word] = max(gains.get(word, 0.0), extra)
    return sum(gains.values())


def _written_together(one: Fact, other: Fact) -> bool:
    """Adjacent positions are not enough: two writers may have taken turns."""
    return one.session == other.session and (one.session is not None or one.entity == other.entity)
