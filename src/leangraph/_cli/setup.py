"""Connects a client: the server, the hooks and the instructions."""

import argparse
import os
import re
import shutil
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from leangraph._cli import past, terminal
from leangraph._cli.call import Call
from leangraph._cli.client_checks import (
    installed,
    store_in,
    store_of,
    try_hook,
    try_server,
    variables_of,
)
from leangraph._cli.client_commands import Commands
from leangraph._cli.command import Exit, arg, command, flag
from leangraph._cli.config_files import ConfigFiles, Saved
from leangraph._cli.guidance import short_instructions
from leangraph._clients.catalog import Client, clients
from leangraph._clients.names import named
from leangraph._clients.parts import Instructions, Part
from leangraph._folders import working_folder
from leangraph._formats.files import user_path
from leangraph._text.display import counted
from leangraph._workspace import Workspace
from leangraph.errors import InputError, LeangraphError
from leangraph.tools import TOOLSETS


@command(
    "claude-code --write",
    arg("client", "default: every client that is installed", nargs="?"),
    flag("--write", "install the server, the hooks and the instructions, after backups"),
    flag("--remove", "take them out again"),
    flag("--project", "use this folder's files, which are fit to commit, not the user's"),
    flag("--no-hooks", "leave the hooks out"),
    arg("--brief-tokens", "the most tokens that the hooks' brief may take", type=int, metavar="N"),
    flag("--no-reminder", "let the hooks never remind the agent to save"),
    flag("--no-semantic", "search by words alone, even with the extra semantic installed"),
    arg(
        "--past",
        "turn the search of earlier conversations on or off, for every program, until changed",
        action=argparse.BooleanOptionalAction,
    ),
    arg("--config", "put only the server into this file", metavar="FILE"),
    arg("--name", "the server's name in the client (default leangraph)", default="leangraph"),
    arg("--tools", f"the toolsets to serve, from: {', '.join(TOOLSETS)}", metavar="A,B"),
    flag("--read-only", "serve no tool that writes"),
)
def setup(call: Call) -> int:
    """Connect a client: install the server, the hooks and the instructions.

    Without --write it only prints the server's config, or lists the clients.
    --store, --namespace, --semantic and --embedding-model are passed on to the server and hooks.
    """
    args = call.args
    if not re.fullmatch(r"[A-Za-z0-9_-]+", args.name):
        raise InputError("--name may hold only letters, digits, - and _.")
    if args.write and args.remove:
        raise InputError("Give --write or --remove, not both.")
    switched = "" if args.past is None else past.switch(call)
    if args.write:
        return _install(call, _chosen(call))
    if args.remove:
        _remove(call, _chosen(call))
    elif args.client is not None:
        _print(call, named(args.client, clients()))
    elif not switched:
        _list(call)
    if switched:
        call.note(switched)
    return Exit.OK


def _list(call: Call) -> None:
    known = clients()
    lines = [
        f"{name:<16}{client.title}{' (installed)' * client.is_installed}"
        for name, client in known.items()
    ]
    call.print("\n".join(lines), {name: client.title for name, client in known.items()})
    call.note("`leangraph setup --write` connects those that are installed.")


def _print(call: Call, client: Client) -> None:
    server, name = client.server, call.args.name
    command = Commands(call).server(
        with_hooks=_hooks_path(call, client) is not None, has_projects=client.has_projects
    )
    where = client.by_hand or (
        f"This goes into {_server_path(call, client)}. "
        "--write puts it there, with the hooks and instructions that the client takes. "
        "To paste it yourself, add --no-hooks, so that the server gives the brief."
    )
    call.print(server.printed(name, command), {server.section: {name: server.entry(command)}})
    call.note(where)


