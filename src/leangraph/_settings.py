"""What the two programs read from their environment. The library itself reads nothing."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Self

import attrs

from leangraph import _open
from leangraph._limits import Limits
from leangraph.errors import InputError
from leangraph.protocols import Searcher

STORE_VARIABLES = ("LEANGRAPH_STORE", "MEMORY_FILE_PATH")
INHERITED_STORE = "~/.claude/memory-graph/memory.jsonl"
_BRACED = r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]{0,4096}))?\}"
_BARE = r"|\$(?P<bare>[A-Za-z_]\w*)|%(?P<windows>[A-Za-z_]\w{2,})%"
_OFF = ("off", "false", "no", "none", "0")


@attrs.frozen(kw_only=True)
class Settings:
    """A program's store and limits. `store` may hold a password, so it is never shown.

    `with_team` says that a repository's memory is used beside `store`.
    """

    store: str = attrs.field(repr=False)
    namespace: str
    limits: Limits
    search_limit: int
    instructions: bool
    semantic: bool
    embedding_model: str | None = None
    with_team: bool = True
    warning: str = attrs.field(default="", repr=False, eq=False)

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
            with_team=store is None or with_team,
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


def _chosen_store() -> tuple[str, str]:
    """The variable that names the store, if any does, and the location."""
    for variable in STORE_VARIABLES:
        if value := os.environ.get(variable, "").strip():
            return variable, value
    return "", default_store()


def default_store() -> str:
    is_inherited = Path(INHERITED_STORE).expanduser().exists()
    return INHERITED_STORE if is_inherited else "~/.leangraph/memory.jsonl"


def expand_location(location: str) -> str:
    """Clients pass paths on without a shell, so `~` and variables arrive as they were typed."""
    location = _with_variables(location)
    return os.path.normpath(_open.path_of(location)) if _open.is_path(location) else location


def _is_relative(location: str) -> bool:
    location = _with_variables(location)
    return _open.is_path(location) and not Path(location).expanduser().is_absolute()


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
