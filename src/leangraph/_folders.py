"""The folder that a program works for."""

import os
from collections.abc import Sequence
from pathlib import Path


def working_folder() -> Path | None:
    """The current folder, or None if it has been deleted."""
    try:
        return Path.cwd()
    except FileNotFoundError:
        return None


def announced_folder() -> Path | None:
    """The project's folder, if the coding client that started this program put it in a variable."""
    cursor = os.environ.get("WORKSPACE_FOLDER_PATHS", "")
    named = (os.environ.get("CLAUDE_PROJECT_DIR", ""), cursor, cursor.partition(",")[0])
    return next((Path(name).absolute() for name in named if os.path.isdir(name)), None)  # noqa: PTH112


def client_folder(roots: Sequence[Path] = (), working: Path | None = None) -> Path | None:
    """The folder of a coding client's project. The hook and the server both ask here.

    The working folder comes last, because an agent's `cd` changes it for the hook alone.
    """
    here = working_folder()
    around = (root for root in roots if here and here.is_relative_to(os.path.realpath(root)))
    return announced_folder() or next(around, None) or next(iter(roots), None) or working or here
