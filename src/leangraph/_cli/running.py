"""Runs one command, and turns its errors into messages and exit codes."""

import gc
import os
import sys
from collections.abc import Sequence

from leangraph._cli import catalog, terminal
from leangraph._cli.call import Call
from leangraph._cli.command import Exit
from leangraph.errors import ConflictError, InputError, LeangraphError, NotFoundError

_HOOKS = ("hook", "inject")
_LOOK_UPS = ("brief", "context", "search")
_BULK = ("import", "copy")
_CODES = {InputError: Exit.USAGE, NotFoundError: Exit.NOT_FOUND, ConflictError: Exit.CONFLICT}


def run(argv: Sequence[str] | None) -> int:
    terminal.use_utf8()
    name, arguments = catalog.split(sys.argv[1:] if argv is None else argv)
    # The hook runs before every prompt, so it saves the time of garbage collection and cleanup.
    is_hook_process = name in _HOOKS and argv is None
    is_short_process = is_hook_process or (name in _LOOK_UPS and argv is None)
    if is_short_process:
        gc.disable()
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Starting numpy's threads is slow.
    elif name in _BULK and argv is None:
        gc.set_threshold(100_000)  # These make millions of objects, and hardly any in a cycle.
    try:
        command = catalog.find(name)
        with Call(command.parse(arguments)) as call:
            code = command.run(call) or Exit.OK
        sys.stdout.flush()
    except (LeangraphError, OSError, KeyboardInterrupt, SystemExit) as stop:
        code = _report(stop)
    if is_hook_process:
        terminal.flush_or_drop_output()
        os._exit(0)
    if is_short_process:
        gc.freeze()  # Python collects once more as it exits, even so.
    # A prompt hook that exits with 2 blocks the user's prompt.
    return 0 if name in _HOOKS else int(code)


def _report(stop: BaseException) -> Exit:
    terminal.flush_or_drop_output()
    if isinstance(stop, SystemExit):  # argparse has printed the help.
        return Exit.FAILED if stop.code else Exit.OK
    if isinstance(stop, KeyboardInterrupt):
        return Exit.INTERRUPTED
    if isinstance(stop, BrokenPipeError):
        return Exit.OK
    if isinstance(stop, OSError) and stop.filename:
        terminal.complain(f"{stop.strerror}: {stop.filename}")
    else:
        terminal.complain(str(stop))
    return next((code for kind, code in _CODES.items() if isinstance(stop, kind)), Exit.FAILED)
