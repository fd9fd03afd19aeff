"""Connects the server to an MCP client."""

import json
import os
import re
from pathlib import Path
from urllib.parse import parse_qsl

from leangraph._cli.call import Call
from leangraph._cli.clients import ALIASES, Client, Entry, clients
from leangraph._cli.command import arg, command, flag
from leangraph._cli.json_edit import Config
from leangraph._cli.programs import server_command
from leangraph._formats.files import user_path, write_after_backup
from leangraph._text.decoding import encoding_of
from leangraph._text.display import quoted
from leangraph.errors import InputError
from leangraph.tools import TOOLSETS, Toolbox

# Keys of a remote server. If an old entry kept them, the client would ignore our command.
_REMOTE = {"type", "transport", "url", "httpUrl", "serverUrl", "headers"}


@command(
    "cursor --write",
    arg("client", "leave it out to list the clients", nargs="?"),
    flag("--write", "merge it into the client's config file, after a backup"),
    flag("--remove", "take it out of that file, after a backup"),
    flag("--project", "use this folder's config file, not the user's"),
    arg("--config", "use this config file", metavar="FILE"),
    arg("--name", "the server's name in the client (default leangraph)", default="leangraph"),
    arg("--tools", f"the toolsets to serve, from: {', '.join(TOOLSETS)}", metavar="A,B"),
    flag("--read-only", "serve no tool that writes"),
)
def setup(call: Call) -> None:
    """Print the config that connects an MCP client, or merge it in.

    --store, --namespace and --semantic are passed on to the server.
    """
    args, known = call.args, clients()
    if args.client is None and not args.write and not args.remove:
        titles = {name: client.title for name, client in known.items()}
        call.print("\n".join(f"{name:<16}{title}" for name, title in titles.items()), titles)
        return
    name = re.sub(r"[\s_]", "-", (args.client or "").lower())
    if (client := known.get(name := ALIASES.get(name, name))) is None:
        raise InputError(f"No client {quoted(name, 40)}. Pick one of: {', '.join(known)}.")
    if not re.fullmatch(r"[A-Za-z0-9_-]+", args.name):
        raise InputError("--name may hold only letters, digits, - and _.")
    if args.write and args.remove:
        raise InputError("Give --write or --remove, not both.")
    if client.by_hand and (args.write or args.remove):
        raise InputError(
            f"{client.title} has no JSON config file to change. "
            f"`leangraph setup {name}` prints its config. {client.by_hand}"
        )
    if args.remove:
        _change(call, client, None)
        return
    entry = client.entry([*server_command(), *_server_arguments(call)])
    if args.write:
        _change(call, client, entry)
    else:
        _print(call, name, client, entry)
    call.note(f"To teach the agent to use it, put `leangraph protocol` into {client.rules}.")


def _server_arguments(call: Call) -> list[str]:
    """A desktop app sees neither this shell's variables nor its folder, so both are spelled out."""
    args, arguments = call.args, []
    variables = (os.environ.get(name) for name in ("LEANGRAPH_STORE", "MEMORY_FILE_PATH"))
    if store := args.store or next(filter(None, variables), None):
        if "://" not in store:
            store = call.settings.store
        elif any(secret and not secret.startswith("${") for secret in _passwords(store)):
            raise InputError(
                "The store's URL holds a password, which a config file would expose. "
                "Leave it out and use ~/.pgpass, or write it as ${VARIABLE} in single quotes."
            )
        arguments += ["--store", store]
    if args.namespace is not None:
        dashed = args.namespace.startswith("-")
        arguments += (
            [f"--namespace={args.namespace}"] if dashed else ["--namespace", args.namespace]
        )
    if args.tools is not None:
        Toolbox(args.tools)  # A wrong name should fail here, not later inside the client.
        arguments += ["--tools", args.tools]
    return arguments + ["--read-only"] * args.read_only + ["--semantic"] * args.semantic


def _passwords(url: str) -> list[str]:
    # `urlsplit` would miss a password with a # or a ? in it, which libpq accepts.
    in_login = url.partition("://")[2].rpartition("@")[0].partition(":")[2]
    return [in_login, *(v for k, v in parse_qsl(url.partition("?")[2]) if k.endswith("password"))]


def _path(call: Call, client: Client) -> Path:
    if call.args.config:
        return user_path(call.args.config).absolute()
    paths = [Path.cwd() / name for name in client.project] if call.args.project else client.user
    if not paths:
        raise InputError(f"{client.title} has no config file for a project. Leave out --project.")
    return next((path for path in paths if path.exists()), paths[0])


def _print(call: Call, name: str, client: Client, entry: Entry) -> None:
    section = "mcp_servers" if name == "codex" else client.section
    config = {section: {call.args.name: entry}}
    text = json.dumps(config, indent=2, ensure_ascii=False)
    if name == "codex":
        # JSON's strings and lists of strings are valid TOML.
        pairs = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in entry.items())
        text = "\n".join(["", f"[{section}.{call.args.name}]", *pairs])
    where = client.by_hand or f"This goes into {_path(call, client)}; --write merges it in."
    call.print(text, config)
    call.note(where)


def _change(call: Call, client: Client, entry: Entry | None) -> None:
    path, name = _path(call, client), call.args.name
    data = path.read_bytes() if path.exists() else b""
    try:
        text = data.decode(encoding := encoding_of(data))
        mark = "\ufeff" if text.startswith("\ufeff") else ""
        config = Config(text.removeprefix(mark), client.section, comments=client.comments)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} was left alone, because it cannot be read: {error}. "
            "Fix the file, or add the entry by hand."
        ) from None
    old = config.entries.get(name)
    if entry is None:
        changed = name in config.entries
        text = config.without_entry(name) if changed else text
        message = f"Removed {name} from {path}." if changed else f"{name} is not in {path}."
    else:
        # The user's own keys, such as env, stay.
        own = old.items() if isinstance(old, dict) else ()
        entry = {**{key: value for key, value in own if key not in _REMOTE}, **entry}
        changed, text = entry != old, config.with_entry(name, entry)
        message = f"Wrote {name} to {path}." if changed else f"{name} is already in {path}."
    backup = write_after_backup(path, (mark + text).encode(encoding)) if changed else None
    message += f" Restart {client.title}." if changed else ""
    call.report_file(message, path, changed, backup)
