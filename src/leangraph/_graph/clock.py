"""Times and days as a caller gives them, read in the graph's time zone."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from leangraph._graph import checks
from leangraph._model import now
from leangraph._text.display import quoted
from leangraph.errors import InputError

_UNITS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3_600),
    **dict.fromkeys(("d", "day"), 86_400),
    **dict.fromkeys(("w", "wk", "week"), 7 * 86_400),
    **dict.fromkeys(("mo", "month"), 30 * 86_400),
    **dict.fromkeys(("y", "yr", "year"), 365 * 86_400),
}
_PART = rf"(\d{{1,9}}(?:\.\d{{1,9}})?) ?({'|'.join(_UNITS)})s?(?![a-z]) ?"


class Clock(NamedTuple):
    """`zone` is `None` for the machine's own. Unless it was `chosen`, times keep their offsets."""

    zone: tzinfo | None = UTC
    chosen: bool = False

    @classmethod
    def of(cls, timezone: tzinfo | str | None) -> "Clock":
        if timezone is None:
            return cls()
        if isinstance(timezone, tzinfo) or timezone == "local":
            return cls(timezone if isinstance(timezone, tzinfo) else None, chosen=True)
        from zoneinfo import ZoneInfo

        name = checks.string(timezone, "timezone")
        try:
            return cls(ZoneInfo(name), chosen=True)
        except (KeyError, OSError, ValueError):
            raise InputError(
                f'No time zone {quoted(name, 40)}. Give a name such as "Europe/Lisbon", a tzinfo, '
                'or "local". On Windows, names need the package tzdata.'
            ) from None

    def today(self) -> date:
        return now().astimezone(self.zone).date()

    def moment(self, value: object, argument: str, day_time: time | None = None) -> datetime:
        """An aware time. A day means `day_time` of it here; without that, it stays a plain day."""
        given = checks.day_or_time(value, argument)
        if not isinstance(given, datetime) and day_time is not None:
            given = datetime.combine(given, day_time, self.zone)
        elif isinstance(given, datetime) and given.tzinfo is None and self.chosen:
            given = given.replace(tzinfo=self.zone)
        return checks.moment(given, argument)

    def expiry(self, value: object) -> datetime:
        """A time, the end of a day, or a duration from now."""
        try:
            if (duration := _duration(value)) is not None:
                return now() + duration
        except OverflowError:
            raise InputError("expires_at is too far away. Leave it out instead.") from None
        try:
            return self.moment(value, "expires_at", time.max)
        except InputError as error:
            raise InputError(f'{error} A duration such as "90m" or "7d" also works.') from None


def _duration(value: object) -> timedelta | None:
    if not isinstance(value, str):
        return value if isinstance(value, timedelta) else None
    text = value.strip().lower().removeprefix("in ").removeprefix("+")
    if len(text) > 60 or not re.fullmatch(f"(?:{_PART})+", text):
        return None
    return timedelta(seconds=sum(float(n) * _UNITS[unit] for n, unit in re.findall(_PART, text)))
