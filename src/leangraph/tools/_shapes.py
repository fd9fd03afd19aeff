"""The arguments that tools of several toolsets share."""

from typing import Any

import attrs

from leangraph.tools._arguments import arg

CITES = ("cite", "citations")
EXPIRES = ("expires", "expiry")
WHEN = "Tasks it matters in"
SHARE = "Put it in the repository, for the whole team"


def given(args: object, *names: str) -> dict[str, Any]:
    """Those of these arguments that are not empty. Some models fill in every optional one."""
    return {name: value for name in names if (value := getattr(args, name))}


# Without slots, so that a class can have a second base.
@attrs.frozen(kw_only=True, slots=False)
class Validity:
    """When a fact matters, and what keeps it true."""

    when: str | None = arg(WHEN, default=None)
    cites: list[str] | None = arg("The code it is about: path:line", default=None, also=CITES)
    key: str | None = arg("Replaces the memory with this key", default=None)
    expires_at: str | None = arg("A date, or a duration: 7d", default=None, also=EXPIRES)

    def validity(self) -> dict[str, Any]:
        return given(self, "when", "cites", "key", "expires_at")


@attrs.frozen(kw_only=True)
class Period:
    since: str | None = arg("A date or time", default=None)
    until: str | None = None


@attrs.frozen(kw_only=True)
class NewEntity:
    name: str
    entityType: str = arg(also=("type",))
    observations: list[str] | None = None


@attrs.frozen(kw_only=True)
class Entities:
    entities: list[NewEntity]


@attrs.frozen(kw_only=True)
class Edge:
    from_: str
    to: str
    relationType: str = arg(also=("type",))


@attrs.frozen(kw_only=True)
class Relations:
    relations: list[Edge]


@attrs.frozen(kw_only=True)
class Addition:
    entityName: str
    contents: list[str] = arg(also=("observations",))


@attrs.frozen(kw_only=True)
class Additions:
    observations: list[Addition]


@attrs.frozen(kw_only=True)
class Deletion:
    entityName: str
    observations: list[str] = arg(also=("contents",))


@attrs.frozen(kw_only=True)
class Deletions:
    deletions: list[Deletion]


@attrs.frozen(kw_only=True)
class EntityNames:
    entityNames: list[str] = arg(also=("names",))


@attrs.frozen(kw_only=True)
class Id:
    id: str = arg(also=("memory_id",))


@attrs.frozen(kw_only=True)
class Budget:
    max_tokens: int = 400


@attrs.frozen(kw_only=True)
class Nothing:
    pass
