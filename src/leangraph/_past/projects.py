"""Which project a conversation belongs to."""

import os
from pathlib import Path
from typing import NamedTuple

from leangraph._model import GLOBAL
from leangraph._project.identity import find_project


class Place(NamedTuple):
    project: str
    folder: str
    repository: str


def storable(text: str) -> str:
    """The text without lone surrogates and NUL, which JSON allows and SQLite does not."""
    return text.encode(errors="replace").decode().replace("\0", " ")


def place_of(cwd: str, recorded: str | None) -> Place:
    """`recorded` is the project by the client's account, which places a deleted worktree."""
    if not Path(cwd).is_absolute() or "\0" in cwd:
        # Resolving it would give the conversation to whichever project happens to index it.
        return Place("", storable(cwd), "")
    folder = os.path.realpath(storable(cwd))
    project = find_project(Path(folder))
    repository = str(project.root) if project.working_trees() else ""
    scope = recorded if recorded and project.root is None else project.scope
    return Place(storable(scope), storable(folder), storable(repository))


def in_project(folder: Path | None) -> tuple[str, list[str]]:
    """An SQL condition, with its values, for the conversations of a folder's project, or all."""
    if folder is None:
        return "1", []
    project = find_project(folder)
    values = list(project.scopes)
    terms = ["conversations.project = ?"] * len(values)
    if project.scope != GLOBAL:
        # A scope changes with the remote, and a worktree may have been gone when it was indexed.
        for tree in project.working_trees() or [project.root or folder]:
            top = os.path.realpath(tree)
            terms.append(
                "conversations.repository = ? OR conversations.repository = ''"
                " AND instr(conversations.folder || ?, ?) = 1"
            )
            values += top, os.sep, top + os.sep
    return f"({' OR '.join(terms)})", [storable(value) for value in values]
