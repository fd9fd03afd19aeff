"""What a client's tool call does: the files that it reads or edits, and the command it runs."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file")
_SCRIPT_KEYS = ("command", "cmd", "input", "patch", "patchText")
_PATCHED = re.compile(r"^\*\*\* (?:Add File|Update File|Delete File|Move to): (.+)", re.MULTILINE)
# Codex has no tool that reads a file, so its model runs one of these.
_READER = re.compile(r"(?:^|[\n;&|(])[ \t]*(?:bat|cat|head|nl|sed|tail|Get-Content) ([^\n;&|)]*)")
_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s'"<>]+)""")
_MOST_NAMES = 100
_SHELLS = {
    *("bash", "exec_command", "powershell", "run_in_terminal", "run_shell_command", "shell"),
}
_EDITORS = {
    *("apply_patch", "create", "create_file", "delete", "edit", "edit_notebook_file"),
    *("insert_edit_into_file", "multi_replace_string_in_file", "multiedit", "notebookedit"),
    *("patch", "replace", "replace_string_in_file", "strreplace", "write", "write_file"),
}


def touched_files(arguments: object, folder: Path) -> tuple[Path, ...]:
    """The existing files that the arguments name. Relative names start at `folder`."""
    paths = _paths(islice(_names(given := _as_dict(arguments)), _MOST_NAMES), given, folder)
    # Unlike `Path.is_file`, this is false for a name that is too long.
    return tuple(filter(os.path.isfile, paths))


def edited_files(tool: str, arguments: object, folder: Path) -> tuple[Path, ...]:
    """The files that the call would write or delete, whether or not they exist."""
    given = _as_dict(arguments)
    if tool.lower() in _EDITORS:
        return _paths(_names(given, read=False), given, folder)
    # Codex also takes a patch as a shell command.
    command = command_of(tool, given)
    return _paths(_patched(command) if "apply_patch" in command else (), given, folder)


def command_of(tool: str, arguments: object) -> str:
    given = _as_dict(arguments) if tool.lower() in _SHELLS else {}
    return next((text for key in _SCRIPT_KEYS if isinstance(text := given.get(key), str)), "")


def _as_dict(arguments: object) -> dict[str, object]:
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    if isinstance(arguments, str):
        return {"input": arguments}
    return arguments if isinstance(arguments, dict) else {}


def _paths(names: Iterable[str], arguments: dict[str, object], folder: Path) -> tuple[Path, ...]:
    if isinstance(workdir := arguments.get("workdir"), str):
        folder = folder / workdir
    return tuple(dict.fromkeys(folder / name for name in names if name and "\0" not in name))


def _patched(patch: str) -> Iterator[str]:
    return (name.strip() for name in _PATCHED.findall(patch))


def _names(arguments: dict[str, object], *, read: bool = True) -> Iterator[str]:
    for key, value in arguments.items():
        if key in _PATH_KEYS and isinstance(value, str):
            yield value
        elif key in _SCRIPT_KEYS and isinstance(value, str):
            yield from _patched(value)
            for words in _READER.findall(value) if read else ():
                yield from map("".join, _WORD.findall(words))
        elif key == "replacements" and isinstance(value, list):  # VS Code's edit of several files
            for item in value:
                if isinstance(item, dict) and isinstance(name := item.get("filePath"), str):
                    yield name
