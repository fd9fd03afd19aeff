"""Commands that move data in and out."""

import io
import sys

import leangraph
from leangraph._cli import terminal
from leangraph._cli.call import Call
from leangraph._cli.command import AS_OF, SHARE, Exit, arg, command, flag
from leangraph._formats.exporting import FORMATS, export_to
from leangraph._formats.importing import File, import_from
from leangraph._limits import DOCUMENT_BYTES
from leangraph._settings import expand_location
from leangraph._text.display import one_line
from leangraph.errors import InputError


@command(
    "~/.engram/memory.jsonl --dry-run",
    arg(
        "files",
        "files, or folders of Markdown; - or nothing reads standard input",
        nargs="*",
        metavar="FILE",
    ),
    arg("--scope", "the scope of what the files give none (default: this project)"),
    SHARE,
    flag("--dry-run", "say what would be added, and write nothing"),
)
def import_(call: Call) -> int:
    """Take in files of any known format, as one change that can be undone.

    It reads leangraph exports, the files of the reference server, memory-lean, engram and mem0,
    claude-memory's database, and Markdown files or folders. A repeat adds nothing, and archives
    the lines that a Markdown file has lost. If some records cannot be taken, it names them,
    takes the rest, and exits with 1.
    """
    args = call.args
    if not args.files and not terminal.is_piped():
        raise InputError("Name a file to import, or pipe one in.")
    files: list[File] = [
        io.BufferedReader(terminal.LimitedInput(DOCUMENT_BYTES)) if name == "-" else name
        for name in args.files or "-"
    ]
    progress = call.progress("Records read")
    loaded = import_from(
        call.writing(),
        *files,
        scope=args.scope,
        dry_run=args.dry_run,
        progress=progress,
    )
    progress.clear()
    call.report_write(loaded, brief="\n".join(f"Not taken: {one_line(p)}" for p in loaded.problems))
    return Exit.ATTENTION if loaded.problems else Exit.OK


@command(
    "--format reference --archived -o memory.jsonl",
    arg("file", "where to write (default: standard output)", nargs="?", metavar="FILE"),
    arg("-o --output", "the same as FILE", metavar="FILE"),
    arg("--format", "default: lossless", choices=FORMATS, default="lossless"),
    flag("--archived --include-archived", "with archived facts, which lossless always has"),
    AS_OF,
)
def export(call: Call) -> None:
    """Write out your personal memory: losslessly, for a peer, or as Markdown."""
    args = call.args
    if args.file and args.output:
        raise InputError("Name one file to write.")
    if args.json and args.format == "markdown":
        raise InputError("Markdown is not JSON. Leave out --json, or pick another --format.")
    file = args.file or args.output or "-"
    progress = call.progress("Records written")
    export_to(
        call.graph,
        sys.stdout.buffer if file == "-" else file,
        format=args.format,
        archived=args.archived,
        progress=progress,
    )
    progress.clear()
    if file != "-":
        call.print("" if args.quiet else f"Wrote {file}.", {"file": file, "format": args.format})


@command(
    "~/.leangraph/memory.jsonl ~/.leangraph/memory.db",
    arg("source", "a store's location", metavar="FROM"),
    arg("target", "an empty store's location", metavar="TO"),
    arg("--to-namespace", "copy one namespace, under this name", metavar="NAME"),
)
def copy(call: Call) -> None:
    """Copy a whole store to another back end, history included, and verify it.

    It copies every namespace, unless --namespace names one.
    """
    args = call.args
    call.show_warnings()
    progress = call.progress("Records copied")
    copied = leangraph.copy(
        expand_location(args.source),
        expand_location(args.target),
        namespace=args.namespace,
        target_namespace=args.to_namespace,
        progress=progress,
    )
    progress.clear()
    call.print("" if args.quiet else str(copied), copied)
