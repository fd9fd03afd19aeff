"""What the page writes. `seen` is the stamp of what it showed, checked under the write lock."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from typing import Any

import attrs

from leangraph._model import Fact, is_structured
from leangraph._text.display import quoted
from leangraph._ui import views
from leangraph.errors import ConflictError, InputError, NotFoundError
from leangraph.protocols import Graph
from leangraph.results import Outcome, Remembered
from leangraph.results._plain import plain

_FIELDS = {"text", "kind", "tags", "scope", "importance", "pinned", "cites", "key", "expires_at"}
_CLEARABLE = ("cites", "key", "expires_at")


class StaleError(ConflictError):
    """The page showed an older value. `current` is the stored one, or `None` if it is gone."""

    def __init__(self, what: str, current: dict[str, Any] | None) -> None:
        happened = "changed" if current else "removed or replaced"
        super().__init__(f"{what} was {happened} while you had it open.", written=False)
        self.current = current


@contextmanager
def _unchanged(
    graph: Graph, what: str, seen: str, read: Callable[[Graph], dict[str, Any]]
) -> Iterator[Graph]:
    with graph.transaction() as tx:
        try:
            current = read(tx)
        except NotFoundError:
            raise StaleError(what, None) from None
        if current["stamp"] != seen:
            raise StaleError(what, current)
        yield tx


def _same_fact(graph: Graph, id: str, seen: str) -> AbstractContextManager[Graph]:
    return _unchanged(graph, "This fact", seen, lambda tx: views.with_successor(tx, id))


def _same_name(graph: Graph, name: str, seen: str) -> AbstractContextManager[Graph]:
    """Only the name and type must be as seen: a new fact is no reason to refuse a rename."""
    what = f"The entity {quoted(str(name))}"
    return _unchanged(graph, what, seen, lambda tx: views.entity(tx, name=name, limit=1)["entity"])


def _same_contents(graph: Graph, name: str, seen: str) -> AbstractContextManager[Graph]:
    what = f"The entity {quoted(str(name))}"
    return _unchanged(graph, what, seen, lambda tx: views.entity(tx, name=name))


def _fields(fields: dict[str, Any]) -> dict[str, Any]:
    if unknown := fields.keys() - _FIELDS:
        raise InputError(f"A fact has no field {quoted(min(unknown))} to edit.")
    return fields


def add_fact(
    graph: Graph,
    *,
    entity: str,
    text: str,
    entity_id: str | None = None,
    replaces: str | None = None,
    **fields: Any,
) -> Outcome:
    with graph.transaction() as tx:
        if entity_id is not None:
            # `remember` would quietly make a new entity of one that was deleted or renamed.
            found = tx.entity(entity)
            if found is None or found.id != entity_id:
                raise StaleError(f"The entity {quoted(entity)}", None)
            entity = found.name
        saved = tx.remember(text, entity=entity, replaces=replaces, **_fields(fields))
        _refuse_lost_citations(fields, saved.fact, None)
        return saved


def update_fact(
    graph: Graph, *, id: str, seen: str, restore: bool = False, **fields: Any
) -> Outcome:
    """An empty value clears its field. `restore` brings back an archived or expired fact."""
    with _same_fact(graph, id, seen) as tx:
        fact = tx.get(id)
        refuse_rewording_a_record(fact, _fields(fields))
        if restore and fact.has_expired():
            fields.setdefault("expires_at", None)
        clear = [name for name in _CLEARABLE if name in fields and not fields[name]]
        given = {name: value for name, value in fields.items() if name not in clear}
        saved = tx.update(id, clear=clear, **given)
        _refuse_lost_citations(fields, saved.fact, fact)
        return tx.restore(saved.fact.id) if restore and saved.fact.archived else saved


def refuse_rewording_a_record(fact: Fact, fields: dict[str, Any]) -> None:
    shown = {"text": fact.text, "kind": fact.kind, "tags": list(fact.tags)}
    if is_structured(fact) and any(fields.get(name, old) != old for name, old in shown.items()):
        raise InputError(
            f"The fact {quoted(fact.text, 60)} describes a program's own record, which an edit "
            "here would not reach. Change it through that program, or delete it."
        )


def _refuse_lost_citations(fields: dict[str, Any], saved: Fact, before: Fact | None) -> None:
    # A graph without a root takes citations and keeps none.
    if fields.get("cites") and saved.cites == (before.cites if before else ()):
        raise InputError(
            "No new citation could be made. Citing needs the project's files, so start "
            "`leangraph ui` in the project's folder."
        )


def confirm(graph: Graph, *, id: str, seen: str) -> Outcome:
    with _same_fact(graph, id, seen) as tx:
        return tx.confirm(id)


def archive(graph: Graph, *, id: str, seen: str) -> Outcome:
    with _same_fact(graph, id, seen) as tx:
        return tx.archive(id)


def restore(graph: Graph, *, id: str, seen: str) -> Outcome:
    with _same_fact(graph, id, seen) as tx:
        return tx.restore(id)


def forget(graph: Graph, *, id: str, seen: str) -> Outcome:
    with _same_fact(graph, id, seen) as tx:
        return tx.forget(id)


def link(graph: Graph, *, source: str, type: str, target: str) -> Outcome:
    return graph.link(source, type, target)


def unlink(graph: Graph, *, source: str, type: str, target: str) -> Outcome:
    return graph.unlink(source, type, target)


def create_entity(graph: Graph, *, name: str, type: str, facts: Sequence[str] = ()) -> Outcome:
    outcome = graph.create_entity(name, type, facts)
    if outcome.revision is None:
        raise ConflictError(f"An entity named {quoted(name)} exists.", written=False)
    return outcome


def update_entity(
    graph: Graph, *, name: str, seen: str, new_name: str | None = None, type: str | None = None
) -> Outcome:
    with _same_name(graph, name, seen) as tx:
        return tx.update_entity(name, new_name=new_name, type=type)


def delete_entity(graph: Graph, *, name: str, seen: str) -> Outcome:
    with _same_contents(graph, name, seen) as tx:
        return tx.delete_entity(name)


def merge_entities(graph: Graph, *, source: str, into: str) -> Outcome:
    return graph.merge_entities(source, into)


def relate(graph: Graph, *, subject: str, type: str, object: str) -> Outcome:
    return graph.relate(subject, type, object)


def unrelate(graph: Graph, *, subject: str, type: str, object: str) -> Outcome:
    return graph.unrelate(subject, type, object)


def replace_relation(
    graph: Graph, *, old: list[str], subject: str, type: str, object: str
) -> Outcome:
    """`old` is the subject, type and object of the relation that the page showed."""
    if not isinstance(old, list) or len(old) != 3:
        raise InputError("old must be a relation's subject, type and object.")
    with graph.transaction() as tx:
        try:
            tx.unrelate(*old)
        except NotFoundError:
            raise StaleError("This relation", None) from None
        return tx.relate(subject, type, object)


def undo(graph: Graph, *, revision: int) -> Outcome:
    return graph.undo(revision)


def undo_session(graph: Graph, *, session: str, seen: int) -> Outcome:
    """`seen` is the session's last revision that the user was shown."""
    with graph.transaction() as tx:
        if any(c.revision != seen for c in tx.history(session=session, limit=1).changes):
            raise StaleError("This conversation", {"session": session})
        return tx.undo_session(session)


def tidy(graph: Graph) -> Outcome:
    """Compact the file without the count cap, so that no fact is archived."""
    return graph.using(limits=attrs.evolve(graph.limits, facts_per_entity=None)).compact()


def compact(graph: Graph) -> Outcome:
    return graph.compact()


def purge(graph: Graph, *, target: str) -> Outcome:
    return graph.purge(target)


def _answering(edit: Callable[..., Outcome]) -> Callable[..., dict[str, Any]]:
    @wraps(edit)
    def answer(graph: Graph, /, **arguments: Any) -> dict[str, Any]:
        outcome = edit(graph, **arguments)
        return {
            "message": str(outcome),
            "revision": outcome.revision,
            "archived": len(outcome.archived),
            "similar": plain(outcome.similar if isinstance(outcome, Remembered) else ()),
        }

    return answer


def by_name(*edits: Callable[..., Outcome]) -> dict[str, Callable[..., dict[str, Any]]]:
    return {edit.__name__: _answering(edit) for edit in edits}


EDITS = by_name(
    *(add_fact, update_fact, confirm, archive, restore, forget, link, unlink),
    *(create_entity, update_entity, delete_entity, merge_entities),
    *(relate, unrelate, replace_relation, undo, undo_session, tidy, compact, purge),
)
