"""Standard input and output: encodings, colour, progress and questions."""

import io
import os
import re
import sys
import time
from contextlib import suppress
from typing import Any, TextIO

from leangraph._limits import INPUT_BYTES
from leangraph._text.decoding import decode
from leangraph._text.display import without_passwords
from leangraph.errors import InputError

_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = "1", "2", "31", "32", "33", "36"
# Stored text never starts a line of an answer, so it cannot pick its own colour.
_STYLES = (
    (r"^## .*|^#\d+", _BOLD),
    (r"^  \+ .*", _GREEN),
    (r"^  - .*", _RED),
    (r"^  ~ .*|^Remedy:|^Not taken:", _YELLOW),
    (r"^  score .*|^\(.*\)$", _DIM),
    (r"(?<=^- )\w+(?= \[)", _CYAN),
)


def use_utf8() -> None:
    """Pipes on Windows, and under a bare C locale, would reject most of the world's text."""
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # The caller has closed it.
            setattr(sys, name, io.TextIOWrapper(io.BytesIO(), "utf-8", "replace"))
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def _takes_colour(stream: TextIO) -> bool:
    # The classic Windows console shows escape codes as text; the newer ones announce themselves.
    capable = os.name != "nt" or not {"WT_SESSION", "TERM_PROGRAM"}.isdisjoint(os.environ)
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return capable and wanted and _is_terminal(stream)


def show(text: str) -> None:
    """Print an answer, in colour where that is welcome."""
    if _takes_colour(sys.stdout):
        for pattern, style in _STYLES:
            text = re.sub(pattern, f"\x1b[{style}m\\g<0>\x1b[0m", text, flags=re.MULTILINE)
    print(text)


def complain(message: str) -> None:
    name = f"\x1b[{_RED}mleangraph:\x1b[0m" if _takes_colour(sys.stderr) else "leangraph:"
    print(name, without_passwords(message), file=sys.stderr)


def flush_or_drop_output() -> None:
    """Otherwise Python would retry a failed flush at exit, and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def is_piped() -> bool:
    return sys.stdin is not None and not sys.stdin.isatty()


class LimitedInput(io.RawIOBase):
    """Standard input, which raises `InputError` as soon as it has given over `limit` bytes."""

    def __init__(self, limit: int) -> None:
        if sys.stdin is None:
            raise InputError("Standard input is closed, so there is nothing to read.")
        # Unbuffered: a thread that waits on the buffer's lock would crash the interpreter's exit.
        self._stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
        self._limit, self._total = limit, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer) or 0  # type: ignore[union-attr]
        self._total += count
        if self._total > self._limit:
            raise InputError(
                f"Standard input is over the limit of {self._limit >> 20} MB. "
                "Send less, or save it as a file for `leangraph import`."
            )
        return int(count)


def read_input() -> str:
    return decode(LimitedInput(INPUT_BYTES).readall(), "Standard input").replace("\r\n", "\n")


def as_text(words: list[str]) -> str:
    """Under an ASCII locale, Python passes an argument's other bytes on undecoded."""
    text = " ".join(words)
    return decode(os.fsencode(text), "The text") if re.search("[\udc80-\udcff]", text) else text


def ask(question: str) -> bool | None:
    """The user's answer, or `None` if there is nobody to ask."""
    if not _is_terminal(sys.stdin):
        return None
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


class Progress:
    """A count on stderr, once work has taken a second: in place on a terminal, else in lines."""

    def __init__(self, doing: str, *, quiet: bool, as_bar: bool = False) -> None:
        self._doing, self._quiet, self._as_bar = doing, quiet, as_bar
        self._due = time.monotonic() + 1
        self._width = 0

    def __call__(self, done: int, total: int | None = None) -> None:
        if done == total:
            self.clear()
        elif not self._quiet and time.monotonic() >= self._due:
            line = f"{self._doing}: {done:,}" + (f" of {total:,}" if total else "")
            if self._as_bar and total:
                line = f"{self._doing}: [{'#' * (20 * done // total):<20}] {done / total:.0%}"
            in_place = _is_terminal(sys.stderr)
            print(line, end="\r" if in_place else "\n", file=sys.stderr, flush=True)
            self._width = len(line) if in_place else 0
            self._due = time.monotonic() + (0.1 if in_place else 5)

    def clear(self) -> None:
        if self._width:
            print(" " * self._width, end="\r", file=sys.stderr, flush=True)
            self._width = 0
