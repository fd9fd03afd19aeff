"""Finds the folder that `--project` means. A server's working folder is often not the project."""

import logging
import os
from pathlib import Path

from leangraph import InputError
from leangraph.programs import announced_folder

_log = logging.getLogger("leangraph")
ASK_FOR_PROJECT = "pass `project`, the absolute path of the folder that you work in"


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
    return announced_folder()


def if_folder(path: str) -> Path | None:
    return Path(path).absolute() if os.path.isdir(path) else None  # noqa: PTH112
