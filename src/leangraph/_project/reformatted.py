"""Finds code again after a formatter has spread it over lines or joined it with others."""

import re
from collections.abc import Iterator
from itertools import islice

from leangraph._project.claims import texts, tokens

# What formatters add and remove.
_LAYOUT = r"""\s,;(){}'"\\"""
_PIECE = re.compile(rf"\w+|[^\w{_LAYOUT}]")
_STARTS_A_PART = re.compile(r"""(?:^|[\n,;(\[{)"']|\s(?:and|or))\s*$""")
_ENDS_A_PART = re.compile(r"""["']?[ \t]*(?:$|[\r\n,;()\]{}]|#|//|(?:and|or)\s)""")
_NEAR = 400
_MOST_TRIES = 200


def has_together(words: list[str], text: str) -> bool:
    """Whether the text has the first word, with the other words near it."""
    at = text.find(words[0]) if words else -1
    for _ in range(_MOST_TRIES):
        if at < 0:
            break
        nearby = text[max(at - _NEAR, 0) : at + _NEAR]
        if all(word in nearby for word in words):
            return True
        at = text.find(words[0], at + 1)
    return False


def occurrences(code: str, text: str) -> Iterator[int]:
    """The offsets at which the text has this code, however it is spaced or wrapped."""
    pieces = _PIECE.findall(code)
    # Compiling the pattern takes longer than this search, which rules out most files.
    if not has_together(sorted(pieces, key=len, reverse=True), text):
        return
    closes = rf"(?=[{_LAYOUT}]{{0,200}}?\))" if code.rstrip(",; ").endswith(")") else ""
    pattern = rf"[{_LAYOUT}]*+".join(map(re.escape, pieces)) + closes
    strings = {token.text for token in tokens(code) if token.quoted and token.kind == "value"}
    for match in islice(re.finditer(pattern, text), _MOST_TRIES):
        start, end = match.span()
        whole = _STARTS_A_PART.search(text[max(start - 80, 0) : start])
        # Spaces inside a string are not layout.
        around = text[text.rfind("\n", 0, start) + 1 : end + 2][-_NEAR * 2 :]
        if whole and _ENDS_A_PART.match(text, end) and strings <= set(texts(tokens(around))):
            yield start
