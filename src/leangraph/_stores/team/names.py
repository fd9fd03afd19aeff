"""What the rest of the library needs to know of a team's store, without loading it."""

from typing import TYPE_CHECKING, TypeGuard

if TYPE_CHECKING:
    from leangraph._stores.team.with_personal import TeamAndPersonal

REPOSITORY, PERSONAL = "repo", "personal"


def has_team(store: object) -> "TypeGuard[TeamAndPersonal]":
    return getattr(type(store), "joins_team_and_personal", False) is True
