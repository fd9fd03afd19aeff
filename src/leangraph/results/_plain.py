"""Records and results as JSON data, for `--json` and the web UI."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import attrs

from leangraph._model import Effects, Fact
from leangraph.results._values import Answer

_INTERNAL = ("position", "unknown_keys")


def plain(value: Any) -> Any:
    """Every public field under its own name. An answer's text is left out."""
    if attrs.has(type(value)):
        names = [field.alias or field.name for field in attrs.fields(type(value))]
        if isinstance(value, Answer):
            names.remove("text")
        if isinstance(value, Fact):
            names.append("state")
        return {name: plain(getattr(value, name)) for name in names if name not in _INTERNAL}
    if isinstance(value, Effects):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.isoformat() if isinstance(value, datetime) else value
