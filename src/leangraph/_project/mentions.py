"""Finds the paths and identifiers that a text names."""

import re
from typing import NamedTuple

from leangraph._project.claims import is_compound

_PLACE = re.compile(r"(.+?)(?:(?::|#L)(\d{1,9})(?:-L?(\d{1,9})|:\d+)?)?", re.DOTALL)
_CHUNK = re.compile(r"""[^\s"'`,;()<>{}|=，。、（）]+""")
_PATH_LIKE = re.compile(r"\w[/\\]|\.[A-Za-z]|\w:\d|[a-z]file$")
# Every text that has a path has one of these. Most have none, and this says so far more quickly.
_PATH_SIGN = re.compile(r"/|\\|\.[A-Za-z]|:\d|file")
_IDENTIFIER = re.compile(r"(?<![\w-])([A-Za-z_]\w{3,60})(?![\w*-])(\(\))?", re.ASCII)


class Mention(NamedTuple):
    """A path as it was written, with the line or range of lines that followed it."""

    path: str
    first: int | None = None
    last: int | None = None


def place(written: str) -> Mention:
    """Reads `path`, `path:41`, `path:41-48`, `path:41:7` and `path#L41`."""
    match = _PLACE.fullmatch(written)
    if not match or not match[2]:
        return Mention(written)
    return Mention(match[1], int(match[2]), int(match[3] or match[2]))


def places(text: str) -> list[Mention]:
    """Everything in a text that looks like a path, whether or not the file exists."""
    if not _PATH_SIGN.search(text):
        return []
    chunks = (
        chunk.partition("::")[0].strip("*[]").rstrip(".:!?") for chunk in _CHUNK.findall(text)
    )
    return [place(chunk) for chunk in dict.fromkeys(chunks) if _is_path_like(chunk)]


def _is_path_like(chunk: str) -> bool:
    return "://" not in chunk and _PATH_LIKE.search(chunk) is not None


def identifiers(text: str) -> list[str]:
    """The words, outside paths, that look like code: `max_age`, `maxAge`, `close()`."""
    prose = " ".join(chunk for chunk in text.split() if not re.search(r"[/\\]", chunk))
    prose = re.sub(r"(?<![\w.-])[\w.-]+\.[a-z]{1,4}\b(?!\()", " ", prose)
    found = _IDENTIFIER.findall(prose)
    return list(dict.fromkeys(word for word, call in found if call or is_compound(word)))
