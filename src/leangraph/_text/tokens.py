"""A token estimate that needs no tokenizer.

Costs are in quarter tokens, so that the cost of a text is the sum of the costs of its pieces.
"""


def cost(text: str) -> int:
    """One for an ASCII character, and two more for each further UTF-8 byte of any other."""
    if text.isascii():
        return len(text)
    return 2 * len(text.encode("utf-8", "replace")) - len(text)


def estimate_tokens(text: str) -> int:
    """The estimate that every `max_tokens` is held to: 4 ASCII or 0.8 CJK characters a token."""
    return -(-cost(text) // 4)


def clip(text: str, quarters: int) -> str:
    """The start of a text that costs at most `quarters`, ending in an ellipsis if it was cut."""
    if cost(text) <= quarters:
        return text
    room = quarters - cost("…")
    if room < 0:
        return ""
    text = text[:room]
    while (over := cost(text) - room) > 0:
        text = text[: -max(1, over // 7)]
    return text + "…"
