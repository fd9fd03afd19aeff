"""The `leangraph-mcp` command line. `mcp` takes a second to import, so only serving imports it."""

import argparse
import gc
import importlib
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import leangraph
from leangraph import programs
from leangraph.tools import TOOLSETS, Toolbox
from leangraph_mcp._folders import ASK_FOR_PROJECT, named_folder


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="leangraph-mcp",
        description="An MCP memory server with small, ranked answers.",
        epilog="example: leangraph-mcp --store ~/memory.jsonl --tools graph,history",
    )
    add = parser.add_argument
    add("--store", metavar="LOCATION", help="a .jsonl or .db file, or a postgresql:// URL")
    add("--namespace", help="which of the store's separate memories to serve")
    add("--tools", default="graph", metavar="NAME[,NAME]", help=f"from: {', '.join(TOOLSETS)}")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--project", metavar="DIR|auto", help="keep to one project, plus what is global")
    where("--no-project", action="store_true", help="ignore the working folder, as for a chat app")
    add("--no-brief", action="store_true", help="give no brief at the start, as a hook gives it")
    add("--read-only", action="store_true", help="serve no tool that writes")
    add("--semantic", action="store_true", help="also search by meaning (extra: semantic)")
    add("--with-team", action="store_true", help="use the repository's memory beside --store")
    add("--embedding-model", metavar="MODEL", help="--semantic with this model: a name or folder")
    add("--version", action="version", version=leangraph.__version__)

    add = parser.add_argument_group("Streamable HTTP instead of stdio").add_argument
    add("--http", action="store_true", help="serve at http://HOST:PORT/mcp")
    add("--host", default="127.0.0.1", help="any address but loopback needs --tokens")
    add("--port", type=int, default=8765, help="default 8765; 0 picks a free one")
    add("--tokens", type=Path, metavar="FILE", help="bearer tokens, each bound to a namespace")
    add("--allow-host", action="append", default=[], metavar="NAME", help="a name that clients use")

    group = parser.add_argument_group("memory-lean's commands, run through leangraph")
    add = group.add_mutually_exclusive_group().add_argument
    add("--lint", action="store_true", help="report what needs tidying")
    add("--compact", action="store_true", help="back up, then archive the overflow")
    add("--protocol", action="store_true", help="print instructions for AGENTS.md")
    add("--skill", metavar="DIR", help="write them as an Agent Skill")
    add("--ui", nargs="?", const="", metavar="PORT", help="open the web UI")
    group.add_argument("--no-open", action="store_true", help="with --ui: only print the link")
    group.add_argument("--demo", action="store_true", help="with --ui: use a made-up graph")
    return parser


def _cli_command(args: argparse.Namespace) -> list[str] | None:
    """The `leangraph` command that one of memory-lean's flags stands for."""
    given = {"--store": args.store, "--namespace": args.namespace}
    where = [f"{option}={value}" for option, value in given.items() if value is not None]
    if args.protocol:
        return ["protocol"]
    if args.skill is not None:
        return ["skill", args.skill]
    if args.ui is not None:
        flags = [flag for flag, on in (("--no-open", args.no_open), ("--demo", args.demo)) if on]
        return ["ui", *(["--port", args.ui] if args.ui else []), *flags, *where]
    if args.lint or args.compact:
        return ["doctor", "--all-scopes", *where] if args.lint else ["compact", *where]
    return None


