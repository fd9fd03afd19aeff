"""Gemini CLI's conversations: tmp/PROJECT/chats/session-*.jsonl, and before that session-*.json."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from leangraph._clients.folders import gemini_folder
from leangraph._clients.touched_files import command_of
from leangraph._clients.transcripts.lines import all_records, records_in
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
    unplaced,
)
from leangraph._clients.transcripts.revisions import unread

CLIENT = "gemini"
_OPENING = re.compile(rb'\{"(?:\$\w+"|id":"[^"]*","timestamp")')
_ATTACHED = "--- Content from referenced files ---"
_SENT_BY_GEMINI = (
    "[System: ",
    "System: Please continue.",
    "I ran the following shell command:",
    "Got it. Thanks for the additional context!",
)


def transcripts() -> Iterator[Transcript]:
    patterns = ("tmp/*/chats/session-*.json", "tmp/*/chats/session-*.jsonl")
    found = files(CLIENT, (path for glob in patterns for path in gemini_folder().glob(glob)))
    # Resuming a conversation copies it from the old form to the new.
    named = {str(one.path.with_suffix("")): one for one in found}
    return (one._replace(name=name) for name, one in named.items())


def read(transcript: Transcript, state: State) -> Iterator[Said]:
    path = transcript.path
    about = unplaced(transcript)
    note(about, cwd=_project_folder(path.parent.parent))
    messages: dict[str, list[Said]] = {}
    is_old = path.suffix == ".json"
    for record in (
        records_in(path.read_bytes(), _OPENING) if is_old else all_records(path, _OPENING)
    ):
        if "$rewindTo" in record:
            while str(record["$rewindTo"]) in messages:
                messages.popitem()
        elif "id" in record:  # A message is written again whenever it changes.
            messages[str(record["id"])] = _message(record, about)
        else:
            fields = mapping(record.get("$set", record))
            if fields.get("kind") == "subagent":
                state["skipped"] = True
                return
            note(about, session=fields.get("sessionId"), title=fields.get("summary"))
            if history := mappings(fields.get("messages")):
                _add_history(messages, history, about)
    items = [item for message in messages.values() for item in message]
    yield from unread(items, state, about.get("title", ""))


def _add_history(messages: dict[str, list[Said]], history: list[Record], about: State) -> None:
    """Messages that the history lacks were compressed away, but were said all the same."""
    known = {(item.role, item.text) for items in messages.values() for item in items}
    for message in history:
        key, items = str(message.get("id")), _message(message, about)
        if key not in messages:
            items = [item for item in items if (item.role, item.text) not in known]
        messages[key] = items


def _message(message: Record, about: State) -> list[Said]:
    note(about, time=message.get("timestamp"))
    text = text_of(message.get("displayContent") or message.get("content"))
    if text.startswith(_SENT_BY_GEMINI):
        return []
    if message.get("type") == "user":
        is_output = any("functionResponse" in part for part in mappings(message.get("content")))
        return [] if is_output else said(about, "user", text.partition(_ATTACHED)[0])
    if message.get("type") != "gemini":
        return []
    items = said(about, "assistant", text)
    for call in mappings(message.get("toolCalls")):
        items += said(about, "command", command_of(str(call.get("name")), call.get("args")))
    return items


def _project_folder(own: Path) -> str:
    with suppress(OSError, ValueError):
        return (own / ".project_root").read_text("utf-8").strip()
    with suppress(OSError, ValueError):
        listed = mapping(json.loads((own.parent.parent / "projects.json").read_bytes()))
        return next(
            (f for f, name in mapping(listed.get("projects")).items() if name == own.name), ""
        )
    return ""
