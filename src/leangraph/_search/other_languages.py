"""Reads the words of a query that may be in a language other than English.

A query is often too short to show its language, and a memory may mix several. So the facts that
hold a stored word decide: German rules apply to "die" in a German fact, and not in an English one.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import product

from leangraph._model import ANY_STATE, Fact
from leangraph._search.prompts import both_ends
from leangraph._text.common_words import MARKERS
from leangraph._text.english import STOP_WORDS
from leangraph._text.languages import (
    COMPOUNDING,
    PREFIXING,
    Language,
    is_function_word,
    possible_languages,
    prose_words,
    spellings,
    stems,
    wording,
)
from leangraph._text.words import fold, recent_words
from leangraph.protocols import Reader
from leangraph.protocols._many import locate_each
from leangraph.protocols._where import Where

# These bound the work for one query: the words looked up, and for each the stored words compared.
_WORDS, _CANDIDATES, _FACTS = 48, 32, 3
_CHARS = 2_000
_SMALL_MEMORY = 100
_MIXED = 0.1
_SHORTEST_PART = 3
# What may stand between the parts of a compound, as in "Heizung-s-wartung".
_JOINTS = ("", "s", "n", "e", "en", "es", "er")
# What a first part may have lost, as "Schule" has in "Schulbuch".
_LOST = ("", "e", "en")


class OtherLanguages:
    """For an English query, no method reads the store."""

    def __init__(self, reader: Reader, text: str) -> None:
        self._reader, self._text = reader, both_ends(text, _CHARS)
        self._wording = wording(self._text)
        self._spelled = spellings(self._text)
        self._texts_by_word: dict[str, list[str]] = {}
        self._looked_up: set[str] = set()

    def is_plainly_grammar(self, word: str) -> bool:
        """Whether the text itself shows that this is a function word."""
        return word in self._wording.function_words

    def is_grammar(self, word: str) -> bool:
        if self.is_plainly_grammar(word):
            return True
        if not self._may_be_foreign(word, by_its_facts=False) or word not in self._prose:
            return False
        if not is_function_word(word, possible_languages(word)):
            return False
        found = [wording(text).languages for text in self._texts_with(word)]
        return any(found) and all(is_function_word(word, languages) for languages in found)

    def is_vague(self, word: str) -> bool:
        return word in self._wording.vague_words

    def forms(self, word: str, known: Mapping[str, float]) -> list[str]:
        """The stored words that have this word's stem. `known` are the matches found so far."""
        if not self._is_worth_looking_up(word, unknown=not known):
            return []
        typed = self._spelled.get(word, word)
        roots = {language: stems(typed, language) for language in possible_languages(word)}
        roots = {language: found for language, found in roots.items() if found}
        return [
            stored
            for stored in self._candidates(word, roots)
            if self._has_root(stored, roots, unknown=not known)
        ]

    def compounds(self, word: str) -> list[str]:
        """The stored compounds that end in this word or a form of it: "serverraum" for "raum"."""
        if len(word) < _SHORTEST_PART or not self._may_be_compounded(word):
            return []
        languages = [each for each in self._likely(word) if each.code in COMPOUNDING]
        typed = self._spelled.get(word, word)
        roots = {root for each in languages for root in stems(typed, each) if len(root) > 3}
        root = min(roots | {word}, key=lambda root: (len(root), root))
        found: list[str] = []
        for stored in self._reader.terms(containing=root, limit=4 * _CANDIDATES):
            at = stored.rfind(root)
            if at >= _SHORTEST_PART and stored.isalpha() and len(found) < _CANDIDATES:
                last = stored[at:]
                if last == word or any(stems(last, e) & stems(typed, e) for e in languages):
                    found.append(stored)
        return [stored for stored in found if self._is_in_compounding_language(stored)]

    def parts(self, word: str) -> tuple[str, ...]:
        """The words that a compound is made of, if the memory has them or their forms."""
        if len(word) <= 2 * _SHORTEST_PART or not self._may_be_compounded(word):
            return ()
        cuts = range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1)
        pieces = {word[start:end] for start in (0, *cuts) for end in (*cuts, len(word))}
        pieces = {piece for piece in pieces - {word} if len(piece) >= _SHORTEST_PART}
        stored = self._reader.frequencies({piece + lost for piece in pieces for lost in _LOST})
        usable = {
            piece
            for piece in sorted(stored, key=lambda piece: (-len(piece), piece))[:_CANDIDATES]
            if not self._is_function_word(piece) and self._is_in_compounding_language(piece)
        }
        return _split(word, usable, 3)

    def _is_function_word(self, stored: str) -> bool:
        return any(stored in wording(text).function_words for text in self._texts_with(stored))

    def _likely(self, word: str) -> frozenset[Language]:
        possible = possible_languages(word)
        return (possible & self._wording.languages) or possible

    def _may_be_foreign(self, word: str, *, by_its_facts: bool = True) -> bool:
        if not word.isascii():
            return bool(possible_languages(word))
        if self._wording.english or not word.isalpha():
            return False
        if possible_languages(word) & self._wording.languages:
            return True
        if not self._marked_facts:
            return False
        # `_memory_has_others` has then read every fact that may be foreign.
        if self._marked_facts <= 4 * _FACTS and not self._memory_has_others:
            return False
        # In a memory with few foreign facts, a stored word is foreign only if it is in one of them.
        is_mixed = self._marked_facts >= _MIXED * self._reader.last_position
        texts = self._texts_with(word) if by_its_facts and not is_mixed else ()
        return _show_a_language(texts) if texts else self._memory_has_others

    def _may_be_compounded(self, word: str) -> bool:
        return word in self._looked_up and word.isascii() and self._may_be_foreign(word)

    def _is_worth_looking_up(self, word: str, *, unknown: bool) -> bool:
        if len(word) < 3 or (word not in self._looked_up and len(self._looked_up) >= _WORDS):
            return False
        # A few terse facts may have none of the words that mark a language.
        is_small = self._reader.last_position < _SMALL_MEMORY
        last_resort = unknown and is_small and word.isalpha() and not self._wording.english
        if self._may_be_foreign(word) or last_resort:
            self._looked_up.add(word)
        return word in self._looked_up

    @cached_property
    def _prose(self) -> set[str]:
        return set(map(fold, prose_words(self._text)))

    @cached_property
    def _markers(self) -> Mapping[str, int]:
        return self._reader.frequencies(MARKERS)

    @cached_property
    def _marked_facts(self) -> int:
        """About how many records have a word that marks another language."""
        return sum(self._markers.values())

    @cached_property
    def _memory_has_others(self) -> bool:
        return _show_a_language(self._texts(self._markers, 4 * _FACTS))

    @cached_property
    def _memory_has_english(self) -> bool:
        return bool(self._reader.frequencies(STOP_WORDS - {"a", "on"}))

    def _candidates(self, word: str, roots: Mapping[Language, frozenset[str]]) -> list[str]:
        """The stored words that may have one of these stems, judged without their accents."""
        likely = self._likely(word) & roots.keys()
        wanted = {root for language in likely for root in roots[language] if len(root) > 2}
        # Stemmers rewrite the last letters, and Dutch doubles vowels: "lopen" gives "loop".
        starts = {
            form[: max(3, len(root) - 2)]
            for root in wanted
            for form in (word, root, re.sub(r"(.)\1", r"\1", root))
        }
        near: set[str] = set()
        for start in starts:
            if not any(start != other and start.startswith(other) for other in starts):
                near.update(self._reader.terms(prefix=start, limit=8 * _CANDIDATES))
        for root in {root for each in likely if each.code in PREFIXING for root in roots[each]}:
            if len(root) > 2:
                near.update(self._reader.terms(containing=root, limit=2 * _CANDIDATES))
        near.discard(word)
        alike = {s for s in near if any(stems(s, each) & roots[each] for each in likely)}
        longer = {s for s in near - alike if s.startswith(tuple(starts))}
        return [*sorted(alike), *sorted(longer, key=lambda s: (len(s), s))][:_CANDIDATES]

    def _has_root(
        self, stored: str, roots: Mapping[Language, frozenset[str]], *, unknown: bool
    ) -> bool:
        for text in self._texts_with(stored) or [stored]:
            shown = wording(text)
            languages, shortest = shown.languages & roots.keys(), 3
            if not languages and not shown.english:
                # A fact that shows no language may be terse English, so it needs more evidence.
                if self._wording.function_words:
                    languages = self._wording.languages & roots.keys()
                elif unknown + self._may_be_foreign(stored) + (not self._memory_has_english) > 1:
                    languages, shortest = frozenset(roots), 5
            written = spellings(text).get(stored, stored)
            pairs = (p for each in languages for p in product(stems(written, each), roots[each]))
            if any(_are_alike(one, other, shortest) for one, other in pairs):
                return True
        return False

    def _is_in_compounding_language(self, stored: str) -> bool:
        for text in self._texts_with(stored):
            shown = wording(text)
            languages = shown.languages or (() if shown.english else self._wording.languages)
            if any(language.code in COMPOUNDING for language in languages):
                return True
        return False

    def _texts_with(self, stored: str) -> list[str]:
        if stored not in self._texts_by_word:
            # The query's other words are likely to be asked about next, so all are read at once.
            asked = list({stored, *sorted(self._prose)[:_WORDS]} - self._texts_by_word.keys())
            wheres = [Where(Fact, terms=[(word,)], states=ANY_STATE) for word in asked]
            found = locate_each(self._reader, wheres, _FACTS)
            facts = self._reader.scan(Where(Fact, positions=set().union(*found), states=ANY_STATE))
            texts = {fact.position: fact.text[:_CHARS] for fact in facts}
            for word, positions in zip(asked, found, strict=True):
                self._texts_by_word[word] = [texts[at] for at in positions]
        return self._texts_by_word[stored]

    def _texts(self, terms: Iterable[str], limit: int) -> list[str]:
        where = Where(Fact, terms=[list(terms)], states=ANY_STATE)
        return [fact.text[:_CHARS] for fact in self._reader.scan(where, limit=limit, reverse=True)]


