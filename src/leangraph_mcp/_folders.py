"""Finds the folder that `--project` means. A server's working folder is often not the project."""

import logging
import os
from pathlib import Path

from leangraph import InputError

_log = logging.getLogger("leangraph")


def named_folder(project: str) -> Path | None:
    """The folder given to `--project`. For `auto`, the one in the client's variables, if any."""
    if project != "auto":
        folder = os.path.expandvars(os.path.expanduser(project))  # noqa: PTH111
        if found := if_folder(folder):
            return found
        if "${" not in folder:
            raise InputError(f"--project takes a folder or auto; {project!r:.200} is neither.")
        # An editor with no folder open passes ${workspaceFolder} on as it is.
        _log.warning("The client did not fill in %s, so the project is auto.", project)
    cursor = os.environ.get("WORKSPACE_FOLDER_PATHS", "")
    named = (os.environ.get("CLAUDE_PROJECT_DIR", ""), cursor, cursor.partition(",")[0])
    return next(filter(None, map(if_folder, named)), None)


def if_folder(path: str) -> Path | None:
    return Path(path).absolute() if os.path.isdir(path) else None  # noqa: PTH112
