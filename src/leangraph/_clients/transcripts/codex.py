"""Codex's conversations: sessions/YYYY/MM/DD/rollout-*.jsonl, which it may archive or compress."""

import json
import re
import shlex
import zlib
from collections.abc import Iterator
from contextlib import suppress

from leangraph._clients.folders import codex_folder
from leangraph._clients.touched_files import command_of
from leangraph._clients.transcripts.lines import Format, read_lines
from leangraph._clients.transcripts.records import (
    Record,
    Role,
    Said,
    State,
    Transcript,
    files,
    mapping,
    note,
    said,
    text_of,
)
from leangraph._project.identity import scope_of_address

CLIENT = "codex"
_WANTED = re.compile(
    rb'"(?:session_meta|turn_context|(?:user|agent)_message|item_completed|thread_name_updated'
    rb'|(?:function|custom_tool|local_shell)_call)"'
)
_OPENING = re.compile(rb'\{"timestamp"')
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user_message", "UserMessage"), "user"),
    **dict.fromkeys(("agent_message", "AgentMessage", "Plan"), "assistant"),
}
_SENT_BY_CODEX = ("<codex_delegation", "## Code review guidelines:", "PLEASE IMPLEMENT THIS PLAN:")
# The editor extension and the app put the open or attached files in front of this heading.
_REQUEST = re.compile(r"\A\s*# .*?^## My request(?: for Codex)?:", re.DOTALL | re.MULTILINE)
_IN_SCRIPT = re.compile(r"""\bcmd["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*+)\1""", re.DOTALL)


def transcripts() -> Iterator[Transcript]:
    patterns = ("archived_sessions/**/rollout-*.jsonl", "sessions/**/rollout-*.jsonl")
    paths = (
        p for end in (".zst", "") for glob in patterns for p in codex_folder().glob(glob + end)
    )
    # The file's name has the conversation's id, and outlasts archiving and compression.
    named = {found.path.name.removesuffix(".zst"): found for found in files(CLIENT, paths)}
    return (found._replace(name=name) for name, found in named.items())


def read(transcript: Transcript, state: State) -> Iterator[Said]:
    return read_lines(transcript, state, Format(_OPENING, _WANTED.search, _parse))


def _parse(record: Record, state: State) -> list[Said]:
    payload = mapping(record.get("payload"))
    note(state, time=record.get("timestamp"))
    match record.get("type"):
        case "session_meta" if not state.get("has_meta"):  # A fork repeats its parent's after this.
            state["has_meta"] = True
            branch = mapping(payload.get("git")).get("branch")
            note(state, session=payload.get("id"), cwd=payload.get("cwd"), branch=branch)
            if isinstance(url := mapping(payload.get("git")).get("repository_url"), str):
                note(state, project=scope_of_address(url.encode(errors="replace").decode()))
            source = payload.get("source")
            if source in ("exec", "mcp") or mapping(source).keys() - {"custom"}:
                state["skipped"] = True
        case "turn_context":
            note(state, cwd=payload.get("cwd"))
        case "event_msg":
            note(state, title=payload.get("thread_name"))
            return _message(payload, state)
        case "response_item":
            return [item for text in _commands(payload) for item in said(state, "command", text)]
    return []


def _message(event: Record, state: State) -> list[Said]:
    item = mapping(event.get("item")) if event.get("type") == "item_completed" else event
    kind = str(item.get("type"))
    if not (role := _ROLES.get(kind)):
        return []
    text = text_of(item.get("message") or item.get("content") or item.get("text"))
    # A message may be there in both the old form and the new.
    checksum = zlib.crc32(ascii((role, text)).encode())
    last_kind, last_checksum = state.get("last", (kind, 0))
    if checksum == last_checksum and kind != last_kind:
        return []
    state["last"] = [kind, checksum]
    if role == "user":
        text = "" if text.lstrip().startswith(_SENT_BY_CODEX) else _REQUEST.sub("", text)
    return said(state, role, text)


def _commands(call: Record) -> list[str]:
    if (name := call.get("name")) == "exec":
        return [_unescaped(text) for _, text in _IN_SCRIPT.findall(text_of(call.get("input")))]
    if (
        name not in ("exec_command", "shell", "shell_command")
        and call.get("type") != "local_shell_call"
    ):
        return []
    arguments = call.get("action")
    with suppress(ValueError, RecursionError):
        arguments = arguments or json.loads(text_of(call.get("arguments")))
    match mapping(arguments).get("command"):
        case [_, "-c" | "-lc" | "-Command", str(script)]:
            return [script]
        case ["apply_patch", *_]:
            return []
        case [*words]:
            return [shlex.join(map(str, words))]
    return [command_of("shell", mapping(arguments))]


def _unescaped(literal: str) -> str:
    """The value of a JavaScript string, given what is between its quotes."""
    with suppress(ValueError):
        return str(json.loads(f'"{literal}"', strict=False))
    return re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), literal)
