"""npm's reference memory server, which `.ci/run` installs."""

import os
import shutil
from pathlib import Path


def node_package(name):
    """The folder of an npm package that the tests use, or `None`."""
    default = Path(__file__).parents[1] / "node" / "node_modules"
    folder = Path(os.environ.get("LEANGRAPH_TEST_NODE_MODULES", default)) / name
    return folder if folder.is_dir() and shutil.which("node") else None


def reference_command():
    """The command that starts it on MEMORY_FILE_PATH, or `None` if it is not installed."""
    package = node_package("@modelcontextprotocol/server-memory")
    return package and [shutil.which("node"), str(package / "dist" / "index.js")]


NOT_INSTALLED = "needs Node and the reference server: run `npm ci` in tests/node"
