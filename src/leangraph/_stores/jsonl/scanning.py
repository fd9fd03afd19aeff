"""Finds the JSON values in a text, however they are laid out, and whatever lies between them."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from leangraph._text.decoding import is_text


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


STRICT = json.JSONDecoder(parse_constant=_no_constant)
_LENIENT = json.JSONDecoder(parse_constant=_no_constant, strict=False)
_BETWEEN = re.compile(r"[\s,\ufeff\x1a\x1e]*")
_TRAILING_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=[ \t]*[\]}]|[^\S\n]*+\n\s*+[\]}])')
_RECORD_START = re.compile(
    r'\{\s*"(?:_?type|name|from|to|entityType|relationType|observations)"\s*:'
)
# What is left of a document's own brackets once its records have been picked out.
_SCAFFOLD = re.compile(r'(?:[\s\[\]{},]|"(?:entities|relations)"\s*:)*')
# A failed attempt can cost a pass over the text, so the number of failures is limited.
_ATTEMPTS = 500


class Piece(NamedTuple):
    """A value, or with `readable` false, the text that could not be read as one."""

    line: int
    text: str
    value: Any = None
    readable: bool = True
    whole_line: bool = False


def scan(text: str) -> Iterator[Piece]:
    without_commas: str | None = None
    at, end, number, attempts = 0, -1, 1, _ATTEMPTS
    while at < len(text):
        if at > end:  # One line may hold many records.
            end = text.find("\n", at)
            end = len(text) if end < 0 else end
        if at == 0 or text[at - 1] == "\n":
            line = text[at:end]
            try:
                value = STRICT.decode(line) if line.strip(" \t\r") else None
            except (ValueError, RecursionError):
                pass
            else:
                if not line.strip(" \t\r") or isinstance(value, dict | list):
                    if is_text(line):
                        yield Piece(number, line, value, whole_line=True)
                    else:
                        yield Piece(number, line, readable=False)
                    at, number = end + 1, number + 1
                    continue
        start = _BETWEEN.match(text, at, end).end()  # type: ignore[union-attr]
        if start == end:
            at, number = end + 1, number + 1
            continue
        if text[start] in "{[" and attempts:
            # Spaces take the commas' places, so that positions in both texts agree.
            without_commas = without_commas or _TRAILING_COMMA.sub(
                lambda match: match[1] or " ", text
            )
            try:
                value, at = _LENIENT.raw_decode(without_commas, start)
            except (ValueError, RecursionError):
                attempts -= 1
            else:
                if is_text(text[start:at]):
                    yield Piece(number, text[start:at], value)
                    number += text.count("\n", start, at)
                    continue
                attempts -= 1
        resume = _RECORD_START.search(text, start + 1, end) if attempts else None
        at = resume.start() if resume else end
        if not _SCAFFOLD.fullmatch(text, start, at):
            yield Piece(number, text[start:at].rstrip("\r"), readable=False)
