"""The bearer tokens that an HTTP server accepts, read from a JSON file."""

import hashlib
import json
import os
import re
from pathlib import Path

import attrs
from mcp.server.auth.provider import AccessToken

from leangraph import InputError

SHORTEST = 16
_EXAMPLE = '[{"token": "…", "namespace": "team-a", "read_only": false, "name": "ci"}]'
_KEYS = {"token": str, "namespace": str, "read_only": bool, "name": str}


@attrs.frozen(kw_only=True)
class Grant:
    """What one token may do. The history records its writes under `name`."""

    namespace: str
    read_only: bool = False
    name: str | None = None


def _digest(token: str) -> str:
    # Tokens are looked up by digest, so the time that a lookup takes reveals nothing about them.
    return hashlib.sha256(token.encode("utf-8", "replace")).hexdigest()


class Tokens:
    def __init__(self, path: Path) -> None:
        try:
            # Given bytes, `json` works out the encoding, so a file from PowerShell reads too.
            entries = json.loads(Path(os.path.expanduser(path)).read_bytes())  # noqa: PTH111
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        except (ValueError, RecursionError):
            entries = None
        if not isinstance(entries, list) or not entries:
            raise InputError(f"{path} must be a JSON list such as {_EXAMPLE}.")
        self.grants: dict[str, Grant] = {}
        for number, entry in enumerate(entries, 1):
            if problem := self._problem(entry):
                raise InputError(f"Entry {number} of {path} {problem}.")
            key = _digest(entry.pop("token"))
            self.grants[key] = Grant(**entry)

    def _problem(self, entry: object) -> str | None:
        # Strict, because a misspelt "read_only" must not grant writing.
        if not (
            isinstance(entry, dict)
            and {"token", "namespace"} <= entry.keys()
            and all(type(value) is _KEYS.get(key) for key, value in entry.items())
        ):
            return f"must look like {_EXAMPLE[1:-1]}, where the last two are optional"
        token = entry["token"]
        if len(token) < SHORTEST or not re.fullmatch("[!-~]+", token):
            return f"needs a token of {SHORTEST} or more ASCII characters, without spaces"
        return "repeats an earlier token" if _digest(token) in self.grants else None

    async def verify_token(self, token: str) -> AccessToken | None:
        key = _digest(token)
        return AccessToken(token=token, client_id=key, scopes=[]) if key in self.grants else None