def _run_leangraph(arguments: list[str]) -> int:
    # Without -P, a module in the working folder could be imported in place of an installed one.
    command = [sys.executable, "-P", "-m", "leangraph", *arguments]
    if os.name == "posix":
        os.execv(command[0], command)  # A signal must reach the command itself.
    return subprocess.call(command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the program, and return its exit code."""
    parser = _parser()
    args, unknown = parser.parse_known_args(arguments)
    if unknown:
        # Only option names are repeated: a stray URL may hold a password.
        names = [word.partition("=")[0] for word in unknown if word.startswith("-")]
        parser.error(f"no option {names[0]}" if names else "a store's location goes after --store")
    if command := _cli_command(args):
        return _run_leangraph(command)
    if args.no_open or args.demo:
        parser.error("--no-open and --demo go with --ui")
    if not args.http and (args.tokens or args.allow_host or args.host != "127.0.0.1"):
        parser.error("--host, --tokens and --allow-host go with --http")
    if args.http and args.project == "auto":
        parser.error("--project auto goes with stdio; with --http, name the folder")
    logging.basicConfig(
        stream=sys.stderr, level=logging.WARNING, format="leangraph-mcp: %(message)s"
    )
    try:
        _serve(args)
    except leangraph.LeangraphError as error:
        print(f"leangraph-mcp: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _serve(args: argparse.Namespace) -> None:
    settings = programs.Settings.from_environment(
        store=args.store,
        namespace=args.namespace,
        semantic=args.semantic,
        embedding_model=args.embedding_model,
        with_team=args.with_team,
    )
    by_project = args.project is not None
    named = named_folder(args.project) if by_project else None
    # HTTP clients may be on other machines, so this folder and this browser mean nothing to them.
    folder = named or (None if args.http or args.no_project else programs.client_folder())

    has_past = folder is not None and not args.http and programs.offers_past(settings)
    started = time.time()

    def past_at(place: programs.Place) -> programs.Past:
        return programs.Past(place.project.root or Path.home(), started)

    def open_ui(graph: leangraph.Graph) -> str:
        # The agent gets the link, so under --project the page opens on the agent's own view.
        return programs.open_ui(graph if by_project else memories.default.workspace)

    @cache  # A Toolbox remembers which warnings it has given.
    def toolbox(place: programs.Place, read_only: bool) -> Toolbox:
        is_unknown = folder is None or (by_project and place.project.root is None)
        return Toolbox(
            args.tools,
            read_only=read_only or args.read_only,
            scope=None if is_unknown else place.project.scopes,
            # Where a repository has its own memory, facts belong to its project.
            isolate=by_project or (place.team is not None and "reference" not in args.tools),
            share=place.can_share,
            search_limit=settings.search_limit,
            open_ui=None if args.http else open_ui,
            past=past_at(place) if has_past else None,
            hide_paths=args.http,
        )

    start = programs.Workspace(settings, folder).look(claim=False)
    tools = [tool.name for tool in toolbox(start, False).tools]
    isolated = by_project or start.team is not None
    instructions = programs.instructions(settings, tools, folder, isolated=isolated)
    is_lost = by_project and start.project.root is None
    takes_project = is_lost and not args.http
    if instructions and takes_project:
        instructions += f" No project is known yet: where a tool takes it, {ASK_FOR_PROJECT}."
    _import_sdk()
    from leangraph_mcp._memories import Memories

    if threading.current_thread() is threading.main_thread():
        # By default SIGTERM ends the process at once, which would leave the graphs open.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with Memories(settings, folder, toolbox, takes_project=takes_project) as memories:
        asks_client = by_project and named is None
        if instructions and not args.no_brief:
            # One note serves every HTTP client, and a client lists its roots only after the note.
            unknown = args.http or is_lost
            brief = programs.briefing(
                settings, tools, None if unknown else memories.default.workspace
            )
            instructions = f"{instructions}\n{brief}".strip()
        if args.http:
            from leangraph_mcp._http import serve_http

            serve_http(memories, instructions, args.host, args.port, args.tokens, args.allow_host)
        else:
            from leangraph_mcp._stdio import serve_stdio

            def corrections() -> str:
                return past_at(memories.default.workspace.look(claim=False)).corrections()

            prompt = corrections if {"past", "remember"} <= {*tools} else None
            serve_stdio(memories, instructions, follow_roots=asks_client, corrections=prompt)


def _import_sdk() -> None:
    """Import `mcp` faster by pausing garbage collection: all that it creates stays in use."""
    gc.disable()
    try:
        importlib.import_module("leangraph_mcp._server")
        gc.freeze()
    finally:
        gc.enable()
