"""What a Searcher is asked, and what it answers."""

from collections.abc import Mapping

import attrs

from leangraph._model import Fact
from leangraph._seam.where import Where


@attrs.frozen(kw_only=True)
class Term:
    """One word of a query, looked up in the store's vocabulary.

    Attributes:
        variants: Stored words that count as this one, each with how well it does (0 to 1].
        weight: How much the word says: its inverse document frequency.
        holders: The newest facts that have a variant, as position to entity name.
        complete: Whether `holders` is all of them.
    """

    word: str
    variants: Mapping[str, float]
    weight: float
    holders: Mapping[int, str]
    complete: bool

    def quality(self, words: frozenset[str]) -> float:
        """How well the best of these words stands for this one; 0 if none does."""
        held = words.intersection(self.variants)
        return max(map(self.variants.__getitem__, held)) if held else 0.0


@attrs.frozen(kw_only=True)
class Query:
    """A question in plain text. A Searcher needs only `text` and `where`.

    Attributes:
        where: The facts that may be returned.
        terms: The query's words that the store knows.
        unknown: Its words that are found nowhere.
        corrected: Those of them that were read as a typo, each with the word used instead.
        periods: The dates that it names.
        weight: The weight of all its words, the unknown ones included.
    """

    text: str
    where: Where[Fact]
    terms: tuple[Term, ...] = ()
    unknown: tuple[str, ...] = ()
    corrected: tuple[tuple[str, str], ...] = ()
    periods: tuple[str, ...] = ()
    weight: float = 0.0


@attrs.frozen(kw_only=True, weakref_slot=False)
class Candidate:
    """A fact that a Searcher puts forward.

    Attributes:
        score: Its relevance: positive, and higher is better, on any scale.
        parts: Optionally, what each query word added to the score. With it, the ranker can
            tell when a neighbouring fact supplies a word that this one lacks.
    """

    fact: Fact
    score: float
    parts: Mapping[str, float] = attrs.field(factory=dict)
