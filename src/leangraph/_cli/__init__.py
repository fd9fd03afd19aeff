"""The `leangraph` program. A hook starts it at every tool call, so this imports little."""

import gc
import io
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

HOOK_SECONDS = 10
# More than the hook accepts, so that it can still report input that is too large.
_MOST_BYTES = 32 << 20


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code. With no `argv`, a hook ends the process."""
    if argv is None and is_plain_hook():
        _exit_if_quiet()
    from leangraph._cli.running import run

    return run(argv)


def is_plain_hook() -> bool:
    """Whether this process is `leangraph hook CLIENT`, with piped input and the usual timeout."""
    is_hook = sys.argv[1:2] == ["hook"] and len(sys.argv) > 2
    is_special = any(word.startswith(("-h", "--h", "--t")) for word in sys.argv[2:])
    return is_hook and not is_special and sys.stdin is not None and not sys.stdin.isatty()


def _exit_if_quiet() -> None:
    gc.disable()
    from leangraph._hooks import quick

    data = bytearray()

    def read() -> None:
        with suppress(OSError):
            while len(data) < _MOST_BYTES and (more := os.read(0, 1 << 16)):
                data.extend(more)

    # A client may never close the pipe.
    (thread := threading.Thread(target=read, daemon=True)).start()
    thread.join(HOOK_SECONDS)
    with suppress(Exception):  # The command itself meets the same fault, and reports it.
        if quick.passes(sys.argv[2], bytes(data)):
            os._exit(0)
    sys.stdin = io.TextIOWrapper(io.BytesIO(data), "utf-8")