def _show_a_language(texts: Iterable[str]) -> bool:
    likely = (t for t in texts if not t.isascii() or not MARKERS.isdisjoint(recent_words(t)))
    return any(wording(text).languages for text in likely)


def _are_alike(one: str, other: str, shortest: int) -> bool:
    """Stemmers leave some endings on: "fakturor" gives "faktur", and "fakturan" stays as it is."""
    short, long = sorted((one, other), key=len)
    if short == long:
        return len(short) >= shortest
    return len(short) >= shortest + 2 and long.startswith(short) and len(long) - len(short) <= 2


def _split(word: str, usable: set[str], most: int) -> tuple[str, ...]:
    """`word` as at most `most` usable words, the first as long as it can be."""
    for ending in _JOINTS:
        if word.endswith(ending) and (bare := word.removesuffix(ending)) in usable and most < 3:
            return (bare,)
    for cut in range(len(word) - _SHORTEST_PART, _SHORTEST_PART - 1, -1) if most > 1 else ():
        head = word[:cut]
        forms = (*(head.removesuffix(joint) for joint in _JOINTS), *(head + lost for lost in _LOST))
        first = next((form for form in forms if form in usable), None)
        if first and (rest := _split(word[cut:], usable, most - 1)):
            return (first, *rest)
    return ()
