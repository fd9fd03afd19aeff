"""What each client sends to a hook, and the form in which it takes the answer."""

import os
import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from leangraph._clients.touched_files import command_of, edited_files, touched_files
from leangraph._folders import client_folder

Payload = Mapping[str, Any]


class Moment(StrEnum):
    START = "start"
    COMPACTION = "compaction"
    PROMPT = "prompt"
    SUBAGENT = "subagent"
    BEFORE_TOOL = "before-tool"
    TOOL = "tool"
    STOP = "stop"
    # Only the log has these two: a tool call that changes files, and one that the hook refused.
    EDIT = "edit"
    REFUSAL = "refusal"


class Event(NamedTuple):
    """A client's payload in common terms.

    Attributes:
        files: The files whose facts the answer can carry.
        command: The shell command of a tool call.
        edits: The files that a tool call changes.
        emptied: Whether the model has just lost what it was told, by compaction or a clear.
        continued: Whether a hook has already kept this turn from ending, or the user ended it.
    """

    moment: Moment
    conversation: str
    folder: Path
    prompt: str = ""
    files: tuple[Path, ...] = ()
    emptied: bool = False
    continued: bool = False
    command: str = ""
    edits: tuple[Path, ...] = ()

    @property
    def step(self) -> Moment:
        """What the log calls this tool call, if it goes through."""
        return Moment.EDIT if self.edits else Moment.TOOL


class Dialect(NamedTuple):
    """The hook protocol of one or more clients.

    Attributes:
        events: The client's name for each moment that it reports.
        answer: Makes the client's JSON from the moment, the text for the model and the payload.
        matchers: Limits an event to some tools or triggers.
    """

    name: str
    events: Mapping[Moment, str]
    answer: Callable[[Moment, str, Payload], Payload]
    matchers: Mapping[Moment, str] = {}

    def only_refuses(self, moment: Moment) -> bool:
        """A client with a hook after a tool has it because the one before takes no context."""
        return moment is Moment.BEFORE_TOOL and Moment.TOOL in self.events


def _claude_answer(moment: Moment, text: str, payload: Payload) -> Payload:
    answer = _denial(text) if moment is Moment.REFUSAL else {"additionalContext": text}
    return {"hookSpecificOutput": {"hookEventName": _event_name(payload), **answer}}


def _denial(text: str) -> Payload:
    return {"permissionDecision": "deny", "permissionDecisionReason": text}


def _codex_answer(moment: Moment, text: str, payload: Payload) -> Payload:
    if moment is Moment.STOP:
        return {"decision": "block", "reason": text}
    return _claude_answer(moment, text, payload)


def _gemini_answer(moment: Moment, text: str, payload: Payload) -> Payload:
    if moment in (Moment.STOP, Moment.REFUSAL):
        return {"decision": "deny", "reason": text}
    return _claude_answer(moment, text, payload)


def _cursor_answer(moment: Moment, text: str, payload: Payload) -> Payload:
    if moment is Moment.REFUSAL:
        return {"permission": "deny", "agent_message": text, "user_message": text}
    return {"followup_message" if moment is Moment.STOP else "additional_context": text}


def _copilot_answer(moment: Moment, text: str, payload: Payload) -> Payload:
    if prompt := _text(payload, "transformedPrompt"):
        return {"modifiedTransformedPrompt": f"{prompt}\n\n{text}"}
    forms = {Moment.STOP: {"decision": "block", "reason": text}, Moment.REFUSAL: _denial(text)}
    answer = forms.get(moment, {"additionalContext": text})
    if not (name := _event_name(payload))[:1].isupper():
        return answer
    # Either client may have sent this. Copilot CLI reads the top level, and VS Code the inner one.
    return {**answer, "hookSpecificOutput": {"hookEventName": name, **answer}}


# `setup` moves a hook from this event to the one before the tool, which can also refuse.
AFTER_TOOL = "PostToolUse"
_CLAUDE_EVENTS = {
    Moment.START: "SessionStart",
    Moment.PROMPT: "UserPromptSubmit",
    Moment.SUBAGENT: "SubagentStart",
    Moment.BEFORE_TOOL: "PreToolUse",
    Moment.STOP: "Stop",
}
CLAUDE_CODE = Dialect(
    "claude-code",
    _CLAUDE_EVENTS,
    _claude_answer,
    {Moment.BEFORE_TOOL: "Read|Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell"},
)
CODEX = Dialect("codex", _CLAUDE_EVENTS, _codex_answer, {Moment.BEFORE_TOOL: "Bash|apply_patch"})
# Copilot CLI and VS Code read the same hook files, and both know Claude Code's event names.
COPILOT = Dialect(
    "copilot",
    {**_CLAUDE_EVENTS, Moment.COMPACTION: "PreCompact"},
    _copilot_answer,
    {Moment.BEFORE_TOOL: "view|create|edit|apply_patch|bash|powershell"},
)
# Cursor documents no way to add context to a prompt.
CURSOR = Dialect(
    "cursor",
    {
        Moment.START: "sessionStart",
        Moment.COMPACTION: "preCompact",
        Moment.BEFORE_TOOL: "preToolUse",
        Moment.TOOL: "postToolUse",
        Moment.STOP: "stop",
    },
    _cursor_answer,
    {Moment.BEFORE_TOOL: "Shell|Write|Delete"},
)
GEMINI = Dialect(
    "gemini",
    {
        Moment.START: "SessionStart",
        Moment.COMPACTION: "PreCompress",
        Moment.PROMPT: "BeforeAgent",
        Moment.BEFORE_TOOL: "BeforeTool",
        Moment.TOOL: "AfterTool",
        Moment.STOP: "AfterAgent",
    },
    _gemini_answer,
    {
        # The "auto" trigger fires before every request, whether or not anything is compressed.
        Moment.COMPACTION: "manual",
        Moment.BEFORE_TOOL: "write_file|replace|run_shell_command",
        Moment.TOOL: "read_file|write_file|replace|run_shell_command",
    },
)
# Our plugin, opencode.js, sends these events and reads the answers.
OPENCODE = Dialect("opencode", {**_CLAUDE_EVENTS, Moment.COMPACTION: "PreCompact"}, _claude_answer)
DIALECTS = {
    "claude-code": CLAUDE_CODE,
    "codex": CODEX,
    "copilot-cli": COPILOT,
    "cursor": CURSOR,
    "gemini": GEMINI,
    "opencode": OPENCODE,
    "vscode": COPILOT,
}

