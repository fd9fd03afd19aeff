"""Our Markdown export: a heading for each entity, and a bullet for each fact or relation.

It is read back line by line. A bullet holds a fact's text unescaped, so a Markdown parser would
take a fact such as "# 1 priority" for a heading.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

import attrs

from leangraph._formats.fields import Item, scope_of, scopes_for
from leangraph._model import GLOBAL, Entity, Fact, Record, Relation
from leangraph._text.display import LINE_BREAK, one_line

_TITLE = "# Memory"
_RELATION = re.compile(r"→ \*(.+?)\* (.+)")
_FENCE = re.compile("`{3,}")
# A comment, which a rendered page does not show, states a field of what is above it.
_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})++"'
_SCOPES = re.compile(rf" *<!-- scopes: (\[{_STRING}(?:, {_STRING})*+\]) -->")
_WHEN = re.compile(rf" *<!-- when: ({_STRING}) -->")
_BEFORE = re.compile(rf" *<!-- before: (\[{_STRING}(?:, {_STRING})*+\]) -->")
_ARCHIVED = "(archived) "
# Text that would be read back as something else. A backslash before it says that it is text.
_LIKE_MARKUP = re.compile(r"\\*(?:→ \*|\(archived\) |[-*_\s]*$)")


def lines(records: Iterable[Record]) -> Iterator[str]:
    """A document for people to read. `items` reads its entities, texts, relations and scopes."""
    entities: list[Entity] = []
    body: dict[str, dict[tuple[object, ...], list[Fact]]] = defaultdict(dict)
    edges: dict[str, list[str]] = defaultdict(list)
    for record in records:
        if isinstance(record, Entity):
            entities.append(record)
        elif isinstance(record, Relation):
            edges[record.subject].append(one_line(f"- → *{record.type}* {record.object}"))
            edges[record.subject] += _scope_lines(record.scopes, GLOBAL)
        elif isinstance(record, Fact) and not record.superseded_by:
            shown = (record.text, record.archived, record.when, record.before)
            body[record.entity].setdefault(shown, []).append(record)
    yield _TITLE
    for entity in entities:
        heading = one_line(f"## {entity.name} [{entity.type}]")
        yield from ("", heading, *_scope_lines(entity.scopes, GLOBAL), "")
        for facts in body[entity.name].values():
            yield from _fact_lines(facts[0])
            if facts[0].when:
                yield _comment("when", facts[0].when)
            if facts[0].before:
                yield _comment("before", facts[0].before)
            yield from _scope_lines([fact.scope for fact in facts], scope_of(entity.name, GLOBAL))
        yield from edges[entity.name]


def _scope_lines(scopes: Sequence[str], implied: str) -> list[str]:
    if all(scope == implied for scope in scopes):
        return []
    return [_comment("scopes", list(dict.fromkeys(scopes)))]


def _comment(name: str, value: object) -> str:
    written = json.dumps(value).replace(">", "\\u003e")
    return f"  <!-- {name}: {written} -->"


def _fact_lines(fact: Fact) -> list[str]:
    parts = list(map(one_line, LINE_BREAK.split(fact.text)))
    if len(parts) == 1 or fact.archived:
        escape = "\\" if _LIKE_MARKUP.match(fact.text) else ""
        return [f"- {_ARCHIVED if fact.archived else ''}{escape}{one_line(fact.text)}"]
    # In a fence, a line of the fact cannot pass for a heading.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", fact.text))])
    return ["", fence, *parts, fence, ""]


def items(text: str, scope: str) -> list[Item] | None:
    """The records of an export, or `None` if any line is not one that an export has.

    Those whose scope it does not state get `scope`.
    """
    rows = enumerate(text.replace("\r\n", "\n").split("\n"), 1)
    if next((row.strip() for _, row in rows if row.strip()), "") != _TITLE:
        return None
    found: list[Item] = []
    name = None
    for number, row in rows:
        if not (row := row.rstrip()):
            continue
        if found and (stated := _SCOPES.fullmatch(row)):
            above = found.pop()
            found.append(above._replace(records=_in(above.records[0], json.loads(stated[1]))))
            continue
        if found and (stated := _WHEN.fullmatch(row) or _BEFORE.fullmatch(row)):
            value, records = json.loads(stated[1]), found[-1].records
            field: dict[str, Any] = (
                {"when": value} if stated.re is _WHEN else {"before": tuple(value)}
            )
            records[:] = [attrs.evolve(r, **field) if isinstance(r, Fact) else r for r in records]
            continue
        record: Record
        if row.startswith("## ") and row.endswith("]") and " [" in row[3:]:
            name, _, type_ = row[3:-1].rpartition(" [")
            record = Entity(id="", name=name, type=type_, scopes=scopes_for(scope, name))
        elif name is not None and row.startswith(("- ", "* ")):
            record = _bullet(name, row[2:], scope)
        elif name is not None and _FENCE.fullmatch(row):
            code = _fenced((line for _, line in rows), row)
            record = Fact(
                id="", entity=name, text=code, kind="snippet", scope=scope_of(name, scope)
            )
        else:
            return None
        found.append(Item(f"Line {number}", [record]))
    return found


def _in(record: Record, scopes: list[str]) -> list[Record]:
    if isinstance(record, Entity | Relation):
        return [attrs.evolve(record, scopes=tuple(scopes))]
    assert isinstance(record, Fact)
    return [attrs.evolve(record, scope=scope) for scope in scopes]


def _fenced(rows: Iterator[str], fence: str) -> str:
    return "\n".join(takewhile(lambda row: row.rstrip() != fence, rows))


def _bullet(name: str, bullet: str, scope: str) -> Record:
    if edge := _RELATION.fullmatch(bullet):
        return Relation(subject=name, type=edge[1], object=edge[2], scopes=scopes_for(scope))
    text = bullet.removeprefix(_ARCHIVED)
    return Fact(
        id="",
        entity=name,
        text=text.removeprefix("\\") if _LIKE_MARKUP.match(text) else text,
        kind="task" if text.startswith(("[ ] ", "[x] ", "[X] ")) else "fact",
        scope=scope_of(name, scope),
        archived=bullet.startswith(_ARCHIVED),
    )
