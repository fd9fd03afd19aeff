"""The tokeniser: text in, index words out.

Stores index words as they are written. Stemming happens at query time, so an index never depends
on a stemmer's version. A change to what `words` returns must raise `TOKENISER_VERSION`.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

TOKENISER_VERSION = 1

_LONGEST = 64
# Versions, addresses and ISO dates mean something only as a whole.
_DOTTED = re.compile(r"\d+(?:\.\d+)+|\d{4}-\d\d-\d\d", re.ASCII)
_ASCII_RUN = re.compile(r"[A-Za-z0-9]+")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ACCENT = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")
# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul.
_UNSPACED = (
    (0x0E00, 0x0EFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x3005, 0x3007),
    (0x3040, 0x30FF),
    (0x3400, 0x9FFF),
    (0xAC00, 0xD7AF),
    (0xF900, 0xFAFF),
    (0x20000, 0x323AF),
)


class Token(NamedTuple):
    """A word as it was typed, and the pieces of an identifier or of unspaced text."""

    whole: str
    parts: tuple[str, ...] = ()
    unspaced: bool = False


def _plain(text: str) -> str:
    """Text without accents, ligatures or width variants."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


@lru_cache(maxsize=16_384)
def _script(char: str) -> str:
    if unicodedata.category(char)[0] not in "LMN":
        return ""
    code = ord(char)
    return "unspaced" if any(low <= code <= high for low, high in _UNSPACED) else "spaced"


def _token(run: str) -> Token:
    whole = run.casefold()[:_LONGEST]
    parts = _PART.findall(run) if run.isascii() else []
    return Token(whole, tuple(p.lower()[:_LONGEST] for p in parts) if len(parts) > 1 else ())


def _chunk_tokens(chunk: str) -> list[Token]:
    if chunk.isascii():
        return [_token(run) for run in _ASCII_RUN.findall(chunk)]
    found = []
    for script, chars in groupby(chunk, _script):
        run = "".join(chars)
        if script == "unspaced":
            found.append(Token(run, (*(a + b for a, b in pairwise(run)), *run), unspaced=True))
        elif script:
            found.append(_token(run))
    return found


def query_tokens(text: str) -> list[Token]:
    """The distinct words of a query, in order. A version or a date stays in one piece."""
    found: list[Token] = []
    for chunk in _plain(text).split():
        found.extend(Token(dotted[:_LONGEST]) for dotted in _DOTTED.findall(chunk))
        found.extend(_chunk_tokens(_DOTTED.sub(" ", chunk)))
    return list(dict.fromkeys(found))


@lru_cache(maxsize=65_536)
def chunk_words(chunk: str) -> tuple[str, ...]:
    """The words of a run of text without spaces. One may come twice."""
    if chunk.isascii() and chunk.isalpha() and (chunk.islower() or chunk.istitle()):
        return (chunk.lower()[:_LONGEST],)
    chunk = _plain(chunk)
    found = [dotted[:_LONGEST] for dotted in _DOTTED.findall(chunk)]
    for token in _chunk_tokens(chunk):
        if not token.unspaced:
            found.append(token.whole)
        found.extend(token.parts)
    return tuple(found)


def words(text: str) -> set[str]:
    """Every word of a text, with the parts of its identifiers, paths and versions."""
    return set().union(*map(chunk_words, text.split()))


@lru_cache(maxsize=4_096)
def recent_words(text: str) -> frozenset[str]:
    """`words`, for the short texts that ranking meets again and again."""
    return frozenset(words(text))


_SEPARATORS = re.compile(r"[\s\-_./:\\]+")


def fold_name(name: str) -> str:
    """A name without its case, accents and separators."""
    return _SEPARATORS.sub("", _plain(name).casefold())
