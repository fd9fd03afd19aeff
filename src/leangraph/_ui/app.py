"""The routes: static files, and JSON under /api/."""

import inspect
import json
import mimetypes
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from leangraph._model import GLOBAL, new_id
from leangraph._project.identity import Project
from leangraph._ui import agent_text, bulk, changes, edits, listing, outline, review, views
from leangraph._ui.guard import Guard
from leangraph._ui.hooks import Hooks
from leangraph._workspace import Workspace
from leangraph.errors import ConflictError, InputError, LeangraphError, NotFoundError
from leangraph.protocols import Graph

_BODY_BYTES = 8 * 1024 * 1024
_STATUSES = {InputError: 400, NotFoundError: 404, ConflictError: 409}
_READS: dict[str, Callable[..., object]] = {
    "graph": outline.opening,
    "version": views.version,
    "stats": views.stats,
    "entity": views.entity,
    "placement": edits.placement,
    "search": views.search,
    "recall": views.recall,
    "facts": listing.facts,
    "answer": agent_text.answer,
    "brief": agent_text.brief,
    "hooks": agent_text.hooks,
    "history": changes.history,
    "activity": changes.activity,
    "reversal": changes.reversal,
    "review/stale": review.stale,
    "review/conflicts": review.conflicts,
    "review/corrections": review.corrections,
    "review/expiring": review.expiring,
    "health": views.health,
}


def graph_and_project(memory: Workspace | Graph) -> tuple[Graph, Project]:
    """What there is at this moment. A Graph has no folder, so its project is its own scope."""
    if isinstance(memory, Workspace):
        place = memory.look()
        return memory.graph_at(place), place.project
    name = "" if memory.scope == GLOBAL else memory.scope.removeprefix("project:")
    return memory, Project(name=name, scopes=(memory.scope,))


def application(memory: Callable[[], Workspace | Graph], key: str, hooks: Hooks) -> Guard:
    """`memory` is asked on each request, as a background server's can be replaced.

    A handler takes the graph, then the project or the `Source` if it has `here` or `source`.
    """
    # Windows' registry may call these plain text, which a browser refuses to run.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")

    # The graph's own session may be an agent's, whose undo must not reverse a person's edits.
    session = f"ui-{new_id()[:8]}"

    def route(method: str, path: str, handler: Callable[..., object]) -> Route:
        signature = inspect.signature(handler)

        def answer(arguments: dict[str, Any]) -> Response:
            graph, here = graph_and_project(shown := memory())
            view = graph.using(agent="ui", session=session)
            offered = {"here": here, "source": agent_text.Source(shown, here, hooks)}
            # A keyword-only parameter, such as a link's `source`, is the request's to give.
            asked = [p.name for p in signature.parameters.values() if p.kind != p.KEYWORD_ONLY]
            given = (view, *(offered[name] for name in offered if name in asked))
            try:
                signature.bind(*given, **arguments)
            except TypeError as error:
                raise InputError(f"/api/{path}: {error}.") from None
            return _json(handler(*given, **arguments))

        async def endpoint(request: Request) -> Response:
            try:
                given = await _body(request) if method == "POST" else _query(request, signature)
                return await run_in_threadpool(answer, given)
            except LeangraphError as error:
                status = next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), 503)
                extra = {"current": error.current} if isinstance(error, edits.StaleError) else {}
                return _json({"error": str(error), **extra}, status)

        return Route(f"/api/{path}", endpoint, methods=[method])

    routes = [
        *(route("GET", path, read) for path, read in _READS.items()),
        route("POST", "graph", outline.part),
        route("POST", "unshareable", bulk.unshareable),
        # A prompt can be longer than a URL may be.
        route("POST", "context", agent_text.context),
        route("POST", "stop", agent_text.stop),
        route("POST", "answer", agent_text.answer),
        *(
            route("POST", f"edit/{name}", e)
            for name, e in (edits.EDITS | bulk.EDITS | review.EDITS).items()
        ),
        Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
    ]
    return Guard(Starlette(routes=routes), key)


def _json(data: object, status: int = 200) -> Response:
    # Escaped to ASCII, because an error may quote half an emoji, which UTF-8 cannot hold.
    text = json.dumps(data, separators=(",", ":"))
    return Response(text, status, media_type="application/json")


def _query(request: Request, signature: inspect.Signature) -> dict[str, Any]:
    given: dict[str, Any] = {k: v for k, v in request.query_params.items() if k != "key"}
    for name, parameter in signature.parameters.items():
        if parameter.annotation == Sequence[str]:
            given[name] = request.query_params.getlist(name)
        elif name in given and parameter.annotation in (int, int | None):
            try:
                given[name] = int(given[name])
            except ValueError:
                raise InputError(f"{name} must be a whole number.") from None
    return given


async def _body(request: Request) -> dict[str, Any]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _BODY_BYTES:
            raise InputError(f"The request is over {_BODY_BYTES:,} bytes.")
    try:
        given = json.loads(body or b"{}")
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise InputError("The request's body must be a JSON object.")
    return given
