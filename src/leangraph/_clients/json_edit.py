"""Changes one value of a JSON config file, and keeps every other byte, comments included."""

import json
import re
from typing import Any, NamedTuple

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
# An unclosed string or comment matches too, so that it is scanned once. `json` then refuses it.
_COMMENT = re.compile(_STRING + r"|//[^\r\n]*|/\*.*?\*/|(/\*.*)", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[\]}])")
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()

Keys = tuple[str | int, ...]


class _Member(NamedTuple):
    start: int
    value_start: int
    end: int
    value: Any


def _blanked(text: str, pattern: re.Pattern[str]) -> str:
    """Replace comments or trailing commas with spaces, so that positions stay the same."""
    return pattern.sub(lambda m: m[0] if m.lastindex else re.sub(r"[^\r\n]", " ", m[0]), text)


class JsonFile:
    """The text of a JSON object. A value in it is named by the keys and indexes that lead to it.

    It raises `ValueError` for other text, and where a key leads through something else than an
    object.
    """

    def __init__(self, text: str, *, comments: bool) -> None:
        self._comments = comments
        self._newline = "\r\n" if "\r\n" in text else "\n"
        code = _blanked(text, _COMMENT) if comments else text
        if not code.strip():
            filler = f"{self._newline if text.strip() else ''}{{}}{self._newline}"
            text, code = text + filler, code + filler
        self.text, self._code = text, code
        self._json = _blanked(code, _TRAILING_COMMA) if comments else code
        if not isinstance(value := json.loads(self._json), dict):
            raise ValueError("it is not a JSON object")
        indent = re.search(r'^([ \t]+)"', code, re.MULTILINE)
        self._indent = indent[1] if indent else "  "
        start = self._json.index("{")
        self._root = _Member(start, start, len(self._json.rstrip()), value)

    def get(self, *keys: str | int) -> Any:
        member = self._find(keys)
        return member and member.value

    def with_value(self, keys: Keys, value: object) -> "JsonFile":
        """Missing objects and lists on the way are made. An index past a list's end appends."""
        *way, last = keys
        if member := self._find(keys):
            dumped = self._dumped(value, len(keys))
            return self._with(self.text[: member.value_start] + dumped + self.text[member.end :])
        parent = self._find(tuple(way))
        if parent is None or parent.value is None:
            return self.with_value(tuple(way), [value] if isinstance(last, int) else {last: value})
        label = "" if isinstance(last, int) else f"{json.dumps(last, ensure_ascii=False)}: "
        new = f"{self._newline}{self._indent * len(keys)}{label}{self._dumped(value, len(keys))}"
        at, others = parent.value_start + 1, list(self._members(parent).values())
        if others and isinstance(last, int):
            at, new = others[-1].end, f",{new}"
        elif others:  # A new key goes first, where no other line needs a comma added.
            new += ","
        elif self.text[at] in "]}":
            new += self._newline + self._indent * len(way)
        return self._with(self.text[:at] + new + self.text[at:])

    def without(self, keys: Keys) -> "JsonFile":
        """Also without what this leaves empty, and without a key's second occurrence."""
        if (member := self._find(keys)) is None:
            return self
        rest = self._with(self._text_without(member))
        if isinstance(keys[-1], str) and rest._find(keys):
            return rest.without(keys)
        parent = rest._find(keys[:-1])
        assert parent is not None
        # The text is what counts, because a comment in there must stay.
        is_empty = not rest.text[parent.value_start + 1 : parent.end - 1].strip()
        return rest.without(keys[:-1]) if is_empty and len(keys) > 1 else rest

    def _with(self, text: str) -> "JsonFile":
        return JsonFile(text, comments=self._comments)

    def _find(self, keys: Keys) -> _Member | None:
        member: _Member | None = self._root
        for depth, key in enumerate(keys):
            if member is None or member.value is None:
                return None
            kind, name = (list, "a list") if isinstance(key, int) else (dict, "an object")
            if not isinstance(member.value, kind):
                raise ValueError(f"its {keys[depth - 1]} is not {name}")
            member = self._members(member).get(key)
        return member

    def _text_without(self, member: _Member) -> str:
        text, code = self.text, self._code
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

    def _members(self, parent: _Member) -> dict[str | int, _Member]:
        def skip(at: int) -> int:
            return _GAP.match(self._json, at).end()  # type: ignore[union-attr]

        members: dict[str | int, _Member] = {}
        end = parent.value_start + 1
        while self._json[start := skip(end)] not in "]}":
            key, end = len(members), start
            if isinstance(parent.value, dict):
                key, end = _DECODER.raw_decode(self._json, start)
            value, end = _DECODER.raw_decode(self._json, value_start := skip(end))
            members[key] = _Member(start, value_start, end, value)
        return members

    def _dumped(self, value: object, depth: int) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", self._newline + self._indent * depth)
