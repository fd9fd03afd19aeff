"""The `graph` toolset's tools that store facts."""

from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import attrs

from leangraph._model import DEFAULT_TYPE, GLOBAL, SUPERSEDES, Entity
from leangraph._text.display import counted, label, listed, quoted
from leangraph.errors import InputError
from leangraph.protocols import Graph
from leangraph.results import Outcome
from leangraph.tools import _hints, _shapes
from leangraph.tools._arguments import arg
from leangraph.tools._scopes import chosen_scope, follows_user
from leangraph.tools._tool import Context, each, summary, tool


@attrs.frozen(kw_only=True)
class NewEntity(_shapes.NewEntity):
    scope: str | None = None


@attrs.frozen(kw_only=True)
class Entities:
    entities: list[NewEntity]


@tool()
def create_entities(context: Context, args: Entities) -> object:
    """Create entities. The first observation should say what it is."""
    created: set[str] = set()

    def create(tx: Graph, new: NewEntity) -> list[Outcome]:
        entity, texts = Entity(id="", name=new.name, type=new.entityType), new.observations or []
        if new.name in created and not context.isolated:
            return _add(context, tx, entity, texts, new.scope)
        (scope, first), *others = _by_scope(context, entity, texts, new.scope).items()
        outcome = tx.using(scope=scope).create_entity(new.name, new.entityType, first)
        if outcome.revision:
            created.add(new.name)
        rest = [text for _, own in others for text in own]
        return [_noting(scope, outcome), *(_add(context, tx, entity, rest, None) if rest else [])]

    return _answer(context, each(context.graph, "entities", args.entities, create))


@attrs.frozen(kw_only=True)
class Addition(_shapes.Addition):
    cites: list[str] | None = arg("path:line", default=None, also=_shapes.CITES)
    key: str | None = arg("Replaces the fact with this key", default=None)
    expires_at: str | None = arg("Date, or 7d", default=None, also=_shapes.EXPIRES)
    scope: str | None = arg("global: for all projects", default=None)


@attrs.frozen(kw_only=True)
class Additions:
    observations: list[Addition]


@tool()
def add_observations(context: Context, args: Additions) -> object:
    """Add facts to entities: one line each, aim for 150 characters. Date events (YYYY-MM-DD); a
    full entity's oldest dated facts are archived."""

    def add(tx: Graph, addition: Addition) -> list[Outcome]:
        name, texts = addition.entityName, addition.contents
        if addition.key and len(set(texts)) > 1:
            raise InputError("A key names one fact. Give each fact that has a key its own item.")
        entity, outcomes = tx.entity(name), []
        if entity is None or normalize("NFC", entity.name) != normalize("NFC", name):
            if not context.isolated:
                tx.add_facts(name, ())  # Raises the error that suggests other names.
            close = [entity.name] if entity else tx.open_entities([name]).missing.get(name, ())
            entity = Entity(id="", name=name, type=DEFAULT_TYPE)
            made = tx.create_entity(name, entity.type)
            hint = f" Did you mean: {', '.join(map(label, close))}?" if close else ""
            outcomes.append(attrs.evolve(made, text=f"Created {label(name)}.{hint}"))
        details = _shapes.given(addition, "cites", "key", "expires_at")
        return [*outcomes, *_add(context, tx, entity, texts, addition.scope, **details)]

    return _answer(context, each(context.graph, "observations", args.observations, add))


@attrs.frozen(kw_only=True)
class Replacement:
    entityName: str
    old: str = arg("Its exact text, or a unique part (8+ characters)")
    text: str = arg(also=("new",))
    cites: list[str] | None = arg(default=None, also=_shapes.CITES)
    key: str | None = None
    expires_at: str | None = arg(default=None, also=_shapes.EXPIRES)
    scope: str | None = None
    clear: list[str] | None = arg("Fields to unset", default=None)


@tool(destructive=True)
def replace_observation(context: Context, args: Replacement) -> object:
    """Replace an outdated fact in place."""
    details = _shapes.given(args, "cites", "key", "expires_at", "clear")
    with context.graph.transaction() as tx:
        old = tx.find_fact(args.entityName, args.old)
        scope = chosen_scope(context, args.scope)
        return context.did(tx.update(old.id, text=args.text, scope=scope, **details))


def _by_scope(
    context: Context, entity: Entity, texts: Sequence[str], scope: str | None
) -> dict[str | None, list[str]]:
    """The texts for each scope. `None` is where the call's graph writes by itself."""
    own = context.scope if context.isolated else GLOBAL
    chosen = chosen_scope(context, scope)

    def scope_of(text: str) -> str | None:
        scope = chosen or (GLOBAL if follows_user(context, text, entity) else own)
        return None if scope == own else scope

    groups: dict[str | None, list[str]] = {}
    for text in texts:
        groups.setdefault(scope_of(text), []).append(text)
    return groups or {scope_of(""): []}


def _add(
    context: Context, tx: Graph, entity: Entity, texts: list[str], scope: str | None, **details: Any
) -> list[Outcome]:
    """Add facts to an entity that exists."""
    return [
        _noting(own_scope, _remember_all(tx, entity.name, own, scope=own_scope, **details))
        if own and (own_scope or details)
        else tx.add_facts(entity.name, own)
        for own_scope, own in _by_scope(context, entity, texts, scope).items()
    ]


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


def _noting(scope: str | None, outcome: Outcome) -> Outcome:
    return attrs.evolve(outcome, text=f"{outcome} Scope: {label(scope)}.") if scope else outcome


def _answer(context: Context, results: list[list[Outcome]]) -> str:
    outcomes = [outcome for result in results for outcome in result]
    facts = [fact for outcome in outcomes for fact in outcome.facts]
    return _hints.hinted(
        context, summary(context, outcomes), facts, _hints.by_deleting_observations
    )
