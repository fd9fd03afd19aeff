"""Copies of the graph file and journal: one a day, and one before anything drastic."""

import os
import shutil

from leangraph._model import now
from leangraph._stores import backups as rules
from leangraph._stores import disk
from leangraph._stores.jsonl.file_names import Layout


def names(layout: Layout) -> list[str]:
    found = layout.backups.iterdir() if layout.backups.is_dir() else ()
    return rules.newest_first(path.name for path in found)


def take(layout: Layout, reason: str, graph: bytes, access: os.stat_result | None) -> str:
    return _copy(layout, rules.timed_name(names(layout), now(), reason), graph, access)


def _copy(layout: Layout, name: str, graph: bytes, access: os.stat_result | None) -> str:
    """The copy appears whole or not at all."""
    disk.make_folder(layout.backups, access)
    staged, copy = disk.staged_path(layout.folder), layout.backup(name)
    try:
        disk.make_folder(staged, access)
        disk.write(staged / copy.graph.name, [graph], access)
        if journal := disk.read(layout.journal):
            disk.write(staged / copy.journal.name, [journal], access)
        disk.rename(staged, copy.folder)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    disk.sync_folder(layout.backups)
    return name


def take_daily(
    layout: Layout, graph: bytes, access: os.stat_result | None, kept: int | None
) -> None:
    if graph and (name := rules.due_daily(names(layout), now(), kept)):
        _copy(layout, name, graph, access)
        rotate(layout, kept)


def rotate(layout: Layout, kept: int | None) -> None:
    for name in rules.expired(names(layout), kept):
        shutil.rmtree(layout.backups / name, ignore_errors=True)
