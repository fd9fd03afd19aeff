"""The arguments that tools of several toolsets share."""

import attrs

from leangraph.tools._arguments import arg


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
