"""What a Searcher is asked, and what it answers."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs

from leangraph._model import Fact
from leangraph._text.english import STOP_WORDS
from leangraph.protocols._terms import name_words
from leangraph.protocols._where import Where

# The key in `Candidate.parts` for what an embedding added. No word is spelled like this.
MEANING = "≈"


@attrs.frozen(kw_only=True)
class Term:
    """One word of a query, looked up in the store's vocabulary.

    Attributes:
        variants: Stored words that count as this one, each with how well it does (0 to 1].
        weight: How much the word says: its inverse document frequency.
        matches: The newest facts that have a variant, as position to entity name.
        complete: Whether `matches` is all of them.
    """

    word: str
    variants: Mapping[str, float]
    weight: float
    matches: Mapping[int, str]
    complete: bool
    _stored: frozenset[str] = attrs.field(init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "_stored", frozenset(self.variants))

    def quality(self, words: frozenset[str]) -> float:
        """How well the best of these words stands for this one; 0 if none does."""
        best = 0.0
        for word in self._stored & words:
            if (fit := self.variants[word]) > best:
                best = fit
        return best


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
        loose: Whether it is a message to a model, and not a search. What bears on a message seldom
            has its words, so a Searcher should put forward weak matches too.
        bind: Gives a `ReadsMeaning` Searcher its copy for the graph that is asking. To change a
            query before you pass it on, use `attrs.evolve`, which keeps this.
    """

    text: str
    where: Where[Fact]
    terms: tuple[Term, ...] = ()
    unknown: tuple[str, ...] = ()
    corrected: tuple[tuple[str, str], ...] = ()
    periods: tuple[str, ...] = ()
    weight: float = 0.0
    loose: bool = False
    bind: Callable[[Any], Any] | None = attrs.field(default=None, eq=False, repr=False)

    def named(self, entities: Iterable[str]) -> set[str]:
        """Those of these entities whose whole name the query spells out."""
        said = {word for term in self.terms for word, fit in term.variants.items() if fit >= 0.9}
        touched = (name for name in entities if not said.isdisjoint(name_words(name)))
        return {name for name in touched if (own := name_words(name) - STOP_WORDS) and own <= said}


@attrs.frozen(kw_only=True, weakref_slot=False)
class Candidate:
    """A fact that a Searcher puts forward.

    Attributes:
        score: Its relevance: positive, and higher is better, on any scale.
        parts: Optionally, what each query word added to the score. With it, the ranker can
            tell when a neighbouring fact supplies a word that this one lacks.
        similarity: Optionally, the cosine between the embeddings of the query and the fact, on a
            scale where unrelated texts stay under 0.3. It decides what is told unasked.
    """

    fact: Fact
    score: float
    parts: Mapping[str, float] = attrs.field(factory=dict)
    similarity: float | None = None
