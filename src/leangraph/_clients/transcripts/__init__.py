"""Reads the conversations that coding clients keep. Their files are never written."""

from collections.abc import Iterator

from leangraph._clients.transcripts import claude_code, codex, copilot, gemini, opencode
from leangraph._clients.transcripts.records import Said, State, Transcript

__all__ = ["Said", "State", "Transcript", "read", "transcripts"]

_READERS = {reader.CLIENT: reader for reader in (claude_code, codex, copilot, gemini, opencode)}


def transcripts() -> list[Transcript]:
    """Every conversation of every client. One that has changed has another time or size."""
    return [found for reader in _READERS.values() for found in reader.transcripts()]


def read(transcript: Transcript, state: State) -> Iterator[Said]:
    """What was said since `state`, which starts empty and can be stored as JSON after any item.

    Four of its keys are for the caller:

    - "title": the client's name for the conversation, if it has one.
    - "project": the scope of the repository's remote, if the client recorded one.
    - "skipped": true if no person drove the conversation.
    - "restarted": true if the items of earlier calls are void, and this call yields from the
      start. It is set before the first item, and stays until it is popped or the next call begins.

    Raises:
        OSError: The file is gone or cannot be read.
    """
    state.pop("restarted", None)
    if not state.get("skipped"):
        yield from _READERS[transcript.client].read(transcript, state)
