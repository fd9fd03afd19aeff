import subprocess
import sys

import pytest

FRAMEWORKS = ("langchain", "langchain_core", "langgraph", "llama_index", "pydantic")
FRAMEWORKS += ("pydantic_ai", "agents", "google")


def without_frameworks(code):
    hide = f"import sys; sys.modules.update(dict.fromkeys({FRAMEWORKS}))"
    return subprocess.run([sys.executable, "-c", f"{hide}\n{code}"], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("module", "extra"),
    [
        ("langchain", "langchain"),
        ("langgraph", "langchain"),
        ("llamaindex", "llamaindex"),
        ("pydantic_ai", "pydantic-ai"),
        ("openai_agents", "openai-agents"),
        ("google_adk", "google-adk"),
    ],
)
def test_a_missing_extra_gives_the_install_command(module, extra):
    done = without_frameworks(f"import leangraph.integrations.{module}")
    assert f'pip install ".[{extra}]"' in done.stderr


def test_the_rest_needs_no_extra():
    done = without_frameworks("from leangraph.integrations import *; print(AsyncGraph.__name__)")
    assert done.stdout == "AsyncGraph\n"
