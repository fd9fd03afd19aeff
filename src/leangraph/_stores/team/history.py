"""One history for the team's store and the personal one.

The personal store gives out every revision number. For a Change to the team's store it keeps one
with the same time and none of the team's edits. So a number means the same Change in every folder.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

import attrs

from leangraph._model import Change, Edit, net_edits
from leangraph._stores.layers import LayeredReader, Part
from leangraph.protocols import Reader

# Personal positions lie this far below the team's.
SPAN = 2**40


def stand_in(change: Change, revision: int, size: int = 0, mirrored: Iterable[str] = ()) -> Change:
    """The personal store's record of a Change that touched the team's store."""
    effects = change.effects._replace(in_repository=True, mirrored=tuple(sorted(mirrored)))
    action = f"{change.action} (in a repository's memory)"
    return attrs.evolve(change, revision=revision, size=size, effects=effects, action=action)


class TeamAndPersonalReader(LayeredReader):
    """The first part is the team's."""

    def __init__(self, parts: Sequence[Part]) -> None:
        super().__init__(parts, SPAN)
        self._team, self._personal = (part.reader for part in parts)
        self.revision = self._personal.revision
        self._shares = _ChangesByTime(self._team)

    def changes(
        self, *, about: Collection[str] | None = None, limit: int | None = None, **range_: Any
    ) -> Iterable[Change]:
        found = self._personal.changes(**range_)
        if about is not None:
            own = {change.revision for change in self._personal.changes(about=about, **range_)}
            times = {change.time for change in self._team.changes(about=about)}
            found = (change for change in found if change.revision in own or change.time in times)
        return islice(map(self._whole, found), limit)

    def _whole(self, change: Change) -> Change:
        if (share := self._shares.of(change)) is None:
            return change
        size = sum(one.size - len(one.effects.mirrored) for one in (change, share))
        return attrs.evolve(share, revision=change.revision, size=max(size, 0))

    def edits(self, revision: int, *, about: Collection[str] | None = None) -> Iterable[Edit]:
        edits: list[Edit] = []
        for change in self._personal.changes(after=revision - 1, before=revision + 1):
            for part, share in zip(self.parts, (self._shares.of(change), change), strict=True):
                mirrored = set(share.effects.mirrored) if share else ()
                own = part.reader.edits(share.revision, about=about) if share else ()
                edits += (
                    Edit(*(record and part.shown(record) for record in (edit.before, edit.after)))
                    for edit in net_edits(own)
                    if edit.record.key not in mirrored
                )
        # A move is a removal from one store and an addition to the other.
        removed = {edit.record.key: edit.before for edit in edits if edit.after is None}
        added = {edit.record.key for edit in edits if edit.after}
        return [
            Edit(edit.before or removed.get(edit.record.key), edit.after)
            for edit in edits
            if edit.after or edit.record.key not in added
        ]

    def uses(self, ids: Collection[str]) -> Mapping[str, tuple[int, datetime]]:
        return {**self._personal.uses(ids), **self._team.uses(ids)}


class _ChangesByTime:
    """Reads the team's history only as far back as it must."""

    def __init__(self, team: Reader) -> None:
        self._team = team
        self._seen: dict[datetime, Change] = {}
        self._before: int | None = None

    def of(self, change: Change) -> Change | None:
        while change.effects.in_repository and change.time not in self._seen and self._before != 0:
            page = list(self._team.changes(before=self._before, limit=200))
            self._seen.update((share.time, share) for share in page)
            self._before = page[-1].revision if page else 0
        return self._seen.get(change.time) if change.effects.in_repository else None
