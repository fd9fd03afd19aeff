"""The code in the README and the docs runs, and prints what they say it prints."""

import re
import tomllib

import pytest

from leangraph import _limits
from leangraph.protocols import Graph
from leangraph.tools import TOOLSETS, Toolbox
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OTHERS = [ROOT / "CHANGELOG.md", *sorted((ROOT / "examples").rglob("README.md"))]
TEXT = {page: page.read_text("utf-8") for page in [*PAGES, *OTHERS]}
# A block of `text output` straight after a block of Python is what that prints.
BLOCK = re.compile(r"^```python\n(.*?)^```\n(?:\n```text output\n(.*?)^```\n)?", re.M | re.S)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(TEXT[p])], ids=lambda page: page.name
)
def test_a_pages_python_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for code, output in BLOCK.findall(TEXT[page]):
        exec(compile(code, page.name, "exec"), namespace)
        printed = capsys.readouterr().out
        assert not output or printed == output


@pytest.mark.parametrize("page", [*PAGES, *OTHERS], ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", TEXT[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", TEXT.get(path, ""), re.M)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
        ]


def test_the_readme_lists_every_page_and_gives_cis_test_command():
    readme = TEXT[PAGES[0]]
    assert all(f"docs/{page.name}" in readme for page in PAGES[1:])
    assert (ROOT / ".ci" / "run").read_text().splitlines()[-1] in readme


def test_every_method_tool_and_limit_is_documented():
    library, server = (TEXT[ROOT / "docs" / name] for name in ("library.md", "server.md"))
    for method in (name for name in vars(Graph) if not name.startswith("_")):
        assert re.search(rf"`{method}[(`]", library), method
    for tool in (tool for name in TOOLSETS for tool in Toolbox(name, open_ui=str, past=str).tools):
        assert f"`{tool.name}" in server, tool.name
    for limit in (
        _limits.QUERY_CHARS,
        _limits.BATCH_ITEMS,
        _limits.METADATA_CHARS,
        _limits.NESTING,
    ):
        assert f"{limit:,}" in library


def test_every_required_dependency_has_its_reason():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    section = TEXT[ROOT / "docs" / "architecture.md"].split("## Dependencies")[1].split("##")[0]
    listed = re.findall(r"[\w-]+", " ".join(re.findall(r"^\| (.+?) \|", section.lower(), re.M)))
    assert {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]} <= set(listed)


def test_every_module_that_the_architecture_page_names_exists():
    files = [
        path.as_posix() for folder in ("src", "tests") for path in (ROOT / folder).rglob("*.py")
    ]
    named = re.findall(r"[\w/]+\.py\b", TEXT[ROOT / "docs" / "architecture.md"])
    assert named
    assert [name for name in named if not any(f.endswith(f"/{name}") for f in files)] == []
