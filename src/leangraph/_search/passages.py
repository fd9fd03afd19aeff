"""Searches whose query is a passage of a conversation, not a question."""

from collections.abc import Callable

from leangraph._text.words import query_tokens
from leangraph.results import Found, Hit


def touched_on(text: str, recall: Callable[[str], Found[Hit]]) -> Found[Hit]:
    """The facts that a passage touches on, even with one word among many.

    `recall` takes a query whose words are mostly found nowhere to be off the memory's topic. A
    passage always has such words, so it is tried again without them.
    """
    found = recall(text)
    if found.hits or not found.unknown:
        return found
    unknown = set(found.unknown)
    rest = " ".join(token.whole for token in query_tokens(text) if token.whole not in unknown)
    return recall(rest) if rest else found
