"""Stored text made safe to keep, and safe to show inside an answer."""

import json
import re
import unicodedata
from itertools import islice

# The patterns that plain text never needs stay strings, because compiling them delays a hook.
_UNSTORABLE = "[\x00\ud800-\udfff]"
LINE_BREAK = re.compile("\r\n|[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
# Control codes, marks that reorder text, lone surrogates, and "tag" characters. Tags spell ASCII
# that a model reads and a person cannot see; their only proper use is in flags such as Scotland's.
_UNSAFE = (
    "(?P<flag>\U0001f3f4\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f)"
    "|[\x00-\x08\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)
_BRACKETS = "<\u02c2\u1438\u2039\u226e\u227a\u2329\u276c\u276e\u2770\u27e8\u29fc\u3008\ufe64\uff1c"
_BRACKET_AND_REST = f"[{_BRACKETS}]([^{_BRACKETS}]*)"
_SLASHES = "/\u1735\u2041\u2044\u2215\u2571\u27cb\u29f8\u2cc6\u2f03\u3033\u30ce\u31d3\u4e3f\uff0f"
# Letters and symbols that draw nothing, the backslash of `<\/`, and what `one_line` puts in.
_SKIPPED = "\u115f\u1160\u3164\uffa0\u2800\\\ufffd⏎"
_FRAME = re.compile(r'[\[\]"›]|->| -\S|, |^[\s#(!-]|\s$|^$')


def storable(text: str) -> str:
    """Text with U+FFFD for each NUL and lone surrogate, which databases and model APIs reject."""
    if text.isascii() and "\x00" not in text:
        return text
    return re.sub(_UNSTORABLE, "\ufffd", text)


def one_line(text: str) -> str:
    """Text that cannot start a line of its own or steer a terminal.

    Every stored string in an answer goes through this, directly or by `label` or `quoted`.
    """
    if text.isprintable():
        return text
    return re.sub(_UNSAFE, lambda match: match["flag"] or "\ufffd", LINE_BREAK.sub(" ⏎ ", text))


def as_json(value: object, indent: int | None = None) -> str:
    """JSON that parses to the exact value, with escapes for all that `one_line` would replace."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return text if text.isprintable() else re.sub(_UNSAFE, lambda m: json.dumps(m[0])[1:-1], text)


def without_tags(line: str) -> str:
    """A line in which nothing looks like a closing tag or `<memory>`, however it is disguised."""
    if line.isascii() and "<" not in line:
        return line
    return re.sub(_BRACKET_AND_REST, lambda m: f"&lt;{m[1]}" if _reads_as_tag(m[1]) else m[0], line)


def _reads_as_tag(rest: str) -> bool:
    visible = (c for c in rest if c not in _SKIPPED and unicodedata.category(c)[0] not in "CMZ")
    start = "".join(islice(visible, 6))
    # A letter of another alphabet may look like any of ours.
    letters = "".join(c if c.isascii() or not c.isalpha() else "?" for c in start.lower())
    disguised = len(letters) == 6 and all(
        seen in (wanted, "?") for seen, wanted in zip(letters, "memory", strict=True)
    )
    plain = unicodedata.normalize("NFKC", start).lower()
    return start.startswith(tuple(_SLASHES)) or disguised or plain.startswith("memory")


def quoted(text: str, most: int = 120) -> str:
    """Text in quotes, for a message."""
    shown = text if len(text) <= most else text[: most - 1] + "…"
    return one_line(json.dumps(shown, ensure_ascii=False))


def label(name: str) -> str:
    """A name, type or id: bare, or quoted if it could be mistaken for the markup of an answer."""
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
