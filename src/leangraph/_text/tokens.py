"""What a text costs in tokens: by the caller's own counter, or by an estimate that needs none.

Costs are in quarter tokens. A text costs no more than its lines do, each with its line break.
"""

import string
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from operator import mul

from leangraph.errors import InputError

TokenCounter = Callable[[str], int]

_own_counter: ContextVar[TokenCounter | None] = ContextVar("token_counter", default=None)


def _class_of(byte: int) -> str:
    for members, name in (
        (string.ascii_lowercase, "a"),
        (string.ascii_uppercase, "A"),
        (string.digits, "0"),
        (string.whitespace, " "),
    ):
        if chr(byte) in members:
            return name
    return "." if byte < 0x80 else "x" if byte < 0xC0 else "X"


_CLASSES = "".join(map(_class_of, range(256))).encode()
# Fortieths of a token for each run of character classes. A BPE tokenizer starts a token at each
# word, sign and group of digits, and at each hump of an identifier. "X" is the first byte of a
# character outside ASCII, and "x" each further byte.
_RUNS, _PRICES = zip(
    *((b"a", 3), (b"A", 4), (b" ", 29), (b".", 40), (b"0", 13), (b"X", 10), (b"x", 20)),
    *((b"aA", 30), (b"a0", 40), (b"A0", 40), (b"0a", 30), (b" 0", 40), (b".0", 40)),
    *((b"  ", -40), (b"..", -20)),
    strict=True,
)


def _estimate(text: str) -> int:
    classes = text.encode("utf-8", "replace").translate(_CLASSES)
    priced: int = sum(map(mul, map(classes.count, _RUNS), _PRICES))
    # Never over four characters a token, which covers long words and other languages.
    return max(-(-priced // 10), 2 * len(classes) - len(text))


def estimate_tokens(text: str) -> int:
    """The estimate that `max_tokens` is held to, unless the graph has a counter of its own.

    It counts words, numbers, signs and the parts of identifiers, and is meant to be a little over
    what a current BPE tokenizer gives.
    """
    if not isinstance(text, str):
        raise InputError(f"text must be text, not {type(text).__name__}.")
    return -(-_estimate(text) // 4)


@contextmanager
def counting_with(counter: TokenCounter | None) -> Iterator[None]:
    """Make `cost` use a caller's counter for the length of one call."""
    reset = _own_counter.set(counter)
    try:
        yield
    finally:
        _own_counter.reset(reset)


def cost(text: str) -> int:
    counter = _own_counter.get()
    return _estimate(text) if counter is None else 4 * counter(text)


def clip(text: str, quarters: int) -> str:
    """The start of a text that costs at most `quarters`, ending in an ellipsis if it was cut."""
    if cost(text) <= quarters:
        return text
    if cost("…") > quarters:
        return ""
    fits, too_long = 0, min(len(text), 4 * quarters)
    while too_long - fits > 1:
        middle = (fits + too_long) // 2
        fits, too_long = (
            (middle, too_long) if cost(text[:middle] + "…") <= quarters else (fits, middle)
        )
    return text[:fits] + "…"
