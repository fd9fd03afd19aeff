"""Claude Code's conversations: projects/SLUG/ID.jsonl."""

import re
from collections.abc import Iterator

from leangraph._clients.folders import claude_folder
from leangraph._clients.touched_files import command_of
from leangraph._clients.transcripts.lines import Format, read_lines
from leangraph._clients.transcripts.records import (
    Record,
    Said,
    State,
    Transcript,
    files,
    mapping,
    mappings,
    note,
    said,
    text_of,
)

CLIENT = "claude-code"
_NOT_TYPED = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "planContent")
_COMMAND_TAG = re.compile(r"\s*<(?:command|local-command|bash)-")
_SHELL_INPUT = re.compile(r"<bash-input>(.*)</bash-input>", re.DOTALL)
_OPENING = re.compile(rb'\{"parentUuid"')
_SIGNS = (b'"assistant"', b'"user"', b'"queued_command"', b'Title"')


def transcripts() -> Iterator[Transcript]:
    paths = claude_folder().glob("projects/*/*.jsonl")
    return files(CLIENT, (path for path in paths if not path.name.startswith("agent-")))


def read(transcript: Transcript, state: State) -> Iterator[Said]:
    return read_lines(transcript, state, Format(_OPENING, _is_wanted, _parse))


def _is_wanted(line: bytes) -> bool:
    is_output = b'"type":"tool_result"' in line or b'"type":"progress"' in line
    return not is_output and any(sign in line for sign in _SIGNS)


def _parse(record: Record, state: State) -> list[Said]:
    kind = record.get("type")
    if kind in ("ai-title", "custom-title"):
        note(state, own_title=record.get("customTitle"))
        note(state, title=state.get("own_title") or record.get("aiTitle"))
    if kind not in ("user", "assistant", "attachment"):
        return []
    if record.get("isSidechain") or str(record.get("entrypoint")).startswith("sdk-"):
        # A script can also add a turn to a conversation that a person began.
        if not state.get("has_person"):
            state["skipped"] = True
        return []
    state["has_person"] = True
    note(state, time=record.get("timestamp"), cwd=record.get("cwd"), branch=record.get("gitBranch"))
    note(state, session=record.get("sessionId"))
    message = mapping(record.get("message"))
    if kind == "assistant":
        return _answer(message, state)
    if kind == "user":
        return _prompt(record, message.get("content"), state)
    queued = mapping(record.get("attachment"))
    if queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt":
        return _prompt(queued, queued.get("prompt"), state)
    return []


def _prompt(record: Record, content: object, state: State) -> list[Said]:
    if (
        any(map(record.get, _NOT_TYPED))
        or record.get("promptSource") == "system"
        or mapping(record.get("origin")).get("kind", "human") != "human"
        or any(part.get("type") == "tool_result" for part in mappings(content))
    ):
        return []
    text = text_of(content)
    if shell := _SHELL_INPUT.match(text):
        return said(state, "command", shell[1])
    return [] if _COMMAND_TAG.match(text) else said(state, "user", text)


def _answer(message: Record, state: State) -> list[Said]:
    if message.get("model") == "<synthetic>":  # The client's own notices, such as API errors.
        return []
    items = said(state, "assistant", text_of(message.get("content")))
    for part in mappings(message.get("content")):
        items += said(state, "command", command_of(str(part.get("name")), part.get("input")))
    return items
