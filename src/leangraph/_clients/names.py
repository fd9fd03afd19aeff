"""The names by which a user may call a client."""

import re
from collections.abc import Mapping
from typing import TypeVar

from leangraph._text.display import quoted
from leangraph.errors import InputError

T = TypeVar("T")

_ALIASES = {
    "claude": "claude-code",
    "codex-cli": "codex",
    "copilot": "vscode",
    "gemini-cli": "gemini",
    "mimo": "mimo-code",
    "mimocode": "mimo-code",
    "vs-code": "vscode",
}


def named(given: str, known: Mapping[str, T]) -> T:
    name = re.sub(r"[\s_]", "-", given.lower())
    if (name := _ALIASES.get(name, name)) not in known:
        raise InputError(f"No client {quoted(name, 40)}. Pick one of: {', '.join(known)}.")
    return known[name]
