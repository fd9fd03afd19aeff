"""Commands that look back, go back, or erase."""

from contextlib import suppress

from leangraph._cli.call import Call, revision
from leangraph._cli.command import MAX_TOKENS, SCOPE_OPTIONS, Exit, arg, command, number
from leangraph._model import DATE, Fact
from leangraph._text.display import counted, quoted
from leangraph.errors import InputError, NotFoundError
from leangraph.protocols import Graph


def _view_for(call: Call, name: str | None) -> Graph:
    """A fact's id is followed into any scope, since only that fact's audience has seen it."""
    if name:
        with suppress(NotFoundError):
            call.graph.get(name)
            return call.graph
        changes = call.graph.history(fact=name, limit=1).changes
        if any(
            isinstance(e.record, Fact) and e.record.id == name for c in changes for e in c.edits
        ):
            return call.graph
    return call.browsing()


@command(
    "shop-backend --limit 5",
    arg("about", "only this fact or entity", nargs="?", metavar="ID_OR_ENTITY"),
    arg("--entity", "only this entity, under its earlier names too", metavar="NAME"),
    arg("--fact", "only this fact", metavar="ID"),
    arg("--session", "only what this session wrote"),
    arg("--before", "only older changes", metavar="REVISION"),
    number("--limit", "at most this many changes", 20),
    *SCOPE_OPTIONS,
    MAX_TOKENS,
)
def history(call: Call) -> None:
    """Show who changed what and when, newest first."""
    args = call.args
    entity, fact = args.entity, args.fact
    if args.about is not None:
        if entity is not None or fact is not None:
            raise InputError("Name one fact or one entity.")
        entity, fact = (
            (args.about, None) if call.browsing().entity(args.about) else (None, args.about)
        )
    changes = _view_for(call, None if entity else fact).history(
        entity=entity,
        fact=fact,
        session=args.session,
        before=None if args.before is None else revision(args.before),
        limit=args.limit,
        max_tokens=args.max_tokens,
    )
    call.answer(changes)


@command(
    "12",
    arg("revision", "as `history` shows it, such as 12 or repo:7", nargs="?"),
    arg("--session", "instead, all that this session wrote"),
)
def undo(call: Call) -> None:
    """Reverse one change, or one session's. It fails if later edits build on it."""
    args = call.args
    if (args.revision is None) == (args.session is None):
        raise InputError("Give a revision, or a session with --session. See `leangraph history`.")
    if args.session is None:
        call.report_write(call.graph.undo(revision(args.revision)))
    else:
        call.report_write(call.graph.undo_session(args.session))


@command("")
def backups(call: Call) -> None:
    """List a JSONL or SQLite store's backups, newest first."""
    names = call.graph.backups()
    call.print("\n".join(names), names)
    if not call.args.json:
        advice = "; `leangraph restore NAME` goes back to one." if names else "."
        call.note(counted(len(names), "backup") + advice)


@command(
    "2026-03-02",
    arg("what", "a backup's name, or archived facts' ids", nargs="*", metavar="BACKUP_OR_ID"),
    arg("--entity", "name archived facts by a part of their text, within this", metavar="NAME"),
)
def restore(call: Call) -> None:
    """Bring back archived or retired facts, or a whole backup. Either can be undone.

    Alone, it lists the backups; with only --entity, that entity's archive.
    """
    what, entity, graph = call.args.what, call.args.entity, call.graph
    if not what and entity is None:
        backups.run(call)
    elif not what:
        call.answer(call.browsing().facts(entity=entity, archived=True, limit=None, ids=True))
    elif entity is None and len(what) == 1 and DATE.match(what[0]):
        call.report_write(graph.restore_backup(what[0]))
    else:
        call.report_write(graph.restore(*call.fact_ids(what, archived=True)))


@command(
    "3f9a1c07d2b84e --yes",
    arg("target", "a fact's id, or an entity's name", metavar="ID_OR_ENTITY"),
    *SCOPE_OPTIONS,
)
def purge(call: Call) -> int:
    """Erase a fact or an entity for good: from history and backups too."""
    if not call.confirm(f"Erase {quoted(call.args.target)} everywhere? This cannot be undone."):
        return Exit.ATTENTION
    call.report_write(_view_for(call, call.args.target).purge(call.args.target))
    return Exit.OK


@command(
    "--days 30 --yes",
    arg("--days", "keep this many days", type=float, required=True, metavar="N"),
)
def prune_history(call: Call) -> int:
    """Forget old changes. The facts stay; those changes can no longer be undone."""
    if not call.confirm(f"Forget the changes that are over {call.args.days:g} days old?"):
        return Exit.ATTENTION
    call.report_write(call.graph.prune_history(days=call.args.days))
    return Exit.OK
