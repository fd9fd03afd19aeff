"""The commands that `setup` writes into a client's files."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path
from urllib.parse import parse_qsl

from leangraph._cli.call import Call
from leangraph._cli.programs import server_command
from leangraph._extras import MissingExtraError, require
from leangraph._settings import STORE_VARIABLES
from leangraph.errors import InputError
from leangraph.tools import Toolbox


class Commands:
    """A desktop app sees neither this shell's variables nor its PATH, so both are spelled out.

    A project's files go to other machines, so there the programs are named without a path.
    `server_store` is the store that the `env` of the client's server names. It stays there, and
    the hooks get it too, unless --store names another.
    """

    def __init__(self, call: Call, server_store: str | None = None) -> None:
        self._args = args = call.args
        wanted = args.semantic or bool(args.embedding_model)
        self.semantic = wanted or (not args.no_semantic and _has_semantic_extra())
        self._server_store = None if args.store else server_store
        self._shared = [] if self._server_store else _store_arguments(call)
        if args.namespace is not None:
            dashed = args.namespace.startswith("-")
            self._shared += (
                [f"--namespace={args.namespace}"] if dashed else ["--namespace", args.namespace]
            )
        if args.tools is not None:
            Toolbox(args.tools)  # A wrong name should fail here, not later inside the client.
        self._shared += ["--semantic"] * self.semantic
        if self.semantic and (model := call.settings.embedding_model):
            # The client starts its programs in other folders.
            is_local = not args.project and Path(model).is_dir()
            self._shared += ["--embedding-model", str(Path(model).resolve()) if is_local else model]

    def server(self, *, with_hooks: bool = False, has_projects: bool = True) -> list[str]:
        args = self._args
        program = ["leangraph-mcp"] if args.project else server_command()
        # The reference server is set up under the name "memory", and its users know its tools.
        is_for_coding = has_projects and args.name != "memory"
        toolsets = args.tools or ("agent" if is_for_coding else None)
        tools = ["--tools", toolsets] if toolsets else []
        read_only = ["--read-only"] * args.read_only
        no_brief = ["--no-brief"] * with_hooks  # The hook gives it.
        project = ["--project", "auto"] if has_projects else ["--no-project"]
        return [*program, *project, *self._shared, *tools, *read_only, *no_brief]

    def hook(self, client: str) -> list[str]:
        args = self._args
        beside = shutil.which("leangraph", path=sysconfig.get_path("scripts"))
        here = [beside] if beside else [sys.executable, "-m", "leangraph"]
        quiet = ["--no-reminder"] * (args.no_reminder or args.read_only)
        budget = [] if args.brief_tokens is None else ["--brief-tokens", str(args.brief_tokens)]
        program = ["leangraph"] if args.project else here
        own = self._server_store
        store = ["--with-team", "--store", _without_password(own)] if own else []
        return [*program, "hook", client, *store, *self._shared, *budget, *quiet]


def _has_semantic_extra() -> bool:
    try:
        require("semantic", "huggingface_hub", "numpy", "onnxruntime", "tokenizers")
    except MissingExtraError:
        return False
    return True


def _store_arguments(call: Call) -> list[str]:
    args = call.args
    inherited = next(filter(None, map(os.environ.get, STORE_VARIABLES)), None)
    if args.project and inherited and not args.store:
        call.note("The store that this shell's variables name is left out of the project's files.")
        return []
    if not (store := args.store or inherited):
        return []
    if "://" not in store:
        store = _portable(call) if args.project else call.settings.store
    # A store that a variable names goes with the team's, and one that --store names does not.
    return [
        *["--with-team"] * (args.with_team or not args.store),
        "--store",
        _without_password(store),
    ]


def _without_password(store: str) -> str:
    if "://" in store and any(text and not text.startswith("${") for text in _passwords(store)):
        raise InputError(
            "The store's URL holds a password, which a config file would expose. "
            "Leave it out and use ~/.pgpass, or write it as ${VARIABLE} in single quotes."
        )
    return store


def _portable(call: Call) -> str:
    given: str = call.args.store
    if given.startswith(("~", "$")):
        return given
    path, folder, home = Path(call.settings.store), Path.cwd(), Path.home()
    if path.is_relative_to(folder):
        call.note("The store's path is relative, so the client must run in this folder.")
        return path.relative_to(folder).as_posix()
    if path.is_relative_to(home):
        return f"~/{path.relative_to(home).as_posix()}"
    call.note("The store's path fits only this machine. To commit it, use --store '${VARIABLE}'.")
    return str(path)


def _passwords(url: str) -> list[str]:
    # `urlsplit` would miss a password with a # or a ? in it, which libpq accepts.
    in_login = url.partition("://")[2].rpartition("@")[0].partition(":")[2]
    return [in_login, *(v for k, v in parse_qsl(url.partition("?")[2]) if k.endswith("password"))]
