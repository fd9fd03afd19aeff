"""Splits Markdown into blocks with markdown-it-py. Inline markup stays as it was typed."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token

from leangraph.errors import InputError

MAX_DEPTH = 40
_TAG = re.compile(r"</?[A-Za-z][\w-]*>")
_BOLD = re.compile(r"(\*\*|__)(?:(?!\1).)+\1[:：]?")
_BULLET = re.compile(r"(?:[-*+]|\d{1,9}[.)])\s")
# Word processors write bullets that Markdown lacks. They get a dash for as long as we parse.
_TYPED = r"(?:[•◦▪・●○■‣⁃\uf0a7\uf0b7]|[–—−‐‑][ \t])"
_TYPED_BULLET = re.compile(rf"^([ \t]*)(?={_TYPED})", re.MULTILINE)
_ADDED_DASH = re.compile(rf"^([ \t]*)- (?={_TYPED})", re.MULTILINE)
_LEADING_BULLETS = re.compile(rf"\A(?:{_TYPED}\s*)+")
# Web pages and some keyboards give other spaces, such as no-break ones, where Markdown wants " ".
_ODD_SPACE = re.compile(r"[^\S \t\n]|\u200b")
_GAP = r"(?:[^\S\n]|\u200b)"
_MARKER = rf"(?:(?:[-*+–—−‐‑]|\d{{1,9}}[.)]|#{{1,6}}|\[(?:[xX]|{_GAP})\])(?={_GAP})|>|{_TYPED})"
_LAYOUT = re.compile(
    rf"^(?:{_GAP}*+{_MARKER})++{_GAP}*+|^(?:[-=*_|:`~]|{_GAP})++$|^{_GAP}++(?=```|~~~|\|)",
    re.MULTILINE,
)
_HEADING_OR_BULLET = re.compile(
    rf"^{_GAP}*+(?:(?:#{{1,6}}|[-*+–—−‐‑]|\d{{1,9}}[.)]){_GAP}|{_TYPED}){_GAP}*+\S", re.MULTILINE
)

Kind = Literal["heading", "item", "paragraph", "code", "row", "rule", "tag", "comment"]


class Block(NamedTuple):
    """`level` is a heading's level. For any other block it is the indentation of its list item,
    plus one unless the block is that item's first line, and 0 outside a list."""

    line: int
    kind: Kind
    text: str
    level: int = 0


def has_layout(text: str) -> bool:
    """Whether any line is a heading or a bullet."""
    return _HEADING_OR_BULLET.search(text) is not None


def is_bold(text: str) -> bool:
    return _BOLD.fullmatch(text) is not None


def ends_in_colon(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "："))


def blocks(text: str) -> Iterator[Block]:
    typed = text.split("\n")
    text = _LAYOUT.sub(lambda layout: _ODD_SPACE.sub(" ", layout[0]), text)
    text = _TYPED_BULLET.sub(r"\1- ", text)
    rows = text.split("\n")
    tokens = _parser().parse(text)
    # Each open item's line and indentation. Nesting goes by indentation, because people indent
    # a bullet under "1." by less than Markdown asks for.
    items: list[tuple[int, int]] = []
    columns: list[str] = []
    for at, token in enumerate(tokens):
        row = token.map[0] if token.map else 0
        level = items[-1][1] + 1 if items else 0
        if token.type == "list_item_open":
            on_same_line = items and items[-1][0] == row
            items.append((row, level + 1 if on_same_line else _indentation(rows[row])))
        elif token.type == "list_item_close":
            items.pop()
        elif token.type == "heading_open" and not items:
            yield Block(row + 1, "heading", _unwrapped(tokens[at + 1]), int(token.tag[1]))
        elif token.type in ("paragraph_open", "heading_open"):
            words = _unwrapped(tokens[at + 1])
            if tokens[at - 1].type == "list_item_open":
                yield Block(row + 1, "item", _LEADING_BULLETS.sub("", words), level - 1)
            else:
                yield Block(row + 1, "paragraph", words, level)
        elif token.type in ("fence", "code_block"):
            first = row + (token.type == "fence")
            yield Block(row + 1, "code", _as_typed(token.content, typed, first), level)
        elif token.type == "tr_open":
            cells = _cells(rows[row])
            if tokens[at - 1].type != "thead_open":
                yield Block(row + 1, "row", _table_row(columns, cells), level)
            else:
                columns = cells
        elif token.type == "table_open" and token.map == [row, row + 2]:
            yield Block(row + 1, "row", _table_row([], _cells(rows[row])), level)
        elif token.type == "html_block":
            yield Block(row + 1, "comment", "")
            yield Block(row + 1, "paragraph", token.content.partition("-->")[2].strip(), level)
        elif token.type == "tag":
            yield Block(row + 1, "tag", token.content)
        elif token.type == "hr":
            yield Block(row + 1, "rule", token.markup)


