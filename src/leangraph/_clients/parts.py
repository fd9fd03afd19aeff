"""The three things that `setup` puts into a client's files: the server, hooks and instructions.

Each part turns a file's text into the text with or without it, and raises `ValueError` for a file
that it cannot read.
"""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterator
from importlib.resources import files
from pathlib import Path, PurePath
from typing import Any

import attrs

from leangraph._clients import toml_edit
from leangraph._clients.events import AFTER_TOOL, Dialect
from leangraph._clients.json_edit import JsonFile, Keys

Entry = dict[str, Any]

# Keys of a remote server. If an old entry kept them, the client would ignore our command.
_REMOTE = {"type", "transport", "url", "httpUrl", "serverUrl", "headers", "http_headers"}
_HOOK_SECONDS = 15
# This reads the same in a POSIX shell and in PowerShell.
_NEVER_FAIL = "; exit 0"
OVERRIDE = "AGENTS.override.md"


@attrs.frozen(kw_only=True)
class Part:
    """A file's paths for the user, and in a project. The first that exists counts, or the first."""

    user: tuple[Path, ...] = ()
    project: tuple[str, ...] = ()

    def path(self, project: Path | None) -> Path | None:
        paths = self.user if project is None else [project / name for name in self.project]
        return next((path for path in paths if path.exists()), next(iter(paths), None))


def plain_entry(command: list[str]) -> Entry:
    return {"command": command[0], "args": command[1:]}


@attrs.frozen(kw_only=True)
class Server(Part):
    """A server in a JSON file. `comments` says whether the client allows them there."""

    section: str = "mcpServers"
    entry: Callable[[list[str]], Entry] = plain_entry
    comments: bool = False

    def printed(self, name: str, command: list[str]) -> str:
        return json.dumps({self.section: {name: self.entry(command)}}, indent=2, ensure_ascii=False)

    def entries(self, text: str) -> dict[str, Any]:
        entries = JsonFile(text, comments=self.comments).get(self.section)
        if not isinstance(entries, dict | None):
            raise ValueError(f"its {self.section} is not an object")
        return entries or {}

    def added(self, text: str, name: str, command: list[str]) -> str:
        old = self.entries(text).get(name)
        # The user's own keys, such as env, stay.
        own = old.items() if isinstance(old, dict) else ()
        entry = {**{key: value for key, value in own if key not in _REMOTE}, **self.entry(command)}
        if isinstance(old, dict) and "env_vars" in entry:
            kept = _listed(old.get("env_vars"))
            entry["env_vars"] = kept + [name for name in entry["env_vars"] if name not in kept]
        return text if entry == old else self._with(text, name, entry)

    def removed(self, text: str, name: str) -> str:
        return self._with(text, name, None) if name in self.entries(text) else text

    def _with(self, text: str, name: str, entry: Entry | None) -> str:
        file, keys = JsonFile(text, comments=self.comments), (self.section, name)
        return _unless_empty(file.without(keys) if entry is None else file.with_value(keys, entry))


@attrs.frozen(kw_only=True)
class TomlServer(Server):
    def printed(self, name: str, command: list[str]) -> str:
        return "\n" + toml_edit.table_text(self.section, name, self.entry(command)).rstrip()

    def entries(self, text: str) -> dict[str, Any]:
        return toml_edit.read_section(text, self.section)

    def _with(self, text: str, name: str, entry: Entry | None) -> str:
        return toml_edit.with_table(text, self.section, name, entry)


