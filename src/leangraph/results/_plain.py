"""Records and results as JSON data, and as short reprs."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import attrs

from leangraph._model import Entity, Fact

_INTERNAL = ("position", "unknown_keys")
_REPR_CHARS = 60


def plain(value: Any) -> Any:
    """Every public field under its own name. An answer's text is left out."""
    if attrs.has(type(value)):
        names = [field.alias or field.name for field in attrs.fields(type(value))]
        if isinstance(value, Result) and "text" in names:
            names.remove("text")
        if isinstance(value, Fact):
            names.append("state")
        return {name: plain(getattr(value, name)) for name in names if name not in _INTERNAL}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.isoformat() if isinstance(value, datetime) else value


class Result:
    """What answers and their parts share. A repr counts a collection instead of listing it."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Every field as JSON data. Times are in ISO 8601."""
        text = getattr(self, "text", None)
        return {**({} if text is None else {"text": text}), **plain(self)}

    def to_json(self) -> str:
        """`to_dict` as JSON text."""
        return json.dumps(self.to_dict())

    def __repr__(self) -> str:
        fields = ((f, getattr(self, f.name)) for f in attrs.fields(type(self)))  # type: ignore[arg-type]
        shown = (
            f"{field.name}={_short(value)}"
            for field, value in fields
            if field.repr and value != field.default and value != {}
        )
        return f"{type(self).__name__}({', '.join(shown)})"


def _short(value: object) -> str:
    if isinstance(value, Fact):
        return f"<{value.id} {_short(value.text)}>"
    if isinstance(value, Entity):
        return f"<{_short(value.name)}>"
    if isinstance(value, tuple | Mapping):
        return f"<{len(value):,} {'item' if len(value) == 1 else 'items'}>"
    text = f"{value:.3g}" if isinstance(value, float) else repr(value)
    return text if len(text) <= _REPR_CHARS else f"{text[: _REPR_CHARS - 1]}…"