def _chosen(call: Call) -> list[Client]:
    args, known = call.args, clients()
    if args.client is not None:
        client = named(args.client, known)
        if client.by_hand:
            raise InputError(
                f"{client.title} has no config file to change. "
                f"`leangraph setup {args.client}` prints its config. {client.by_hand}"
            )
        return [client]
    if args.config:
        raise InputError("Name the client that --config is for.")
    usable = [client for client in known.values() if client.server.path(_project(call))]
    if args.remove:
        return [client for client in usable if _is_connected(call, client)]
    if found := [client for client in usable if client.is_installed]:
        return found
    raise InputError(f"No installed client was found. Name one of: {', '.join(known)}.")


def _project(call: Call) -> Path | None:
    return Path.cwd() if call.args.project else None


def _server_path(call: Call, client: Client) -> Path:
    if call.args.config:
        return user_path(call.args.config).absolute()
    if (path := client.server.path(_project(call))) is None:
        raise InputError(f"{client.title} has no config file for a project. Leave out --project.")
    return path


def _path(call: Call, part: Part | None) -> Path | None:
    """Where the hooks or the instructions go, if anywhere."""
    return part.path(_project(call)) if part and not call.args.config else None


def _hooks_path(call: Call, client: Client) -> Path | None:
    return None if call.args.no_hooks else _path(call, client.hooks)


def _is_connected(call: Call, client: Client, files: ConfigFiles | None = None) -> bool:
    """Whether its files hold a server of ours. Without `files`, a hook of ours counts too."""
    with suppress(InputError):
        found = installed(client, _project(call), files or ConfigFiles())
        return any(files is None or item.dialect is None for item in found)
    return False


def _install(call: Call, chosen: list[Client]) -> int:
    args, common, files = call.args, Commands(call), ConfigFiles()
    hooked: list[tuple[Client, list[str]]] = []
    for client in chosen:
        config, path = _server_path(call, client), _hooks_path(call, client)
        store = store_in(variables_of(files.read(config, client.server.entries).get(args.name)))
        commands = Commands(call, store) if store else common
        server = commands.server(with_hooks=path is not None, has_projects=client.has_projects)
        files.edit(
            config, "the server", partial(client.server.added, name=args.name, command=server)
        )
        if not path and _hooks_use_another_store(call, client, files):
            path = _path(call, client.hooks)
        if client.hooks and path:
            hook = commands.hook(client.hooks.dialect.name)
            files.edit(path, "the hooks", partial(client.hooks.added, command=hook))
            hooked.append((client, hook))
            if store and not args.store:
                _say(call, f"The hooks use the store that the server's env names in {config}.")
        if path := _path(call, client.instructions):
            block = short_instructions()
            if args.project and (others := " and ".join(client.instructions.displaced(path))):
                block = f"Read {others} first: this project's rules are there.\n\n{block}"
                call.note(f"Some clients read {path.name} instead of {others}, so it points there.")
            add = partial(client.instructions.added, block=block, for_user=not args.project)
            files.edit(path, "the instructions", add)
        elif not args.config:
            call.note(f"Add what `leangraph protocol` prints to {client.title}'s rules yourself.")
    saved = _save(call, files, "Wrote {parts} to {path}.", "{path} already has {parts}.")
    if common.semantic:
        _prepare_embeddings(call)
    trials = list(_trials(call, common, hooked))
    for worked, message in trials:
        if worked:
            _say(call, message)
        else:
            terminal.complain(message)
    if any(file.changed for file in saved):
        _say(call, f"Restart {', '.join(client.title for client in chosen)}.")
        _say(call, "\n".join(client.afterwards for client, _ in hooked if client.afterwards))
    _say(call, past.introduction(call))
    works = all(worked for worked, _ in trials)
    _print_data(call, saved, works=works)
    return Exit.OK if works else Exit.ATTENTION


def _hooks_use_another_store(call: Call, client: Client, files: ConfigFiles) -> bool:
    with suppress(LeangraphError):
        found = list(installed(client, _project(call), files))
        hooks = {store_of(item) for item in found if item.dialect}
        return bool(hooks - {store_of(item) for item in found if not item.dialect})
    return False


