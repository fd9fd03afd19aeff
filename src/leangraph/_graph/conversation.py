"""Reads a caller's chat messages: who said what and when, without the traffic of tools."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

from leangraph import _limits
from leangraph._graph import checks
from leangraph._graph.clock import Clock
from leangraph.errors import InputError

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}
_NOT_SPEAKERS = ("system", "developer", "tool", "function", "ipython")
# The types of LangChain's messages and of the items of OpenAI's Responses API that nobody said.
_NOT_MESSAGES = re.compile(
    r"system|function|remove|item_reference|program|configuration_update|current_time_reminder"
    r"|(compaction|mcp_|reasoning).*|.*(tool|_call|_output).*"
)
_INSTEAD_OF_CONTENT = ("tool_calls", "function_call", "refusal", "audio")
# Frameworks send these as the user, and only the opening words show that they are not the user's.
_FRAMEWORK_OPENINGS = (
    "Here is a summary of the conversation to date:",  # LangChain's SummarizationMiddleware
    "Result of executing the code given:",  # LlamaIndex's CodeActAgent
    "For context: below is a transcript of what another agent did",  # Google ADK
)
_TEXT_PARTS = (None, "text", "input_text", "output_text")


class Turn(NamedTuple):
    """What one speaker said in one message, on a single line."""

    speaker: str
    role: str
    text: str
    ref: str | None
    time: datetime | None
    metadata: str


def turns(messages: Iterable[Any], clock: Clock) -> list[Turn]:
    """The messages in which a person or an assistant says something."""
    if isinstance(messages, Mapping):
        messages = [messages]
    if isinstance(messages, str | bytes) or not isinstance(messages, Iterable):
        raise InputError(
            'messages must be a list such as [{"role": "user", "content": "Hello"}], '
            f"not {type(messages).__name__}."
        )
    given = list(islice(messages, _limits.BATCH_ITEMS + 1))
    if len(given) > _limits.BATCH_ITEMS:
        raise InputError(
            f"messages has over {_limits.BATCH_ITEMS:,} items. Send them in several calls."
        )
    found, chars = [], 0
    for number, message in enumerate(given, 1):
        if turn := _turn(message, f"Message {number}", clock):
            found.append(turn)
            chars += len(turn.text)
        if chars > _limits.INPUT_BYTES:
            raise InputError(
                f"messages has over {_limits.INPUT_BYTES:,} characters. Send them in several calls."
            )
    return found


def field(value: object, name: str) -> Any:
    """The SDKs give messages as objects, and take them as dicts."""
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)


def _has(value: object, name: str) -> bool:
    return name in value if isinstance(value, Mapping) else hasattr(value, name)


def _turn(message: object, subject: str, clock: Clock) -> Turn | None:
    role, item_type = field(message, "role"), field(message, "type")
    if role is None and isinstance(item_type, str):
        # LangChain gives the role as the type, which is "AIMessageChunk" for a streamed reply.
        item_type = item_type.removesuffix("MessageChunk").lower()
        if _NOT_MESSAGES.fullmatch(item_type):
            return None
        role = _ROLES.get(item_type)
    if role is None:
        raise InputError(f'{subject} has no role. Give it as {{"role": …, "content": …}}.')
    role = checks.name(role, f"{subject}'s role").strip()
    if role.lower() in _NOT_SPEAKERS:
        return None
    if role.lower() in (*_ROLES, *_ROLES.values()):
        role = _ROLES.get(role.lower(), role.lower())
    # Gemini's messages have parts in place of content.
    body = next((name for name in ("content", "parts") if _has(message, name)), None)
    if body is None:
        if role != "user" and any(_has(message, name) for name in _INSTEAD_OF_CONTENT):
            return None
        raise InputError(f'{subject} has no content. Give it as {{"role": …, "content": …}}.')
    text = " ".join(_said(field(message, body), f"{subject}'s {body}").split())
    if not text or (role == "user" and text.startswith(_FRAMEWORK_OPENINGS)):
        return None
    speaker = checks.name(field(message, "name") or role, f"{subject}'s name")
    ref, metadata = field(message, "id"), field(message, "metadata")
    return Turn(
        speaker=speaker,
        role=role,
        text=text,
        ref=None if ref in (None, "") else checks.name(str(ref), f"{subject}'s id"),
        time=_time(field(message, "created_at"), f"{subject}'s created_at", clock),
        metadata="" if metadata is None else checks.json_object(metadata, f"{subject}'s metadata"),
    )


def _said(content: object, argument: str) -> str:
    """The text of a message. Pictures, reasoning, tool calls and their results are left out."""
    if content is None:
        return ""
    if isinstance(content, Mapping):
        content = [content]
    if not isinstance(content, list | tuple):
        return checks.string(content, argument)
    return " ".join(_text_of(part, argument) for part in content)


def _text_of(part: object, argument: str) -> str:
    if isinstance(part, str):
        return checks.string(part, argument)
    part_type, text = field(part, "type"), field(part, "text")
    if part_type not in _TEXT_PARTS or field(part, "thought"):
        return ""
    if text is not None:
        return checks.string(text, argument)
    # Gemini and Bedrock give a picture or a tool call no type.
    is_other = part_type is None and isinstance(part, Mapping) and "content" not in part
    if is_other or _has(part, "text"):
        return ""
    raise InputError(
        f'{argument} has a part with no text. Give it as {{"type": "text", "text": …}}.'
    )


def _time(value: object, argument: str, clock: Clock) -> datetime | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None if value is None else clock.moment(value, argument)
    try:
        return datetime.fromtimestamp(value, UTC)
    except (OSError, OverflowError, ValueError):
        raise InputError(f"{argument} must be in seconds since 1970; got {value!r:.40}.") from None
