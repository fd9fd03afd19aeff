"""The facts that have `before` patterns, and those of them that an action matches."""

from collections.abc import Iterable

from leangraph._graph import checks
from leangraph._graph.citing import marker
from leangraph._graph.view import View
from leangraph._model import Fact
from leangraph._search.rendering import memory_block
from leangraph._text import actions
from leangraph.protocols import Query, Where
from leangraph.protocols._terms import BEFORE
from leangraph.results import Found, Hit


def patterns(view: View) -> tuple[str, ...]:
    stored = dict.fromkeys(pattern for fact in _with_patterns(view) for pattern in fact.before)
    return tuple(pattern for pattern in stored if not actions.problem(pattern))


def before(view: View, command: str, edits: Iterable[str]) -> Found[Hit]:
    command, paths = checks.string(command, "command"), checks.strings(edits, "edits")
    facts, root = _with_patterns(view), str(view.root) if view.root else None
    matched = actions.matching((p for fact in facts for p in fact.before), command, paths, root)
    facts = [fact for fact in facts if matched.intersection(fact.before)]
    hits = [Hit(fact=fact, score=1.0) for fact in map(marker(view), facts)] if facts else []
    return memory_block(Query(text="", where=Where(Fact)), hits, max_chars=None, max_tokens=None)


def _with_patterns(view: View) -> list[Fact]:
    with view.reading() as reader:
        return list(reader.scan(Where(Fact, terms=[(BEFORE,)])))
