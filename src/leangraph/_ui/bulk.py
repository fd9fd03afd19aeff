"""Edits to many facts, each in one store. `seen` maps the facts' ids to their stamps."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import attrs

from leangraph._graph import sharing
from leangraph._model import GLOBAL, MESSAGE, REPOSITORY, Fact, is_for
from leangraph._project.identity import Project
from leangraph._text.display import counted, listed, quoted
from leangraph._ui import audience, edits, views
from leangraph.errors import ConflictError, InputError
from leangraph.protocols import Graph
from leangraph.results import Outcome


def _ids(seen: dict[str, str]) -> list[str]:
    if not isinstance(seen, dict) or not seen:
        raise InputError("seen must give the id and the stamp of at least one fact.")
    return list(seen)


def _check_unchanged(graph: Graph, seen: dict[str, str]) -> None:
    if changed := sum(views.stamp_now(graph, id) != seen[id] for id in _ids(seen)):
        raise ConflictError(
            f"{counted(changed, 'fact')} changed while you had them open, so nothing was "
            "written. Look at them again.",
            written=False,
        )


@contextmanager
def _as_seen(graph: Graph, seen: dict[str, str]) -> Iterator[Graph]:
    with audience.holding(graph, _ids(seen)).transaction() as tx:
        _check_unchanged(tx, seen)
        yield tx


def _each(
    graph: Graph, seen: dict[str, str], verb: str, write: Callable[[Graph, Fact], Outcome]
) -> Outcome:
    with _as_seen(graph, seen) as tx:
        # Writing one fact can merge another into it.
        outcomes = [write(tx, tx.get(id)) for id in seen if views.stamp_now(tx, id)]
    written = [outcome.revision for outcome in outcomes if outcome.revision is not None]
    whole = Outcome(
        text=f"{verb} {counted(len(written), 'fact')}." if written else "No fact had to change.",
        revision=written[-1] if written else None,
        archived=tuple(fact for outcome in outcomes for fact in outcome.archived),
        superseded=tuple(fact for outcome in outcomes for fact in outcome.superseded),
        folded=tuple(fact for outcome in outcomes for fact in outcome.folded),
    )
    return attrs.evolve(whole, text=whole.text + edits.side_effects(whole))


def archive_facts(graph: Graph, *, seen: dict[str, str]) -> Outcome:
    with _as_seen(graph, seen) as tx:
        return tx.archive(*seen)


def restore_facts(graph: Graph, *, seen: dict[str, str]) -> Outcome:
    with _as_seen(graph, seen) as tx:
        return tx.restore(*seen)


def forget_facts(graph: Graph, *, seen: dict[str, str]) -> Outcome:
    with _as_seen(graph, seen) as tx:
        return tx.forget(*seen)


def retag_facts(
    graph: Graph, *, seen: dict[str, str], add: Sequence[str] = (), remove: Sequence[str] = ()
) -> Outcome:
    def retag(tx: Graph, fact: Fact) -> Outcome:
        added, removed = (edits.tags_meant(tags, fact.tags) for tags in (add, remove))
        tags = [tag for tag in (*fact.tags, *added) if tag not in removed]
        edits.refuse_rewording_a_record(fact, {"tags": tags})
        return tx.update(fact.id, tags=tags)

    return _each(graph, seen, "Retagged", retag)


def move_facts(graph: Graph, here: Project, /, *, seen: dict[str, str], scope: str) -> Outcome:
    if scope not in (known := sorted({GLOBAL, *here.scopes, *graph.stats().scopes})):
        raise InputError(
            f"No project has the scope {quoted(str(scope))}. There are {listed(known)}."
        )
    return _each(graph, seen, "Moved", lambda tx, fact: tx.update(fact.id, scope=scope))


def unshareable(graph: Graph, here: Project, /, *, seen: dict[str, str]) -> dict[str, str]:
    """The personal facts among these that must not go to the repository, each with its reason."""
    facts = [fact for fact in map(graph.get, _ids(seen)) if fact.layer != REPOSITORY]
    # To choose a single fact is to name it, which lets a preference be shared.
    if len(seen) == 1 and all(is_for(f, here.scopes) and f.kind != MESSAGE for f in facts):
        return {}
    reasons = sharing.unfit(facts, here.scopes, here.root or Path.cwd())
    return {fact.id: why for fact, why in zip(facts, reasons, strict=True) if why}


def move_to_layer(graph: Graph, here: Project, /, *, seen: dict[str, str], layer: str) -> Outcome:
    # A move cannot be part of a transaction.
    _check_unchanged(graph, seen)
    for id, why in unshareable(graph, here, seen=seen).items() if layer == REPOSITORY else ():
        raise InputError(
            f"The fact {quoted(graph.get(id).text, 60)} {why}. Leave it out. Nothing was written."
        )
    return graph.using(scope=here.scopes).move(*seen, to=layer)


def supersede(graph: Graph, *, seen: dict[str, str], newer: str, older: str) -> Outcome:
    with _as_seen(graph, seen) as tx:
        return tx.link(newer, "supersedes", older)


EDITS = edits.by_name(
    *(archive_facts, restore_facts, forget_facts, retag_facts, move_facts, move_to_layer),
    supersede,
)
