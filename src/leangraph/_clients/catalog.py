"""Where each client keeps its servers, hooks and instructions."""

import os
import re
import shutil
import sys
import tomllib
from contextlib import suppress
from functools import partial
from pathlib import Path

import attrs

from leangraph._clients import events, folders
from leangraph._clients.folders import from_variable
from leangraph._clients.json_edit import JsonFile
from leangraph._clients.parts import (
    OVERRIDE,
    Entry,
    Hooks,
    Instructions,
    PluginHooks,
    Server,
    TomlServer,
    plain_entry,
)
from leangraph._settings import STORE_VARIABLES

_ZED_RULES = (
    *(".rules", ".cursorrules", ".windsurfrules", ".clinerules"),
    *(".github/copilot-instructions.md", "AGENT.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md"),
)


@attrs.frozen(kw_only=True)
class Client:
    """A coding client.

    Attributes:
        program: Its command, where it has one.
        folder: A folder that it makes for itself.
        by_hand: How to add the server, for a client that has no file for it.
        afterwards: What the user must still do to turn the hooks on.
        has_projects: False for a chat app, whose working folder is only where it is installed.
    """

    title: str
    program: str = ""
    folder: Path | None = None
    server: Server = attrs.Factory(Server)
    hooks: Hooks | None = None
    instructions: Instructions = attrs.Factory(Instructions)
    by_hand: str = ""
    afterwards: str = ""
    has_projects: bool = True

    @property
    def is_installed(self) -> bool:
        return bool(shutil.which(self.program) or (self.folder and self.folder.is_dir()))


def _typed(command: list[str]) -> Entry:
    return {"type": "stdio", **plain_entry(command)}


def _local(command: list[str]) -> Entry:
    return {"type": "local", "command": command, "enabled": True}


def _copilot(command: list[str]) -> Entry:
    return {**_typed(command), "tools": ["*"]}


def _codex(command: list[str]) -> Entry:
    # Codex passes on only the variables that are named here.
    variables = re.findall(r"\$\{(?:env:)?(\w+)", " ".join(command))
    if "--store" not in command:
        variables += STORE_VARIABLES  # The hooks get these, so the server needs them too.
    return {**plain_entry(command), **({"env_vars": variables} if variables else {})}


def _rule_names(settings: Path, in_project: str, project: Path | None) -> list[str]:
    """The rules files that the settings of Codex or Gemini CLI name. A project's settings win."""
    for path in [project / in_project, settings] if project else [settings]:
        with suppress(OSError, ValueError, RecursionError):
            text = path.read_text("utf-8-sig")
            if path.suffix == ".toml":
                names = project and tomllib.loads(text).get("project_doc_fallback_filenames")
            else:
                names = JsonFile(text, comments=True).get("context", "fileName")
            if names:
                return [str(name) for name in (names if isinstance(names, list) else [names])]
    return []


