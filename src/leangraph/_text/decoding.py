"""Turns bytes into text: UTF-8, or UTF-16 that starts with its byte-order mark."""

import codecs
import re

from leangraph.errors import InputError

NOT_TEXT = "not UTF-8 text, or UTF-16 with a byte-order mark"
_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# Valid text has no lone surrogates, so these can stand for the bytes that could not be decoded.
_KEPT_BYTE = re.compile("([\udc00-\udcff])")


def _keep_bytes(error: UnicodeError) -> tuple[str, int]:
    """Like "surrogateescape", which refuses the bytes under 128 that broken UTF-16 can have."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + b) for b in error.object[error.start : error.end]), error.end


codecs.register_error("leangraph.keep", _keep_bytes)


def encoding_of(data: bytes) -> str:
    return _MARKS.get(data[:2], "utf-8")


def decode(data: bytes, source: str) -> str:
    """The text, or an InputError that names `source` and the first line that is not text."""
    text = decode_keeping_bytes(data)
    if not is_text(text):
        line = next(n for n, line in enumerate(text.split("\n"), 1) if not is_text(line))
        raise InputError(f"{source} is {NOT_TEXT} (line {line}). Convert it to UTF-8.")
    return text


def decode_keeping_bytes(data: bytes, encoding: str | None = None) -> str:
    """For files that are read line by line. Check each line with `is_text` before using it."""
    text = data.decode(encoding or encoding_of(data), "leangraph.keep")
    text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n")
    return text if "\n" in text else text.replace("\r", "\n")


def is_text(text: str) -> bool:
    """False for undecoded bytes, and for NUL, which fills unmarked UTF-16 and binary files."""
    return "\0" not in text and (text.isascii() or not _KEPT_BYTE.search(text))


def original_bytes(text: str, encoding: str) -> bytes:
    """The bytes that `decode_keeping_bytes` made this text from."""
    parts = enumerate(_KEPT_BYTE.split(text))
    return b"".join(
        bytes([ord(part) - 0xDC00]) if n % 2 else part.encode(encoding, "backslashreplace")
        for n, part in parts
    )
