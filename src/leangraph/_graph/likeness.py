"""Near-duplicate text, found without comparing every pair."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import attrs

from leangraph._model import Fact
from leangraph._text.words import words
from leangraph.protocols import Reader
from leangraph.protocols._where import Where
from leangraph.results import Cluster

NEAR_DUPLICATE = 0.85
_FEW = 64
_KEY_WORDS = 4
_WINDOW = 12


def likeness(one: str, other: str) -> float:
    """From 0 to 1, whatever the case and the order of the words."""
    from rapidfuzz import fuzz

    one, other = one[:1_000].casefold(), other[:1_000].casefold()
    return max(fuzz.ratio(one, other), fuzz.token_sort_ratio(one, other)) / 100


def alike(reader: Reader, fact: Fact, where: Where[Fact], least: float) -> list[tuple[Fact, float]]:
    """The facts most like this one. In a large set, only those that share a rare word with it."""
    pool = {other.id: other for other in reader.scan(where, limit=_FEW, reverse=True)}
    if len(pool) == _FEW:
        counts = reader.frequencies(words(fact.text[:1_000]))
        shared = sorted((count, word) for word, count in counts.items() if count > 1)
        for _, word in shared[:_KEY_WORDS]:
            holders = reader.scan(attrs.evolve(where, terms=[(word,)]), limit=24, reverse=True)
            pool.update((other.id, other) for other in holders)
    scored = [(o, likeness(fact.text, o.text)) for o in pool.values() if o.id != fact.id]
    return sorted((pair for pair in scored if pair[1] >= least), key=lambda pair: -pair[1])


def clusters(facts: Sequence[Fact], least: float) -> list[Cluster]:
    """Groups joined by likeness. Each fact meets only a few that share one of its rarest words."""
    leader = list(range(len(facts)))

    def root(at: int) -> int:
        while leader[at] != at:
            leader[at] = leader[leader[at]]
            at = leader[at]
        return at

    weakest: dict[int, float] = {}
    for one, other in _pairs(facts):
        a, b = root(one), root(other)
        if a != b and (score := likeness(facts[one].text, facts[other].text)) >= least:
            leader[b] = a
            weakest[a] = min(score, weakest.get(a, 1.0), weakest.pop(b, 1.0))
    members = defaultdict(list)
    for at, fact in enumerate(facts):
        members[root(at)].append(fact)
    return [Cluster(facts=tuple(members[at]), similarity=score) for at, score in weakest.items()]


def _pairs(facts: Sequence[Fact]) -> Iterable[tuple[int, int]]:
    if len(facts) <= 2 * _WINDOW:
        yield from ((one, other) for other in range(len(facts)) for one in range(other))
        return
    vocabulary = [words(fact.text) for fact in facts]
    counts = Counter(word for held in vocabulary for word in held)
    blocks = defaultdict(list)
    for at, held in enumerate(vocabulary):
        shared = sorted((counts[word], word) for word in held if counts[word] > 1)
        for _, word in shared[:_KEY_WORDS]:
            blocks[word].append(at)
    for block in blocks.values():
        block.sort(key=lambda at: facts[at].text.casefold())
        for index, at in enumerate(block):
            yield from ((other, at) for other in block[max(index - _WINDOW, 0) : index])
