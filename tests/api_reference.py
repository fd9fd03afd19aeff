"""Builds the API reference from the docstrings: `python -m tests.api_reference FOLDER`."""

import sys
import warnings
from importlib import import_module
from pathlib import Path

import pdoc

FRAMEWORKS = ("google_adk", "langchain", "langgraph", "llamaindex", "openai_agents", "pydantic_ai")
PACKAGES = ("integrations", "programs", "protocols", "results", "testing", "tools")
MODULES = (
    "leangraph",
    *(f"leangraph.{name}" for name in PACKAGES),
    *(f"leangraph.integrations.{name}" for name in FRAMEWORKS),
)


def build(folder):
    undocumented = []
    for module in map(import_module, MODULES):
        for name in module.__all__:
            # pdoc reads a module's dictionary, which lacks the names that are loaded at first use.
            value = vars(module)[name] = getattr(module, name)
            if callable(value) and value.__module__.startswith("leangraph") and not value.__doc__:
                undocumented.append(f"{module.__name__}.{name}")
    if undocumented:
        sys.exit(f"These public names have no docstring: {', '.join(undocumented)}")
    warnings.filterwarnings("error", module="pdoc")
    pdoc.render.configure(docformat="google", show_source=False)
    pdoc.pdoc(*MODULES, output_directory=folder)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
