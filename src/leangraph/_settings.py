"""What the two programs read from their environment. The library itself reads nothing."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Self

import attrs

from leangraph import _open
from leangraph._limits import Limits
from leangraph._project.identity import Project, find_project
from leangraph._stores.team import layout
from leangraph.errors import InputError
from leangraph.protocols import Graph, Searcher

STORE_VARIABLES = ("LEANGRAPH_STORE", "MEMORY_FILE_PATH")
_BRACED = r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]{0,4096}))?\}"
_BARE = r"|\$(?P<bare>[A-Za-z_]\w*)|%(?P<windows>[A-Za-z_]\w{2,})%"
_OFF = ("off", "false", "no", "none", "0")


@attrs.frozen(kw_only=True)
class Settings:
    """A program's store and limits. `store` may hold a password, so it is never shown.

    `team` is the repository's memory, which `open` joins to `store`.
    """

    store: str = attrs.field(repr=False)
    namespace: str
    limits: Limits
    search_limit: int
    instructions: bool
    semantic: bool
    embedding_model: str | None = None
    project: Project = attrs.field(factory=Project)
    team: Path | None = None
    _store_alone: bool = attrs.field(default=False, repr=False)
    _warning: str = attrs.field(default="", repr=False, eq=False)

    @classmethod
    def from_environment(
        cls,
        *,
        store: str | None = None,
        namespace: str | None = None,
        semantic: bool = False,
        embedding_model: str | None = None,
        with_team: bool = False,
    ) -> Self:
        """The arguments come from the command line, and win over the environment.

        A `store` is used alone, without a repository's memory, unless `with_team` is true.
        """
        defaults = Limits()
        model = embedding_model or os.environ.get("LEANGRAPH_EMBEDDING_MODEL") or None
        limits = Limits(
            fact_chars=_count("MEMORY_OBS_MAX_CHARS", defaults.fact_chars) or None,
            facts_per_entity=_count("MEMORY_OBS_MAX", defaults.facts_per_entity) or None,
            backups_kept=_count("MEMORY_BACKUPS_KEPT", defaults.backups_kept),
            refuse_credentials=not _switch("LEANGRAPH_ALLOW_CREDENTIALS", default=False),
        )
        variable, given = _chosen_store() if store is None else ("", store)
        location, warning = expand_location(given), ""
        if variable and _is_relative(given):
            warning = (
                f"{variable} is a relative path, which from this folder leads to {location}. "
                "Give an absolute path to get the same memory from every folder."
            )
        return cls(
            store=location,
            store_alone=store is not None and not with_team,
            warning=warning,
            namespace=_open.DEFAULT_NAMESPACE if namespace is None else namespace,
            limits=limits,
            search_limit=_count("MEMORY_SEARCH_LIMIT", None) or 10,
            instructions=_switch("MEMORY_INSTRUCTIONS", default=True),
            semantic=semantic
            or bool(embedding_model)
            or _switch("LEANGRAPH_SEMANTIC", default=False),
            embedding_model=model,
        )

    def in_folder(self, folder: Path) -> Self:
        """These settings with a folder's project, whose code `open` then cites and checks.

        To read and write as that project, use `graph.using(scope=settings.project.scopes)`.
        """
        project = find_project(folder)
        team = None if self._store_alone or not project.root else layout.find(project.root)
        is_the_store = team and os.path.realpath(self.store) == str(team)
        return attrs.evolve(self, project=project, team=None if is_the_store else team)

    def searcher(
        self, *, background: bool = False, progress: Callable[[int, int], None] | None = None
    ) -> Searcher | None:
        """With `background`, searches go by words alone until the embedding model is ready."""
        if not self.semantic:
            return None
        from leangraph._search.hybrid import HybridSearcher
        from leangraph._search.local_embedder import LocalEmbedder

        return HybridSearcher(
            LocalEmbedder(self.embedding_model), background=background, progress=progress
        )

    def open(self, searcher: Searcher | None = None) -> Graph:
        if self._warning:
            import logging  # Slow to import, and seldom needed here.

            logging.getLogger("leangraph").warning("%s", self._warning)
        location: _open.Location = self.store
        if self.team:
            personal = _open.open_store(self.store, self.namespace, self.limits)
            location = _open.with_team(personal, self.team, self.project.scopes)
        return _open.open(
            location,
            namespace=_open.DEFAULT_NAMESPACE if self.team else self.namespace,
            searcher=searcher or self.searcher(),
            limits=self.limits,
            root=self.project.root,
            timezone="local",
        )


def _chosen_store() -> tuple[str, str]:
    """The variable that names the store, if any does, and the location."""
    for variable in STORE_VARIABLES:
        if value := os.environ.get(variable, "").strip():
            return variable, value
    return "", default_store()


def default_store() -> str:
    inherited = "~/.claude/memory-graph/memory.jsonl"
    return inherited if Path(inherited).expanduser().exists() else "~/.leangraph/memory.jsonl"


def expand_location(location: str) -> str:
    """Clients pass paths on without a shell, so `~` and variables arrive as they were typed."""
    location = _with_variables(location)
    return os.path.normpath(_open.path_of(location)) if _is_path(location) else location


def _is_path(location: str) -> bool:
    return bool(location.strip()) and location != ":memory:" and "://" not in location


def _is_relative(location: str) -> bool:
    location = _with_variables(location)
    return _is_path(location) and not Path(location).expanduser().is_absolute()


def _with_variables(location: str) -> str:
    def value_of(match: re.Match[str]) -> str:
        parts = match.groupdict()
        name = parts["name"] or parts.get("bare") or parts.get("windows") or ""
        value = os.environ.get(name) or parts["default"]
        if value is None:
            raise InputError(
                f"The store's location uses the variable {name}, which is not set. "
                "Set it, or write the location out."
            )
        return value

    # In a URL, a bare $ or % is part of a password.
    return re.sub(_BRACED if "://" in location else _BRACED + _BARE, value_of, location)


def _count(variable: str, default: int | None) -> int | None:
    text = os.environ.get(variable, "").strip().lower()
    if text in _OFF:
        return 0
    if text and not (text.isdecimal() and len(text) < 10):
        raise InputError(f"{variable} must be a whole number, or off; it is {text!r:.40}.")
    return int(text) if text else default


def _switch(variable: str, *, default: bool) -> bool:
    text = os.environ.get(variable, "").strip().lower()
    return text not in _OFF if text else default


def project_scope(folder: Path) -> str:
    """The default scope for notes written from this folder."""
    return find_project(folder).scope
