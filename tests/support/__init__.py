"""What tests of several packages share."""

import os
import shutil
import sysconfig
from pathlib import Path

import pytest

# These would lead a program with a scratch home to the developer's own conversations.
CLIENTS_FOLDERS = (
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "COPILOT_HOME",
    "GEMINI_CLI_HOME",
    "XDG_DATA_HOME",
    "OPENCODE_DB",
)
ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
SHARED = Path(os.environ.get("LEANGRAPH_TEST_DATA", ROOT.parent / "shared" / "data"))


def unavailable(reason):
    """Skip for want of a program or service. `.ci/run` provides them all, so there it fails."""
    if os.environ.get("LEANGRAPH_TEST_EVERYTHING"):
        pytest.fail(reason)
    pytest.skip(reason)


def shared_copy(name, folder):
    """A writable copy of a file of the public test data."""
    if not (SHARED / name).exists():
        pytest.skip(f"the public test data is not at {SHARED}")
    return Path(shutil.copyfile(SHARED / name, folder / Path(name).name))


def program(name):
    """The installed `leangraph` or `leangraph-mcp`."""
    return shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
