"""Splits Markdown into headings and pieces of text. Inline markup stays as it was typed."""

import re
from collections.abc import Iterator
from typing import Literal

import attrs

HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*\S)")
BULLET = re.compile(r"(\s*)(?:[-*+•◦▪–]|\d{1,9}[.)])(?:\s+|$)")
_FENCE = re.compile(r"(\s*)(`{3,}(?!.*`)|~{3,})")
_UNDERLINE = re.compile(r" {0,3}(=+|-+)\s*")
_RULE = re.compile(r"\s*([-*_])(?:\s*\1){2,}\s*")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
_QUOTE = re.compile(r"^ {0,3}(?:> ?)+")
_FRONT_KEY = re.compile(r"([\w-]+):(.*)")


@attrs.define
class Block:
    """`level` is a heading's level, or a list item's indentation."""

    line: int
    kind: Literal["heading", "item", "paragraph", "code"]
    text: str
    level: int = 0


def front_matter(lines: list[str]) -> tuple[dict[str, str], int]:
    """The plain `key: value` pairs between two opening rules, and the line after them."""
    rules = [at for at, line in enumerate(lines[:100]) if line.rstrip() == "---"]
    if len(rules) < 2 or any(map(str.strip, lines[: rules[0]])):
        return {}, 0
    inside = lines[rules[0] + 1 : rules[1]]
    if not inside or not _FRONT_KEY.match(inside[0]):
        return {}, 0
    pairs = (match for line in inside if (match := _FRONT_KEY.match(line)))
    return {pair[1]: pair[2].strip().strip("\"'").lstrip(">|-") for pair in pairs}, rules[1] + 1


def blocks(lines: list[str], start: int) -> list[Block]:
    found: list[Block] = []
    unfinished: Block | None = None
    columns: list[str] = []
    supply = enumerate(lines[start:], start + 1)
    for number, raw in supply:
        line = _QUOTE.sub("", raw)
        previous, unfinished = unfinished, None
        paragraph = previous if previous and previous.kind == "paragraph" else None
        columns = columns if "|" in line else []
        if fence := _FENCE.match(line):
            found.append(Block(number, "code", "\n".join(_code(supply, fence))))
        elif line.lstrip().startswith("<!--"):
            while "-->" not in line:
                line = next(supply, (0, "-->"))[1]
            found.append(Block(number, "paragraph", line.partition("-->")[2].strip()))
        elif heading := HEADING.match(line):
            text = re.sub(r" #+$", "", heading[2]).rstrip()
            found.append(Block(number, "heading", text, len(heading[1])))
        elif paragraph and _UNDERLINE.fullmatch(line):
            paragraph.kind, paragraph.level = "heading", 1 if "=" in line else 2
        elif paragraph and "|" in paragraph.text and _TABLE_RULE.fullmatch(line):
            columns = _cells(found.pop().text)
        elif columns:
            found.append(Block(number, "paragraph", _table_row(columns, _cells(line))))
        elif not line.strip() or _RULE.fullmatch(line):
            continue
        elif bullet := BULLET.match(line):
            indent = len(bullet[1].expandtabs(4))
            found.append(unfinished := Block(number, "item", line[bullet.end() :].strip(), indent))
        elif previous and not (line.startswith("|") and "|" not in previous.text):
            previous.text = f"{previous.text} {line.strip()}".lstrip()
            unfinished = previous
        else:
            found.append(unfinished := Block(number, "paragraph", line.strip()))
    return [block for block in found if block.text.strip()]


def _code(supply: Iterator[tuple[int, str]], fence: re.Match[str]) -> Iterator[str]:
    indent, mark = fence.groups()
    for _, line in supply:
        if line.strip().startswith(mark) and not line.strip().strip(mark[0]):
            return
        yield line.removeprefix(indent)


def _cells(line: str) -> list[str]:
    inner = line.strip().removeprefix("|").removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner)]


def _table_row(columns: list[str], cells: list[str]) -> str:
    named = zip(columns + [""] * len(cells), cells, strict=False)
    return "; ".join(f"{column}: {cell}" if column else cell for column, cell in named if cell)
