"""The rules of backups, for any store: when one is due, its name, the order, and rotation.

A name is a UTC date (`2026-03-01`) for a daily backup, or a time and a reason
(`2026-03-01T101500.000000-manual`) for any other. The clock cannot be trusted to give the order.
So when it is behind the newest backup, a new series begins, whose number follows the date or
time (`2026-03-01_1`). Every backup of a later series counts as newer.
"""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

MANUAL = "manual"
_DAILY = ""
_NAME = re.compile(r"(\d{4}-\d\d-\d\d(?:T[\d.]+)?)(?:_(\d+))?(?:-(.+))?")


class _Backup(NamedTuple):
    series: int
    time: str
    reason: str
    name: str


def newest_first(names: Iterable[str]) -> list[str]:
    """The names that are those of backups, starting with the last one taken."""
    return [backup.name for backup in _parse(names)]


def due_daily(names: Iterable[str], now: datetime, kept: int | None) -> str | None:
    """The name for today's backup, or `None` if none is due. `names` are the existing ones."""
    existing, today = _parse(names), now.date().isoformat()
    # Looking at two keeps a pair of writers whose clocks disagree from rotating out all the rest.
    recent = [backup.time for backup in existing if backup.reason == _DAILY][:2]
    return None if kept == 0 or today in recent else _new_name(existing, today, _DAILY)


def timed_name(names: Iterable[str], now: datetime, reason: str = MANUAL) -> str:
    """The name for a backup that is not the daily one."""
    return _new_name(_parse(names), now.strftime("%Y-%m-%dT%H%M%S.%f"), reason)


def expired(names: Iterable[str], kept: int | None) -> list[str]:
    """The backups to delete: all but the last `kept` daily and the last `kept` manual ones.

    Those taken for any other reason may hold the only copy of something, so they never expire.
    """
    existing = _parse(names) if kept else []
    groups = ([b.name for b in existing if b.reason == reason] for reason in (_DAILY, MANUAL))
    return [name for group in groups for name in group[kept:]]


def _parse(names: Iterable[str]) -> list[_Backup]:
    matches = filter(None, map(_NAME.fullmatch, names))
    backups = (_Backup(int(m[2] or 0), m[1], m[3] or _DAILY, m[0]) for m in matches)
    return sorted(backups, reverse=True)


def _new_name(existing: list[_Backup], time: str, reason: str) -> str:
    series = 0
    if existing:
        newest = existing[0]
        clock_is_behind = newest.time == time or newest.time[: len(time)] > time
        series = newest.series + clock_is_behind
    return time + (f"_{series}" if series else "") + (f"-{reason}" if reason else "")
