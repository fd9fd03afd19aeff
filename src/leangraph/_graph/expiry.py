"""Hides the facts that have expired. They stay stored, and every read leaves them out."""

from datetime import datetime
from typing import NamedTuple

from leangraph._model import ANY_STATE, Fact
from leangraph._stores.tables import Tables
from leangraph._stores.views import Without
from leangraph.protocols import Reader, Where
from leangraph.protocols._terms import EXPIRING

WITH_EXPIRY = Where(Fact, terms=[(EXPIRING,)], states=ANY_STATE)


class _Found(NamedTuple):
    state: tuple[int, int]
    expired: Tables
    next_expiry: datetime | None


class ExpiredFacts:
    """Looks the expired facts up, and keeps them until the store changes or another expires."""

    _last: _Found | None = None

    def hidden_from(self, reader: Reader, when: datetime) -> Reader:
        last, state = self._last, (reader.revision, reader.last_position)
        if not last or last.state != state or (last.next_expiry and last.next_expiry <= when):
            facts = list(reader.scan(WITH_EXPIRY))
            coming = (f.expires_at for f in facts if f.expires_at and f.expires_at > when)
            expired = Tables(fact for fact in facts if fact.has_expired(when))
            last = self._last = _Found(state, expired, min(coming, default=None))
        return Without(reader, last.expired) if last.expired.by_key else reader
