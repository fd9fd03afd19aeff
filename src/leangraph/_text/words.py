"""The tokeniser: text in, index words out.

Stores index words as they are written. Stemming happens at query time, so an index never depends
on a stemmer's version. A change to what `words` returns must raise `TOKENISER_VERSION`.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, groupby, pairwise
from typing import NamedTuple

TOKENISER_VERSION = 3

LONGEST = 64
# Versions, addresses and ISO dates mean something only as a whole.
_DATE = r"\d{4}-\d\d-\d\d"
# A version starts at a number's first digit, or after a date. Trying every digit is quadratic.
_DOTTED = re.compile(rf"(?:(?<!\d)|(?<={_DATE}))\d++(?:\.\d++)+|{_DATE}", re.ASCII)
# C++, C# and F# are not C and F.
_SIGNED = re.compile(r"(?<![A-Za-z0-9])[A-Za-z](?:\+\+|#)(?![A-Za-z+#])")
_ASCII_RUN = re.compile(r"[A-Za-z0-9]+")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# Accents, Hebrew points, Arabic vowel marks with hamza and tatweel, and variation selectors.
_ACCENT = (
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\ufe00-\ufe0f]"
)
# Letters that people write for each other, and that Unicode does not decompose.
_SAME_LETTER = str.maketrans(
    {
        **dict(zip("ıłŁøØđĐ", "ilLoOdD", strict=True)),
        "æ": "ae",
        "Æ": "Ae",
        "œ": "oe",
        "Œ": "Oe",
        **dict(zip("ךםןףץ", "כמנפצ", strict=True)),
        **dict(zip("ٱىیةک", "اييهك", strict=True)),
        **{chr(zero + n): str(n) for zero in (0x660, 0x6F0) for n in range(10)},
    }
)
# Every combining mark is in this class, and so is every character that decomposes to marks alone.
_MANY_MARKS = r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){32,}+"
# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
# It is slow to compile, so that waits for the first text that is not ASCII.
_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U000323af]"
)
_SAME_SCRIPT = re.compile("u+|s+")


class Token(NamedTuple):
    """A word as it was typed, and the pieces of an identifier or of unspaced text."""

    whole: str
    parts: tuple[str, ...] = ()
    unspaced: bool = False


def _plain(text: str) -> str:
    """Text without accents, ligatures, or variants of a letter or of its width."""
    if text.isascii():
        return text
    text = re.sub(_MANY_MARKS, _with_sorted_marks, text)
    bare = re.sub(_ACCENT, "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare.translate(_SAME_LETTER))


def fold(word: str) -> str:
    """A word as it is indexed."""
    return _plain(word).casefold()


def _with_sorted_marks(run: re.Match[str]) -> str:
    """`normalize` takes quadratic time to put a long run of marks in order, so this sorts first."""
    decomposed = re.sub(
        _ACCENT, "", "".join(unicodedata.normalize("NFKD", char) for char in run[0])
    )
    groups = groupby(decomposed, lambda char: unicodedata.combining(char) > 0)
    return "".join("".join(sorted(chars, key=unicodedata.combining)) for _, chars in groups)


@lru_cache(maxsize=16_384)
def _script(char: str) -> str:
    """Gives "u" for a character of an unspaced word, "s" for one of any other word, else " "."""
    if unicodedata.category(char)[0] not in "LMN":
        return " "
    return "u" if not char.isascii() and re.match(_UNSPACED, char) else "s"


def _token(run: str) -> Token:
    whole = run.casefold()[:LONGEST]
    parts = _PART.findall(run) if run.isascii() else []
    return Token(whole, tuple(p.lower()[:LONGEST] for p in parts) if len(parts) > 1 else ())


def _runs(chunk: str) -> Iterator[tuple[str, bool]]:
    """Each run of letters and digits, and whether its script is written without spaces."""
    if chunk.isascii():
        return ((run, False) for run in _ASCII_RUN.findall(chunk))
    runs = _SAME_SCRIPT.finditer("".join(map(_script, chunk)))
    return ((chunk[run.start() : run.end()], run[0][0] == "u") for run in runs)


def _pairs_and_characters(run: str) -> Iterator[str]:
    return chain(map("".join, pairwise(run)), run)


def query_tokens(text: str) -> list[Token]:
    """The distinct words of a query, in order. A version or a date stays in one piece."""
    found: list[Token] = []
    for chunk in _plain(text).split():
        found.extend(Token(dotted[:LONGEST]) for dotted in _DOTTED.findall(chunk))
        found.extend(Token(signed.lower()) for signed in _SIGNED.findall(chunk))
        for run, unspaced in _runs(_SIGNED.sub(" ", _DOTTED.sub(" ", chunk))):
            parts = tuple(_pairs_and_characters(run)) if unspaced else ()
            found.append(Token(run, parts, unspaced=True) if unspaced else _token(run))
    return list(dict.fromkeys(found))


def _chunk_words(chunk: str) -> tuple[str, ...]:
    if chunk.isascii() and chunk.isalpha() and (chunk.islower() or chunk.istitle()):
        return (chunk.lower()[:LONGEST],)
    chunk = _plain(chunk)
    found = {dotted[:LONGEST] for dotted in _DOTTED.findall(chunk)}
    if "+" in chunk or "#" in chunk:
        found.update(map(str.lower, _SIGNED.findall(chunk)))
        chunk = _SIGNED.sub(" ", chunk)
    for run, unspaced in _runs(chunk):
        if unspaced:
            found.update(_pairs_and_characters(run))
        else:
            token = _token(run)
            found.update((token.whole, *token.parts))
    return tuple(found)


_cached_chunk_words = lru_cache(maxsize=65_536)(_chunk_words)


def _has_unspaced(text: str) -> bool:
    return not text.isascii() and re.search(_UNSPACED, text) is not None


def chunk_words(chunk: str) -> tuple[str, ...]:
    """The distinct words of a run of text without spaces, in no particular order."""
    # A long chunk or an unspaced sentence seldom comes again, and its words take much memory.
    if len(chunk) > LONGEST or (not chunk.isascii() and _has_unspaced(chunk)):
        return _chunk_words(chunk)
    return _cached_chunk_words(chunk)


def words(text: str) -> set[str]:
    """Every word of a text, with the parts of its identifiers, paths and versions."""
    chunks = text.split()
    all_cached = text.isascii() and max(map(len, chunks), default=0) <= LONGEST
    return set().union(*map(_cached_chunk_words if all_cached else chunk_words, chunks))


def _frozen_words(text: str) -> frozenset[str]:
    return frozenset(words(text))


_cached_words = lru_cache(maxsize=4_096)(_frozen_words)
# Unspaced text gives two words for each character, so fewer such texts are kept.
_cached_unspaced_words = lru_cache(maxsize=256)(_frozen_words)


def recent_words(text: str) -> frozenset[str]:
    """`words`, cached for the short texts that ranking reads several times."""
    is_spaced = text.isascii() or not _has_unspaced(text)
    return _cached_words(text) if is_spaced else _cached_unspaced_words(text)


_SEPARATORS = re.compile(r"[\s\-_./:\\]+")


def fold_name(name: str) -> str:
    """A name without its case, accents and separators."""
    return _SEPARATORS.sub("", fold(name))
