"""The connections to one database, which all its open namespaces share."""

import os
import threading
import weakref
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any, Self

from leangraph._stores.sql.session import Session

_OPEN: "weakref.WeakValueDictionary[str, Any]" = weakref.WeakValueDictionary()
_opening = threading.RLock()
_forking: list["Database"] = []


class Database(ABC):
    """Connects when first used, and again after `disconnect`."""

    location: str

    def __init__(self, address: str) -> None:
        self.address = address
        self.users: weakref.WeakSet[object] = weakref.WeakSet()

    @classmethod
    def at(cls, address: str) -> Self:
        with _opening:
            database: Self = _OPEN.get(address) or _OPEN.setdefault(address, cls(address))
            return database

    @abstractmethod
    def reading(self, key: str | None = None) -> AbstractContextManager[Session | None]:
        """A snapshot, or `None` if nothing was ever written. It creates nothing.

        `key` names the namespace whose row will be read first, which may save a round trip.
        """

    @abstractmethod
    def writing(self, key: str) -> AbstractContextManager[Session]:
        """A transaction on the current schema, in which to lock this namespace's row."""

    @abstractmethod
    def best_effort_write(self, key: str | None = None) -> AbstractContextManager[Session | None]:
        """A transaction that need not be durable, and fails rather than wait for a lock."""

    @abstractmethod
    def disconnect(self) -> None:
        """Close idle connections now, and the others when their transactions end."""

    def before_fork(self) -> None:  # noqa: B027 (optional)
        pass

    @abstractmethod
    def after_fork(self, *, child: bool) -> None: ...


def _before_fork() -> None:
    _opening.acquire()
    for database in list(_OPEN.values()):
        database.before_fork()
        _forking.append(database)


def _after_fork(*, child: bool) -> None:
    while _forking:
        _forking.pop().after_fork(child=child)
    _opening.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork(child=False),
        after_in_child=lambda: _after_fork(child=True),
    )
