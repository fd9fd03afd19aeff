"""What the form of a text says about it, apart from its subject."""

import re
from functools import lru_cache
from typing import NamedTuple

_SAYS_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|(?:19|20)\d\d|(?:year|month|week)s?"
    r"|(?:last|next|this) (?:[a-z]{3,6}day|weekend|night|spring|summer|autumn|fall|winter))\b"
)
_ASKS_WHEN = re.compile(r"\b(?:when|how long|(?:what|which) (?:year|month|date|day|time))\b")
_NAME = re.compile(r" (?<=[a-z,] )[A-Z][a-z]")
_NUMBER = re.compile(r"\d+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s")


class Wording(NamedTuple):
    """`specifics` and `asking` (the share of the text that is questions) go from 0 to 1."""

    says_when: bool
    specifics: float
    asking: float


@lru_cache(maxsize=4_096)
def of(text: str) -> Wording:
    start = text[:600]
    questions = (part for part in _SENTENCE_END.split(start) if part.endswith("?"))
    specifics = len(_NAME.findall(start)) + len(_NUMBER.findall(start)) + start.count('"')
    return Wording(
        says_when=_SAYS_WHEN.search(start.lower()) is not None,
        specifics=min(specifics, 3) / 3,
        asking=sum(map(len, questions)) / len(start) if "?" in start else 0.0,
    )


def asks_when(query: str) -> bool:
    return _ASKS_WHEN.search(query[:300].lower()) is not None
