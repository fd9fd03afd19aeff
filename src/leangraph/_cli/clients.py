"""Where each MCP client keeps its servers, and how it spells one."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs

Entry = dict[str, Any]


def _plain(command: list[str]) -> Entry:
    return {"command": command[0], "args": command[1:]}


def _typed(command: list[str]) -> Entry:
    return {"type": "stdio", **_plain(command)}


def _local(command: list[str]) -> Entry:
    return {"type": "local", "command": command, "enabled": True}


@attrs.frozen(kw_only=True)
class Client:
    """Of several config files, the first that exists is used, or else the first.

    Attributes:
        rules: Where `leangraph protocol` goes.
        comments: Whether the client reads JSON with comments and trailing commas.
        by_hand: How to add the config, for a client that has no JSON file.
    """

    title: str
    rules: str
    user: tuple[Path, ...] = ()
    project: tuple[str, ...] = ()
    section: str = "mcpServers"
    entry: Callable[[list[str]], Entry] = _plain
    comments: bool = False
    by_hand: str = ""


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)


def clients() -> dict[str, Client]:
    home = Path.home()
    xdg = _folder("XDG_CONFIG_HOME", home / ".config")
    apps = {
        "darwin": home / "Library" / "Application Support",
        "win32": _folder("APPDATA", home / "AppData" / "Roaming"),
    }.get(sys.platform, xdg)
    code = apps / "Code" / "User"
    return {
        "claude-code": Client(
            title="Claude Code",
            rules="CLAUDE.md",
            user=(_folder("CLAUDE_CONFIG_DIR", home) / ".claude.json",),
            project=(".mcp.json",),
            entry=_typed,
        ),
        "claude-desktop": Client(
            title="Claude Desktop",
            rules="a project's instructions",
            user=(apps / "Claude" / "claude_desktop_config.json",),
        ),
        "cline": Client(
            title="Cline",
            rules=".clinerules/memory.md",
            user=(code / "globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",),
        ),
        "codex": Client(
            title="Codex CLI",
            rules="AGENTS.md",
            by_hand=f"Append it to {_folder('CODEX_HOME', home / '.codex') / 'config.toml'}.",
        ),
        "cursor": Client(
            title="Cursor",
            rules="AGENTS.md",
            user=(home / ".cursor" / "mcp.json",),
            project=(".cursor/mcp.json",),
        ),
        "gemini": Client(
            title="Gemini CLI",
            rules="GEMINI.md",
            user=(home / ".gemini" / "settings.json",),
            project=(".gemini/settings.json",),
            comments=True,
        ),
        "jetbrains": Client(
            title="JetBrains IDEs",
            rules="a project rule, or the guidelines",
            by_hand="Paste it into Settings > Tools > AI Assistant > Model Context Protocol.",
        ),
        "mimo-code": Client(
            title="MiMo Code",
            rules="AGENTS.md",
            user=(xdg / "mimocode" / "mimocode.jsonc", xdg / "mimocode" / "mimocode.json"),
            project=("mimocode.jsonc", "mimocode.json"),
            section="mcp",
            entry=_local,
            comments=True,
        ),
        "opencode": Client(
            title="opencode",
            rules="AGENTS.md",
            user=(xdg / "opencode" / "opencode.json", xdg / "opencode" / "opencode.jsonc"),
            project=("opencode.json", "opencode.jsonc"),
            section="mcp",
            entry=_local,
            comments=True,
        ),
        "vscode": Client(
            title="VS Code (Copilot)",
            rules=".github/copilot-instructions.md",
            user=(code / "mcp.json",),
            project=(".vscode/mcp.json",),
            section="servers",
            entry=_typed,
            comments=True,
        ),
        "windsurf": Client(
            title="Windsurf",
            rules="a rule",
            user=(home / ".codeium" / "windsurf" / "mcp_config.json",),
        ),
        "zed": Client(
            title="Zed",
            rules="AGENTS.md",
            user=((apps / "Zed" if sys.platform == "win32" else xdg / "zed") / "settings.json",),
            project=(".zed/settings.json",),
            section="context_servers",
            comments=True,
        ),
    }


ALIASES = {
    "claude": "claude-code",
    "codex-cli": "codex",
    "copilot": "vscode",
    "gemini-cli": "gemini",
    "mimo": "mimo-code",
    "mimocode": "mimo-code",
    "vs-code": "vscode",
}
