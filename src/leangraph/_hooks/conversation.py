"""What the hook tells a model at each moment of a conversation, and never twice."""

import os
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

from leangraph._clients.events import Event, Moment
from leangraph._hooks import quick, watching
from leangraph._hooks.log import (
    TRIAL,
    Entry,
    HookLog,
    given_facts,
    lacks_brief,
    refused_facts,
    since_compaction,
    store_name,
)
from leangraph._model import Fact
from leangraph._past.database import is_offered
from leangraph._search.prompts import typed_by_user
from leangraph._search.rendering import memory_block
from leangraph._settings import Settings
from leangraph._text.instructions import looks_like_correction
from leangraph._text.tokens import estimate_tokens
from leangraph._workspace import Workspace
from leangraph.errors import LeangraphError
from leangraph.protocols import Graph, Query, Searcher, Where
from leangraph.results import Found, Hit

REMINDER = (
    "leangraph: nothing was saved to long-term memory during this work. If it produced a "
    "decision, a rule, a fix or unfinished work that a later session will need, save that now, "
    "one short fact each. If not, say so in a few words and stop."
)
REFUSAL = (
    "leangraph stopped this once, and nothing was run or changed. Long-term memory says:\n"
    "{facts}\n"
    "Follow that. If it does not apply here, or the user asked for exactly this, run the same "
    "call again: it will go through."
)
INVITATION = (
    "leangraph: this prompt may hold a correction. If it is a standing rule, "
    "`remember` keeps it for later sessions."
)
BRIEF_TOKENS = 1_000
LONG_STRETCH = 20
NOTHING: Found[Hit] = Found(text="", hits=())
_FILE_TOKENS = 300
# About a second of work. A store with more new facts than this catches up over several prompts.
_EMBED_AT_MOST = 200


def for_start(
    graph: Graph, settings: Settings, folder: Path, session: str, max_tokens: int
) -> Found[Hit]:
    """The brief, with the end of the folder's last conversation where that is offered."""
    # A subagent, whose name is empty or has a slash, takes over no work from the past.
    if session in ("", TRIAL) or "/" in session or not is_offered(settings):
        return graph.brief(max_tokens=max_tokens)
    from leangraph._past import asking

    return asking.brief(graph, folder, max_tokens, session)


def for_prompt(graph: Graph, prompt: str, given: Collection[str], **options: Any) -> Found[Hit]:
    """The facts that a prompt brings up, without those whose ids are in `given`."""
    return graph.context(prompt, strict=True, exclude=given, **options)


def for_action(
    graph: Graph, command: str = "", edits: Collection[str] = (), refused: Collection[str] = ()
) -> Found[Hit]:
    """The refusal of a command or an edit, if any. Facts whose ids are in `refused` let it pass."""
    if not command and not edits:
        return NOTHING
    found = graph.before(command=command, edits=edits)
    hits = tuple(hit for hit in found.hits if hit.fact.id not in refused)
    facts = memory_block(Query(text="", where=Where(Fact)), hits, max_chars=None, max_tokens=None)
    return Found(text=REFUSAL.format(facts=facts), hits=hits) if hits else NOTHING


