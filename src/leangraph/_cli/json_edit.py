"""Changes one entry of a JSON config file, and keeps every other byte, comments included."""

import json
import re
from typing import Any, NamedTuple

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
# An unclosed string or comment matches too, so that it is scanned once. `json` then refuses it.
_COMMENT = re.compile(_STRING + r"|//[^\r\n]*|/\*.*?\*/|(/\*.*)", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[\]}])")
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    start: int
    value_start: int
    end: int
    value: Any


def _blanked(text: str, pattern: re.Pattern[str]) -> str:
    """Replace comments or trailing commas with spaces, so that positions stay the same."""
    return pattern.sub(lambda m: m[0] if m.lastindex else re.sub(r"[^\r\n]", " ", m[0]), text)


class Config:
    """Raises `ValueError` for text that is not a JSON object, or whose section is not one."""

    def __init__(self, text: str, section: str, *, comments: bool) -> None:
        self._comments = comments
        self._newline = "\r\n" if "\r\n" in text else "\n"
        code = _blanked(text, _COMMENT) if comments else text
        if not code.strip():
            filler = f"{self._newline if text.strip() else ''}{{}}{self._newline}"
            text, code = text + filler, code + filler
        self._text, self._code = text, code
        self._json = _blanked(code, _TRAILING_COMMA) if comments else code
        if not isinstance(json.loads(self._json), dict):
            raise ValueError("it is not a JSON object")
        indent = re.search(r'^([ \t]+)"', code, re.MULTILINE)
        self._indent = indent[1] if indent else "  "
        self._root = self._json.index("{")
        self._name, self._section = section, self._members(self._root).get(section)
        if self._section and not isinstance(self._section.value, dict | None):
            raise ValueError(f"its {section} is not an object")
        self.entries: dict[str, Any] = (self._section and self._section.value) or {}

    def with_entry(self, name: str, entry: object) -> str:
        if self._section is None:
            return self._inserted(self._root, self._name, {name: entry}, 1)
        if self._section.value is None:
            return self._replaced(self._section, {name: entry}, 1)
        if member := self._members(self._section.value_start).get(name):
            return self._replaced(member, entry, 2)
        return self._inserted(self._section.value_start, name, entry, 2)

    def without_entry(self, name: str) -> str:
        """The text without that key, even if the file has it more than once."""
        text = self._without_last(name)
        rest = Config(text, self._name, comments=self._comments)
        return rest.without_entry(name) if name in rest.entries else text

    def _without_last(self, name: str) -> str:
        assert self._section is not None
        member = self._members(self._section.value_start)[name]
        text, code = self._text, self._code
        start = len(text[: member.start].rstrip())
        # A // comment before the entry keeps its line break, or it would cover what follows.
        code_end = len(code[: member.start].rstrip())
        if start != code_end and not text[member.end :].lstrip(" \t,\r").startswith("\n"):
            start = member.start
        following = len(code) - len(code[member.end :].lstrip())
        if code[following] == ",":
            return text[:start] + text[member.end : following] + text[following + 1 :]
        kept = text[: code_end - 1] + text[code_end - 1 : start].removeprefix(",")
        return kept + text[member.end :]

    def _members(self, brace: int) -> dict[str, _Member]:
        def skip(at: int) -> int:
            return _GAP.match(self._json, at).end()  # type: ignore[union-attr]

        members, end = {}, brace + 1
        while self._json[start := skip(end)] != "}":
            name, end = _DECODER.raw_decode(self._json, start)
            value, end = _DECODER.raw_decode(self._json, value_start := skip(end))
            members[name] = _Member(start, value_start, end, value)
        return members

    def _dumped(self, value: object, depth: int) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", self._newline + self._indent * depth)

    def _replaced(self, member: _Member, value: object, depth: int) -> str:
        text = self._text
        return text[: member.value_start] + self._dumped(value, depth) + text[member.end :]

    def _inserted(self, brace: int, name: str, value: object, depth: int) -> str:
        """A new member goes first, where no other line needs a comma added."""
        head, rest = self._text[: brace + 1], self._text[brace + 1 :]
        member = f"{json.dumps(name, ensure_ascii=False)}: {self._dumped(value, depth)}"
        if self._members(brace):
            member += ","
        elif rest.startswith("}"):
            member += self._newline + self._indent * (depth - 1)
        return f"{head}{self._newline}{self._indent * depth}{member}{rest}"
