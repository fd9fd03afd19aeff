"""Stored text made safe to keep, and safe to show inside an answer."""

import json
import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
LINE_BREAK = re.compile("\r\n|[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FRAME = re.compile(r'[\[\]"›]|->| -\S|, |^[\s#(!-]|\s$|^$')


def storable(text: str) -> str:
    """Text with U+FFFD for each NUL and lone surrogate, which databases and model APIs reject."""
    if text.isascii() and "\x00" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def one_line(text: str) -> str:
    """Text that cannot start a line of its own or steer a terminal."""
    if text.isprintable():
        return text
    return _CONTROL.sub("\ufffd", LINE_BREAK.sub(" ⏎ ", text))


def quoted(text: str, most: int = 120) -> str:
    """Text in quotes, for a message."""
    shown = text if len(text) <= most else text[: most - 1] + "…"
    return one_line(json.dumps(shown, ensure_ascii=False))


def label(name: str) -> str:
    """A name or type as answers show it: bare, or quoted if it could pass for their frame."""
    if name.isprintable() and not _FRAME.search(name):
        return name
    return quoted(name, len(name))


def without_passwords(text: str) -> str:
    """A message that may repeat a URL which the user put in the wrong place."""
    in_url = r"(\w://[^\s/:@]*:)(?!password@|\d+(?:[/?\s]|$))(?:\S*(?=@)|\S*)"
    return re.sub(r"([?&]\w*password=)[^\s&]+", r"\1***", re.sub(in_url, r"\1***", text))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: list[str], most: int = 8) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
