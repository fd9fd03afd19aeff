"""Reads a caller's chat messages: who said what and when, without the traffic of tools."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

from leangraph import _limits
from leangraph._graph import checks
from leangraph._graph.clock import Clock
from leangraph.errors import InputError

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}
_NOT_SPEAKERS = ("system", "developer", "tool", "function")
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


def _turn(message: object, subject: str, clock: Clock) -> Turn | None:
    role, item_type = field(message, "role"), field(message, "type")
    if role is None and isinstance(item_type, str):
        # LangChain gives the role as the type. Any other typed item is a tool call or the like.
        if item_type not in _ROLES:
            return None
        role = item_type
    if role is None:
        raise InputError(f'{subject} has no role. Give it as {{"role": …, "content": …}}.')
    role = checks.name(role, f"{subject}'s role").strip()
    if role.lower() in _NOT_SPEAKERS:
        return None
    if role.lower() in (*_ROLES, *_ROLES.values()):
        role = _ROLES.get(role.lower(), role.lower())
    if isinstance(message, Mapping) and role == "user" and "content" not in message:
        raise InputError(f'{subject} has no content. Give it as {{"role": …, "content": …}}.')
    text = " ".join(_said(field(message, "content"), f"{subject}'s content").split())
    if not text:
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
    texts = (
        part if isinstance(part, str) else field(part, "text")
        for part in content
        if field(part, "type") in _TEXT_PARTS
    )
    return " ".join(checks.string(text, argument) for text in texts if text is not None)


def _time(value: object, argument: str, clock: Clock) -> datetime | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None if value is None else clock.moment(value, argument)
    try:
        return datetime.fromtimestamp(value, UTC)
    except (OSError, OverflowError, ValueError):
        raise InputError(f"{argument} must be in seconds since 1970; got {value!r:.40}.") from None
