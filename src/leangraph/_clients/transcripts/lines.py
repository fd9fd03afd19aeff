"""Reads on in a file that has a JSON record on each line, while its client appends to it."""

import io
import json
import re
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from leangraph._clients.transcripts.records import Record, Said, State, Transcript, unplaced

# A longer line is read in pieces, none of which parses. This bounds the memory used.
_LONGEST = 32 << 20
_CHECKED_BYTES = 256
_DECODER = json.JSONDecoder(strict=False)
_BRACE = re.compile(r"\{")


class Format(NamedTuple):
    """A client's records.

    Attributes:
        opening: How its records start, by which one is found behind another that was cut short.
        is_wanted: False for a line that need not be parsed.
        parse: What a record says. It keeps in the state whatever later records need.
    """

    opening: re.Pattern[bytes]
    is_wanted: Callable[[bytes], object]
    parse: Callable[[Record, State], list[Said]]


def read_lines(transcript: Transcript, state: State, form: Format) -> Iterator[Said]:
    if not state:
        state.update(unplaced(transcript), **_place(0, b""))
    with _opened(transcript.path) as file:
        before = _seek(file, state)
        if before is not None:
            yield from _read_on(file, before, state, form, transcript.deadline)
            return
    state.clear()
    state.update(unplaced(transcript), **_place(0, b""), restarted=True)
    with _opened(transcript.path) as file:
        yield from _read_on(file, b"", state, form, transcript.deadline)


def _place(offset: int, before: bytes, given: int = 0) -> State:
    """The next line starts at `offset`, and `given` of its items have been yielded."""
    end = before[-_CHECKED_BYTES:]
    return {"offset": offset, "checked": len(end), "checksum": zlib.crc32(end), "given": given}


def _seek(file: IO[bytes], state: State) -> bytes | None:
    """The bytes before the stored place, or `None` if the file no longer has them there."""
    start = state["offset"] - state["checked"]
    if file.seekable():
        file.seek(start)
    else:
        while start and (passed := file.read(min(start, 1 << 20))):
            start -= len(passed)
    before = file.read(state["checked"])
    return before if zlib.crc32(before) == state["checksum"] else None


def _read_on(
    file: IO[bytes], before: bytes, state: State, form: Format, deadline: float
) -> Iterator[Said]:
    offset, given = state["offset"], state["given"]
    while not state.get("skipped") and (line := file.readline(_LONGEST)):
        if not line.endswith(b"\n") and len(line) < _LONGEST and not _is_whole(line):
            break
        if form.is_wanted(line) or form.opening.search(line, 1):
            # Until its last item is out, the line may be parsed again, and from the same state.
            after = dict(state)
            records = (r for r in records_in(line, form.opening) if not after.get("skipped"))
            items = [item for record in records for item in form.parse(record, after)]
            for count, item in enumerate(items[given:], given + 1):
                if count < len(items):
                    state.update(_place(offset, before, count))
                else:
                    state.update(after, **_place(offset + len(line), line))
                yield item
            if len(items) <= given:
                state.update(after)
        offset, before, given = offset + len(line), line, 0
        if time.monotonic() >= deadline:
            break
    state.update(_place(offset, before, given))


def _is_whole(line: bytes) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(line), dict)
    return False


def all_records(path: Path, opening: re.Pattern[bytes]) -> Iterator[Record]:
    with _opened(path) as file:
        while line := file.readline(_LONGEST):
            yield from records_in(line, opening)


def records_in(line: bytes, opening: re.Pattern[bytes]) -> Iterator[Record]:
    """A line has several records where two writers met, or where one was killed in mid-line."""
    text, at = line.decode(errors="replace"), 0
    while start := _BRACE.search(text, at):
        try:
            record, at = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            if not (following := re.compile(opening.pattern.decode()).search(text, start.end())):
                return
            at = following.start()
        else:
            yield record


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as file:
        if path.suffix != ".zst":
            yield file
            return
        import zstandard

        try:
            reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            yield io.BufferedReader(reader)
        except zstandard.ZstdError as error:
            raise OSError(f"{path} cannot be unpacked: {error}") from error
