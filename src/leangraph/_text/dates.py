"""Dates that a query names, in ISO form or in English words."""

import re
from datetime import date, timedelta

_NAMES = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_MONTHS = [name[:3] for name in _NAMES.split("|")]
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
_ISO = re.compile(r"(?<!\d)((?:19|20)\d\d)-(\d\d)(?:-(\d\d))?(?!\d)", re.ASCII)
# The next two patterns take milliseconds to compile, which a hook spends only if it may need them.
_WORDS = (
    rf"(?a)\b(?:(in|on|of|during|since) )?(?:{_DAY} (?:of )?)?({_NAMES})\b\.?"
    rf"(?: {_DAY}\b)?(?:,? ?((?:19|20)\d\d)\b)?"
)
_YEAR = re.compile(r"\b(?:in|of|during) ((?:19|20)\d\d)\b(?!-)", re.ASCII)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("a", "two", "three", "four", "five", "six", "seven")
_COUNT = rf"(?:\d{{1,2}}|{'|'.join(_NUMBERS)})"
_RELATIVE = (
    r"\b((?:the )?day before yesterday|today|tonight|yesterday|tomorrow|last night"
    r"|this (?:morning|afternoon|evening)|(?:this|last|next) (?:week|month|year)"
    rf"|{_COUNT} (?:day|week)s? ago|(?:last|past) {_COUNT} (?:day|week|month)s"
    r"|past (?:week|month)"
    rf"|{_COUNT} months? ago"
    rf"|(?:on|last) (?:{'|'.join(_WEEKDAYS)}))\b"
)
# Each of those phrases has one of these.
_IN_RELATIVE = ("day", "night", "morrow", "morning", "noon", "evening", "week", "month", "year")
_PAST = re.compile(r"\b(?:did|was|were|happened|changed)\b")


def periods_of(day: str) -> tuple[str, ...]:
    """The periods that an ISO day lies in, spelled as `named_periods` spells them."""
    return (day, day[:7], day[:4], f"-{day[4:]}", f"-{day[4:7]}")


def named_periods(text: str, today: date) -> list[str]:
    """ISO days, months and years. Where no year was given: "--03-02" and "--03"."""
    text = text.lower()
    found = ["-".join(filter(None, match)) for match in _ISO.findall(text)]
    in_words = re.findall(_WORDS, text) if any(month in text for month in _MONTHS) else ()
    for preposition, before, month, after, year in in_words:
        day = before or after
        # On their own, "may" and "march" are ordinary words.
        if preposition or day or year:
            period = f"{year or '-'}-{_MONTHS.index(month[:3]) + 1:02}"
            found.append(f"{period}-{int(day):02}" if day else period)
    found.extend(_YEAR.findall(text))
    for phrase in re.findall(_RELATIVE, text) if any(p in text for p in _IN_RELATIVE) else ():
        # "Never deploy on Friday" is about every Friday.
        if not phrase.startswith("on ") or is_past_tense(text):
            found.extend(_relative(phrase, today))
    return list(dict.fromkeys(found))


def is_past_tense(text: str) -> bool:
    return _PAST.search(text[:2_000].lower()) is not None


def without_dates(text: str) -> str:
    text = text.lower()
    for pattern in (_ISO, _RELATIVE, _WORDS, _YEAR):
        text = re.sub(pattern, " ", text)
    return text


def adjacent_days(period: str) -> list[str]:
    """The day before a period and the day after it, spelled like the period."""
    yearless = period.startswith("--")
    year, *rest = map(int, (f"2000{period[1:]}" if yearless else period).split("-"))
    try:
        first = date(year, *(*rest, 1, 1)[:2])
    except ValueError:
        return []
    days = (366, 31, 1)[len(rest)]
    after = first + timedelta(days) if days == 1 else (first + timedelta(days)).replace(day=1)
    around = (day.isoformat() for day in (first - timedelta(1), after))
    return [f"-{day[4:]}" if yearless else day for day in around]


def _relative(phrase: str, today: date) -> list[str]:
    def days(first: date, count: int = 1) -> list[str]:
        return [(first + timedelta(n)).isoformat() for n in range(count)]

    first, *_, last = (*phrase.split(), *phrase.split())
    step = {"last": -1, "next": 1}.get(first, 0)
    numbers = (
        int(w) if w.isdigit() else _NUMBERS.index(w) + 1
        for w in re.findall(rf"\b{_COUNT}\b", phrase)
    )
    count = next(numbers, 0)
    if last == "year":
        return [str(today.year + step)]
    if first == "past" or last in {"days", "weeks", "months"}:
        length = (count or 1) * {"d": 1, "w": 7, "m": 30}[last[0]]
        return days(today - timedelta(length), length + 1)
    if "month" in phrase:
        year, month = divmod(12 * today.year + today.month - 1 + step - count, 12)
        return [f"{year}-{month + 1:02}"]
    if "week" in phrase:
        return days(today + timedelta(7 * (step - count) - today.weekday()), 7)
    if last in _WEEKDAYS:
        back = (today.weekday() - _WEEKDAYS.index(last)) % 7
        return days(today - timedelta(back or -7 * step))
    back = {"yesterday": 1 + ("before" in phrase), "night": 1, "tomorrow": -1}.get(last, count)
    return days(today - timedelta(back))
