"""The command that takes in a conversation."""

import json
import re
from typing import Any

from leangraph._cli import terminal
from leangraph._cli.call import Call
from leangraph._cli.command import WRITE_SCOPE, arg, command
from leangraph._formats.files import user_path
from leangraph._limits import INPUT_BYTES
from leangraph._text.decoding import decode
from leangraph.errors import InputError

# Space, comments, and the fence around JSON that was pasted from a chat.
_BETWEEN_VALUES = re.compile(r"(?:\s|//.*|```\w*)*+(?=\S)")


@command(
    "chat.json --session support-17",
    arg("file", "the messages; - or nothing reads standard input", nargs="?", metavar="FILE"),
    arg("--session", "the name of the conversation"),
    WRITE_SCOPE,
)
def add_messages(call: Call) -> None:
    """Keep a conversation, as one change. Messages that are already kept are skipped.

    It reads a JSON list of objects with "role" and "content", an object with such a list under
    "messages", or one message on each line.
    """
    args = call.args
    messages = _parsed(_read(args.file))
    call.report_write(call.writing().add_messages(messages, session=args.session))


def _read(file: str | None) -> str:
    if file is None and not terminal.is_piped():
        raise InputError("Name a file of messages, or pipe one in.")
    if file is None or file == "-":
        return terminal.read_input()
    with user_path(file).open("rb") as stream:
        data = stream.read(INPUT_BYTES + 1)
    if len(data) > INPUT_BYTES:
        raise InputError(f"{file} has over {INPUT_BYTES:,} bytes. Split it.")
    return decode(data, file)


def _parsed(text: str) -> list[Any]:
    """The messages of each JSON value in a text."""
    decoder, messages, at = json.JSONDecoder(), [], 0
    while start := _BETWEEN_VALUES.match(text, at):
        try:
            value, at = decoder.raw_decode(text, start.end())
        except (ValueError, RecursionError) as error:
            raise InputError(f"The messages are not JSON: {error}.") from None
        value = value.get("messages", value) if isinstance(value, dict) else value
        messages += value if isinstance(value, list) else [value]
    return messages
