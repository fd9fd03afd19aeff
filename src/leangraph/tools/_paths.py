"""Keeps the host's paths out of what a model or a remote client is told."""

import logging
import os
import re
from pathlib import PurePath

from leangraph._text.display import one_line
from leangraph.errors import ConflictError, InputError, LeangraphError, NotFoundError, StoreError

HIDDEN = "[hidden]"

_log = logging.getLogger("leangraph")
_ROOT = r"""(?<![^\s"'(=])(?:~?/|[A-Za-z]:[\\/]|\\\\|\w+://)"""
_REST = r"""[^\s"'()]*(?<![.,:;])"""
# The two places where an answer names the store: an empty memory, and the statistics.
_BEFORE_LOCATION = re.compile(r"(?:The memory at|^store:) ", re.MULTILINE)


def hide_in_message(text: str, location: str) -> str:
    """Hide every path and URL in one of the store's own messages, such as a warning."""
    known = {location}
    if os.path.isabs(location):  # noqa: PTH117
        # A pattern cannot tell where a path with spaces ends, so the store's folders are named.
        for path in map(PurePath, (location, os.path.realpath(location))):
            known.update(str(folder) for folder in (path, *path.parents) if folder.name)
    known |= {one_line(name) for name in known} | {repr(name)[1:-1] for name in known}
    starts = [re.escape(name) for name in sorted(known, key=len, reverse=True) if name]
    return re.sub(f"(?:{'|'.join([*starts, _ROOT])}){_REST}", HIDDEN, text)


def hide_in_answer(text: str, location: str) -> str:
    """Hide the store's location, and leave alone the stored text, which may hold any path."""
    for found in reversed(list(_BEFORE_LOCATION.finditer(text))):
        start = found.end()
        for form in (location, one_line(location)):
            shown = os.path.commonprefix([form, text[start : start + len(form)]])  # noqa: RUF071
            end = start + len(shown)
            # A small budget can cut the location short.
            if shown and (shown == form or text.startswith("…", end)):
                text = text[:start] + HIDDEN + text[end:]
                break
    return text


def hide_in_error(error: LeangraphError, location: str) -> LeangraphError:
    """The same error without paths. The log keeps the whole message for whoever runs the host."""
    for kind in (InputError, NotFoundError, ConflictError):
        if isinstance(error, kind):
            # These quote the caller's own words, which must come back as they were sent.
            return kind(hide_in_answer(error.reason, location))
    _log.warning("%s", error)
    reason = hide_in_message(error.reason, location)
    if isinstance(error, StoreError) and "://" in location:
        # A database driver words its own messages, and names hosts, users and databases in them.
        reason = "The memory's database failed. The server's log has the cause."
    hidden = StoreError(reason) if isinstance(error, StoreError) else LeangraphError(reason)
    hidden.written = error.written
    return hidden
