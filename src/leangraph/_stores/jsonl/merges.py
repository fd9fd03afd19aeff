"""Keeps a git conflict in the graph file from bringing back what one side deleted."""

import subprocess
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from leangraph._model import Change, Entity, Fact, Record, Relation
from leangraph._stores.conflicts import has_conflict, sides_of
from leangraph._stores.jsonl.parsing import Content, GraphFile, parse
from leangraph._stores.jsonl.scanning import STRICT
from leangraph._text.decoding import decode_keeping_bytes
from leangraph._text.display import counted

# An entity's name, an entity's name with a fact's text, or "" twice with a relation's key.
Item = tuple[str, ...]


def leave_out_deleted(
    graph: Path,
    data: bytes,
    file: GraphFile,
    content: Content,
    records: Iterable[Record],
    history: Iterable[Change],
) -> None:
    """Take out of `file` and `content` what only one side has because the other deleted it.

    The sides are those of a conflict, or the repeated lines that keeping both of them leaves.
    `history` has the Changes that led to `records`, newest first.
    """
    text = decode_keeping_bytes(data)
    if has_conflict(text):
        ours, theirs, shown = (_items(side.encode("utf-8", "replace")) for side in sides_of(text))
        disputed = ours ^ theirs
        # What the common ancestor had, one side has deleted. What it lacked, one side has added.
        ancestor = _items(_ancestor(graph)) or shown
        deleted = disputed & (ancestor or _deleted_here(records, history))
    else:
        deleted = file.disputed & _deleted_here(records, history)
    for name, node in list(content.entities.items()):
        kept = [text for text in node.texts if (name, text) not in deleted]
        at = file.entity_lines[name]
        if (name,) in deleted and not kept:
            del content.entities[name], file.entity_lines[name]
            file.lines[at] = None
        elif kept != node.texts:
            node.texts = kept
            record = STRICT.decode((file.lines[at] or b"").decode())
            file.lines[at] = file.encode({**record, "observations": kept})
    for key in [key for key in content.relations if ("", "", key) in deleted]:
        del content.relations[key]
        file.lines[file.relation_lines.pop(key)] = None
    if facts := sum(len(item) == 2 for item in deleted):
        file.problems.append(
            f"{graph.name} still has {counted(facts, 'fact')} that one side of a merge deleted. "
            "They stay deleted, and the next write removes them."
        )


def _items(data: bytes) -> set[Item]:
    _, content = parse(data, "")
    facts = ((name, text) for name, node in content.entities.items() for text in node.texts)
    return {*zip(content.entities), *facts, *(("", "", key) for key in content.relations)}


def _ancestor(graph: Path) -> bytes:
    """The file before the two sides parted, which git keeps until the conflict is resolved."""
    command = ["git", "-c", "core.fsmonitor=false", "cat-file", "blob", f":1:./{graph.name}"]
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(
            command, cwd=graph.parent, stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
        return done.stdout
    return b""


def _deleted_here(records: Iterable[Record], history: Iterable[Change]) -> set[Item]:
    """What leangraph's own writes deleted. Lines that a git checkout removed do not count."""
    is_gone: dict[Item | None, bool] = {}
    # A text stays in the file while any scope has a fact with it.
    holders = Counter(map(_item, records))
    for change in history:
        if not change.effects.outside:
            for record in (record for edit in change.edits for record in edit.versions):
                is_gone.setdefault(_item(record), holders[_item(record)] <= 0)
        holders.subtract(_item(edit.after) for edit in change.edits)
        holders.update(_item(edit.before) for edit in change.edits)
    return {item for item, gone in is_gone.items() if item and gone}


def _item(record: Record | None) -> Item | None:
    if isinstance(record, Fact):
        return (record.entity, record.text) if record.state == "current" else None
    if isinstance(record, Relation):
        return ("", "", record.key)
    return (record.name,) if isinstance(record, Entity) else None
