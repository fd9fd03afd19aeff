"""Runs the installed programs as a user would, in a home folder of their own."""

import json
import os
import subprocess
from importlib.util import find_spec

import pytest

import leangraph
from tests.support import program, unavailable

_OF_THE_DEVELOPER = (
    "XDG_",
    "CLAUDE_",
    "CODEX_",
    "CLINE_",
    "COPILOT_",
    "GEMINI_",
    "MIMOCODE_",
    "HF_",
    "NO_COLOR",
    "PYTHONUNBUFFERED",
)


class Shell:
    def __init__(self, root):
        self.home, self.folder = root / "home", root / "shop"
        self.home.mkdir()
        self.folder.mkdir()
        self.store = self.home / ".leangraph" / "memory.jsonl"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(_OF_THE_DEVELOPER)}
        self.env.update(
            dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(self.home))
        )
        self.env["HF_HUB_OFFLINE"] = "1"

    def start(self, *arguments, name="leangraph", env=(), **options):
        if (name == "leangraph-mcp" or arguments[:1] == ("mcp",)) and not find_spec("mcp"):
            unavailable("the server needs mcp, which is not installed")
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [program(name), *map(str, arguments)],
            env={**self.env, **dict(env)},
            **{"cwd": self.folder, **pipes, **options},
        )

    def run(self, *arguments, input="", code=0, **options):
        """Check the exit code, and return what was printed to stdout and to stderr."""
        with self.start(*arguments, **options) as process:
            data = input.encode() if isinstance(input, str) else input
            out, err = (part.decode() for part in process.communicate(data, timeout=120))
        assert "Traceback" not in err
        assert process.returncode == code, out + err
        return out, err

    def __call__(self, *arguments, **options):
        return self.run(*arguments, **options)[0]

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options))

    def fails(self, code, *arguments, **options):
        out, err = self.run(*arguments, code=code, **options)
        assert out == ""
        return err


@pytest.fixture
def cli(tmp_path):
    return Shell(tmp_path)


@pytest.fixture
def memory(cli):
    """The store that the programs use by default."""
    with leangraph.open(cli.store) as graph:
        yield graph
