"""Reads a connection URL without ever repeating its password."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from leangraph.errors import InputError

# libpq ends the credentials at the first @ before any /. `urlsplit` ends them at a ? or a #, and
# would then show the rest of such a password as part of the address.
_URL = re.compile(
    r"(?P<scheme>\w+)://(?:(?P<user>[^:@/?]*)(?::[^@/]*)?@)?(?P<place>[^@?]*)(?:\?(?P<query>.*))?"
)
_SHOWN = ("host", "port", "dbname", "user", "service", "options")
_DEFAULTS = {
    "connect_timeout": 10,
    "fallback_application_name": "leangraph",
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}


def parse(url: str) -> tuple[str, dict[str, Any]]:
    """The URL as messages may show it, and the arguments for a connection."""
    match = _URL.fullmatch(url)
    if match and not _is_ambiguous(match):
        # libpq's complaint would quote the URL, so it must not even be this error's context.
        with suppress(psycopg.Error, UnicodeError):
            given = conninfo_to_dict(match["scheme"].lower() + url[match.end("scheme") :])
            if re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
                return _shown(match), {**_DEFAULTS, **given, "client_encoding": "UTF8"}
    raise InputError(
        "The PostgreSQL URL is malformed. Write postgresql://user:password@host:port/database, "
        "with libpq's parameters after a ?. Inside a name or a password, write %40 for @, "
        "%2F for /, %25 for % and %20 for a space."
    )


def _is_ambiguous(match: re.Match[str]) -> bool:
    """Whether libpq would take a part of the password for a name, which errors do repeat."""
    query = match["query"] or ""
    if "@" in query and match["user"] is None and "/" not in match["place"]:
        return True
    return "password=" in match[0].removesuffix(query)


def _shown(match: re.Match[str]) -> str:
    pairs = (match["query"] or "").split("&")
    query = "&".join(pair for pair in pairs if unquote(pair.partition("=")[0]) in _SHOWN)
    user = f"{match['user']}@" if match["user"] else ""
    return f"{match['scheme']}://{user}{match['place']}{query and '?'}{query}"
