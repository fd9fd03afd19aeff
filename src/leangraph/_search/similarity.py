"""Near-duplicate text, found without comparing every pair."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import attrs

from leangraph._model import Fact
from leangraph._search.lexical import fact_words
from leangraph._text.english import STOP_WORDS
from leangraph._text.words import words
from leangraph.protocols import Reader
from leangraph.protocols._where import Where
from leangraph.results import Cluster

NEAR_DUPLICATE = 0.85
_FEW = 64
_KEY_WORDS = 4
_WINDOW = 12
# Kana and Han are written without spaces, so each character counts as a word.
_CJK = "\u3040-\u30ff\u3400-\u9fff"
_WORD_OR_SIGN = rf"-?\d+(?:[.,:]\d+)*|[^\W\d_{_CJK}]+|[^\W\d_]|[<>=≠≤≥+#%$€£¬~]|!(?=[=\w])"
_SMALL_WORDS = frozenset(
    ("a", "an", "the", "is", "are", "and", "also", "too", "again", "please", "just", "very", "that")
)


def text_similarity(one: str, other: str) -> float:
    """From 0 to 1, whatever the case and the order of the words."""
    from rapidfuzz import fuzz

    one, other = one[:1_000].casefold(), other[:1_000].casefold()
    return max(fuzz.ratio(one, other), fuzz.token_sort_ratio(one, other)) / 100


def content_words(fact: Fact) -> frozenset[str]:
    return fact_words(fact) - STOP_WORDS


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared or 1)


def word_overlap(one: Fact, other: Fact) -> float:
    """The share of two facts' words that both have, stop words aside."""
    return overlap(content_words(one), content_words(other))


def may_differ(one: Fact, other: Fact) -> bool:
    """Whether two near-duplicates may state different things, so that neither replaces the other.

    No list of negations or names covers every language. So they count as the same only if they
    have the same words in the same order, but for case, punctuation and small words.
    """
    keyed_apart = one.fact_key and other.fact_key and one.fact_key != other.fact_key
    return bool(keyed_apart) or statement(one.text) != statement(other.text)


@lru_cache(maxsize=64)
def statement(text: str) -> tuple[str, ...]:
    """A text's words, numbers and signs in order, without its case or its small words."""
    found = re.findall(_WORD_OR_SIGN, text)
    # "A" in "plan A" is a name, but at the start of a sentence it is an article.
    kept = (w for at, w in enumerate(found) if (w if at else w.lower()) not in _SMALL_WORDS)
    return tuple(word.casefold() for word in kept)


def similar_facts(
    reader: Reader, fact: Fact, where: Where[Fact], least: float
) -> list[tuple[Fact, float]]:
    """The facts most like this one. In a large set, only those that share a rare word with it."""
    pool = {other.id: other for other in reader.scan(where, limit=_FEW, reverse=True)}
    if len(pool) == _FEW:
        counts = reader.frequencies(words(fact.text[:1_000]))
        shared = sorted((count, word) for word, count in counts.items() if count > 1)
        for _, word in shared[:_KEY_WORDS]:
            sharing = reader.scan(attrs.evolve(where, terms=[(word,)]), limit=24, reverse=True)
            pool.update((other.id, other) for other in sharing)
    scored = [(o, text_similarity(fact.text, o.text)) for o in pool.values() if o.id != fact.id]
    return sorted((pair for pair in scored if pair[1] >= least), key=lambda pair: -pair[1])


def clusters(facts: Sequence[Fact], least: float) -> list[Cluster]:
    """Groups of near-duplicates. A fact is compared with a few that share its rarest words."""
    parent = list(range(len(facts)))

    def root(at: int) -> int:
        while parent[at] != at:
            parent[at] = parent[parent[at]]
            at = parent[at]
        return at

    weakest: dict[int, float] = {}
    for one, other in _pairs(facts):
        a, b = root(one), root(other)
        if a != b and (score := text_similarity(facts[one].text, facts[other].text)) >= least:
            parent[b] = a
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
    counts = Counter(word for own in vocabulary for word in own)
    blocks = defaultdict(list)
    for at, own in enumerate(vocabulary):
        shared = sorted((counts[word], word) for word in own if counts[word] > 1)
        for _, word in shared[:_KEY_WORDS]:
            blocks[word].append(at)
    for block in blocks.values():
        block.sort(key=lambda at: facts[at].text.casefold())
        for index, at in enumerate(block):
            yield from ((other, at) for other in block[max(index - _WINDOW, 0) : index])
