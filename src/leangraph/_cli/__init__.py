"""The `leangraph` program."""

import sys
from collections.abc import Sequence

from leangraph._cli import catalog, terminal
from leangraph._cli.call import Call
from leangraph._cli.command import Exit
from leangraph.errors import ConflictError, InputError, LeangraphError, NotFoundError

_CODES = {InputError: Exit.USAGE, NotFoundError: Exit.NOT_FOUND, ConflictError: Exit.CONFLICT}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    terminal.use_utf8()
    name, arguments = catalog.split(sys.argv[1:] if argv is None else argv)
    code = _run(name, arguments)
    # A prompt hook that exits with 2 blocks the user's prompt.
    return 0 if name == "inject" else int(code)


def _run(name: str, arguments: list[str]) -> int:
    try:
        command = catalog.find(name)
        with Call(command.parse(arguments)) as call:
            code = command.run(call)
        sys.stdout.flush()
    except SystemExit as stop:  # argparse has printed the help.
        return Exit.FAILED if stop.code else Exit.OK
    except LeangraphError as error:
        terminal.complain(str(error))
        return next((c for kind, c in _CODES.items() if isinstance(error, kind)), Exit.FAILED)
    except BrokenPipeError:
        terminal.drop_output()
        return Exit.OK
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        terminal.complain(f"{error.strerror or error}{where}.")
        terminal.drop_output()
        return Exit.FAILED
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    return code or Exit.OK
