"""Each example, run as a user would: in its own process, from another folder, with no key."""

import os
import re
import runpy
import subprocess
import sys

import pytest

from leangraph.testing import SearcherConformance, StoreConformance
from tests.support import ROOT

EXAMPLES = ROOT / "examples"
RECALLED = r"What am I allergic to\?\nagent: .*I am allergic to peanuts\."
PRINTS = {
    "quick_start": r"release\.sh.*\n.*port 9090\n.*port 8080",
    "langchain_agent": RECALLED + r"\nbob: .*\nagent: I don't know",
    "langgraph_agent": RECALLED,
    "llamaindex_agent": RECALLED,
    "function_calling": RECALLED,
    "pydantic_ai_agent": RECALLED + r"\nbob: .*\nagent: I don't know",
    "openai_agents_agent": RECALLED + r"\nbob: .*\nagent: I don't know",
    "google_adk_agent": RECALLED + r"\nbob: .*\nagent: I don't know",
    "web_assistant": r"(?s)I know: eats no meat\.\nbob: [^\n]*\nagent: I know nothing.*"
    r"I know: eats fish\.\nusers: \['alice'\].*I know nothing about you\.\nusers: \[\]",
    "custom_store": r"- deploy with scripts/release\.sh",
    "custom_searcher": r"^Kathryn runs the payroll\n$",
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_runs_and_leaves_nothing_behind(script, tmp_path):
    keyless = {name: value for name, value in os.environ.items() if "API_KEY" not in name}
    done = subprocess.run(
        [sys.executable, script], cwd=tmp_path, env=keyless, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(PRINTS[script.stem], done.stdout), done.stdout
    assert done.stdout.startswith("The model is scripted.") == ("\nagent: " in done.stdout)
    assert not list(tmp_path.iterdir())


class TestCustomStore(StoreConformance):
    @pytest.fixture
    def store(self, tmp_path):
        return runpy.run_path(EXAMPLES / "custom_store.py")["JsonStore"](tmp_path / "memory.json")


class TestCustomSearcher(SearcherConformance):
    @pytest.fixture
    def searcher(self):
        return runpy.run_path(EXAMPLES / "custom_searcher.py")["SoundSearcher"]()
