"""Gives each piece of a note what governs it, so that a ban is never stored as an order.

Only layout and punctuation decide, so this works alike in every language.
"""

from collections.abc import Iterator
from typing import NamedTuple

from markdown_it.common.html_blocks import block_names

from leangraph._formats.markdown.blocks import MAX_DEPTH, Block, ends_in_colon, is_bold
from leangraph.errors import InputError

# The longest lead-in that is repeated whole. A longer one is also kept as a fact of its own.
LEAD_IN_CHARS = 400
_SENTENCE_ENDS = tuple(".!?。！？؟।")


class Statement(NamedTuple):
    """A block, the headings above it, and its text behind its lead-ins and parent bullets."""

    block: Block
    headings: tuple[str, ...]
    text: str


class _LeadIn(NamedTuple):
    block: Block
    text: str
    # Whether it also governs the bullets at its own level, as a paragraph before a list does.
    governs_siblings: bool


def statements(blocks: list[Block]) -> Iterator[Statement]:
    closed = {block.text.replace("/", "") for block in blocks if block.text.startswith("</")}
    closed -= {f"<{name}>" for name in block_names}
    headings: list[Block] = []
    tags: list[str] = []
    label = outer = ""
    lead_ins: list[_LeadIn] = []
    previous = None
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.kind == "tag":
            if block.text in closed:
                tags.append(block.text)
            elif tags and block.text.replace("/", "") == tags[-1]:
                tags.pop()
                label, outer, lead_ins = "", "", []
        elif block.kind == "rule":
            label, outer, lead_ins = "", "", []
        elif block.kind == "heading":
            label, outer, lead_ins = "", "", []
            headings = [above for above in headings if above.level < block.level]
            if not following or (following.kind == "heading" and following.level <= block.level):
                yield Statement(block, _texts(headings), _joined([*tags, block.text]))
            headings.append(block)
        elif _is_label(block) and following and following.kind not in ("heading", "rule"):
            # Straight after another label or a lead-in, it is one of several that those govern.
            if previous and (_is_label(previous) or (lead_ins and _opens(lead_ins[-1], previous))):
                outer = _shortened(_joined([label, *(lead.text for lead in lead_ins)]))
            label, lead_ins = _joined([outer, block.text]), []
        else:
            while lead_ins and not _governs(lead_ins[-1], block, previous):
                lead_ins.pop()
            context = [*tags, label, *(lead.text for lead in lead_ins)]
            if not _only_introduces(block, following):
                separator = "\n" if block.kind == "code" else " "
                yield Statement(block, _texts(headings), _joined([*context, block.text], separator))
            if block.kind in ("item", "paragraph"):
                siblings = block.kind == "paragraph" or _heads_flat_list(block, following)
                lead_ins.append(_LeadIn(block, _shortened(block.text), siblings))
        if len(tags) + len(lead_ins) > 2 * MAX_DEPTH:
            raise InputError(f"line {block.line} is nested over {MAX_DEPTH} levels deep")
        previous = block


def _texts(headings: list[Block]) -> tuple[str, ...]:
    return tuple(heading.text for heading in headings)


def _is_label(block: Block) -> bool:
    """Whether this is a bold line that is used as a heading."""
    top_level = block.kind == "paragraph" and block.level == 0
    short = len(block.text) <= LEAD_IN_CHARS
    return top_level and short and is_bold(block.text) and not _is_sentence(block.text)


def _is_sentence(text: str) -> bool:
    return text.rstrip("*_\"'”») ").endswith(_SENTENCE_ENDS)


def _opens(lead: _LeadIn, previous: Block | None) -> bool:
    """Whether a lead-in is the block just before, and says that it is not complete."""
    return lead.block is previous and lead.governs_siblings and ends_in_colon(lead.text)


def _governs(lead: _LeadIn, block: Block, previous: Block | None) -> bool:
    if block.level != lead.block.level:
        return block.level > lead.block.level
    if block.kind == "paragraph":
        return _opens(lead, previous)
    if lead.block.kind == "item" and block.kind == "item" and ends_in_colon(block.text):
        return False
    return lead.governs_siblings


def _heads_flat_list(block: Block, following: Block | None) -> bool:
    """Whether this is a bullet such as "Never:" whose list was not indented."""
    return ends_in_colon(block.text) and following is not None and following.level == block.level


def _only_introduces(block: Block, following: Block | None) -> bool:
    """Whether a block says nothing without the one after it, which will repeat it whole."""
    if not following or following.kind in ("heading", "rule", "tag") or _is_label(following):
        return False
    if block.kind not in ("item", "paragraph") or len(block.text) > LEAD_IN_CHARS:
        return False
    next_governed = following.level > block.level or (
        block.kind == "paragraph" and following.level == block.level
    )
    return next_governed and ends_in_colon(block.text)


def _shortened(text: str) -> str:
    if len(text) <= LEAD_IN_CHARS:
        return text
    return f"{text[: LEAD_IN_CHARS // 2]}…{text[-LEAD_IN_CHARS // 2 :]}"


def _joined(parts: list[str], separator: str = " ") -> str:
    *context, last = filter(None, parts)
    lead = " ".join(
        part if ends_in_colon(part) or _is_sentence(part) else f"{part}:" for part in context
    )
    return f"{lead}{separator}{last}" if lead else last
