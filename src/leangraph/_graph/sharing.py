"""Which store a write goes to, and what a repository's memory may hold."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs

from leangraph._graph import checks
from leangraph._graph.draft import Draft, first
from leangraph._model import (
    ANY_STATE,
    GLOBAL,
    MESSAGE,
    REPOSITORY,
    Edit,
    Fact,
    Link,
    is_for,
    scopes_of,
)
from leangraph._project.ignored import ignored
from leangraph._text.credentials import credential_in
from leangraph._text.display import label, quoted
from leangraph.errors import InputError
from leangraph.protocols import Reader, Where

NO_TEAM = (
    "There is no repository's memory to write to here. `leangraph init` starts one on this "
    "branch, for the default namespace."
)
TWO_STORES = (
    "This would change both your personal memory and the repository's, and a write goes to one. "
    "Make a call for each."
)
# A fact of these kinds is shared only by a write that names it, never along with many others.
_PERSONAL_KINDS = ("preference", "pending", MESSAGE)
_IMPORTED = "imported:"


def store_for(own: Reader, team: Reader, changed: Iterable[Where[Any]]) -> str | None:
    """The layer that holds the records that a write changes; `None` is the personal store."""
    holders: set[str | None] = set()
    for where in changed:
        if first(own, where):
            holders.add(None)
        elif first(team, where) or any(k.startswith(f"{REPOSITORY}:") for k in where.keys or ()):
            holders.add(REPOSITORY)
    if len(holders) > 1:
        raise InputError(TWO_STORES)
    return holders.pop() if holders else None


def with_ids(ids: Iterable[str]) -> list[Where[Fact]]:
    return [Where(Fact, keys=(id_,), states=ANY_STATE) for id_ in checks.strings(ids, "ids")]


def unfit(facts: Sequence[Fact], scopes: Sequence[str], root: Path) -> list[str]:
    """For each of many facts that are to be shared at once, why it must not be, or ""."""
    private_files = _from_ignored_files(facts, root)

    def reason(fact: Fact) -> str:
        if fact.kind in _PERSONAL_KINDS:
            return f"is of the kind {fact.kind}"
        if not is_for(fact, scopes):
            return f"belongs to {label(fact.scope)}"
        if kind := credential_in("\n".join(checks.texts_of(fact))):
            return f"holds {kind}"
        return "comes from a file that git ignores" if fact in private_files else ""

    return list(map(reason, facts))


def check_shared(draft: Draft, scope: str, root: Path) -> None:
    """Refuse the edits that a repository's memory must not take."""
    edits = [e for e in draft.pending() if e.after and not isinstance(e.after, Link)]
    for edit in edits:
        record: Any = edit.after
        if scope != GLOBAL and scope not in scopes_of(record):
            raise InputError(
                f"What is in the repository's memory has the scope {label(scope)}. "
                "For another scope, keep it in your personal memory."
            )
        if isinstance(record, Fact) and record.kind == MESSAGE:
            raise InputError("A conversation's messages stay in your personal memory.")
    new = [e.after for e in edits if isinstance(e.after, Fact) and not e.before]
    for fact in _from_ignored_files(new, root):
        raise InputError(f"{quoted(fact.text, 60)} comes from a file that git ignores.")


def drop_ignored_citations(draft: Draft, root: Path) -> None:
    """A citation holds its line, and a file that git ignores may hold secrets."""
    cited = [
        edit.after for edit in draft.pending() if isinstance(edit.after, Fact) and edit.after.cites
    ]
    private = ignored(root / cite.path for fact in cited for cite in fact.cites)
    for fact in cited if private else ():
        kept = tuple(cite for cite in fact.cites if root / cite.path not in private)
        draft.apply([Edit(fact, attrs.evolve(fact, cites=kept))])


def _from_ignored_files(facts: Sequence[Fact], root: Path) -> set[Fact]:
    def files(fact: Fact) -> list[Path]:
        # An import names a file from the folder above its repository, or from the home folder.
        keys = (key.removeprefix(_IMPORTED) for key in fact.metadata if key.startswith(_IMPORTED))
        named = [
            Path.home() / k[2:] if k.startswith("~/") else root / k.partition("/")[2] for k in keys
        ]
        return named or ([root / fact.source.file] if fact.source and fact.source.file else [])

    origins = {fact: files(fact) for fact in facts}
    private = ignored(path for paths in origins.values() for path in paths)
    return {fact for fact, paths in origins.items() if not private.isdisjoint(paths)}
