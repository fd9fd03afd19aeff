"""Copilot CLI's conversations: session-state/ID/events.jsonl."""

import re
from collections.abc import Iterator
from contextlib import suppress

from leangraph._clients.folders import copilot_folder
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

CLIENT = "copilot-cli"
_WANTED = re.compile(
    rb'"(?:(?:user|assistant)\.message|session\.(?:start|resume|context_changed))"'
)
_OPENING = re.compile(rb'\{"type":"[a-z_]+\.[a-z_.]+","data"')


def transcripts() -> Iterator[Transcript]:
    return files(CLIENT, copilot_folder().glob("session-state/*/events.jsonl"))


def read(transcript: Transcript, state: State) -> Iterator[Said]:
    import yaml

    yield from read_lines(transcript, state, Format(_OPENING, _WANTED.search, _parse))
    with suppress(OSError, ValueError, yaml.YAMLError):
        about = yaml.safe_load(transcript.path.with_name("workspace.yaml").read_bytes())
        note(state, title=mapping(about).get("name"))


def _parse(record: Record, state: State) -> list[Said]:
    data = mapping(record.get("data"))
    if record.get("agentId") or data.get("parentToolCallId"):  # Subagents share the file.
        return []
    note(state, time=record.get("timestamp"))
    match record.get("type"):
        case "session.start" | "session.resume" | "session.context_changed":
            place = mapping(data.get("context")) or data
            note(
                state,
                session=data.get("sessionId"),
                cwd=place.get("cwd"),
                branch=place.get("branch"),
            )
        case "user.message" if data.get("source") in (None, "user") and not data.get(
            "isAutopilotContinuation"
        ):
            return said(state, "user", text_of(data.get("content")))
        case "assistant.message":
            items = said(state, "assistant", text_of(data.get("content")))
            for call in mappings(data.get("toolRequests")):
                items += said(
                    state, "command", command_of(str(call.get("name")), call.get("arguments"))
                )
            return items
    return []