def clients() -> dict[str, Client]:
    home = Path.home()
    xdg = from_variable("XDG_CONFIG_HOME", home / ".config")
    apps = {
        "darwin": home / "Library" / "Application Support",
        "win32": from_variable("APPDATA", home / "AppData" / "Roaming"),
    }.get(sys.platform, xdg)
    claude = folders.claude_folder()
    # Claude Desktop from the Windows store has a private copy of %APPDATA%.
    packages = from_variable("LOCALAPPDATA", home / "AppData" / "Local") / "Packages"
    desktop = next(packages.glob("Claude_*/LocalCache/Roaming/Claude"), apps / "Claude")
    cline = from_variable("CLINE_DATA_DIR", from_variable("CLINE_DIR", home / ".cline") / "data")
    code = apps / "Code" / "User"
    older_cline = code / "globalStorage" / "saoudrizwan.claude-dev"
    cline = older_cline if older_cline.is_dir() and not cline.is_dir() else cline
    codex = folders.codex_folder()
    copilot = folders.copilot_folder()
    gemini = folders.gemini_folder()
    mimo = Path(own, "config") if (own := os.environ.get("MIMOCODE_HOME")) else xdg / "mimocode"
    opencode = xdg / "opencode"
    windsurf = home / ".codeium" / "windsurf"
    zed = apps / "Zed" if sys.platform == "win32" else xdg / "zed"
    copilot_hooks = Hooks(
        user=(copilot / "hooks" / "leangraph.json",),
        project=(".github/hooks/leangraph.json",),
        dialect=events.COPILOT,
        grouped=False,
        versioned=True,
        powershell=True,
        fails_closed=True,
    )
    copilot_instructions = Instructions(
        user=(copilot / "instructions" / "leangraph.instructions.md",),
        project=("AGENTS.md", "CLAUDE.md"),
        front_matter='---\napplyTo: "**"\n---\n',
    )
    return {
        "claude-code": Client(
            title="Claude Code",
            program="claude",
            folder=claude,
            server=Server(
                user=(from_variable("CLAUDE_CONFIG_DIR", home) / ".claude.json",),
                project=(".mcp.json",),
                entry=_typed,
            ),
            hooks=Hooks(
                user=(claude / "settings.json",),
                project=(".claude/settings.json",),
                dialect=events.CLAUDE_CODE,
            ),
            # A new CLAUDE.md would stop Claude Code from reading the project's AGENTS.md files.
            instructions=Instructions(
                user=(claude / "CLAUDE.md",),
                project=(".claude/rules/leangraph.md", "CLAUDE.md", ".claude/CLAUDE.md"),
            ),
        ),
        "claude-desktop": Client(
            title="Claude Desktop",
            folder=desktop,
            server=Server(user=(desktop / "claude_desktop_config.json",)),
            has_projects=False,
        ),
        "cline": Client(
            title="Cline",
            program="cline",
            folder=cline,
            server=Server(
                user=(
                    from_variable(
                        "CLINE_MCP_SETTINGS_PATH", cline / "settings/cline_mcp_settings.json"
                    ),
                )
            ),
        ),
        "codex": Client(
            title="Codex CLI",
            program="codex",
            folder=codex,
            server=TomlServer(
                user=(codex / "config.toml",),
                project=(".codex/config.toml",),
                section="mcp_servers",
                entry=_codex,
            ),
            hooks=Hooks(
                user=(codex / "hooks.json",), project=(".codex/hooks.json",), dialect=events.CODEX
            ),
            instructions=Instructions(
                user=(codex / OVERRIDE, codex / "AGENTS.md"),
                project=(OVERRIDE, "AGENTS.md"),
                default="AGENTS.md",
                configured=partial(_rule_names, codex / "config.toml", ".codex/config.toml"),
            ),
            afterwards="Codex runs the hooks once you have approved them with /hooks.",
        ),
        "copilot-cli": Client(
            title="Copilot CLI",
            program="copilot",
            server=Server(
                user=(copilot / "mcp-config.json",), project=(".github/mcp.json",), entry=_copilot
            ),
            hooks=copilot_hooks,
            instructions=copilot_instructions,
        ),
        "cursor": Client(
            title="Cursor",
            program="cursor",
            folder=home / ".cursor",
            server=Server(user=(home / ".cursor" / "mcp.json",), project=(".cursor/mcp.json",)),
            hooks=Hooks(
                user=(home / ".cursor" / "hooks.json",),
                project=(".cursor/hooks.json",),
                dialect=events.CURSOR,
                grouped=False,
                versioned=True,
            ),
            instructions=Instructions(project=("AGENTS.md",)),
        ),
        "gemini": Client(
            title="Gemini CLI",
            program="gemini",
            folder=gemini,
            server=Server(
                user=(gemini / "settings.json",), project=(".gemini/settings.json",), comments=True
            ),
            hooks=Hooks(
                user=(gemini / "settings.json",),
                project=(".gemini/settings.json",),
                dialect=events.GEMINI,
                comments=True,
                per_second=1_000,
                powershell=True,
            ),
            instructions=Instructions(
                user=(gemini / "GEMINI.md",),
                project=("GEMINI.md",),
                configured=partial(_rule_names, gemini / "settings.json", ".gemini/settings.json"),
            ),
        ),
        "jetbrains": Client(
            title="JetBrains IDEs",
            by_hand="Paste it into Settings > Tools > AI Assistant > Model Context Protocol.",
        ),
        "mimo-code": Client(
            title="MiMo Code",
            folder=mimo,
            server=Server(
                user=(mimo / "mimocode.jsonc", mimo / "mimocode.json"),
                project=("mimocode.jsonc", "mimocode.json"),
                section="mcp",
                entry=_local,
                comments=True,
            ),
            instructions=Instructions(project=("AGENTS.md", "CLAUDE.md")),
        ),
        "opencode": Client(
            title="opencode",
            program="opencode",
            folder=opencode,
            server=Server(
                user=(opencode / "opencode.json", opencode / "opencode.jsonc"),
                project=("opencode.json", "opencode.jsonc"),
                section="mcp",
                entry=_local,
                comments=True,
            ),
            hooks=PluginHooks(
                user=(opencode / "plugins" / "leangraph.js",),
                project=(".opencode/plugins/leangraph.js",),
                dialect=events.OPENCODE,
            ),
            # opencode reads CLAUDE.md only while there is no AGENTS.md, so we must not make one.
            instructions=Instructions(
                user=(opencode / "AGENTS.md", home / ".claude" / "CLAUDE.md"),
                project=("AGENTS.md", "CLAUDE.md"),
            ),
        ),
        "vscode": Client(
            title="VS Code (Copilot)",
            program="code",
            folder=code,
            server=Server(
                user=(code / "mcp.json",),
                project=(".vscode/mcp.json",),
                section="servers",
                entry=_typed,
                comments=True,
            ),
            hooks=copilot_hooks,
            instructions=copilot_instructions,
        ),
        "windsurf": Client(
            title="Windsurf",
            program="windsurf",
            folder=windsurf,
            server=Server(user=(windsurf / "mcp_config.json",)),
        ),
        "zed": Client(
            title="Zed",
            program="zed",
            folder=zed,
            server=Server(
                user=(zed / "settings.json",),
                project=(".zed/settings.json",),
                section="context_servers",
                comments=True,
            ),
            instructions=Instructions(project=_ZED_RULES, default="AGENTS.md"),
        ),
    }
