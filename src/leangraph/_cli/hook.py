"""The hooks. They run before every prompt, so they import little and give up quietly."""

import io
import json
import os
import threading
from collections.abc import Callable
from contextlib import closing, redirect_stderr
from typing import TypeVar

from leangraph._cli import HOOK_SECONDS, is_plain_hook, terminal
from leangraph._cli.call import Call
from leangraph._cli.command import BLOCK_OPTIONS, arg, command, flag, number
from leangraph._clients import events
from leangraph._clients.events import Event, Moment, Payload
from leangraph._clients.names import named
from leangraph._hooks.conversation import BRIEF_TOKENS, Conversation
from leangraph.errors import InputError, LeangraphError
from leangraph.results import Found, Hit

T = TypeVar("T")

_PROMPT_KEYS = ("prompt", "user_prompt", "userPrompt", "text", "message", "query")
_TIMEOUT = number("--timeout", "give up after this many seconds", HOOK_SECONDS, float)


@command(
    "claude-code",
    arg("client", f"one of: {', '.join(events.DIALECTS)}"),
    flag("--no-reminder", "never remind the agent to save"),
    number("--brief-tokens", "the most tokens that the brief may take", BRIEF_TOKENS),
    _TIMEOUT,
)
def hook(call: Call) -> None:
    """Answer a coding client's hook event, given as JSON on standard input.

    It gives the brief at the start, facts that bear on a prompt or cite a file that was opened,
    and a reminder to save after long work. It refuses, once, a command or an edit that a fact's
    `before` matches. It always exits with 0. `setup` installs it.
    """
    dialect = named(call.args.client, events.DIALECTS)
    remind = not (call.args.no_reminder or os.environ.get("LEANGRAPH_NO_REMINDER"))

    def answer() -> Payload | None:
        payload = _payload(terminal.read_input() if terminal.is_piped() else "")
        if payload is None:
            raise InputError("Standard input must hold the client's event, as a JSON object.")
        sender = events.spoken_by_sender(dialect, payload)
        if (event := events.read_event(sender, payload)) is None:
            return None
        with _conversation(call, sender.name, event) as conversation:
            if is_plain_hook():
                conversation.watch()
            if reason := conversation.refusal():
                return sender.answer(Moment.REFUSAL, reason, payload)
            if sender.only_refuses(event.moment):
                return None
            text = conversation.answer(remind=remind, brief_tokens=call.args.brief_tokens)
        return sender.answer(event.moment, text, payload) if text else None

    if (found := _within_timeout(call, answer)) is not None:
        print(json.dumps(found))


@command(
    '"how do we deploy the backend?"',
    arg("prompt", "default: standard input, as text or a JSON hook payload", nargs="*"),
    *BLOCK_OPTIONS,
    _TIMEOUT,
)
def inject(call: Call) -> None:
    """A prompt hook for any other client: print a <memory> block, or nothing.

    It always exits with 0, so that it never stops a prompt.
    """
    args = call.args

    def answer() -> Found[Hit]:
        from_input = args.prompt in ([], ["-"]) and terminal.is_piped()
        event = _prompt(terminal.read_input() if from_input else terminal.as_text(args.prompt))
        scope = "*" if args.all_scopes else args.read_scope
        with _conversation(call, "inject", event, scope) as conversation:
            return conversation.facts_for_prompt(**call.block_options())

    found = _within_timeout(call, answer)
    call.answer(found, text=str(found))


def _conversation(
    call: Call, client: str, event: Event, scope: str | None = None
) -> "closing[Conversation]":
    # Freeing a large graph is slow, so the call holds on to it until the process ends.
    call.kept = conversation = Conversation(call.settings, client, event, scope)
    return closing(conversation)


def _within_timeout(call: Call, work: Callable[[], T]) -> T:
    results: list[T | Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            results.append(error)

    thread = threading.Thread(target=run, daemon=True)
    # The store's warnings would come back with every prompt.
    with redirect_stderr(io.StringIO()):
        thread.start()
        thread.join(min(max(0, call.args.timeout), 3_600))
    if not results:
        raise LeangraphError(f"No memory was added: gave up after {call.args.timeout:g} s.")
    if isinstance(result := results[0], Exception):
        raise LeangraphError(f"No memory was added: {result}")
    return result


def _payload(text: str) -> Payload | None:
    try:
        payload = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    return payload if isinstance(payload, dict) else None


def _prompt(text: str) -> Event:
    if (payload := _payload(text)) is None:
        return Event(Moment.PROMPT, "", events.folder_of({}), text)
    prompts = (value for key in _PROMPT_KEYS if isinstance(value := payload.get(key), str))
    prompt = next(filter(str.strip, prompts), "")
    return Event(Moment.PROMPT, events.conversation_of(payload), events.folder_of(payload), prompt)
