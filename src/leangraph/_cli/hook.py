"""The prompt hook. It runs before every prompt, so it imports little and gives up quietly."""

import io
import json
import threading
from contextlib import redirect_stderr
from pathlib import Path

from leangraph._cli import terminal
from leangraph._cli.call import Call
from leangraph._cli.command import BLOCK_OPTIONS, arg, command, number
from leangraph.errors import LeangraphError
from leangraph.results import Found, Hit

_PROMPT_KEYS = ("prompt", "user_prompt", "userPrompt", "text", "message", "query")


@command(
    '"how do we deploy the backend?"',
    arg("prompt", "default: standard input, as text or a JSON hook payload", nargs="*"),
    *BLOCK_OPTIONS,
    number("--timeout", "give up after this many seconds", 10, float),
)
def inject(call: Call) -> None:
    """A prompt hook: print a <memory> block, or nothing.

    It always exits with 0, so that it never stops a prompt.
    """
    results: list[Found[Hit] | Exception] = []

    def look() -> None:
        try:
            results.append(_look_up(call))
        except Exception as error:
            results.append(error)

    thread = threading.Thread(target=look, daemon=True)
    # The store's warnings would come back with every prompt.
    with redirect_stderr(io.StringIO()):
        thread.start()
        thread.join(min(max(0, call.args.timeout), 3_600))
    if not results:
        raise LeangraphError(f"No memory was added: gave up after {call.args.timeout:g} s.")
    if isinstance(found := results[0], Exception):
        raise LeangraphError(f"No memory was added: {found}")
    call.answer(found, text=str(found))


def _look_up(call: Call) -> Found[Hit]:
    args = call.args
    from_input = args.prompt in ([], ["-"]) and terminal.is_piped()
    text = terminal.read_input() if from_input else terminal.as_text(args.prompt)
    prompt, folder = _prompt_and_folder(text)
    if not prompt.strip():
        return Found(text="", hits=())
    with call.settings.open() as graph:
        call.graph = graph  # Freeing a large graph is slow, so it is kept until the process ends.
        return call.memory_block(graph, prompt, folder)


def _prompt_and_folder(text: str) -> tuple[str, Path | None]:
    try:
        payload = json.loads(text, strict=False) if text.lstrip().startswith("{") else None
    except (ValueError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        return text, None
    prompts = (value for key in _PROMPT_KEYS if isinstance(value := payload.get(key), str))
    folder = payload.get("cwd")
    named = isinstance(folder, str) and folder and "\0" not in folder
    return next(filter(str.strip, prompts), ""), Path(str(folder)) if named else None
