"""The filters that `recall`, `context` and `facts` share."""

import json
from collections.abc import Mapping
from datetime import time
from typing import Any

from leangraph._graph import checks
from leangraph._graph.base import Base
from leangraph._graph.lookup import entity_to_read
from leangraph._model import GLOBAL, Fact, State
from leangraph.protocols import Reader, Where


class Filtering(Base):
    def _where(
        self,
        reader: Reader,
        state: State = "current",
        /,
        *,
        entity: str | None = None,
        scope: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        session: str | None = None,
        since: object = None,
        until: object = None,
        metadata: Mapping[str, Any] | None = None,
        include_superseded: bool = False,
    ) -> Where[Fact]:
        def one(value: str | None, argument: str) -> tuple[str, ...] | None:
            return None if value is None else (checks.string(value, argument),)

        scopes = one(scope, "scope") or self._scopes
        wanted = "" if metadata is None else checks.json_object(metadata, "metadata")
        return Where(
            Fact,
            states=(state, "superseded") if include_superseded else (state,),
            entities=None if entity is None else (entity_to_read(reader, entity).name,),
            scopes={*scopes, GLOBAL} if scopes else None,
            types=one(kind, "kind"),
            tags=one(tag, "tag") or (),
            sessions=one(session, "session"),
            since=None if since is None else self._clock.moment(since, "since", time.min),
            until=None if until is None else self._clock.moment(until, "until", time.max),
            metadata=json.loads(wanted) if wanted else None,
        )