@attrs.frozen(kw_only=True)
class Hooks(Part):
    """Hooks in a JSON file, under `hooks`.

    Attributes:
        grouped: Whether an event lists groups of commands, each with a matcher, or the commands.
        versioned: Whether the file must say `"version": 1`.
        per_second: The client's units of time in a second.
        powershell: Whether the client runs hooks in PowerShell on Windows.
        fails_closed: Whether the client refuses a tool call if the hook's program is missing.
    """

    dialect: Dialect
    grouped: bool = True
    versioned: bool = False
    comments: bool = False
    per_second: int = 1
    powershell: bool = False
    fails_closed: bool = False

    def commands(self, text: str) -> list[list[str]]:
        """Our commands in the file, each once."""
        file = JsonFile(text, comments=self.comments)
        lines = dict.fromkeys(file.get(*keys, "command") for keys in self._ours(file))
        return [_split(line) for line in lines]

    def added(self, text: str, command: list[str]) -> str:
        file = JsonFile(text, comments=self.comments)
        timeout = _HOOK_SECONDS * self.per_second
        line = command_line(command, powershell=self.powershell) + _NEVER_FAIL * self.fails_closed
        used = self.dialect.events.values()
        file = self._without(file, [keys for keys in self._ours(file) if keys[1] not in used])
        hook = {"type": "command", "command": line, "timeout": timeout}
        for moment, event in self.dialect.events.items():
            # A hook that is there keeps its place, and the user's matcher and timeout.
            if ours := [keys for keys in self._ours(file) if keys[1] == event]:
                file = file.with_value((*ours[0], "command"), hook["command"])
                continue
            matcher = self.dialect.matchers.get(moment)
            item: Entry = {"matcher": matcher} if matcher else {}
            item |= {"hooks": [hook]} if self.grouped else hook
            end = len(_listed(file.get("hooks", event)))
            file = file.with_value(("hooks", event, end), item)
        if self.versioned and file.get("version") is None:
            file = file.with_value(("version",), 1)
        return file.text

    def removed(self, text: str) -> str:
        file = JsonFile(text, comments=self.comments)
        if not (ours := list(self._ours(file))):
            return text
        file = self._without(file, ours)
        if self.versioned and file.get().keys() == {"version"}:
            file = file.without(("version",))
        return _unless_empty(file)

    def _without(self, file: JsonFile, hooks: list[Keys]) -> JsonFile:
        for keys in reversed(hooks):
            is_alone_in_group = self.grouped and len(file.get(*keys[:-1])) == 1
            file = file.without(keys[:-2] if is_alone_in_group else keys)
        return file

    def _ours(self, file: JsonFile) -> Iterator[Keys]:
        for event in dict.fromkeys([*self.dialect.events.values(), AFTER_TOOL]):
            for at, item in enumerate(_listed(file.get("hooks", event))):
                if not self.grouped and _is_our_hook(item):
                    yield "hooks", event, at
                elif self.grouped and isinstance(item, dict):
                    for inner, hook in enumerate(_listed(item.get("hooks"))):
                        if _is_our_hook(hook):
                            yield "hooks", event, at, "hooks", inner


@attrs.frozen(kw_only=True)
class PluginHooks(Hooks):
    """opencode's hooks are a JavaScript file, which is ours as a whole."""

    def commands(self, text: str) -> list[list[str]]:
        lists = map(json.loads, _PLUGIN_COMMAND.findall(text))
        return [list(map(str, words)) for words in lists if words]

    def added(self, text: str, command: list[str]) -> str:
        if text and not self.commands(text):
            raise ValueError("it is not the plugin that leangraph writes")
        plugin = files(__package__).joinpath("opencode.js").read_text("utf-8")
        return _PLUGIN_COMMAND.sub(lambda _: json.dumps(command), plugin)

    def removed(self, text: str) -> str:
        return "" if self.commands(text) else text


_PLUGIN_COMMAND = re.compile(r"(?<=^const COMMAND = )\[.*\](?=;)", re.MULTILINE)
_BEGIN, _END = "<!-- leangraph:begin -->", "<!-- leangraph:end -->"
# What `leangraph protocol >> FILE` has put there.
_PASTED = "Use the leangraph server's tools."


