"""Which module holds each command. Only the one that runs is imported, so hooks start fast."""

from collections.abc import Sequence
from importlib import import_module

from leangraph._cli.command import Command
from leangraph._text.display import quoted
from leangraph.errors import InputError

# The modules of each heading in the overview, with their commands.
GROUPS = {
    "Look up": {
        "reading": "search context brief list get similar related stats scopes",
        "past": "past",
    },
    "Write facts": {"facts": "add update rm archive merge link unlink", "messages": "add-messages"},
    "Entities": {
        "entities": "show entities create relate unrelate rename merge-entities rm-entity"
    },
    "History": {"history": "history undo backups restore purge prune-history"},
    "Upkeep": {"citations": "check confirm", "upkeep": "doctor compact dedupe prune"},
    "Share with a team": {"team": "init move"},
    "Move data": {"transfer": "import export copy"},
    "Connect an agent": {
        "setup": "setup",
        "guidance": "protocol skill",
        "hook": "hook inject",
        "hook_log": "hook-log",
    },
    "Programs": {"programs": "ui mcp help version"},
}
MODULES = {
    name: module
    for modules in GROUPS.values()
    for module, names in modules.items()
    for name in names.split()
}
_DAILY = "setup add search past list show update rm brief history undo doctor ui"
DAILY = _DAILY.split()
ALIASES = {
    "delete": "rm",
    "edit": "update",
    "find": "search",
    "forget": "rm",
    "lint": "doctor",
    "ls": "list",
    "recall": "search",
    "remember": "add",
}


def split(argv: Sequence[str]) -> tuple[str, list[str]]:
    """The command's name, and the arguments from both sides of it."""
    for at, word in enumerate(argv):
        is_value = at and argv[at - 1] in ("--store", "--namespace", "--agent")
        if not word.startswith("-") and not is_value:
            return word, [*argv[:at], *argv[at + 1 :]]
    rest = [word for word in argv if word not in ("--version", "-v", "--help", "-h")]
    return "version" if {"--version", "-v"} & set(argv) else "help", rest


def find(name: str) -> Command:
    name = ALIASES.get(name, name)
    if name not in MODULES:
        from difflib import get_close_matches

        close = get_close_matches(name, [*MODULES, *ALIASES], 2)
        hint = f" Did you mean: {', '.join(close)}?" if close else ""
        raise InputError(f"No command {quoted(name, 40)}.{hint} `leangraph help --all` lists them.")
    members = vars(import_module(f"leangraph._cli.{MODULES[name]}")).values()
    return next(found for found in members if isinstance(found, Command) and found.name == name)
