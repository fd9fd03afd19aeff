"""What a tool is, and what its handler is given."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import attrs

from leangraph._graph.sharing import NO_TEAM
from leangraph._model import GLOBAL, Revision
from leangraph._text.display import counted
from leangraph.errors import ConflictError, InputError, NotFoundError
from leangraph.protocols import Graph
from leangraph.results import Outcome
from leangraph.results._lines import TOUCHED_REPOSITORY
from leangraph.tools._arguments import schema_of

T = TypeVar("T")

# From a query, a place to read around, whether to read all projects, and an offset, to an answer.
AskPast = Callable[[str, str | None, bool, int], str]

ALL_SCOPES = "*"
_LINES_SHOWN = 20


@attrs.frozen(kw_only=True)
class Reply:
    """A tool's answer. `data` is the same answer as JSON data, in the `reference` toolset only."""

    text: str
    is_error: bool = False
    data: dict[str, Any] | None = None

    def __str__(self) -> str:
        return self.text


@attrs.frozen(kw_only=True)
class Context:
    """One call's graph, and the Toolbox's settings.

    Attributes:
        graph: What the tools work on. If `isolated`, it is a view of `scopes`.
        whole: The graph with every project.
        scopes: The project's scope, then those that it had before.
        may_share: Whether the tools offer the argument `share`.
    """

    graph: Graph
    whole: Graph
    scopes: tuple[str, ...]
    isolated: bool
    may_share: bool
    search_limit: int
    ids: bool
    revisions: bool
    counts_uses: bool
    open_ui: Callable[[Graph], str] | None
    past: AskPast | None

    @property
    def scope(self) -> str | None:
        return self.scopes[0] if self.scopes else None

    def reading(self, scope: str | None) -> Graph:
        """What a read with this `scope` argument covers."""
        if not scope or scope == ALL_SCOPES:
            return self.whole if scope else self.graph
        own = self.scopes and scope in (self.scope, "project")
        return self.whole.using(scope=self.scopes if own else scope)

    def named_scope(self, scope: str | None) -> str | None:
        """The scope that an agent named for a write, if it named one."""
        scope = (scope or "").strip()
        if scope.lower() in (ALL_SCOPES, GLOBAL):
            return GLOBAL
        return self.scope if scope.lower() == "project" else scope or None

    def writing(self, graph: Graph, scope: str | None, share: bool) -> Graph:
        """The view in which a write with these arguments saves new facts and relations."""
        if share and not self.may_share:
            raise InputError(NO_TEAM)
        named = self.named_scope(scope)
        if named is None and self.isolated and not self.scopes:
            raise InputError(
                'No project is known. To save this for all projects, pass "scope": "global".'
            )
        if named and (self.isolated or named != GLOBAL):
            is_own = named in (GLOBAL, *self.scopes)
            graph = graph.using(scope=(named, *self.scopes) if is_own else named)
        return graph.using(share=True) if share else graph

    def note_scope(self, scope: str | None, *, is_placed: bool) -> str | None:
        """A fact's scope. One that an entity or a replaced fact places is left to the graph."""
        return self.named_scope(scope) or (None if is_placed else self.scope)

    def said(self, text: object, revision: Revision | None) -> str:
        """A write's answer. Its revision is worth tokens only to an agent that can undo."""
        return f"{text} (change #{revision})" if self.revisions and revision else str(text)

    def used(self, *fact_ids: str) -> None:
        """Count a use of the first few of the facts that an answer shows."""
        if self.counts_uses:
            self.graph.mark_used(*fact_ids[:3])

    def did(self, outcome: Outcome) -> str:
        return self.said(outcome, outcome.revision)


@attrs.frozen(kw_only=True, eq=False)
class Tool:
    """A tool's definition. Run it with `Toolbox.call`."""

    name: str
    description: str
    read_only: bool
    destructive: bool
    _arguments: type[Any] = attrs.field(repr=False)
    _handler: Callable[[Context, Any], object] = attrs.field(repr=False)
    _omitted: tuple[str, ...] = attrs.field(default=(), repr=False)

    @property
    def input_schema(self) -> dict[str, Any]:
        """A fresh, plain JSON schema."""
        return schema_of(self._arguments, self._omitted)


@attrs.frozen(kw_only=True, eq=False)
class Resource:
    """JSON to read with `Toolbox.read`. A `uri` that ends in `{name}` is a template."""

    uri: str
    name: str
    description: str
    _reader: Callable[[Graph, str], object] = attrs.field(repr=False)


def tool(
    *, read_only: bool = False, destructive: bool = False
) -> Callable[[Callable[[Context, Any], object]], Tool]:
    """Makes a tool of a handler: its name, its docstring and the class of its `args`."""

    def define(handler: Callable[[Context, Any], object]) -> Tool:
        return Tool(
            name=handler.__name__,
            description=" ".join((handler.__doc__ or "").split()),
            read_only=read_only,
            destructive=destructive,
            arguments=inspect.get_annotations(handler)["args"],
            handler=handler,
        )

    return define


def each(
    graph: Graph, argument: str, items: Sequence[T], write: Callable[[Graph, T], object]
) -> list[Any]:
    """Write all the items as one Change. If any is bad, write none, and name every bad one."""
    results, problems = [], []
    with graph.transaction() as tx:
        for at, item in enumerate(items):
            try:
                results.append(write(tx, item))
            except (InputError, NotFoundError, ConflictError) as error:
                problems.append(f"{argument}[{at}]: {error}")
        if problems:
            raise InputError("\n".join(problems))
    return results


def if_found(write: Callable[..., T], *arguments: str) -> T | NotFoundError:
    """For deletes: that something is already gone is worth a line, not a failure."""
    try:
        return write(*arguments)
    except NotFoundError as error:
        return error


def summary(context: Context, results: Iterable[Outcome | NotFoundError]) -> str:
    """What a batch did, then what it skipped or could not find."""
    done, undone, revision = [], [], None
    for result in results:
        if isinstance(result, Outcome) and result.revision:
            done.append(str(result).replace(TOUCHED_REPOSITORY, ""))
            revision = result.revision
        else:
            undone.append(str(result))
    lines = []
    for group, rest in ((done, "done"), (undone, "skipped or not found")):
        lines += group[:_LINES_SHOWN]
        if len(group) > _LINES_SHOWN:
            lines.append(f"And {counted(len(group) - _LINES_SHOWN, 'more item')} {rest}.")
    if isinstance(revision, str):
        lines.append(TOUCHED_REPOSITORY.strip())
    return context.said("\n".join(lines) or "The list is empty; nothing was written.", revision)


def split_tags(tags: list[str] | None) -> list[str] | None:
    """Models often send "a, b" for a list of tags."""
    return tags[0].split(",") if tags and len(tags) == 1 else tags
