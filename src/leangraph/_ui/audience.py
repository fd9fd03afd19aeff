"""Which store an edit from the page goes to, and which scope a new record gets."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile

from leangraph._model import GLOBAL, REPOSITORY, Entity, Fact, scopes_of
from leangraph._project.identity import Project
from leangraph._text.display import listed, quoted
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Graph

_CHANGES_FOLLOWED = 1000


def is_read_only(graph: Graph, location: str) -> bool:
    """Whether the only store is a file that cannot be written."""
    return (
        len(stores(graph)) == 1
        and os.access(location, os.F_OK)
        and not os.access(location, os.W_OK)
    )


def entity_now(graph: Graph, name: str, id: str | None) -> Entity | None:
    """The entity that had this name, and this id if one is given, after renames and merges."""
    if (found := graph.entity(name)) and id in (None, found.id):
        return found
    if id is None:
        with suppress(NotFoundError):
            edits = (e for change in graph.history(entity=name).changes for e in change.edits)
            past = (edit.before for edit in edits if isinstance(edit.before, Entity))
            id = next((entity.id for entity in past if entity.name == name), None)
    if id is None:
        return None
    alive = {
        record.id: record
        for store in stores(graph)
        for record in takewhile(lambda record: not isinstance(record, Fact), store.records())
        if isinstance(record, Entity)
    }
    changes = reversed(graph.history(limit=_CHANGES_FOLLOWED).changes)
    merged = dict(pair for change in changes for pair in change.effects.merged)
    while id not in alive and id in merged:
        id = merged.pop(id)
    return alive.get(id)


def stores(graph: Graph) -> list[Graph]:
    """A view that writes the personal store, then one for the repository's if that is allowed."""
    views = [graph.using(share=False)]
    with suppress(InputError):
        views.append(graph.using(share=True))
    return views


def holding(graph: Graph, ids: Iterable[str]) -> Graph:
    """A view that writes the store of these facts. It ignores those that are gone."""
    shared = set()
    for id in ids:
        with suppress(NotFoundError):
            shared.add(graph.get(id).layer == REPOSITORY)
    if len(shared) > 1:
        raise InputError(
            "Some of these facts are personal and some are the repository's, and an edit goes to "
            "one memory. Filter by layer, and edit each in turn. Nothing was written."
        )
    return graph.using(share=any(shared))


def scope_for(graph: Graph, here: Project, *names: str) -> str:
    """The scope of something new about these entities: `here`, unless one is another project's."""
    owners = [scopes for name in names if (scopes := _other_owners(graph, here, name))]
    if not owners:
        return here.scope
    if len(common := set.intersection(*owners)) == 1:
        return common.pop()
    raise InputError(
        f"No single project has {' and '.join(map(quoted, names))}: there are "
        f"{listed(sorted(set.union(*owners)))}. Start `leangraph ui` in the folder of the project "
        "that this is for."
    )


def _other_owners(graph: Graph, here: Project, name: str) -> set[str]:
    entity = graph.entity(name)
    if entity is None or GLOBAL in scopes_of(entity):
        return set()
    shown = here.scope != GLOBAL and graph.using(scope=here.scopes).entity(entity.name)
    return set() if shown and shown.name == entity.name else set(scopes_of(entity))


def writing_for(graph: Graph, here: Project, scope: str) -> Graph:
    """A view whose new records get this scope. What is global may name any project's entity."""
    if scope == GLOBAL:
        return graph.using(scope=())
    return graph.using(scope=here.scopes if scope == here.scope else scope)
