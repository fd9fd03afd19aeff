"""Searches whose query is a passage of a conversation, not a question."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from leangraph._text.words import query_tokens
from leangraph.protocols import Reader
from leangraph.results import Found, Hit

_FEW_WORDS = 20


def touched_on(
    text: str,
    recall: Callable[[str], Found[Hit]],
    reading: Callable[[], AbstractContextManager[Reader]],
) -> Found[Hit]:
    """The facts that a passage touches on, even with one word among many.

    `recall` takes a query whose words are mostly found nowhere to be off the memory's topic. A
    passage always has such words, so it is tried again without them.
    """
    found = recall(text)
    if found.hits or not found.unknown:
        return found
    unknown = set(found.unknown)
    rest = [token for token in query_tokens(text) if token.whole not in unknown]
    if len(rest) > _FEW_WORDS:
        # Only some words of a long query are looked up, so `unknown` does not have them all.
        with reading() as reader:
            counts = reader.frequencies({token.whole for token in rest})
        rest = [token for token in rest if token.unspaced or counts.get(token.whole)]
    return recall(" ".join(token.whole for token in rest)) if rest else found
