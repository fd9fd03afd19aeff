"""Where a team's store is, and which files it has."""

import os
from collections.abc import Iterator
from pathlib import Path

from leangraph._project.git_config import is_trusted
from leangraph.errors import StoreError

NAME = ".leangraph"
FORMAT = 1
FORMAT_FILE = "format"
LOCAL = "local"
ENTITIES, RELATIONS, FACTS, LINKS, DELETED = "entities", "relations", "facts", "links", "deleted"
FOLDERS = (ENTITIES, RELATIONS, FACTS, LINKS, DELETED)

_FIRST_FILES = {
    ".gitignore": f"/{LOCAL}/\n",
    "README.md": (
        "This folder is the team's memory, kept by leangraph. Each file in `facts/` is one fact.\n"
        "You can edit or delete a file by hand, or add a Markdown file that holds one sentence.\n"
        "Empty files stand for what was deleted, so that a merge cannot bring it back.\n"
    ),
    FORMAT_FILE: f"{FORMAT}\n",
}


def is_team_store(folder: Path) -> bool:
    """Whether this is a team's store. A link is not: a repository could point it anywhere."""
    return os.path.isfile(folder / FORMAT_FILE) and not folder.is_symlink()  # noqa: PTH113


def find(top: Path) -> Path | None:
    """The store of a git checkout. A worktree that has none uses its main checkout's.

    One that belongs to another account is ignored, as git ignores such a repository.
    """
    return next((folder for folder in candidates(top) if _is_usable(folder)), None)


def candidates(top: Path) -> Iterator[Path]:
    """Where `find` looks, in order."""
    yield top / NAME
    try:
        own = top / (top / ".git").read_text("utf-8").removeprefix("gitdir:").strip()
        shared = (own / (own / "commondir").read_text("utf-8").strip()).resolve()
    except (OSError, ValueError):
        return
    yield shared.parent / NAME


def _is_usable(folder: Path) -> bool:
    return is_team_store(folder) and is_trusted(folder.parent, folder)


def create(folder: Path) -> None:
    """Make a team's store, or add the files that it lacks."""
    if folder.is_symlink():
        raise StoreError(f"{folder} is a link. Remove it first.", written=False)
    try:
        folder.mkdir(exist_ok=True)
        for name, text in _FIRST_FILES.items():
            if not os.path.lexists(folder / name):
                (folder / name).write_bytes(text.encode())
    except OSError as error:
        raise StoreError(f"Cannot create {folder}: {error.strerror}.", written=False) from error
