"""The folders of the clients that keep both settings and conversations."""

import os
from pathlib import Path


def from_variable(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)


def claude_folder() -> Path:
    return from_variable("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def codex_folder() -> Path:
    return from_variable("CODEX_HOME", Path.home() / ".codex")


def copilot_folder() -> Path:
    return from_variable("COPILOT_HOME", Path.home() / ".copilot")


def gemini_folder() -> Path:
    return from_variable("GEMINI_CLI_HOME", Path.home()) / ".gemini"
