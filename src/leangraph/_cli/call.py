"""One run of a command: its arguments, its graph, and how it answers."""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from leangraph._cli import terminal
from leangraph._folders import working_folder
from leangraph._model import GLOBAL
from leangraph._settings import Settings
from leangraph._text.display import as_json
from leangraph._workspace import Workspace
from leangraph.errors import InputError
from leangraph.protocols import Graph
from leangraph.results import Answer, Outcome
from leangraph.results._plain import plain

# An answer's closing hint names a tool's arguments. The CLI shows its own options instead.
_HINT = re.compile(r"^\(.*\)$", re.MULTILINE)
_REVISION = r"#?(repo:)?\d{1,18}"
_OPTIONS = {
    "offset=": "--offset ",
    "before=": "--before ",
    "around=": "--around ",
    "max_tokens": "--max-tokens",
    "query": "--query",
    "entityType": "--type",
}


class Call(ExitStack):
    def __init__(self, args: Namespace) -> None:
        super().__init__()
        self.args = args
        self.kept: object = None

    @cached_property
    def settings(self) -> Settings:
        names = ("store", "namespace", "semantic", "embedding_model", "with_team")
        return Settings.from_environment(**self.options(*names))

    @cached_property
    def workspace(self) -> Workspace:
        """The workspace of the working folder. It is closed when the command ends."""
        self.show_warnings()
        searcher = self.settings.searcher(progress=self.progress("Embedding facts"))
        return self.enter_context(Workspace(self.settings, working_folder(), searcher))

    @cached_property
    def graph(self) -> Graph:
        graph = self.workspace.graph.using(agent=self.args.agent or "cli")
        when = self.args.as_of
        if when is None:
            return graph
        return graph.as_of(revision(when) if re.fullmatch(_REVISION, when) else when)

    def writing(self) -> Graph:
        """The view that new facts and relations go to: what `--scope` and `--share` say."""
        scopes, named = self.workspace.project.scopes, self.args.scope
        if named is not None:
            scopes = (named, *scopes) if named in (GLOBAL, *scopes) else (named,)
        view = (
            self.graph
            if scopes[0] == GLOBAL and self._is_in_no_project
            else self.graph.using(scope=scopes)
        )
        return view.using(share=self.args.share or None)

    def browsing(self) -> Graph:
        """The view in which names and the history are looked up. Outside a project, it has all."""
        view = self.graph
        if self.args.read_scope or not self._is_in_no_project:
            view = self.scoped()
        return view.using(share=self.args.share or None)

    @property
    def _is_in_no_project(self) -> bool:
        return self.workspace.project.scope == GLOBAL

    def show_warnings(self) -> None:
        import logging  # Slow to import, and the prompt hook shows no warnings.

        handler, logger = logging.StreamHandler(), logging.getLogger("leangraph")
        handler.setFormatter(logging.Formatter("leangraph: warning: %(message)s"))
        logger.addHandler(handler)
        self.callback(logger.removeHandler, handler)

    def progress(self, doing: str, *, as_bar: bool = False) -> terminal.Progress:
        progress = terminal.Progress(doing, quiet=self.args.quiet, as_bar=as_bar)
        self.callback(progress.clear)
        return progress

    def scopes_to_read(self) -> tuple[str, ...] | None:
        """What the `SCOPE_OPTIONS` ask for. `None` is every scope."""
        named = self.args.read_scope
        if named == "*" or self.args.all_scopes:
            return None
        return (named,) if named else self.workspace.project.scopes

    def scoped(self) -> Graph:
        return self.graph.using(scope=self.scopes_to_read())

    def filters(self) -> dict[str, Any]:
        """The `FACT_FILTERS`, under the library's names."""
        names = ("kind", "tag", "since", "until", "session", "include_superseded")
        return {**self.options(*names), "metadata": self.metadata()}

    def metadata(self) -> Any:
        try:
            return None if self.args.metadata is None else json.loads(self.args.metadata)
        except (ValueError, RecursionError) as error:
            raise InputError(f"--metadata is not JSON: {error}.") from None

    def block_options(self) -> dict[str, Any]:
        """The budget and the filters of the `BLOCK_OPTIONS`, under the library's names."""
        return {**self.options("limit", "max_chars", "max_tokens"), **self.filters()}

    def options(self, *names: str) -> dict[str, Any]:
        return {name: vars(self.args)[name] for name in names}

    def text(self, words: list[str], what: str) -> str:
        """The words as one text; or standard input, for `-` or where there are none."""
        if words == ["-"] or (not words and terminal.is_piped()):
            words = [terminal.read_input()]
        if not "".join(words).strip():
            raise InputError(f"Give the {what}, as an argument or on standard input.")
        return terminal.as_text(words)

    def fact_ids(self, given: Iterable[str], *, archived: bool = False) -> list[str]:
        """Ids, from standard input for `-`. With `--entity`, facts are named by their text."""
        if (entity := self.args.entity) is not None:
            return [self.browsing().find_fact(entity, text, archived=archived).id for text in given]
        return terminal.read_input().split() if given == ["-"] else list(given)

    def confirm(self, question: str) -> bool:
        answer = self.args.yes or terminal.ask(question)
        if answer is None:
            raise InputError(f"{question} Add --yes to confirm. Nothing was changed.")
        if not answer:
            self.note("Nothing was changed.")
        return answer

    def print(self, text: str, data: object) -> None:
        if self.args.json:
            print(as_json(plain(data), indent=2))
        elif text:
            terminal.show(text)

    def answer(self, answer: Answer, **more: Any) -> None:
        text = _HINT.sub(_with_options, str(answer))
        self.print(text, {**more, **plain(answer)} if self.args.json else None)

    def report_write(self, outcome: Outcome, *, brief: str = "", **more: Any) -> None:
        """`brief` is all that `--quiet` prints."""
        first, *rest = str(outcome).split("\n")
        revision = f" (revision {outcome.revision})" if outcome.revision else ""
        text = brief if self.args.quiet else "\n".join([first + revision, *rest])
        data = {**more, "message": str(outcome), **plain(outcome)} if self.args.json else None
        self.print(text, data)

    def note(self, message: str) -> None:
        """Advice for a person, kept out of what a pipe or a file receives."""
        if not self.args.quiet:
            print(message, file=sys.stderr)


def _with_options(hint: re.Match[str]) -> str:
    return re.sub("|".join(_OPTIONS), lambda argument: _OPTIONS[argument[0]], hint[0])


def revision(text: str) -> int | str:
    """A revision as `history` prints it, with or without its #."""
    if not re.fullmatch(_REVISION, text):
        raise InputError(
            "A revision is a number, such as 12, or repo:7. `leangraph history` lists them."
        )
    return text.lstrip("#") if ":" in text else int(text.lstrip("#"))
