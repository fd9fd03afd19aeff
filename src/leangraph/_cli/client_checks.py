"""Starts the server and the hook as a client would, and finds faults in clients' files."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from leangraph._cli.config_files import ConfigFiles
from leangraph._clients.catalog import Client, clients
from leangraph._clients.events import Dialect, Moment
from leangraph._clients.parts import arguments_of
from leangraph._hooks.log import TRIAL
from leangraph._project.identity import find_project
from leangraph._settings import STORE_VARIABLES, Settings, default_store
from leangraph._text.display import one_line, without_passwords
from leangraph.errors import LeangraphError
from leangraph.results import Finding, Report

_SECONDS = 30
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": TRIAL, "version": "1"},
}


def try_server(command: list[str], env: Mapping[str, str] | None = None) -> int:
    """Start the server, and return how many tools it lists."""
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, env=env
        ) as server,
    ):

        def send(**message: object) -> None:
            assert server.stdin is not None
            os.write(
                server.stdin.fileno(), json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
            )

        def result() -> Any:
            replies = (reply for reply in map(json.loads, server.stdout or ()) if "id" in reply)
            return next(replies)["result"]

        watchdog = threading.Timer(_SECONDS, server.kill)
        watchdog.start()
        try:
            send(id=1, method="initialize", params=_HELLO)
            result()
            send(method="notifications/initialized")
            send(id=2, method="tools/list")
            return len(result()["tools"])
        except (OSError, ValueError, KeyError, StopIteration):
            errors.seek(0)
            raise LeangraphError(_last_line(errors.read()) or "It did not answer.") from None
        finally:
            watchdog.cancel()
            server.kill()


def try_hook(command: list[str], dialect: Dialect, env: Mapping[str, str] | None = None) -> None:
    """Send the hook the start of a conversation. It always exits with 0, so stderr tells."""
    event = {"hook_event_name": dialect.events[Moment.START], "session_id": TRIAL}
    try:
        done = subprocess.run(
            command,
            input=json.dumps(event).encode(),
            capture_output=True,
            env=env,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise LeangraphError(f"It did not answer in {_SECONDS} s.") from None
    if done.returncode or done.stderr:
        raise LeangraphError(_last_line(done.stderr) or f"It exited with {done.returncode}.")


def _last_line(output: bytes) -> str:
    return output.decode("utf-8", "replace").strip().rpartition("\n")[2][:400]


class Installed(NamedTuple):
    """A command of ours in a client's file. A hook has a dialect, and a server has none."""

    path: Path
    command: list[str]
    env: Mapping[str, object] = {}
    dialect: Dialect | None = None


def installed(client: Client, project: Path | None, files: ConfigFiles) -> Iterator[Installed]:
    if path := client.server.path(project):
        for entry in files.read(path, client.server.entries).values():
            command = _command_of(entry)
            as_subcommand = (arguments_of(command, "leangraph") or [])[:1] == ["mcp"]
            if as_subcommand or arguments_of(command, "leangraph-mcp") is not None:
                yield Installed(path, command, variables_of(entry))
    if client.hooks and (path := client.hooks.path(project)):
        for command in files.read(path, client.hooks.commands):
            yield Installed(path, command, dialect=client.hooks.dialect)


def variables_of(entry: object) -> Mapping[str, object]:
    env = isinstance(entry, dict) and (entry.get("env") or entry.get("environment"))
    return env if isinstance(env, dict) else {}


def store_in(env: Mapping[str, object]) -> str | None:
    return next((str(env[name]) for name in STORE_VARIABLES if env.get(name)), None)


def _command_of(entry: object) -> list[str]:
    if not isinstance(entry, dict):
        return []
    parts = (entry.get("command"), entry.get("args", []))
    return [str(word) for part in parts for word in (part if isinstance(part, list) else [part])]


def with_client_findings(report: Report) -> Report:
    """A store's report, with the faults in what is set up for this user and in this project."""
    if not (findings := _findings(find_project(Path.cwd()).root or Path.cwd())):
        return report
    lines = [
        line
        for finding in findings
        for line in (
            f"## {finding.check}{' — fault' * finding.damage}",
            f"- {finding.message}",
            f"Remedy: {finding.remedy}",
        )
    ]
    text = "\n".join([f"The store: {report}", "The clients:", *lines])
    return attrs.evolve(report, text=text, findings=(*report.findings, *findings))


def _findings(project: Path) -> list[Finding]:
    findings: list[Finding] = []
    users: dict[str, dict[str, None]] = {}
    files, seen = ConfigFiles(), set()
    for name, client in clients().items():
        for folder in (None, project):
            remedy = f"Run `leangraph setup {name} --write{' --project' * bool(folder)}` again."
            # A file that cannot be read may have nothing to do with us.
            with suppress(LeangraphError, OSError):
                for item in installed(client, folder, files):
                    if (key := (item.path, *item.command)) in seen:
                        continue
                    seen.add(key)
                    what = f"{client.title}'s {'hook' if item.dialect else 'server'}"
                    if fault := _fault(item, in_project=folder is not None):
                        message = f"{what} in {item.path} {fault[1]}"
                        findings.append(_finding(fault[0], message, remedy, damage=True))
                    with suppress(LeangraphError):
                        users.setdefault(store_of(item), {})[what] = None
    if users:
        with suppress(LeangraphError):
            users.setdefault(_described(Settings.from_environment()), {})["this shell"] = None
    if len(users) > 1:
        uses = "; ".join(f"{store} by {', '.join(who)}" for store, who in users.items())
        message = f"{len(users)} stores are in use, so not all see the same facts: {uses}."
        remedy = (
            "Unless that is meant, run `leangraph setup --write --store LOCATION`, "
            "and bring the facts together with `export` and `import`."
        )
        findings.append(_finding("several-stores", message, remedy, damage=False))
    return findings


def _finding(check: str, message: str, remedy: str, *, damage: bool) -> Finding:
    message = one_line(without_passwords(message))
    return Finding(check=check, message=message, remedy=remedy, damage=damage)


def _fault(item: Installed, *, in_project: bool) -> tuple[str, str] | None:
    program = item.command[0]
    if "$" not in program and not shutil.which(program):
        return "moved-command", f"runs {program}, which is not there."
    # A cloned repository must not get a program of its own run by `doctor`.
    if item.dialect and (not in_project or program == "leangraph") and "$" not in program:
        try:
            try_hook(item.command, item.dialect)
        except (LeangraphError, OSError) as error:
            return "failing-hook", f"fails: {error}"
    return None


def store_of(item: Installed) -> str:
    def option(name: str) -> str | None:
        words = [part for word in item.command for part in _split_option(word)]
        return next((b for a, b in pairwise(words) if a == name), None)

    store = option("--store") or store_in(item.env) or default_store()
    return _described(Settings.from_environment(store=store, namespace=option("--namespace")))


def _split_option(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]


def _described(settings: Settings) -> str:
    namespace = "" if settings.namespace == "default" else f" (namespace {settings.namespace})"
    store = settings.store
    return f"{store if '://' in store else os.path.realpath(store)}{namespace}"
