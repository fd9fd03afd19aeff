"""Commands that start the other programs, or describe this one."""

import os
import shutil
import subprocess
import sys
import sysconfig
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import leangraph
from leangraph._cli import catalog
from leangraph._cli.call import Call
from leangraph._cli.command import COMMON, arg, command, flag, number
from leangraph._folders import working_folder
from leangraph._workspace import Workspace
from leangraph.errors import InputError, LeangraphError


def server_command() -> list[str]:
    """A command that needs no PATH, which desktop apps lack. It prefers this environment's."""
    if beside := shutil.which("leangraph-mcp", path=sysconfig.get_path("scripts")):
        return [beside]
    if find_spec("leangraph_mcp"):
        return [sys.executable, "-m", "leangraph_mcp"]
    if elsewhere := shutil.which("leangraph-mcp"):
        return [str(Path(elsewhere).absolute())]
    raise LeangraphError(
        "The server, leangraph-mcp, is not installed. In a clone: pip install . src/leangraph_mcp"
    )


@command(
    "--demo",
    number("--port", "the port on 127.0.0.1 (default: one for each store)"),
    flag("--no-open", "only print the link"),
    flag("--demo", "use a throwaway made-up graph"),
)
def ui(call: Call) -> None:
    """See, correct and undo your memory in a browser (extra: ui)."""
    from leangraph import _ui

    port = call.args.port or 0
    if not 0 <= port <= 65_535:
        raise InputError(f"--port must be from 0 to 65535; got {port}.")
    serve = partial(_ui.serve, port=port, open_browser=not call.args.no_open)
    if call.args.demo:
        graph = call.enter_context(_ui.demo_graph())
        serve(graph, log=_ui.demo_log(graph))
    else:
        call.show_warnings()
        searcher = call.settings.searcher(background=True)
        serve(call.enter_context(Workspace(call.settings, working_folder(), searcher)))


@command("--tools engram")
def mcp(call: Call) -> int:
    """Run the MCP server. Every argument goes to leangraph-mcp."""
    server = [*server_command(), *call.args.passed_on]
    if os.name == "posix":
        # The client's signals must reach the server itself.
        os.execv(server[0], server)
    return subprocess.call(server)


@command(
    "search",
    arg("command", "a command to describe", nargs="?"),
    flag("--all", "list every command"),
)
def help_(call: Call) -> None:
    """List the daily commands, or describe one."""
    if call.args.command is not None:
        text = catalog.find(call.args.command).parser().format_help().rstrip()
        call.print(text, {"help": text})
        return
    summaries = {name: catalog.find(name).description.split("\n")[0] for name in catalog.MODULES}
    lines = ["usage: leangraph COMMAND [options]", "", "Long-term memory for AI agents."]
    if call.args.all:
        for heading, modules in catalog.GROUPS.items():
            names = " ".join(modules.values()).split()
            lines += ["", f"{heading}:", *(f"  {name:<18}{summaries[name]}" for name in names)]
    else:
        lines += ["", *(f"  {name:<10}{summaries[name]}" for name in catalog.DAILY)]
    lines += ["", "For every command:"]
    for spellings, options in COMMON:
        usage = f"{', '.join(spellings)} {options.get('metavar', '')}"
        lines.append(f"  {usage:<23}  {options['help']}")
    lines += ["", "example:", *(f"  {catalog.find(name).example}" for name in ("add", "search"))]
    more = "`leangraph help --all` lists every command, and `leangraph COMMAND --help` says more."
    call.print("\n".join([*lines, "", more]), summaries)


@command("")
def version(call: Call) -> None:
    """Print the version."""
    call.print(leangraph.__version__, {"version": leangraph.__version__})
