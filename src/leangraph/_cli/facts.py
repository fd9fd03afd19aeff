"""Commands that write facts and their links."""

import argparse
import os
import re
from pathlib import Path
from typing import Any

from leangraph._cli import terminal
from leangraph._cli.call import Call
from leangraph._cli.command import FACT_IDS, OF_ENTITY, SHARE, Exit, arg, command, number
from leangraph._model import Source
from leangraph._text.display import counted, listed, one_line, quoted
from leangraph.errors import InputError
from leangraph.results import Remembered

_FIELDS = (
    arg("--kind", "fact (the default), preference, decision, task, snippet, or your own"),
    arg("--tags --tag", "comma-separated tags", action="append", metavar="A,B"),
    arg("--when", "the tasks in which it will matter, in a few words", metavar="TASKS"),
    arg(
        "--before",
        "stop an agent once before this command, or edit:PATH; may be repeated",
        action="append",
        metavar="PATTERN",
    ),
    arg("--scope", "such as global or project:shop (default: this project)"),
    number("--importance", "from 1 to 5 (default 3)"),
    arg("--pin", "rank it higher, and never archive it", action=argparse.BooleanOptionalAction),
    arg("--source", "where it came from: a file, a URL, a conversation"),
    arg("--occurred-at", "when it happened, such as 2026-03-02", metavar="WHEN"),
    arg("--replaces", "supersede this older fact", metavar="ID"),
    arg("--cite", "the code it is about; may be repeated", action="append", metavar="PATH[:LINE]"),
    arg("--key", "supersede the entity's fact that has this key"),
    arg("--expires --expires-at", "when it stops being true: a day, a time or 7d", metavar="WHEN"),
    arg("--metadata", "your own data, as a JSON object", metavar="JSON"),
)
_FIELD_OF_OPTION = {"cite": "cites", "expires": "expires_at", "pin": "pinned", "tag": "tags"}
_LINK = (
    arg("source", "a fact's id", metavar="FROM"),
    arg("type", "related, supersedes, caused_by, contradicts, supports, depends_on, or your own"),
    arg("target", "a fact's id", metavar="TO"),
)


def _fields(call: Call) -> dict[str, Any]:
    """The fields that were given, under the library's names."""
    args = call.args
    fields = call.options("kind", "scope", "source", "occurred_at", "replaces", "key", "when")
    fields |= {"pinned": args.pin, "expires_at": args.expires, "metadata": call.metadata()}
    fields["before"] = args.before
    if args.cite:
        fields["cites"] = [_from_root(place, call.workspace.project.root) for place in args.cite]
    if args.tags is not None:
        fields["tags"] = ",".join(args.tags).split(",")
    if args.importance is not None:
        # The library refuses a value out of range, but engram takes the nearest valid one.
        fields["importance"] = kept = min(max(args.importance, 1), 5)
        if kept != args.importance:
            terminal.complain(f"warning: importance goes from 1 to 5, so it is {kept}.")
    return {name: value for name, value in fields.items() if value is not None}


def _from_root(place: str, root: Path | None) -> str:
    """A shell completes paths from the working folder, but a citation's starts at the root."""
    if root is None:
        raise InputError("--cite works inside a project, and this folder is in none.")
    is_here = os.path.lexists(re.sub(r"(?::|#L)\d[\dL:-]*$", "", place))
    return os.path.join(Path.cwd().resolve().relative_to(root), place) if is_here else place  # noqa: PTH118


def _words(args: argparse.Namespace) -> list[str]:
    if args.words and args.text is not None:
        raise InputError("Give the text once: as an argument, or with --text.")
    return list(args.words) if args.text is None else [args.text]


def _report(call: Call, outcome: Remembered) -> None:
    call.report_write(outcome, brief=one_line(outcome.fact.id), id=outcome.fact.id)


@command(
    '"This repo uses pnpm, never npm" --kind decision --tags tooling',
    arg("words", "one statement (default: standard input)", nargs="*", metavar="text"),
    arg("--text", "the same, as an option"),
    arg("--entity", "what it is about; without this it is a note", metavar="NAME"),
    SHARE,
    *_FIELDS,
)
def add(call: Call) -> None:
    """Save a fact. A repeat is merged. With --quiet, print only its id."""
    args, fields = call.args, _fields(call)
    if args.agent:
        fields["source"] = Source(agent=args.agent, ref=args.source)
    text = call.text(_words(args), "text")
    _report(call, call.writing().remember(text, entity=args.entity, **fields))


@command(
    '3f9a1c07d2b84e "The API listens on 8443" --importance 4',
    arg("id", "a fact's id, or with --entity, a part of its text"),
    arg("words", "the new text (- reads standard input)", nargs="*", metavar="text"),
    arg("--text", "the new text"),
    OF_ENTITY,
    *_FIELDS,
    arg("--clear", "unset a field, such as expires or cite", action="append", metavar="FIELD"),
)
def update(call: Call) -> None:
    """Change a fact in place. What you leave out stays as it is."""
    args, fields = call.args, _fields(call)
    if words := _words(args):
        fields["text"] = call.text(words, "text")
    if args.clear:
        names = (name.strip().replace("-", "_") for name in ",".join(args.clear).split(","))
        fields["clear"] = [_FIELD_OF_OPTION.get(name, name) for name in names]
    if not fields:
        raise InputError("Say what to change: a new text, or an option such as --tags.")
    fact_id = args.id if args.entity is None else call.fact_ids([args.id])[0]
    _report(call, call.graph.update(fact_id, **fields))


@command("3f9a1c07d2b84e --yes", FACT_IDS, OF_ENTITY)
def rm(call: Call) -> int:
    """Delete facts, after asking. `undo` brings them back."""
    ids = call.fact_ids(call.args.ids)
    texts = listed([quoted(call.graph.get(fact_id).text, 60) for fact_id in ids], 3)
    if ids and not call.confirm(f"Delete {counted(len(ids), 'fact')}: {texts}?"):
        return Exit.ATTENTION
    call.report_write(call.graph.forget(*ids))
    return Exit.OK


@command('--entity shop-backend "deployed 2.3.0"', FACT_IDS, OF_ENTITY)
def archive(call: Call) -> None:
    """Move facts out of the current graph. Searches still find them.

    `list --archived` shows the archive, and `restore` brings a fact back.
    """
    call.report_write(call.graph.archive(*call.fact_ids(call.args.ids)))


@command(
    '3f9a1c07d2b84e 77c0be5a19f3d2 --text "TypeScript everywhere, in strict mode"',
    FACT_IDS,
    arg("--text", "the merged fact's text (default: the first one's)"),
    OF_ENTITY,
)
def merge(call: Call) -> None:
    """Fold facts into the first, which gets all their tags and links."""
    _report(call, call.graph.merge(call.fact_ids(call.args.ids), text=call.args.text))


@command("3f9a1c07d2b84e caused_by 77c0be5a19f3d2", *_LINK)
def link(call: Call) -> None:
    """Link two facts."""
    call.report_write(call.graph.link(call.args.source, call.args.type, call.args.target))


@command("3f9a1c07d2b84e caused_by 77c0be5a19f3d2", *_LINK)
def unlink(call: Call) -> None:
    """Remove a link. A fact that it superseded becomes current again."""
    call.report_write(call.graph.unlink(call.args.source, call.args.type, call.args.target))
