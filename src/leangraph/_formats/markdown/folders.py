"""Finds the Markdown files in a folder."""

import os
from pathlib import Path

_SUFFIXES = (".md", ".markdown", ".mdc")
_RULES = (".cursorrules", ".windsurfrules", ".clinerules")
_AGENT_FOLDERS = (".claude", ".clinerules", ".cursor", ".github", ".windsurf")
_INSTALLED = ("node_modules", "site-packages", "venv", "vendor")


def is_markdown(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES or path.name in _RULES


def contents(folder: Path) -> tuple[list[Path], list[Path]]:
    """The Markdown files at any depth, and the other files and folders, which are skipped."""
    notes: list[Path] = []
    skipped: list[Path] = []
    for parent, folders, files in os.walk(folder, onerror=_fail):
        entered = sorted(name for name in folders if _is_entered(Path(parent, name)))
        skipped += [Path(parent, name) for name in sorted({*folders} - {*entered})]
        folders[:] = entered
        for path in (Path(parent, name) for name in sorted(files)):
            (notes if is_markdown(path) and path.is_file() else skipped).append(path)
    return notes, skipped


def _is_entered(folder: Path) -> bool:
    hidden = folder.name.startswith(".") and folder.name not in _AGENT_FOLDERS
    return not (hidden or folder.name in _INSTALLED or folder.is_symlink())


def _fail(error: OSError) -> None:
    raise error
