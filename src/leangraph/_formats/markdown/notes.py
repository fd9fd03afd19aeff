"""Turns a note into facts: headings name the entity, and each bullet or paragraph is a fact."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from leangraph._formats.fields import TOPIC, Item, scopes_for
from leangraph._formats.markdown import front_matter
from leangraph._formats.markdown.blocks import Block, blocks
from leangraph._formats.markdown.outline import Statement, statements
from leangraph._formats.markdown.reimport import FRONT_MATTER, RELATION, listed_tags
from leangraph._model import NOTES_PREFIX, Entity, Fact, Record, Relation, Source
from leangraph.errors import InputError

MAX_CHARS = 5_000_000
# Headings, lead-ins and front matter are repeated in each fact, which must not get out of hand.
_MAX_GROWTH = 50
_SUBJECT_CHARS = 120
_CHECKBOXES = ("[ ] ", "[x] ", "[X] ")
# basic-memory's observations, relations, and the headings that it puts above them.
_CATEGORY = re.compile(r"\[(\w[\w -]{1,40})\] ")
_HASHTAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]*)")
_WIKI_LINK = re.compile(r"(\w++) \[\[([^\[\]|]++)(?:\|[^\[\]]*+)?\]\](?: \(.*\))?")
_SECTIONS = ("Observations", "Relations")
# The types of Claude Code's memories, and a line of the MEMORY.md that lists their files.
_CLAUDE_KINDS = {"feedback": "rule", "user": "preference"}
_INDEX_LINE = re.compile(r"\[[^\n]{1,300}?\]\(([^():\n]+\.md)\)(?:$|\s*[-–—:])")


def items(text: str, file: str | None, scope: str) -> Iterator[Item]:
    """The entities and facts of a note. The facts belong to `scope`."""
    if len(text) > MAX_CHARS:
        raise InputError(f"a Markdown note may have {MAX_CHARS:,} characters. Split it")
    front, body = front_matter.split(text.replace("\r\n", "\n").replace("\r", "\n"))
    found = list(blocks(body))
    if any(block.kind == "comment" for block in found):
        yield Item("", [], left_out=("HTML comments",))
    found = [block for block in found if block.text.strip()]
    if PurePath(file or "").name == "MEMORY.md":
        kept = [b for b in found if not (b.kind == "item" and _INDEX_LINE.match(b.text))]
        if len(kept) < len(found):
            yield Item("", [], left_out=("the index of memory files",))
            # A heading with nothing under it would become a fact.
            found = [
                block
                for block, after in zip(kept, [*kept[1:], None], strict=False)
                if block.kind != "heading"
                or (after and (after.kind != "heading" or after.level > block.level))
            ]
            found = found if any(block.kind != "heading" for block in found) else []
    note = _Note(front, found, file, scope)
    said = statements(found)
    budget = _MAX_GROWTH * len(text) + 1_000_000
    for statement in _with_description(front, note, said):
        records, size = note.records(statement)
        if (budget := budget - size) < 0:
            raise InputError(
                f"its headings and lead-ins would make it {_MAX_GROWTH} times as long. Shorten them"
            )
        yield Item(f"Line {statement.block.line}", records)


def _with_description(
    front: dict[str, Any], note: "_Note", said: Iterator[Statement]
) -> Iterator[Statement]:
    """A note with nothing but front matter gets its subject as a fact, which keeps the values."""
    first = next(said, None)
    if text := _text(front, "description") or ("" if first else note.subject):
        yield Statement(Block(1, "paragraph", text), note.title, text)
    if first:
        yield first
        yield from said


def _text(front: dict[str, Any], *keys: str) -> str:
    values = (front.get(key) for key in keys)
    return next((" ".join(value.split()) for value in values if isinstance(value, str)), "")


class _Note:
    """What all the facts of one note share."""

    def __init__(
        self, front: dict[str, Any], found: list[Block], file: str | None, scope: str
    ) -> None:
        self._file, self._scope = file, scope
        titles = [block.text for block in found if block.kind == "heading" and block.level == 1]
        self.title = tuple(titles) if len(titles) == 1 else ()
        self.subject = _text(front, "title", "name")
        description = _text(front, "description")
        if front and not self.subject and not titles:
            fits = 0 < len(description) <= _SUBJECT_CHARS
            self.subject = description if fits else PurePath(file or "note").stem
        type_ = _text(front, "type", "metadata.type")
        # In basic-memory the type is the subject's; in Claude Code's memory it is the note's.
        self._is_basic_memory = "title" in front or "permalink" in front
        self._type = (self._is_basic_memory and type_) or TOPIC
        self._kind = (not self._is_basic_memory and "name" in front and type_) or "fact"
        self._kind = _CLAUDE_KINDS.get(self._kind, self._kind)
        self._tags = listed_tags(front.get("tags"))
        self._metadata = {
            FRONT_MATTER + key: value
            for key, value in front.items()
            if not (key == "description" and description)
        }
        self._shared_size = len(str(self._metadata))
        self._entities: set[str] = set()

    def records(self, statement: Statement) -> tuple[list[Record], int]:
        """A statement's fact, after its entity if that is new, and the fact's size."""
        block, main = statement.block, self._topic(self.title)
        topic = self._topic(statement.headings)
        kind, tags, metadata = self._kind, self._tags, self._metadata
        named, relations = [topic], []
        if block.kind == "code":
            kind = "snippet"
        elif block.text.startswith(_CHECKBOXES):
            kind = "task"
        elif kind == "rule" and statement.text.startswith("**Why:**"):
            kind = "fact"
        elif self._is_basic_memory and block.kind == "item":
            kind = category[1] if (category := _CATEGORY.match(block.text)) else kind
            tags = tuple(dict.fromkeys((*tags, *_HASHTAG.findall(block.text))))
            if main and (link := _WIKI_LINK.fullmatch(statement.text)):
                metadata = {**metadata, RELATION: [main, link[1], link[2].strip()]}
                named.append(main)
                relations.append(
                    Relation(
                        subject=main,
                        type=link[1],
                        object=link[2].strip(),
                        scopes=scopes_for(self._scope),
                    )
                )
        new = [name for name in dict.fromkeys(named) if name and name not in self._entities]
        self._entities.update(new)
        entities = [
            Entity(
                id="",
                name=n,
                type=self._type if n == main else TOPIC,
                scopes=scopes_for(self._scope, n),
            )
            for n in new
        ]
        fact = Fact(
            id="",
            entity=topic or NOTES_PREFIX + self._scope,
            text=statement.text,
            kind=kind,
            tags=tags,
            scope=self._scope,
            source=Source(file=self._file) if self._file else None,
            metadata=metadata,
        )
        return [*entities, fact, *relations], len(topic) + len(fact.text) + self._shared_size

    def _topic(self, headings: tuple[str, ...]) -> str:
        """The subject and headings, without a title that only repeats the subject or file name."""
        if headings and headings[0].casefold() in (self.subject.casefold(), self._file_name()):
            headings = headings[1:]
        if self._is_basic_memory:
            headings = tuple(heading for heading in headings if heading not in _SECTIONS)
        return " / ".join(filter(None, (self.subject, *headings)))

    def _file_name(self) -> str:
        return (self._file or "").casefold()
