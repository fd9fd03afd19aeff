"""What a write may hold: the limits that callers choose, and the fixed ones."""

from typing import Any

import attrs

from leangraph.errors import InputError

# Fixed limits sit far above real use. They exist so that a runaway caller is refused quickly.
QUERY_CHARS = 10_000
NAME_CHARS = 1_000
BATCH_ITEMS = 50_000
TAGS = 100
METADATA_CHARS = 1_000_000
NESTING = 64
LINE_BYTES = 64 * 1024 * 1024
# A text or a prompt on standard input.
INPUT_BYTES = 16 * 1024 * 1024
# One imported JSON line or document, which is held in memory whole, and any import from a pipe.
DOCUMENT_BYTES = 256 * 1024 * 1024
LOCK_SECONDS = 60.0
# How long to wait for a file that an editor, a virus scanner or a sync client has open.
HELD_FILE_SECONDS = 10.0


def too_deep(value: object) -> bool:
    """Whether JSON data is nested past `NESTING`, or holds itself."""
    level = [value]
    for _ in range(NESTING + 1):
        groups = {id(item): item for item in level if isinstance(item, dict | list | tuple)}
        level = [v for g in groups.values() for v in (g.values() if isinstance(g, dict) else g)]
        if not level:
            return False
    return True


def _at_least_zero(_: object, field: "attrs.Attribute[Any]", value: object) -> None:
    if value is not None and (type(value) is not int or value < 0):
        raise InputError(f"Limits.{field.name} must be a whole number or None, not {value!r}.")


@attrs.frozen(kw_only=True)
class Limits:
    """Limits on new writes; what is already stored is kept whole. `None` lifts a limit.

    Attributes:
        fact_chars: The longest fact. While it is set, a fact is also a single line.
        facts_per_entity: Past this count, an entity's oldest dated facts are archived.
        note_chars: The longest note or snippet. These may span lines.
        backups_kept: How many daily backups a JSONL or SQLite store keeps.
        refuse_credentials: Whether text holding an unmistakable credential is refused.
    """

    fact_chars: int | None = attrs.field(default=300, validator=_at_least_zero)
    facts_per_entity: int | None = attrs.field(default=15, validator=_at_least_zero)
    note_chars: int | None = attrs.field(default=4_000, validator=_at_least_zero)
    backups_kept: int | None = attrs.field(default=7, validator=_at_least_zero)
    refuse_credentials: bool = True
