"""The languages other than English: which of them a text is in, and their stems and stop words.

A few common words and the script tell whether a text is in any of them. Only then are the lists of
stop words loaded, which say in which. English text therefore never waits for the lists.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from leangraph._text.common_words import ALSO_ENGLISH, CONTENT_WORDS, MARKERS, REPLIES
from leangraph._text.english import STOP_WORDS
from leangraph._text.snowball import algorithms, snowball_stem
from leangraph._text.words import fold


class Language(NamedTuple):
    """`name` is Snowball's, and `code` is that of the stop words in ISO 639-1."""

    name: str
    code: str


_BY_SCRIPT = {
    "LATIN": """
        basque:eu catalan:ca czech:cs danish:da dutch:nl esperanto:eo estonian:et finnish:fi
        french:fr german:de hungarian:hu indonesian:id irish:ga italian:it lithuanian:lt
        norwegian:no polish:pl portuguese:pt romanian:ro serbian:hr sesotho:st spanish:es
        swedish:sv turkish:tr
    """,
    "CYRILLIC": "russian:ru serbian:sr ukrainian:uk",
    "ARABIC": "arabic:ar persian:fa",
    "HEBREW": "hebrew:he yiddish:yi",
    "DEVANAGARI": "hindi:hi nepali:ne",
    "ARMENIAN": "armenian:hy",
    "GREEK": "greek:el",
    "TAMIL": "tamil:ta",
}
# These languages write compounds as one word.
COMPOUNDING = frozenset(["da", "de", "et", "fi", "hu", "nl", "no", "sv"])
# The forms of a word in these languages may differ at its start.
PREFIXING = frozenset(["ar", "fa", "he", "id", "nl"])

_SURELY_ENGLISH = STOP_WORDS - ALSO_ENGLISH
# The published lists have many nouns and verbs, above all among their longer words.
_LONGEST_FUNCTION_WORD = 6
_PUNCTUATION = "\"'()[]*,.:;!?¡¿«»“”„‘’…،؟।"
_WITHIN_PHRASE = re.compile("['’-]")
# Snowball has no Hebrew. These are the prefixed particles, and the endings of number and gender.
_HEBREW = "ו?ש?(?:[בכלמ]?ה?)(.{3,}?)(?:ימ|ות|ה|ת)?"


class Wording(NamedTuple):
    """What a text shows of its language.

    Attributes:
        languages: Those that it may be in. There are none if it is English or shows nothing.
        english: Whether its words in Latin letters are English.
        function_words: Those of `languages` that it has, folded.
        vague_words: Its other words that their lists of stop words have.
    """

    languages: frozenset[Language] = frozenset()
    english: bool = False
    function_words: frozenset[str] = frozenset()
    vague_words: frozenset[str] = frozenset()


@lru_cache(maxsize=512)
def wording(text: str) -> Wording:
    said = prose_words(text)
    latin = {word for word in said if _script(word) == "LATIN"}
    english = len(latin & _SURELY_ENGLISH)
    # A word that is joined to another, as in "de-duplicate" and "en-US", marks no language.
    markers = len(MARKERS.intersection(map(fold, latin)) & set(map(fold, _spaced_words(text))))
    # An English error message may be quoted in a sentence of another language.
    marked = markers > min(english, 2)
    accented = not english and not all(map(str.isascii, latin))
    languages: set[Language] = set()
    function_words: set[str] = set()
    vague_words: set[str] = set()
    for script in {_script(word) for word in said} - {"" if marked or accented else "LATIN"}:
        own = {word for word in said if _script(word) == script}
        # Related languages share many words, so one with fewer of them here may be the right one.
        languages.update(_likeliest(own, _written_in(script), 0.5))
        likeliest = _likeliest(own, _written_in(script), 0.75)
        listed = {word for word in own if any(word in _stop_words(each) for each in likeliest)}
        # A name, as in "José's data" or "La Jolla", does not make the other words foreign.
        is_sure = marked and (len(listed) > 1 or own <= listed | REPLIES)
        if is_sure or not all(map(str.isascii, listed)):
            function_words.update(fold(word) for word in listed if _is_short(word))
            vague_words.update(fold(word) for word in listed if not _is_short(word))
    is_english = bool(english) and not marked
    return Wording(
        frozenset(languages), is_english, frozenset(function_words), frozenset(vague_words)
    )


def is_function_word(word: str, languages: Iterable[Language]) -> bool:
    return _is_short(word) and any(word in _stop_words(language) for language in languages)


def prose_words(text: str) -> set[str]:
    """A text's words in lower case, without acronyms and the parts of paths and identifiers."""
    found = (part for word in _spaced_words(text) for part in _WITHIN_PHRASE.split(word))
    return {word for word in found if word.isalpha() or (word and not word.isascii())}


def spellings(text: str) -> Mapping[str, str]:
    """Each folded word of a text, with the accents that it was written with."""
    if text.isascii():
        return {}
    return {fold(word): word for word in prose_words(text.lower().replace("i\u0307", "i"))}


def possible_languages(word: str) -> frozenset[Language]:
    """The languages that are written in a word's script."""
    return _written_in(_script(word))


@lru_cache(maxsize=32_768)
def stems(word: str, language: Language) -> frozenset[str]:
    """A word's folded stems. Stemmers expect accents and people omit them, so both are tried."""
    if language.name == "hebrew":
        # A first letter may be a particle or belong to the word.
        bare = re.fullmatch(_HEBREW, word := fold(word))
        return frozenset([re.sub("(?<=...)(?:ימ|ות|ה|ת)$", "", word), bare[1] if bare else word])
    if language.name not in algorithms():
        return frozenset()
    return frozenset(fold(snowball_stem(form, language.name)) for form in {word, fold(word)})


def _spaced_words(text: str) -> list[str]:
    shouted = text.isupper()
    found = (word.strip(_PUNCTUATION) for word in unicodedata.normalize("NFC", text).split())
    kept = (word for word in found if shouted or len(word) < 2 or not word.isupper())
    return [word.replace("İ", "i").lower() for word in kept]


def _script(word: str) -> str:
    return "LATIN" if word.isascii() else unicodedata.name(word[0], "").partition(" ")[0]


@cache
def _written_in(script: str) -> frozenset[Language]:
    return frozenset(Language(*entry.split(":")) for entry in _BY_SCRIPT.get(script, "").split())


def _likeliest(said: set[str], languages: frozenset[Language], share: float) -> set[Language]:
    """Those with no stop words, or with `share` as many of these words as the best one has."""
    hits = {language: len(said & _stop_words(language)) for language in languages}
    least = share * max(hits.values(), default=0)
    return {each for each, count in hits.items() if count >= least or not _stop_words(each)}


def _is_short(word: str) -> bool:
    return len(fold(word)) <= _LONGEST_FUNCTION_WORD


@cache
def _stop_words(language: Language) -> frozenset[str]:
    """With accents and without."""
    listed = set(_published_stop_words().get(language.code, ()))
    listed.difference_update(CONTENT_WORDS.get(language.code, "").split())
    unfolded = (word for word in listed if not (word.isascii() and word.islower()))
    return frozenset((*listed, *fold("\n".join(unfolded)).splitlines()))


@cache
def _published_stop_words() -> Mapping[str, list[str]]:
    # Importing the package, which looks up its own version, is several times slower.
    package = find_spec("stopwordsiso")
    assert package is not None
    return dict(json.loads(Path(str(package.origin)).with_name("stopwords-iso.json").read_bytes()))
