"""Which files a client's tool call read or edited."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file")
_SCRIPT_KEYS = ("command", "cmd", "input", "patch", "patchText")
_PATCHED = re.compile(r"^\*\*\* (?:Add File|Update File|Move to): (.+)", re.MULTILINE)
# Codex has no tool that reads a file, so its model runs one of these.
_READER = re.compile(r"(?:^|[\n;&|(])[ \t]*(?:bat|cat|head|nl|sed|tail|Get-Content) ([^\n;&|)]*)")
_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s'"<>]+)""")
_MOST_NAMES = 100


def touched_files(arguments: object, folder: Path) -> tuple[Path, ...]:
    """The existing files that the arguments name. Relative names start at `folder`."""
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    if isinstance(arguments, str):
        arguments = {"input": arguments}
    if not isinstance(arguments, dict):
        return ()
    if isinstance(workdir := arguments.get("workdir"), str):
        folder = folder / workdir
    paths = dict.fromkeys(folder / name for name in islice(_names(arguments), _MOST_NAMES))
    # Unlike `Path.is_file`, this is false for a name that is too long.
    return tuple(filter(os.path.isfile, paths))


def _names(arguments: dict[str, object]) -> Iterator[str]:
    for key, value in arguments.items():
        if key in _PATH_KEYS and isinstance(value, str):
            yield value
        elif key in _SCRIPT_KEYS and isinstance(value, str):
            yield from (name.strip() for name in _PATCHED.findall(value))
            for words in _READER.findall(value):
                yield from map("".join, _WORD.findall(words))
        elif key == "replacements" and isinstance(value, list):  # VS Code's edit of several files
            for item in value:
                if isinstance(item, dict) and isinstance(name := item.get("filePath"), str):
                    yield name
