"""The page on a repository's memory, layered with a personal one."""

import attrs
import pytest
from playwright.sync_api import expect

from leangraph._settings import Settings
from leangraph._stores.team import layout
from leangraph._workspace import Workspace
from tests.support.git import commit, git, new_repository
from tests.ui.driving import listed, open_view, press, texts


@pytest.fixture
def repository(tmp_path, monkeypatch):
    folder = new_repository(tmp_path / "shop")
    layout.create(folder / ".leangraph")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def settings(repository):
    personal = str(repository.with_suffix(".jsonl"))
    return attrs.evolve(Settings.from_environment(), store=personal)


@pytest.fixture
def both(settings, repository):
    with Workspace(settings, repository) as workspace:
        graph = workspace.graph
        workspace.view.remember("Listens on port 80", entity="api")
        graph.remember("Prefers tabs", entity="ada")
        yield graph


def merge_rival_edits(graph, repository, ours, theirs):
    fact = graph.find_fact("api", "Listens on")
    commit(repository)
    git(repository, "switch", "-qc", "other")
    graph.update(fact.id, **theirs)
    commit(repository)
    git(repository, "switch", "-q", "main")
    graph.update(fact.id, **ours)
    commit(repository)
    git(repository, "merge", "other", fails=True)


def test_facts_are_filtered_by_layer_and_moved_between_layers(visit, both):
    page = visit(both)
    view = open_view(page, "Facts")
    view.get_by_label("Layer").select_option("personal")
    expect(listed(page)).to_have_text(["Prefers tabs"])
    view.get_by_label("Select this page").check()
    press(view, "Move to repo")
    expect(view).to_contain_text("No fact passes")
    assert both.find_fact("ada", "Prefers tabs").layer == "repo"
    press(page.locator(".toast"), "Undo")
    expect(listed(page)).to_have_text(["Prefers tabs"])


def test_a_merge_conflict_is_settled_by_choosing_a_version(visit, both, repository):
    ours, theirs = ({"text": f"Listens on port {port}"} for port in (81, 82))
    merge_rival_edits(both, repository, ours, theirs)
    view = open_view(visit(both), "Review")
    expect(view.locator(".card .text")).to_have_text([ours["text"], theirs["text"]])
    press(view, "Keep version 2")
    expect(view.get_by_text("Nothing needs review")).to_be_visible()
    assert (texts(both, "api"), both.conflicts()) == ([theirs["text"]], ())


def test_a_conflict_over_details_alone_is_settled_by_an_edit(visit, both, repository):
    merge_rival_edits(both, repository, {"tags": ["ours"]}, {"tags": ["theirs"]})
    view = open_view(visit(both), "Review")
    press(view, "Edit")
    expect(view.get_by_label("Tags")).to_have_value("ours, theirs")
    view.get_by_label("Tags").fill("ours")
    press(view, "Save")
    expect(view.get_by_text("Nothing needs review")).to_be_visible()
    assert both.conflicts() == ()
