"""Text from files as editors and shells really save them, even in several encodings at once."""

import codecs
import re
from collections.abc import Iterator

# Where UTF-16 begins in the middle of a line: PowerShell appended to a file with no last newline.
_GLUED_UTF16 = re.compile(rb'(?:\xff\xfe)?\{\x00["\s]\x00')
_UNDECODED = re.compile("[\udc80-\udcff]")


def decode(data: bytes) -> tuple[str, list[int]]:
    """The text, and the numbers of the lines in which some bytes had to be read as Windows-1252."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        text = data.decode("utf-32", "replace")
    elif b"\0" in data:
        text = "".join(_mixed(data))
    else:
        text = data.decode("utf-8", "surrogateescape")
    guessed = []
    if not text.isascii():
        text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
        if _UNDECODED.search(text):
            guessed = [n for n, line in enumerate(text.split("\n"), 1) if _UNDECODED.search(line)]
            text = _UNDECODED.sub(_as_windows, text)
    return (text.replace("\r", "\n") if "\n" not in text else text), guessed


def _as_windows(match: re.Match[str]) -> str:
    byte = ord(match[0]) - 0xDC00
    return bytes([byte]).decode("cp1252", "ignore") or chr(byte)


def _mixed(data: bytes) -> Iterator[str]:
    at, wide = 0, None
    while at < len(data):
        wide = _utf16_kind(data[at : at + 4], wide)
        if wide:
            newline, end = "\n".encode(wide), at
            while (end := data.find(newline, end)) >= 0 and (end - at) % 2:
                end += 1
            end = len(data) if end < 0 else end + 2
            yield data[at:end].decode(wide, "replace")
        else:
            end = data.find(b"\n", at) + 1 or len(data)
            glued = _GLUED_UTF16.search(data, at + 1, end)
            end = glued.start() if glued else end
            yield data[at:end].decode("utf-8", "surrogateescape") + ("\n" if glued else "")
        at = end


def _utf16_kind(start: bytes, previous: str | None) -> str | None:
    """Which UTF-16 a line is in, if any, judged by its first bytes and by the line before."""
    if start.startswith(codecs.BOM_UTF16_LE):
        return "utf-16-le"
    if start.startswith(codecs.BOM_UTF16_BE):
        return "utf-16-be"
    zeros = [byte == 0 for byte in start]
    if zeros[:2] == [False, True] and zeros[2:3] != [True]:
        return "utf-16-le"
    if zeros[:2] == [True, False]:
        return "utf-16-be"
    return None if start[:1] in (b"{", b"[") or start.startswith(codecs.BOM_UTF8) else previous
