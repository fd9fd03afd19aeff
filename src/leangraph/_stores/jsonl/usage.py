"""Use counts for a JSONL store. They only help ranking, so a failure to save is ignored."""

import json
import time
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime

from leangraph._stores import disk
from leangraph._stores.jsonl.file_names import Layout
from leangraph.protocols._base import Uses, count_uses

_SAVE_EVERY_SECONDS = 60


class Usage:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.counts = self._load()
        self._unsaved: list[str] = []
        self._saved_at = time.monotonic()

    def touch(self, ids: Collection[str]) -> None:
        count_uses(self.counts, ids)
        self._unsaved += ids
        if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
            self.save()

    def save(self, without: Collection[str] = ()) -> None:
        """Add our counts to those on disk. A store that was never written gets no file."""
        unsaved, self._unsaved, self._saved_at = self._unsaved, [], time.monotonic()
        if (unsaved or without) and self._layout.journal.exists():
            counts = self._load()
            count_uses(counts, unsaved)
            self.replace({id_: use for id_, use in counts.items() if id_ not in without})

    def replace(self, counts: Uses) -> None:
        self.counts, layout = counts, self._layout
        rows = {id_: [count, last.isoformat()] for id_, (count, last) in counts.items()}
        with suppress(OSError):
            access = disk.status_of(layout.graph)
            disk.write_atomically(layout.uses, [json.dumps(rows).encode()], access, layout.folder)

    def _load(self) -> Uses:
        try:
            rows = json.loads(self._layout.uses.read_bytes()).items()
            return {
                id_: (abs(int(n)), datetime.fromisoformat(at).astimezone()) for id_, (n, at) in rows
            }
        except (OSError, ValueError, TypeError, AttributeError):
            return {}
