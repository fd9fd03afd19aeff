"""Turns the bytes of a request into a JSON-RPC message, or into the error that answers them."""

import json
import re
from typing import Any

import mcp_types as types
from pydantic import ValidationError

# An escaped backslash and a whole surrogate pair are matched too, so that they are stepped over.
_ESCAPE = re.compile(
    rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)


class MalformedError(Exception):
    def __init__(self, code: int, reason: str, request_id: object = None) -> None:
        self.reply = types.JSONRPCError(
            jsonrpc="2.0",
            id=request_id if isinstance(request_id, str) or type(request_id) is int else None,
            error=types.ErrorData(code=code, message=reason),
        )


def replace_lone_surrogates(body: bytes) -> bytes:
    """JSON of the same length, with U+FFFD for each half of an emoji.

    JavaScript clients send these when they cut a string short, and the SDK's parser refuses them.
    """
    return _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], body)


def parse(line: bytes) -> types.JSONRPCMessage:
    """The message on one line of input. Anything else raises `MalformedError`."""
    line = replace_lone_surrogates(line)
    try:
        value = json.loads(line.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        reason = f"The request is not UTF-8 at byte {error.start}."
        raise MalformedError(types.PARSE_ERROR, reason, _id_in(line)) from None
    except (ValueError, RecursionError) as error:
        raise MalformedError(types.PARSE_ERROR, f"The request is not JSON: {error}.") from None
    if not isinstance(value, dict):
        reason = "Send one JSON-RPC object on each line. Batches are not supported."
        raise MalformedError(types.INVALID_REQUEST, reason)
    try:
        return _kind(value).model_validate(value, by_name=False)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = f"The request's {problem['loc'][0]} is not valid JSON-RPC: {problem['msg']}."
        raise MalformedError(types.INVALID_REQUEST, reason, value.get("id")) from None


def _kind(value: dict[str, Any]) -> type[types.JSONRPCMessage]:
    if "method" not in value and ("result" in value or "error" in value):
        return types.JSONRPCResponse if "result" in value else types.JSONRPCError
    # Some clients give their notifications an id of null.
    is_notification = (
        str(value.get("method")).startswith("notifications/") and value.get("id") is None
    )
    return (
        types.JSONRPCRequest if "id" in value and not is_notification else types.JSONRPCNotification
    )


def _id_in(line: bytes) -> object:
    """The id of a request that is not UTF-8, so that its sender does not wait in vain."""
    try:
        return json.loads(line.decode("utf-8", "replace"))["id"]
    except (ValueError, RecursionError, LookupError, TypeError):
        return None