@attrs.frozen(kw_only=True)
class Instructions(Part):
    """A marked block in the Markdown file that the client reads.

    Many clients read only the first of their files that exists, so the paths are in that order.

    Attributes:
        default: The name of the file to make where none exists, if not the first.
        configured: Gives the further names that the client's settings list, for a project or not.
        front_matter: Begins the user's file, if we make it.
    """

    default: str = ""
    configured: Callable[[Path | None], list[str]] = lambda _: []
    front_matter: str = ""

    def paths(self, project: Path | None) -> list[Path]:
        own = list(self.user) if project is None else [project / name for name in self.project]
        # A repository's settings must not lead us to a file outside it.
        names = [name for name in self.configured(project) if re.fullmatch(r"[\w.-]*\w", name)]
        listed = [(project or own[0].parent) / name for name in names]
        return own + listed if self.default else listed + own

    def path(self, project: Path | None) -> Path | None:
        paths = self.paths(project)
        if not self.default and self.configured(project):
            paths = paths[:-1] or paths  # Older Gemini CLIs then no longer read GEMINI.md.
        # Codex passes over an empty override, which would hide AGENTS.md once we wrote to it.
        found = (p for p in paths if p.is_file() and (p.name != OVERRIDE or p.read_bytes().strip()))
        if (path := next(found, None)) is None:
            return next((p for p in paths if self.default in ("", p.name)), None)
        # Many a CLAUDE.md only includes the AGENTS.md beside it, which other clients read too.
        includes = re.search(rb"(?m)^@(\./)?AGENTS\.md\s*$", path.read_bytes())
        can_include = path.name in ("CLAUDE.md", "GEMINI.md")
        return path.with_name("AGENTS.md") if includes and can_include else path

    def holders(self, project: Path | None) -> list[Path]:
        """The client's files that hold our block."""
        return [p for p in self.paths(project) if p.is_file() and _BEGIN.encode() in p.read_bytes()]

    def displaced(self, path: Path) -> list[str]:
        """The rules that some clients would stop reading because we make this file."""

        def has_rules(file: Path) -> bool:
            text = file.read_text("utf-8", "replace") if file.is_file() else ""
            return bool((text.partition(_BEGIN)[0] + text.partition(_END)[2]).strip())

        if path.name != "AGENTS.md" or has_rules(path):
            return []
        return [name for name in ("CLAUDE.md", "GEMINI.md") if has_rules(path.with_name(name))]

    def added(self, text: str, block: str, *, for_user: bool) -> str:
        newline = "\r\n" if "\r\n" in text else "\n"
        block = f"{_BEGIN}\n{block.strip()}\n{_END}".replace("\n", newline)
        if around := _around_block(text):
            return block.join(around)
        if _PASTED in text:
            return text
        text = text or self.front_matter * for_user
        return f"{text}{newline if text else ''}{block}{newline}"

    def removed(self, text: str) -> str:
        if (around := _around_block(text)) is None:
            return text
        before, after = around[0], re.sub(r"\A\r?\n", "", around[1])
        rest = (before if after else re.sub(r"\r?\n\Z", "", before)) + after
        return "" if rest == self.front_matter else rest


def _around_block(text: str) -> tuple[str, str] | None:
    before, begin, rest = text.partition(_BEGIN)
    _, end, after = rest.partition(_END)
    if begin and not end:
        raise ValueError(f"{_BEGIN} has no {_END} after it")
    return (before, after) if begin else None


def _unless_empty(file: JsonFile) -> str:
    return "" if "".join(file.text.split()) == "{}" else file.text


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def arguments_of(command: list[str], program: str) -> list[str] | None:
    """What follows the program in a command that starts it, directly or with `python -m`."""
    if command and PurePath(command[0]).name.lower().removesuffix(".exe") == program:
        return command[1:]
    return command[3:] if command[1:3] == ["-m", program.replace("-", "_")] else None


def _is_our_hook(hook: object) -> bool:
    line = hook.get("command") if isinstance(hook, dict) else None
    arguments = arguments_of(_split(line), "leangraph") if isinstance(line, str) else None
    return (arguments or [])[:1] == ["hook"]


def command_line(command: list[str], *, powershell: bool, windows: bool = os.name == "nt") -> str:
    if not windows:
        return shlex.join(command)
    # Git Bash, PowerShell and cmd all take forward slashes.
    words = [word.replace("\\", "/") for word in command]
    if not powershell:
        return subprocess.list2cmdline(words)
    line = " ".join(
        word if re.fullmatch(r"[\w./:-]+", word) else "'" + word.replace("'", "''") + "'"
        for word in words
    )
    # Without the &, PowerShell takes a quoted program for a string.
    return f"& {line}" if line.startswith("'") else line


def _split(line: str) -> list[str]:
    if line.startswith("& "):
        line = line[2:].replace("''", "'\"'\"'")
    try:
        return shlex.split(line.removesuffix(_NEVER_FAIL))
    except ValueError:
        return []