# Copilot CLI's own, lower-case events carry no name. Each is known by a key that only it has.
_COPILOT_EVENTS = (
    ("userPromptTransformed", "transformedPrompt", Moment.PROMPT),
    ("postToolUse", "toolResult", Moment.TOOL),
    ("preToolUse", "toolArgs", Moment.BEFORE_TOOL),
    ("agentStop", "stopReason", Moment.STOP),
    ("subagentStart", "agentName", Moment.SUBAGENT),
    ("preCompact", "trigger", Moment.COMPACTION),
    ("sessionStart", "source", Moment.START),
)
# Without a terminal, Gemini CLI puts the start hook's answer in front of the first prompt.
_HOOK_CONTEXT = re.compile(r"\A<hook_context>.*</hook_context>", re.DOTALL)


def spoken_by_sender(dialect: Dialect, payload: Payload) -> Dialect:
    """Cursor also runs the hooks in Claude Code's settings, with payloads of its own."""
    return CURSOR if "cursor_version" in payload else dialect


def read_event(dialect: Dialect, payload: Payload) -> Event | None:
    """The event, or `None` if it is one that the hook has nothing to say to."""
    moment = _moment(dialect, payload)
    if moment is None:
        return None
    folder = folder_of(payload)
    event = Event(moment, conversation_of(payload), folder)
    match moment:
        case Moment.START if dialect is GEMINI and payload.get("source") in ("clear", "resume"):
            # Gemini CLI drops this answer, or the earlier one, so the next prompt brings the brief.
            return event._replace(moment=Moment.COMPACTION, emptied=True)
        case Moment.START:
            return event._replace(emptied=payload.get("source") in ("clear", "compact"))
        case Moment.COMPACTION:
            return event._replace(emptied=True)
        case Moment.PROMPT:
            return event._replace(prompt=_HOOK_CONTEXT.sub("", _text(payload, "prompt")))
        case Moment.SUBAGENT:
            # Copilot CLI names only the parent, which has had its brief.
            name = event.conversation if _text(payload, "agent_id") else ""
            return event._replace(moment=Moment.START, conversation=name)
        case Moment.BEFORE_TOOL | Moment.TOOL:
            arguments = payload.get("tool_input") or payload.get("toolArgs")
            tool, cwd = _text(payload, "tool_name", "toolName"), _cwd(payload) or folder
            return event._replace(
                files=() if dialect.only_refuses(moment) else touched_files(arguments, cwd),
                command=command_of(tool, arguments),
                edits=edited_files(tool, arguments, cwd),
            )
        case _:
            again = payload.get("stop_hook_active") or payload.get("loop_count")
            ended = payload.get("status") in ("aborted", "error")
            return event._replace(continued=bool(again or ended))


def conversation_of(payload: Payload) -> str:
    """Empty if the client names none. A subagent has a context of its own, so it counts apart."""
    session = _text(payload, "conversation_id", "session_id", "sessionId", "transcript_path")
    return "/".join(filter(None, [session, session and _text(payload, "agent_id")]))


def folder_of(payload: Payload) -> Path:
    """The project's folder. Of several that Cursor has open, its server takes the first too."""
    roots = payload.get("workspace_roots")
    first = _paths(roots if isinstance(roots, list) else [])[:1]
    return client_folder(first, _cwd(payload)) or Path.cwd()


def _cwd(payload: Payload) -> Path | None:
    return next(iter(_paths([payload.get("cwd")])), None)


def _paths(names: list[object]) -> list[Path]:
    usable = (name for name in names if isinstance(name, str) and name and "\0" not in name)
    return [Path(native_path(name)).absolute() for name in usable]


def native_path(name: str, *, windows: bool = os.name == "nt") -> str:
    """On Windows, Cursor names the folder c:/shop as /c:/shop."""
    return re.sub(r"\A/([A-Za-z])(?::|%3[Aa])", r"\1:", name) if windows else name


def _moment(dialect: Dialect, payload: Payload) -> Moment | None:
    name = _event_name(payload)
    if dialect is GEMINI and payload.get("trigger") == "auto":
        return None
    if name == AFTER_TOOL:
        return Moment.TOOL
    if dialect is COPILOT and not name[:1].isupper():
        known = (m for n, key, m in _COPILOT_EVENTS if (n == name if name else key in payload))
        return next(known, None)
    return next((moment for moment, own in dialect.events.items() if own == name), None)


def _event_name(payload: Payload) -> str:
    return _text(payload, "hook_event_name", "hookEventName")


def _text(payload: Payload, *keys: str) -> str:
    return next((value for key in keys if isinstance(value := payload.get(key), str) and value), "")
