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
_WORDS = re.compile(
    rf"\b(?:(in|on|of|during|since) )?(?:{_DAY} (?:of )?)?({_NAMES})\b\.?"
    rf"(?: {_DAY}\b)?(?:,? ?((?:19|20)\d\d)\b)?",
    re.ASCII,
)
_YEAR = re.compile(r"\b(?:in|of|during) ((?:19|20)\d\d)\b(?!-)", re.ASCII)
_RELATIVE = re.compile(r"\b(today|yesterday|(?:this|last) (?:week|month))\b")


def periods_of(day: str) -> tuple[str, ...]:
    """The periods that an ISO day lies in, spelled as `named_periods` spells them."""
    return (day, day[:7], day[:4], f"-{day[4:]}", f"-{day[4:7]}")


def named_periods(text: str, today: date) -> list[str]:
    """ISO days, months and years. Where no year was given: "--03-02" and "--03"."""
    text = text.lower()
    found = ["-".join(filter(None, match)) for match in _ISO.findall(text)]
    for preposition, before, month, after, year in _WORDS.findall(text):
        day = before or after
        # On their own, "may" and "march" are ordinary words.
        if preposition or day or year:
            period = f"{year or '-'}-{_MONTHS.index(month[:3]) + 1:02}"
            found.append(f"{period}-{int(day):02}" if day else period)
    found.extend(_YEAR.findall(text))
    for phrase in _RELATIVE.findall(text):
        found.extend(_relative(phrase, today))
    return list(dict.fromkeys(found))


def _relative(phrase: str, today: date) -> list[str]:
    last = phrase.startswith("last")
    if phrase.endswith("month"):
        return [(today.replace(day=1) - timedelta(days=last)).isoformat()[:7]]
    if phrase.endswith("week"):
        monday = today - timedelta(days=today.weekday() + 7 * last)
        return [(monday + timedelta(days=n)).isoformat() for n in range(7)]
    return [(today - timedelta(days=phrase == "yesterday")).isoformat()]
