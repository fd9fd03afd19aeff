"""Instructions that teach an agent to use its memory."""

from importlib.resources import files

from leangraph._cli.call import Call
from leangraph._cli.command import arg, command
from leangraph._formats.files import user_path, write_after_backup

# memory-lean's name for its skill, so that installing ours replaces it.
_SKILL = "memory-graph"
_FRONT_MATTER = f"""\
---
name: {_SKILL}
description: How to use the leangraph long-term memory. Use at the start of a task, before asking \
the user about earlier work, and whenever a decision, preference, rule or unfinished task should \
outlast the session.
---

"""


def _instructions() -> str:
    return files("leangraph._cli").joinpath("protocol.md").read_text("utf-8")


def short_instructions() -> str:
    """The guide's opening, which `setup` installs. A rules file is read in every conversation."""
    return _instructions().partition("### ")[0] + "`leangraph protocol` prints the full guide."


@command(">> AGENTS.md")
def protocol(call: Call) -> None:
    """Print instructions for an agent's rules file."""
    # A blank line separates it from the text that it is appended to.
    text = "\n" + _instructions().rstrip()
    call.print(text, {"text": text.strip()})


@command(".agents/skills", arg("folder", "the folder of skills", metavar="DIR"))
def skill(call: Call) -> None:
    """Write those instructions as an Agent Skill, in DIR/memory-graph."""
    path = user_path(call.args.folder) / _SKILL / "SKILL.md"
    content = (_FRONT_MATTER + _instructions()).encode()
    changed = not path.exists() or path.read_bytes() != content
    backup = write_after_backup(path, content) if changed else None
    message = f"Wrote {path}." + (f" The old file is {backup}." if backup else "")
    data = {"file": str(path), "changed": changed, "backup": backup and str(backup)}
    call.print("" if call.args.quiet else message, data)