def _remove(call: Call, chosen: list[Client]) -> None:
    files = ConfigFiles()
    for client in chosen:
        remove = partial(client.server.removed, name=call.args.name)
        files.edit(_server_path(call, client), "the server", remove)
    # Some clients share a file, whose hooks or instructions stay while one of them needs them.
    remaining = [client for client in clients().values() if _is_connected(call, client, files)]
    parts = (part for client in remaining for part in (client.hooks, client.instructions))
    needed = {path.resolve() for part in parts if (path := _path(call, part))}
    for client in chosen:
        for what, part in (("the hooks", client.hooks), ("the instructions", client.instructions)):
            if part is None or (current := _path(call, part)) is None:
                continue
            # The client may have read another of its files when we wrote to it.
            earlier = part.holders(_project(call)) if isinstance(part, Instructions) else []
            for path in dict.fromkeys([current, *earlier]):
                if path.resolve() in needed:
                    _say(call, f"Kept {what} in {path} for a client that is still connected.")
                else:
                    files.edit(path, what, part.removed)
    saved = _save(call, files, "Removed {parts} from {path}.", "leangraph is not in {path}.")
    _say(call, "" if chosen else "No client is connected.")
    _print_data(call, saved)


def _save(call: Call, files: ConfigFiles, changed: str, unchanged: str) -> list[Saved]:
    saved = []
    for file in files.save(delete_emptied=not call.args.config):
        message = changed if file.changed else unchanged
        backup = f" The old file is {file.backup}." if file.backup else ""
        _say(call, message.format(parts=" and ".join(file.parts), path=file.path) + backup)
        saved.append(file)
    return saved


def _prepare_embeddings(call: Call) -> None:
    """The hook neither downloads the model nor embeds a whole store, so both happen now."""
    from leangraph import HybridSearcher, LocalEmbedder

    try:
        (embedder := LocalEmbedder(call.settings.embedding_model)).fetch()
        searcher = HybridSearcher(embedder, progress=call.progress("Embedding facts"))
        with Workspace(call.settings, working_folder(), searcher) as workspace:
            workspace.graph.recall("anything")
    except LeangraphError as error:
        call.note(f"Search goes by words until the embedding model is ready. {error}")
    else:
        _say(call, "The embedding model is ready, so search also goes by meaning.")


def _trials(
    call: Call, commands: Commands, hooked: list[tuple[Client, list[str]]]
) -> Iterator[tuple[bool, str]]:
    server = commands.server()
    if not shutil.which(server[0]):
        call.note(f"{server[0]} is not on your PATH, where the client will look for it.")
    folders = [os.environ.get("PATH", ""), sysconfig.get_path("scripts")]
    path = os.pathsep.join(filter(None, folders))

    def located(command: list[str]) -> list[str]:
        return [shutil.which(command[0], path=path) or command[0], *command[1:]]

    try:
        tools = try_server(located(server))
        yield True, f"The server starts, and lists {counted(tools, 'tool')}."
    except (LeangraphError, OSError) as error:
        yield False, f"The server does not start: {error}"
    for client, hook in hooked:
        assert client.hooks is not None
        dialect = client.hooks.dialect
        try:
            try_hook(located(hook), dialect)
            yield True, f"The hook for {client.title} answers."
        except (LeangraphError, OSError) as error:
            yield False, f"The hook for {client.title} fails: {error}"


def _say(call: Call, message: str) -> None:
    if message and not call.args.quiet and not call.args.json:
        terminal.show(message)


def _print_data(call: Call, saved: list[Saved], **more: object) -> None:
    """For --json. The first file, which holds the server, also stands at the top level."""
    files = [
        {"file": str(f.path), "changed": f.changed, "backup": f.backup and str(f.backup)}
        for f in saved
    ]
    changed = any(file.changed for file in saved)
    call.print("", {**next(iter(files), {}), "changed": changed, "files": files, **more})
