"""Reads on in a conversation whose client can change or take back earlier messages."""

import zlib
from collections.abc import Iterator
from functools import reduce

from leangraph._clients.transcripts.records import Said, State


def unread(items: list[Said], state: State, title: str) -> Iterator[Said]:
    """The items after those already given, or all of them if one of those has changed."""
    given, checksum = state.get("given", 0), state.get("checksum", 0)
    if reduce(_checksum, items[:given], 0) != checksum:
        given = checksum = 0
        state.update(restarted=True, given=0, checksum=0)
    if title:
        state["title"] = title
    for count, item in enumerate(items[given:], given + 1):
        checksum = _checksum(checksum, item)
        state.update(given=count, checksum=checksum)
        yield item


def _checksum(so_far: int, item: Said) -> int:
    return zlib.crc32(f"{item.role}\0{item.cwd}\0{item.text}\0".encode(), so_far)
