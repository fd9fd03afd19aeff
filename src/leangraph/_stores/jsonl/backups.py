"""Copies of the graph file and journal: one a day, and one before anything drastic."""

import os
import re
import shutil
from datetime import datetime

from leangraph._model import now
from leangraph._stores.jsonl import disk
from leangraph._stores.jsonl.layout import Layout

_DAILY = re.compile(r"\d{4}-\d\d-\d\d")
_MANUAL = re.compile(r".*-manual")


def names(layout: Layout) -> list[str]:
    found = layout.backups.iterdir() if layout.backups.is_dir() else ()
    return sorted((path.name for path in found if _DAILY.match(path.name)), reverse=True)


def take(layout: Layout, name: str, graph: bytes, like: os.stat_result | None) -> str:
    """The copy appears whole or not at all."""
    disk.make_folder(layout.backups, like)
    staged, copy = disk.staged_path(layout.folder), layout.backup(name)
    try:
        disk.make_folder(staged, like)
        disk.write(staged / copy.graph.name, [graph], like)
        if journal := disk.read(layout.journal):
            disk.write(staged / copy.journal.name, [journal], like)
        disk.rename(staged, copy.folder)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    disk.sync_folder(layout.backups)
    return name


def stamped(reason: str) -> str:
    return f"{datetime.strftime(now(), '%Y-%m-%dT%H%M%S.%f')}-{reason}"


def take_daily(layout: Layout, graph: bytes, like: os.stat_result | None, kept: int | None) -> None:
    today = now().date().isoformat()
    if graph and kept != 0 and not (layout.backups / today).exists():
        take(layout, today, graph, like)
        rotate(layout, kept)


def rotate(layout: Layout, kept: int | None) -> None:
    """Copies of an odd original or of a damaged journal are never rotated out."""
    for kind in (_DAILY, _MANUAL) if kept else ():
        for name in [name for name in names(layout) if kind.fullmatch(name)][kept:]:
            shutil.rmtree(layout.backups / name, ignore_errors=True)
