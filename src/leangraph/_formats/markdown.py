"""Markdown notes: a heading is an entity, and each bullet, paragraph or code block is a fact."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from leangraph._formats.fields import Item, scope_of
from leangraph._formats.markdown_blocks import BULLET, HEADING, Block, blocks, front_matter
from leangraph._model import NOTES_PREFIX, Entity, Fact, Record, Relation, Source
from leangraph._text.display import LINE_BREAK, one_line

_TOPIC = "topic"
_TYPED = re.compile(r"(.*\S) \[([^\[\]]+)\]")
_RELATION = re.compile(r"→ \*(.+?)\* (.+)")
_CHECKBOX = re.compile(r"\[[ xX]\] ")
_ARCHIVED = "(archived) "
# Text that would be read back as something else. A backslash before it says that it is text.
_LIKE_MARKUP = re.compile(r"\\*(?:→ \*|\(archived\) |[-*_\s]*$)")


def looks_like_markdown(text: str) -> bool:
    return any(HEADING.match(line) or BULLET.match(line) for line in text.splitlines())


def lines(records: Iterable[Record]) -> Iterator[str]:
    """A document for people to read. `items` reads its entities, texts and relations back."""
    entities: list[Entity] = []
    body: dict[str, list[str]] = defaultdict(list)
    edges: dict[str, list[str]] = defaultdict(list)
    for record in records:
        if isinstance(record, Entity):
            entities.append(record)
        elif isinstance(record, Relation):
            edges[record.subject].append(one_line(f"- → *{record.type}* {record.object}"))
        elif isinstance(record, Fact) and not record.superseded_by:
            body[record.entity] += _fact_lines(record)
    yield "# Memory"
    for entity in entities:
        heading = one_line(f"## {entity.name} [{entity.type}]")
        yield from ("", heading, "", *body[entity.name], *edges[entity.name])


def _fact_lines(fact: Fact) -> list[str]:
    parts = list(map(one_line, LINE_BREAK.split(fact.text)))
    if len(parts) == 1 or fact.archived:
        escape = "\\" if _LIKE_MARKUP.match(fact.text) else ""
        return [f"- {_ARCHIVED if fact.archived else ''}{escape}{one_line(fact.text)}"]
    # In a fence, a line of the fact cannot pass for a heading.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", fact.text))])
    return ["", fence, *parts, fence, ""]


def items(text: str, file: str | None, scope: str) -> Iterator[Item]:
    """Notes belong to `scope`. A heading such as `## name [type]` is a global entity."""
    rows = text.replace("\r\n", "\n").split("\n")
    front, start = front_matter(rows)
    found = blocks(rows, start)
    if description := front.get("description"):
        found.insert(0, Block(1, "paragraph", description))
    headings = [block for block in found if block.kind == "heading"]
    if headings and _is_title(headings[0], headings):
        found.remove(headings[0])
    source = Source(file=file) if file else None
    topics: set[str] = set()
    trail: list[Block] = []
    parents: list[Block] = []
    for block, following in zip(found, [*found[1:], None], strict=False):
        place = f"Line {block.line}"
        if block.kind == "heading":
            trail = [*(above for above in trail if above.level < block.level), block]
            parents = []
            if typed := _TYPED.fullmatch(block.text):
                yield Item(place, [Entity(id="", name=typed[1], type=typed[2])])
            elif not following or (following.kind == "heading" and following.level <= block.level):
                yield Item(place, [Entity(id="", name=_topic(trail), type=_TOPIC)])
            continue
        parents = [item for item in parents if block.kind == "item" and item.level < block.level]
        if _introduces(block, following):
            parents.append(block)
            continue
        words = " ".join([*(parent.text for parent in parents), block.text])
        if trail and (typed := _TYPED.fullmatch(trail[-1].text)):
            yield Item(place, [_exported(typed[1], block, words)])
            continue
        topic = _topic(trail) or front.get("name")
        fact = Fact(
            id="",
            entity=topic or NOTES_PREFIX + scope,
            text=words,
            kind=_kind(block),
            scope=scope,
            source=source,
        )
        if topic and topic not in topics:
            topics.add(topic)
            yield Item(place, [Entity(id="", name=topic, type=_TOPIC)])
        yield Item(place, [fact])


def _topic(trail: list[Block]) -> str:
    return " / ".join(heading.text for heading in trail)


def _is_title(first: Block, headings: list[Block]) -> bool:
    alone = sum(heading.level == 1 for heading in headings) == 1
    return first.level == 1 and alone and not _TYPED.fullmatch(first.text)


def _introduces(block: Block, following: Block | None) -> bool:
    """Whether this is a bullet such as "Database:", which only makes sense with those under it."""
    if not following or not block.kind == following.kind == "item":
        return False
    return following.level > block.level and block.text.rstrip("*_").endswith(":")


def _kind(block: Block) -> str:
    if block.kind == "code":
        return "snippet"
    return "task" if _CHECKBOX.match(block.text) else "fact"


def _exported(name: str, block: Block, words: str) -> Record:
    if block.kind == "item" and (edge := _RELATION.fullmatch(words)):
        return Relation(subject=name, type=edge[1], object=edge[2])
    text = words.removeprefix(_ARCHIVED)
    return Fact(
        id="",
        entity=name,
        text=text.removeprefix("\\") if block.kind == "item" and _LIKE_MARKUP.match(text) else text,
        kind=_kind(block),
        scope=scope_of(name),
        archived=words.startswith(_ARCHIVED),
    )
