"""Earlier conversations with coding agents."""

from pathlib import Path

from leangraph._cli import terminal
from leangraph._cli.call import Call
from leangraph._cli.command import OFFSET, arg, command, flag, number
from leangraph._clients.transcripts import transcripts
from leangraph._folders import working_folder
from leangraph._graph import checks
from leangraph._past import asking, recent
from leangraph._past.database import is_offered
from leangraph._past.index import Index, Indexed, is_enabled, set_enabled
from leangraph._text.display import counted, listed, one_line, quoted
from leangraph.errors import InputError, LeangraphError, NotFoundError

_CORRECTIONS_TOKENS = 2_000
_SETUP_SECONDS = 10
_SEARCH_SECONDS = 3
_PRIVACY = (
    "Their index, in ~/.leangraph/past, is kept after a client deletes its own files, and one "
    "client's agent can read another's conversations. `leangraph setup --no-past` turns this off."
)


@command(
    '"why did we drop the cache?"',
    arg("query", "plain words (default: list the latest conversations)", nargs="*"),
    number("--limit", "at most this many (default: 5 excerpts, 10 conversations, 40 corrections)"),
    OFFSET,
    number("--max-tokens", "the answer's budget (default 600, or 2000 for --corrections)"),
    flag("--all-scopes", "every project's conversations"),
    arg("--around", "read on around an excerpt, by the reference that it shows", metavar="REF"),
    flag("--corrections", "list the prompts that look like corrections, to make rules of"),
    arg("--erase", "erase this conversation from the index, for good", metavar="SESSION"),
    flag("--erase-all", "erase all conversations until now, of every project, for good"),
)
def past(call: Call) -> None:
    """Search this project's earlier conversations with coding agents.

    "where were we?" gives the last conversation's last request, and how it ended.
    The clients' own files are only read.
    """
    args = call.args
    asked = (args.query, args.around, args.corrections, args.erase is not None, args.erase_all)
    if sum(map(bool, asked)) > 1:
        raise InputError("Give only one of a query, --around, --corrections, --erase, --erase-all.")
    if args.erase is not None or args.erase_all:
        _erase(call)
        return
    if not is_enabled():
        raise InputError(asking.OFF)
    checks.paging(args.max_tokens, 1 if args.limit is None else args.limit, args.offset)
    query = call.text(args.query, "query") if args.query else ""
    options = {"folder": None if args.all_scopes else _folder(), "offset": args.offset}
    with Index() as index:
        _update(call, index)
        if args.corrections:
            budget = args.max_tokens or _CORRECTIONS_TOKENS
            call.answer(
                recent.corrections(index, limit=args.limit or 40, max_tokens=budget, **options)
            )
            return
        found = asking.answer(
            index,
            query,
            around=args.around,
            limit=args.limit,
            current=recent.under_way(index, _folder(), None),
            max_tokens=args.max_tokens or asking.ANSWER_TOKENS,
            **options,
        )
    call.answer(found)


def _folder() -> Path:
    return working_folder() or Path.home()


def _update(call: Call, index: Index, seconds: float | None = None) -> Indexed:
    progress = call.progress("Indexing conversations", as_bar=True)
    indexed = index.update(seconds=seconds, progress=progress)
    progress.clear()
    if indexed.empty and indexed.files:
        names = listed([one_line(str(path)) for path in indexed.empty], 3)
        call.note(
            f"Nothing could be read from {counted(len(indexed.empty), 'file')}: {names}. "
            "The client's format may have changed; a newer leangraph may read it."
        )
    if not indexed.complete:
        call.note("Not all conversations are indexed yet. `leangraph past` goes on with them.")
    return indexed


def _erase(call: Call) -> None:
    session = call.args.erase
    what = "all conversations, of every project," if session is None else quoted(session)
    if not call.confirm(f"Erase {what} from the index for good?"):
        return
    with Index() as index:
        count = index.erase_all() if session is None else int(index.erase(session))
    if session is not None and not count:
        raise NotFoundError(
            f"No conversation {quoted(session)}. `leangraph past --all-scopes` lists their ids."
        )
    done = f"Erased {counted(count, 'conversation')}. The clients' own files are unchanged."
    call.print("" if call.args.quiet else done, {"erased": count})


def last_ending(call: Call, max_tokens: int) -> str:
    """What `search` adds to its answer to "where were we?"."""
    try:
        with Index() as index:
            _update(call, index, _SEARCH_SECONDS)
            current = recent.under_way(index, _folder(), None)
            found = recent.ending(index, _folder(), current, min(max_tokens, asking.ENDING_TOKENS))
    except LeangraphError as error:
        terminal.complain(str(error))
        return ""
    return found.text if found.hits else ""


def switch(call: Call) -> str:
    """Carry out `setup --past` or `--no-past`, and say what now holds."""
    set_enabled(call.args.past)
    if call.args.past:
        return f"Earlier conversations are turned on. {_PRIVACY}"
    return f"{asking.OFF} `leangraph past --erase-all` erases what is already indexed."


def introduction(call: Call) -> str:
    """The last words of `setup --write`."""
    if not is_offered(call.settings):
        return "" if is_enabled() else asking.OFF
    indexed = Indexed()
    try:
        if transcripts():  # Otherwise `setup --remove` would leave an empty index behind.
            with Index() as index:
                indexed = _update(call, index, _SETUP_SECONDS)
    except LeangraphError as error:
        return str(error)
    found = counted(indexed.conversations, "earlier conversation")
    return (
        f"Found {found}{'' if indexed.complete else ' so far'}. {_PRIVACY}\n"
        "`leangraph past QUERY` searches a project's. To turn your past corrections into rules, "
        "ask your agent to run `leangraph past --corrections` and propose some, "
        "or choose the server's prompt `corrections`."
    )
