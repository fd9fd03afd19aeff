from datetime import UTC, datetime, timedelta

import pytest

from leangraph._stores import backups

START = datetime(2026, 3, 1, 12, tzinfo=UTC)


def write_on(days, kept=7):
    """The backups that remain, and all that were taken, oldest first."""
    names, taken = set(), []
    for day in days:
        if name := backups.due_daily(names, START + timedelta(days=day), kept):
            assert name not in names
            taken.append(name)
            names.add(name)
            names -= set(backups.expired(names, kept))
    return backups.newest_first(names)[::-1], taken


def test_a_day_gets_one_backup_named_by_its_date():
    assert write_on([0, 0, 1, 1])[0] == ["2026-03-01", "2026-03-02"]


@pytest.mark.parametrize("error", [365, 3, -365, -20_000])
def test_the_last_backups_taken_are_kept_whatever_the_clock_says(error):
    days = [*range(8), *range(8 + error, 15 + error), *range(15, 19)]
    for end in range(1, len(days) + 1):
        remaining, taken = write_on(days[:end])
        assert (len(taken), remaining) == (end, taken[-7:])


def test_two_clocks_that_disagree_do_not_rotate_out_the_older_backups():
    assert len(write_on([0, 1, 2, *[3, 400] * 20])[1]) == 5


def test_none_keeps_every_backup_and_zero_takes_none():
    assert len(write_on(range(20), kept=None)[0]) == 20
    assert write_on(range(3), kept=0) == ([], [])


def test_only_daily_and_manual_backups_expire():
    names = ["notes.txt"]
    for reason in ("original", "manual", "original", "manual"):
        names.append(backups.timed_name(names, START, reason))
    assert backups.newest_first(names) == names[:0:-1]
    assert backups.expired(names, 1) == [names[2]]
