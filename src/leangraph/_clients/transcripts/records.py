"""What all readers return, and the fields that all clients write alike."""

import math
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

Record = dict[str, Any]
State = dict[str, Any]
Role = Literal["user", "assistant", "command"]

# Some clients record what a hook said as a prompt, or as a part of one.
_FROM_HOOKS = re.compile(
    r"^<memory>\n.*?(?:^</memory>|\Z)|^leangraph stopped this once.*"
    r"|^leangraph: (?:nothing was saved|this prompt may)[^\n]*",
    re.DOTALL | re.MULTILINE,
)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Transcript(NamedTuple):
    """One conversation on disk. `name` is unique, and stays the same as it grows."""

    client: str
    name: str
    path: Path
    modified: float
    size: int
    # Reading may stop once `time.monotonic()` is past this, since much of a file yields nothing.
    deadline: float = math.inf


class Said(NamedTuple):
    """A prompt, an answer or a shell command. `session` is the client's id."""

    session: str
    role: Role
    text: str
    time: float
    cwd: str
    branch: str


def files(client: str, paths: Iterable[Path]) -> Iterator[Transcript]:
    for path in paths:
        with suppress(OSError):  # Clients delete their old files at any time.
            status = path.stat()
            if stat.S_ISREG(status.st_mode):
                yield Transcript(client, str(path), path, status.st_mtime, status.st_size)


def unplaced(transcript: Transcript) -> State:
    """The fields of an item, until the records give better ones."""
    return {"session": transcript.path.stem, "time": transcript.modified, "cwd": "", "branch": ""}


def said(state: State, role: Role, text: str) -> list[Said]:
    """The text as an item, placed and dated by `state`. There is none if no words are left."""
    text = _typed(text) if role == "user" else text.strip()
    if not text:
        return []
    if not text.isascii():  # JavaScript can cut an emoji in half, and SQLite refuses the half.
        text = _SURROGATE.sub("\ufffd", text)
    return [Said(state["session"], role, text, state["time"], state["cwd"], state["branch"])]


def _typed(prompt: str) -> str:
    from leangraph._search.prompts import typed_by_user

    return _FROM_HOOKS.sub("", typed_by_user(prompt)).strip()


def note(state: State, *, time: object = None, **values: object) -> None:
    """Keep those of the values that are text, since a record may lack any of them."""
    for key, value in values.items():
        if value and isinstance(value, str):
            state[key] = value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(time, str):
        with suppress(ValueError, OverflowError, OSError):
            state["time"] = datetime.fromisoformat(time).timestamp()


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_of(content: object) -> str:
    """A message's content is a string, or a list of parts of which some are text."""
    if isinstance(content, str):
        return content
    parts = (part.get("text") for part in mappings(content) if not part.get("thought"))
    return "\n".join(part for part in parts if isinstance(part, str))
