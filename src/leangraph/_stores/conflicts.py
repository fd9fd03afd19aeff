"""Git's conflict marks in a text file."""

import re

MARK = re.compile(r"(<{7}|\|{7}|={7}|>{7})(?:\s|$)")


def has_conflict(text: str) -> bool:
    return "\n<<<<<<< " in f"\n{text}"


def sides_of(text: str) -> tuple[str, str, str]:
    """The whole text as each side has it, and whatever git shows of their common ancestor."""
    ours: list[str] = []
    theirs: list[str] = []
    base: list[str] = []
    receivers = {"<": [ours], "|": [base], "=": [theirs], ">": [ours, theirs]}
    into, in_conflict = receivers[">"], False
    for line in text.replace("\r\n", "\n").split("\n"):
        if MARK.match(line) and (in_conflict or line[0] == "<"):
            into, in_conflict = receivers[line[0]], line[0] != ">"
        else:
            for side in into:
                side.append(line)
    return "\n".join(ours), "\n".join(theirs), "\n".join(base)