def _as_typed(code: str, typed: list[str], first: int) -> str:
    """Code, which starts at row `first`, without the changes that were made for parsing."""
    lines = _ADDED_DASH.sub(r"\1", code).rstrip().split("\n")
    rows = zip(lines, typed[first : first + len(lines)], strict=False)
    return "\n".join(
        row[-len(line) :] if line and _ODD_SPACE.search(row) else line for line, row in rows
    )


def _parser() -> MarkdownIt:
    # Inline parsing is where brackets and backticks get expensive, and nothing here needs it.
    # Without "reference", a link's definition is kept as text.
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_DEPTH + 10}).enable("table")
    parser.disable(["inline", "reference", "html_block"])
    ruler = parser.block.ruler
    ruler.before("table", "limits", _check_limits)
    ruler.before("lheading", "markup", _comment_or_tag, {"alt": ["paragraph"]})
    ruler.before("lheading", "lead_in", _lead_in_after_bullet, {"alt": ["paragraph"]})
    ruler.before("lheading", "quote_end", _end_of_quote, {"alt": ["blockquote"]})
    return parser


def _check_limits(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """The parser would drop what is nested too deeply, and fill in every missing table cell."""
    if state.level > 2 * MAX_DEPTH:
        raise InputError(f"line {line + 1} is nested over {MAX_DEPTH} levels deep")
    if len(state.tokens) > 5 * len(state.src) + 10_000:
        raise InputError(f"the table before line {line + 1} lacks most of its cells")
    return False


def _comment_or_tag(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Rules files put Markdown between tags such as <rules>, so no other HTML makes a block."""
    text = _line(state, line)
    if text.startswith("<!--"):
        return html_block(state, line, end, silent)
    if not _TAG.fullmatch(text):
        return False
    if not silent:
        token = state.push("tag", "", 0)
        token.content, token.map, state.line = text, [line, line + 1], line + 1
    return True


def _lead_in_after_bullet(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Markdown adds an unindented "Never:" to the bullet above it. It belongs to those below."""
    if not silent or state.sCount[line] >= state.blkIndent:
        return False
    text = _line(state, line)
    before_bullet = line + 1 < end and _BULLET.match(_line(state, line + 1)) is not None
    return ends_in_colon(text) or is_bold(text) or (before_bullet and not text[:1].islower())


def _end_of_quote(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A quote ends with its last ">". Looking further, as the parser would, is quadratic."""
    return silent and state.parentType == "blockquote"


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()


def _indentation(row: str) -> int:
    return len(row[: len(row) - len(row.lstrip(" \t>"))].expandtabs(4))


def _unwrapped(inline: Token) -> str:
    return " ".join(line.strip() for line in inline.content.split("\n")).strip()


def _cells(row: str) -> list[str]:
    """From the line itself, because the parser drops the cells that have no column."""
    return [cell.strip() for cell in escapedSplit(row.lstrip(" \t>").removeprefix("|"))]


def _table_row(columns: list[str], cells: list[str]) -> str:
    names = columns[: len(cells)] + [""] * len(cells)
    pairs = zip(names, cells, strict=False)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)
