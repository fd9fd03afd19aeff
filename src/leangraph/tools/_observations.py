"""The `graph` toolset's tools that store facts."""

from contextlib import suppress
from typing import Any
from unicodedata import normalize

import attrs

from leangraph._graph.hints import HINTED
from leangraph._model import DEFAULT_TYPE, SUPERSEDES
from leangraph._text.display import counted, label, listed, quoted
from leangraph.errors import InputError
from leangraph.protocols import Graph
from leangraph.results import Outcome
from leangraph.results._lines import hint_line
from leangraph.tools import _shapes
from leangraph.tools._arguments import arg
from leangraph.tools._tool import Context, each, summary, tool


@attrs.frozen(kw_only=True)
class NewEntity(_shapes.NewEntity):
    kind: str | None = None
    when: str | None = None
    before: list[str] | None = None
    scope: str | None = None
    share: bool = False


@attrs.frozen(kw_only=True)
class Entities:
    entities: list[NewEntity]


@tool()
def create_entities(context: Context, args: Entities) -> object:
    """Create entities. The first observation should say what it is."""
    created: set[str] = set()

    def create(tx: Graph, new: NewEntity) -> list[Outcome]:
        view, texts = context.writing(tx, new.scope, new.share), new.observations or []
        if new.name in created and not context.isolated:
            outcome = view.add_facts(new.name, texts)
        elif (outcome := view.create_entity(new.name, new.entityType, texts)).revision:
            created.add(new.name)
        details = _shapes.given(new, "kind", "when", "before")
        for fact in outcome.facts if details else ():
            view.update(fact.id, **details)
        return [_noting(context, new.scope, outcome)]

    return _answer(context, each(context.graph, "entities", args.entities, create))


@attrs.frozen(kw_only=True)
class Addition(_shapes.Addition):
    kind: str | None = arg("rule, preference, pending", default=None)
    when: str | None = arg(_shapes.WHEN, default=None)
    before: list[str] | None = arg("Commands or edit:GLOB to stop", default=None)
    cites: list[str] | None = arg("path:line", default=None, also=_shapes.CITES)
    key: str | None = arg("Replaces its last value", default=None)
    expires_at: str | None = arg("Date, or 7d", default=None, also=_shapes.EXPIRES)
    scope: str | None = arg("global: for all projects", default=None)
    share: bool = arg(_shapes.SHARE, default=False)


@attrs.frozen(kw_only=True)
class Additions:
    observations: list[Addition]


@tool()
def add_observations(context: Context, args: Additions) -> object:
    """Add facts to entities: one short line each. Date events (YYYY-MM-DD)."""

    def add(tx: Graph, addition: Addition) -> list[Outcome]:
        name, texts = addition.entityName, addition.contents
        if addition.key and len(set(texts)) > 1:
            raise InputError("A key names one fact. Give each fact that has a key its own item.")
        view = context.writing(tx, addition.scope, addition.share)
        entity, outcomes = tx.entity(name) or view.entity(name), []
        if entity is None or normalize("NFC", entity.name) != normalize("NFC", name):
            if not context.isolated:
                tx.add_facts(name, ())  # Raises the error that suggests other names.
            close = [entity.name] if entity else tx.open_entities([name]).missing.get(name, ())
            made = view.create_entity(name, DEFAULT_TYPE)
            hint = f" Did you mean: {', '.join(map(label, close))}?" if close else ""
            outcomes.append(attrs.evolve(made, text=f"Created {label(name)}.{hint}"))
        else:
            name = entity.name
        details = _shapes.given(addition, "kind", "when", "before", "cites", "key", "expires_at")
        # `remember` also reaches an entity that the named scope has not used yet.
        if texts and (details or addition.scope):
            added = _remember_all(view, name, texts, **details)
        else:
            added = view.add_facts(name, texts)
        return [*outcomes, _noting(context, addition.scope, added)]

    return _answer(context, each(context.graph, "observations", args.observations, add))


@attrs.frozen(kw_only=True)
class Replacement:
    entityName: str
    old: str = arg("Its text, or a unique part")
    text: str = arg(also=("new",))
    when: str | None = None
    before: list[str] | None = arg(default=None, listed=False)
    cites: list[str] | None = arg(default=None, also=_shapes.CITES)
    key: str | None = arg(default=None, listed=False)
    expires_at: str | None = arg(default=None, also=_shapes.EXPIRES, listed=False)
    scope: str | None = None
    clear: list[str] | None = None


@tool(destructive=True)
def replace_observation(context: Context, args: Replacement) -> object:
    """Replace an outdated fact in place."""
    details = _shapes.given(args, "when", "before", "cites", "key", "expires_at", "clear")
    with context.graph.transaction() as tx:
        old = tx.find_fact(args.entityName, args.old)
        scope = context.named_scope(args.scope)
        return context.did(tx.update(old.id, text=args.text, scope=scope, **details))


def _remember_all(tx: Graph, name: str, texts: list[str], **details: Any) -> Outcome:
    """As `add_facts`, for facts that have details."""
    written = [tx.remember(text, entity=name, **details) for text in texts]
    added = tuple(outcome.fact for outcome in written if outcome.created)
    text = f"{label(name)}: added {counted(len(added), 'fact')}."
    if repeats := len(written) - len(added):
        text += f" {repeats:,} already there."
    links = (link for fact in added for link in tx.links(fact.id) if link.type == SUPERSEDES)
    for verb, facts in (
        ("It replaces", [tx.get(link.target) for link in links]),
        ("Over the cap, so archived", [fact for outcome in written for fact in outcome.archived]),
    ):
        if facts:
            text += f" {verb} {listed([quoted(fact.text, 60) for fact in facts], 3)}."
    revision = next(filter(None, (outcome.revision for outcome in written)), None)
    return Outcome(text=text, revision=revision, facts=added)


def _noting(context: Context, scope: str | None, outcome: Outcome) -> Outcome:
    named = context.named_scope(scope)
    if named is None or named == context.graph.scope:
        return outcome
    return attrs.evolve(outcome, text=f"{outcome} Scope: {label(named)}.")


def _answer(context: Context, results: list[list[Outcome]]) -> str:
    outcomes = [outcome for result in results for outcome in result]
    ids, hints = [fact.id for outcome in outcomes for fact in outcome.facts][:HINTED], ""
    # The write is saved, so neither the store nor a caller's embedder may fail it now.
    with suppress(Exception):
        hints = hint_line(context.graph.corrections(*ids).items if ids else ())
    return summary(context, outcomes) + hints
