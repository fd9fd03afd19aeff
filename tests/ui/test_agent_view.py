"""The view's answers are those of the hook's command, as `setup` installs it."""

import json
import os
import subprocess

import pytest
from playwright.sync_api import expect

import leangraph
from leangraph._hooks.conversation import for_prompt
from leangraph._hooks.log import log_path
from leangraph._settings import Settings
from leangraph._ui import agent_text, demo_graph, demo_log
from leangraph._ui.agent_text import Source
from leangraph._ui.app import graph_and_project
from leangraph._ui.hooks import Hooks
from leangraph._workspace import Workspace
from tests.cli.conftest import Shell
from tests.support import unavailable
from tests.ui.driving import open_view


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """A home in which `shop` has a team's memory. This process lives there too."""
    shell = Shell(tmp_path)
    for name in os.environ.keys() - shell.env.keys():
        monkeypatch.delenv(name)
    for name, value in shell.env.items():
        monkeypatch.setenv(name, value)
    subprocess.run(["git", "init", "-q", shell.folder], check=True)
    shell("init")
    with Workspace(Settings.from_environment(), shell.folder) as workspace:
        team = workspace.view.using(share=True)
        team.remember(
            "Never force a push", kind="rule", before=["git push --force*", "edit:gen/**"]
        )
        team.remember("Invoices are rendered by weasyprint", entity="pdf")
        for number in range(30):
            team.remember(f"Keep table t{number} under {number + 2}000 rows", kind="rule")
    return shell


@pytest.fixture
def elsewhere(cli):
    """What `leangraph ui` opens outside the project."""
    with Workspace(Settings.from_environment(), cli.home) as workspace:
        yield workspace


def hook(cli, event, **payload):
    """What the installed command tells the model."""
    hooks = json.loads((cli.home / ".claude" / "settings.json").read_text())["hooks"]
    payload |= {"hook_event_name": event, "session_id": "one", "cwd": str(cli.folder)}
    out = subprocess.check_output(
        hooks[event][0]["hooks"][0]["command"],
        shell=True,
        input=json.dumps(payload).encode(),
        cwd=cli.folder,
    )
    said = json.loads(out)["hookSpecificOutput"] if out else {}
    return said.get("permissionDecisionReason") or said.get("additionalContext", "")


def test_another_projects_view_is_its_installed_hooks_output(cli, elsewhere, visit):
    cli("setup", "claude-code", "--write", "--no-semantic", "--brief-tokens", 150)
    prompt, command = "No, never do that. How are invoices rendered?", "git push --force"
    told = {
        "The brief": hook(cli, "SessionStart"),
        "Added to the prompt": hook(cli, "UserPromptSubmit", prompt=prompt),
        "Before a command": hook(
            cli, "PreToolUse", tool_name="Bash", tool_input={"command": command}
        ),
    }
    assert 50 < leangraph.estimate_tokens(told["The brief"]) <= 150
    assert "weasyprint" in told["Added to the prompt"]
    assert "Never force" in told["Before a command"]
    logged = log_path().read_bytes()
    view = open_view(visit(elsewhere), "What the agent sees")
    view.get_by_label("Project").select_option(index=1)
    view.get_by_role("textbox", name="Prompt").fill(prompt)
    view.get_by_role("textbox", name="Command").fill(command)
    for name, text in told.items():
        block = view.get_by_role("region", name=name)
        expect(block.locator("pre")).to_have_js_property("textContent", text)
    expect(view.get_by_label("Toolset")).to_have_value("agent")
    expect(view.get_by_role("region", name="If the agent")).to_contain_text("weasyprint")
    stopped = view.locator("details", has_text="Stopped a command")
    expect(stopped).to_contain_text("Never force a push")
    view.get_by_role("textbox", name="Command").fill("git push")
    expect(view.get_by_text("No rule stops this")).to_be_visible()
    view.get_by_role("textbox", name="Path to edit").fill("gen/client.ts")
    expect(block).to_contain_text("Never force a push")
    assert log_path().read_bytes() == logged


@pytest.fixture
def model_cache():
    """The variables that lead a scratch home to the downloaded model. Ask for it before `cli`."""
    try:
        leangraph.LocalEmbedder().fetch()
    except (ImportError, leangraph.LeangraphError) as error:
        unavailable(f"needs the embedding model: {error}")
    from huggingface_hub.constants import HF_HUB_CACHE

    return {"HF_HUB_CACHE": HF_HUB_CACHE}


def test_the_view_searches_by_meaning_where_the_installed_hook_does(
    model_cache, cli, elsewhere, connect, monkeypatch
):
    cli.env |= model_cache
    monkeypatch.setenv(*model_cache.popitem())
    assert "by meaning" in cli("setup", "claude-code", "--write", "--brief-tokens", 150)
    with Workspace(Settings.from_environment(), cli.folder) as workspace:
        workspace.view.remember("The automobile is parked in the garage")
        prompt = "where did I leave my car?"
        assert not for_prompt(workspace.view, prompt, ()).hits
    hook(cli, "SessionStart")
    text, api = hook(cli, "UserPromptSubmit", prompt=prompt), connect(elsewhere)
    asked = {"prompt": prompt, "project": api.get("/api/hooks").json()["projects"][0]}
    assert "automobile" in text
    assert api.post("/api/context", json=asked).json()["text"] == text


def test_a_project_in_which_no_hook_ran_is_said_to_have_no_folder(elsewhere, visit):
    elsewhere.graph.remember("Posts are in Markdown", scope="project:blog")
    view = open_view(visit(elsewhere), "What the agent sees")
    view.get_by_label("Project").select_option("project:blog")
    expect(view).to_contain_text("No folder is known for this project")
    expect(view).to_contain_text("No hook is installed")
    assert not log_path().exists()


def test_the_demo_shows_a_stop_and_leaves_the_users_home_alone(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    with demo_graph() as graph:
        source = Source(*graph_and_project(graph), Hooks(demo_log(graph)))
        lately = agent_text.hooks(graph, source)["lately"]
        assert [entry["moment"] for entry in lately] == ["refusal", "prompt", "start"]
        assert "Never force a push" in lately[0]["facts"][0]
        assert "Never force a push" in agent_text.brief(graph, source)["text"]
        assert "generated" in agent_text.stop(graph, source, path="api/generated/a.ts")["text"]
    assert not list(tmp_path.iterdir())
