"""What a view of some scopes may see of the history, and so may undo. No scopes means all."""

from collections.abc import Collection

from leangraph._graph.draft import fact_by_id
from leangraph._graph.lineage import edits_about
from leangraph._model import GLOBAL, Edit, Fact, Link, Record, is_for, scopes_of
from leangraph.protocols import Reader


def is_visible(reader: Reader, record: Record, scopes: Collection[str]) -> bool:
    if not scopes:
        return True
    if isinstance(record, Link):
        ends = (_last_known(reader, end) for end in (record.source, record.target))
        return all(is_for(fact, scopes) for fact in ends if fact)
    return is_for(record, scopes)


def _last_known(reader: Reader, fact_id: str) -> Fact | None:
    """A fact as it is, or as it was when it was deleted."""
    if fact := fact_by_id(reader, fact_id):
        return fact
    past = [edit.record for _, edit in edits_about(reader, {fact_id})]
    return next((r for r in reversed(past) if isinstance(r, Fact) and r.id == fact_id), None)


def is_own(reader: Reader, edit: Edit, scopes: Collection[str]) -> bool:
    """Whether an edit touched only these scopes and `global`."""
    before, after = edit.before, edit.after
    if scopes and before and after and not isinstance(before, Fact | Link):
        assert not isinstance(after, Link)
        # Several projects can have one entity or relation, and each adds or removes its own scope.
        if differing := set(scopes_of(before)) ^ set(scopes_of(after)):
            return differing <= {*scopes, GLOBAL}
    return all(is_visible(reader, record, scopes) for record in edit.versions)