class Conversation:
    """Answers one event. The graph is opened only if the answer needs it.

    `scope` is read instead of the project of the event's folder; "*" stands for every scope.
    """

    def __init__(
        self, settings: Settings, client: str, event: Event, scope: str | None = None
    ) -> None:
        self._settings, self._client, self._event, self._scope = settings, client, event, scope
        # Without a name from the client, each event is a conversation of its own.
        self._name = event.conversation or os.urandom(8).hex()
        self._log = HookLog(store_name(settings), on_disk=self._name != TRIAL)
        self._closing = ExitStack()
        self._closing.callback(self._log.close)

    def close(self) -> None:
        self._closing.close()

    def watch(self) -> None:
        """Renew the list by which later tool calls pass quickly. Call this first."""
        if quick.is_for_watchlist(self._event) and self._log.is_kept:
            with suppress(OSError, LeangraphError):  # Without the list, they only take longer.
                watching.refresh(self._workspace, self._event.folder)

    def refusal(self) -> str:
        """Why the tool call must not run. Each fact stops one call, until the next compaction."""
        event = self._event
        # Without a record of the first refusal, the call would be refused for ever.
        if event.moment is not Moment.BEFORE_TOOL or not (event.conversation and self._log.is_kept):
            return ""
        edits = [str(path) for path in event.edits]
        while event.command or edits:
            earlier = self._log.of(self._name)
            found = for_action(self._graph, event.command, edits, refused_facts(earlier))
            if not found.hits or self._log.add(self._entry(Moment.REFUSAL, found), after=earlier):
                return str(found)
        return ""

    def answer(self, *, remind: bool, brief_tokens: int = BRIEF_TOKENS) -> str:
        event = self._event
        if event.emptied:
            self._log.add(self._entry(Moment.COMPACTION))
        if event.moment is Moment.COMPACTION:
            return ""
        if event.moment is Moment.STOP:
            return self._reminder() if remind and not event.continued else ""
        blocks = [self._brief(brief_tokens)]
        if event.moment is Moment.PROMPT:
            blocks.append(self.facts_for_prompt())
            blocks.append(invitation(event.prompt) if remind else NOTHING)
        elif event.moment in (Moment.BEFORE_TOOL, Moment.TOOL):
            blocks.append(self._facts_for_files())
        return "\n".join(filter(None, map(str, blocks)))

    def facts_for_prompt(self, **options: Any) -> Found[Hit]:
        prompt = self._event.prompt
        # Some clients send the reminder back as if the user had typed it.
        if not prompt.strip() or REMINDER in prompt:
            return NOTHING
        return self._give(
            Moment.PROMPT, lambda given: for_prompt(self._graph, prompt, given, **options)
        )

    def _facts_for_files(self) -> Found[Hit]:
        paths = [str(path) for path in self._event.files]

        def look_up(given: set[str]) -> Found[Hit]:
            if not paths:
                return NOTHING
            return self._graph.context("", citing=paths, exclude=given, max_tokens=_FILE_TOKENS)

        return self._give(self._event.step, look_up)

    def _brief(self, max_tokens: int) -> Found[Hit]:
        """Give the brief at the start, and at the first event after a compaction."""
        earlier = self._log.of(self._name)
        moments = {entry.moment for entry in since_compaction(earlier)}
        is_new = self._event.moment is Moment.START and Moment.START not in moments
        if not (is_new or lacks_brief(earlier)):
            return NOTHING
        event = self._event
        brief = for_start(self._graph, self._settings, event.folder, event.conversation, max_tokens)
        is_first = self._log.add(self._entry(Moment.START, brief), after=earlier)
        return brief if is_first else self._brief(max_tokens)

    def _give(self, moment: Moment, look_up: Callable[[set[str]], Found[Hit]]) -> Found[Hit]:
        # Clients run hooks side by side. Where another has answered meanwhile, look again.
        while True:
            earlier = self._log.of(self._name)
            found = look_up(given_facts(earlier))
            if self._log.add(self._entry(moment, found), after=earlier if found.hits else None):
                return found

    def _reminder(self) -> str:
        """Remind once after long work that changed files and saved nothing. A save resets this."""
        earlier = self._log.of(self._name)
        edits = [entry.time for entry in earlier if entry.moment is Moment.EDIT]
        steps = [e.time for e in earlier if e.moment in (Moment.PROMPT, Moment.TOOL, Moment.EDIT)]
        if not edits or len(steps) < LONG_STRETCH:
            return ""
        saved = max((c.time.timestamp() for c in self._graph.history(limit=1).changes), default=0)
        reminded = any(entry.moment is Moment.STOP and entry.time > saved for entry in earlier)
        if reminded or min(steps[-LONG_STRETCH], edits[-1]) < saved:
            return ""
        entry = self._entry(Moment.STOP, Found(text=REMINDER, hits=()))
        return REMINDER if self._log.add(entry, after=earlier) else ""

    def _entry(self, moment: Moment, found: Found[Hit] = NOTHING) -> Entry:
        facts = {hit.fact.id: dict(hit.signals) for hit in found.hits}
        tokens = estimate_tokens(str(found)) if str(found) else 0
        folder = str(self._event.folder)
        return Entry(time.time(), self._client, self._name, folder, moment, tokens, facts)

    @cached_property
    def _workspace(self) -> Workspace:
        settings = self._settings
        # Only a prompt is searched for by meaning, and loading the model takes most of a second.
        by_meaning = settings.semantic and self._event.moment is Moment.PROMPT
        searcher = offline_searcher(settings.embedding_model) if by_meaning else None
        workspace = Workspace(attrs.evolve(settings, semantic=False), self._event.folder, searcher)
        return self._closing.enter_context(workspace)

    @cached_property
    def _graph(self) -> Graph:
        workspace = self._workspace
        if self._scope == "*":
            return workspace.graph
        return workspace.graph.using(scope=self._scope) if self._scope else workspace.view


def invitation(prompt: str) -> Found[Hit]:
    typed = typed_by_user(prompt)
    # Some clients send what a hook said back as if the user had typed it.
    is_ours = any(mark in typed for mark in ("leangraph: ", "leangraph stopped ", "<memory>"))
    return (
        NOTHING if is_ours or not looks_like_correction(typed) else Found(text=INVITATION, hits=())
    )


def offline_searcher(model: str | None) -> Searcher:
    from leangraph import HybridSearcher, LocalEmbedder

    return HybridSearcher(LocalEmbedder(model, download=False), embed_at_most=_EMBED_AT_MOST)
