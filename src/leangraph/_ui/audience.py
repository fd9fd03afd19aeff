"""Which store an edit from the page goes to, and which scope a new record gets."""

from collections.abc import Iterable
from contextlib import suppress

from leangraph._model import GLOBAL, REPOSITORY, scopes_of
from leangraph._project.identity import Project
from leangraph._text.display import listed, quoted
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Graph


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
