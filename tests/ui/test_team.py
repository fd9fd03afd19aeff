"""The page on a repository's memory, layered with a personal one."""

import attrs
import pytest
from playwright.sync_api import expect

from leangraph._model import Relation
from leangraph._settings import Settings
from leangraph._stores.team import paths
from leangraph._workspace import Workspace
from tests.support.git import git, new_repository
from tests.ui.driving import choose, editor, listed, on_fact, open_tab, open_view, press, texts


@pytest.fixture
def repository(tmp_path):
    folder = new_repository(tmp_path / "shop")
    paths.create(folder / ".leangraph")
    return folder


@pytest.fixture
def settings(repository):
    personal = str(repository.with_suffix(".jsonl"))
    return attrs.evolve(Settings.from_environment(), store=personal)


@pytest.fixture
def workspace(settings, repository):
    with Workspace(settings, repository) as workspace:
        yield workspace


@pytest.fixture
def both(workspace):
    workspace.view.using(share=True).remember("Listens on port 80", entity="api")
    workspace.graph.remember("Prefers tabs", entity="ada")
    return workspace.graph


@pytest.fixture
def client(connect, workspace, both):
    return connect(workspace)


def edit(client, action, status=200, **body):
    response = client.post(f"/api/edit/{action}", json=body)
    assert response.status_code == status, response.text
    return response.json()


def read(client, path, **query):
    return client.get(f"/api/{path}", params=query).raise_for_status().json()


def stamps(client, **filters):
    return {fact["id"]: fact["stamp"] for fact in read(client, "facts", **filters)["facts"]}


def audience(graph, entity, text):
    (fact,) = graph.facts(entity=entity, containing=text)
    return fact.scope, fact.layer


def relations(graph):
    return {r.type: r.scopes for r in graph.records() if isinstance(r, Relation)}


def test_facts_are_filtered_by_layer_and_moved_between_layers(visit, workspace, both):
    page = visit(workspace)
    view = open_view(page, "Facts")
    view.get_by_label("Layer").select_option("personal")
    expect(listed(page)).to_have_text(["Prefers tabs"])
    view.get_by_label("Select this page").check()
    press(view, "Move to repo")
    press(page, "Share")
    expect(view).to_contain_text("No fact passes")
    assert both.find_fact("ada", "Prefers tabs").layer == "repo"
    press(page.locator(".toast"), "Undo")
    expect(listed(page)).to_have_text(["Prefers tabs"])
    assert [fact.layer for fact in both.facts(entity="ada")] == [None]
    press(page.locator(".toast"), "Redo")
    expect(view).to_contain_text("No fact passes")
    assert [fact.layer for fact in both.facts(entity="ada")] == ["repo"]


def test_init_and_a_new_remote_are_noticed_without_a_restart(connect, settings, tmp_path):
    folder = new_repository(tmp_path / "new")
    with Workspace(settings, folder) as workspace, Workspace(settings, folder) as other:
        client = connect(workspace)
        before, version = read(client, "stats"), read(client, "version")
        git(folder, "remote", "add", "origin", "https://example.com/team/new.git")
        assert read(client, "stats")["project"]["scope"] == other.project.scope
        assert other.project.scope != before["project"]["scope"]
        assert read(client, "version") != version
        paths.create(folder / ".leangraph")
        other.view.using(share=True).remember("Listens on port 80", entity="api")
        assert (before["layers"], read(client, "stats")["layers"]) == ([], ["personal", "repo"])
        assert [e["name"] for e in read(client, "graph")["entities"]] == ["api"]


def test_what_is_new_is_personal_and_the_projects_unless_it_says_global(client, workspace, both):
    here = workspace.project.scope
    edit(client, "create_entity", name="db", type="store", facts=["Holds orders"])
    edit(client, "create_entity", name="vim", type="tool", facts=["Has modes"], scope="global")
    edit(client, "add_fact", entity="api", text="Is slow")
    edit(client, "add_fact", entity="ada", text="Owns the cart")
    edit(client, "relate", subject="api", type="writes", object="db")
    edit(client, "relate", subject="ada", type="uses", object="vim", scope="global")
    for entity, text in (("db", "Holds"), ("api", "Is slow"), ("ada", "Owns")):
        assert audience(both, entity, text) == (here, None)
    assert audience(both, "vim", "Has modes") == ("global", None)
    assert relations(both) == {"writes": (here,), "uses": ()}
    elsewhere = both.using(scope="project:web")
    assert (elsewhere.entity("db"), elsewhere.entity("api")) == (None, None)


def test_what_is_added_to_another_projects_entity_or_notes_is_that_projects(client, both):
    web = both.using(scope="project:web")
    web.create_entity("cdn", "service")
    web.remember("Uses pnpm")
    edit(client, "add_fact", entity="cdn", text="Caches images")
    edit(client, "add_fact", entity="notes:project:web", text="Uses vite")
    edit(client, "relate", subject="ada", type="runs", object="cdn")
    assert audience(both, "cdn", "Caches") == ("project:web", None)
    assert audience(both, "notes:project:web", "vite") == ("project:web", None)
    refusal = edit(client, "relate", 400, subject="api", type="calls", object="cdn")
    assert "global relation" in refusal["error"]
    assert relations(both) == {"runs": ("project:web",)}
    edit(client, "move_to_layer", 400, seen=stamps(client, scope="project:web"), layer="repo")


def test_a_correction_keeps_the_scope_and_store_of_what_it_replaces(client, workspace, both):
    for entity, text in (("api", "Listens on port 90"), ("ada", "Prefers spaces")):
        old = both.facts(entity=entity).items[0]
        saved = edit(client, "add_fact", entity=entity, text=text, replaces=old.id)
        assert audience(both, entity, text) == (old.scope, old.layer)
        assert ("repository" in saved["message"]) == (entity == "api")


def test_an_edited_relation_keeps_its_scopes_and_its_store(client, workspace, both):
    team = workspace.view.using(share=True)
    team.create_entity("db", "store")
    team.relate("api", "reads", "db")
    both.create_entity("vim", "tool")
    for scope in ("project:a", "project:b"):
        both.using(scope=scope).relate("ada", "uses", "vim")
    assert len(read(client, "graph")["relations"]) == 2
    for a, old, b in (("api", "reads", "db"), ("ada", "uses", "vim")):
        saved = edit(client, "replace_relation", old=[a, old, b], subject=a, type=a, object=b)
        assert ("repository" in saved["message"]) == (a == "api")
    assert relations(team) == {"api": (workspace.project.scope,)}
    assert relations(both) == {"ada": ("project:a", "project:b")}


def test_a_bulk_edit_goes_to_one_store_and_says_if_that_is_the_repository(client, both):
    version = both.version()
    refusal = edit(client, "retag_facts", 400, seen=stamps(client), add=["x"])
    assert ("Filter by layer" in refusal["error"], both.version()) == (True, version)
    seen = stamps(client, layer="repo")
    assert "repository" in edit(client, "retag_facts", seen=seen, add=["x"])["message"]
    edit(client, "archive_facts", 409, seen=seen)


def test_a_conversation_in_both_stores_is_undone_whole_or_not_at_all(client, workspace, both):
    agent = workspace.view.using(session="chat")
    agent.remember("Is mine", entity="ada")
    shared = agent.using(share=True).remember("Is ours", entity="api")
    whole = read(client, "reversal", session="chat")
    assert (whole["changes"], whole["revision"]) == (2, shared.revision)
    later = both.update(shared.fact.id, text="Is theirs")
    edit(client, "undo_session", 409, session="chat", seen=shared.revision)
    assert "Is mine" in texts(both, "ada")
    both.undo(later.revision)
    undone = edit(client, "undo_session", session="chat", seen=shared.revision)
    assert (len(stamps(client)), "repository" in undone["message"]) == (2, True)
    assert shared.revision in read(client, "activity")["undone"]
    edit(client, "undo", revision=undone["revision"], arrival=undone["arrival"])
    assert len(stamps(client)) == 4


def test_a_long_history_is_read_from_both_stores(client, workspace, monkeypatch):
    monkeypatch.setattr("leangraph._ui.changes._PAGE", 2)
    for number in range(6):
        workspace.view.using(session="chat", share=number % 2 == 0).remember(f"Note {number}")
    assert read(client, "reversal", session="chat")["changes"] == 6


def test_the_page_says_when_it_edits_the_repository_and_can_undo_that(visit, workspace, both):
    page = visit(workspace)
    choose(page, "api")
    on_fact(page, "Listens on", "Edit fact")
    editor(page).fill("Listens on port 90")
    press(page, "Save")
    expect(page.locator(".toast")).to_contain_text("changed the repository's memory")
    assert audience(both, "api", "port 90") == (workspace.project.scope, "repo")
    timeline = open_tab(page, "Timeline")
    press(timeline, f"Undo change {both.history().changes[0].revision}")
    expect(timeline.locator(".undone")).to_contain_text("repo:")
    assert texts(both, "api") == ["Listens on port 80"]


def test_a_new_fact_is_global_only_if_its_box_is_ticked(visit, workspace, both):
    page = visit(workspace)
    choose(page, "ada")
    for text, scope in (("Owns the cart", workspace.project.scope), ("Lives in Oslo", "global")):
        press(page, "Add fact")
        editor(page).fill(text)
        page.get_by_label("Global", exact=True).set_checked(scope == "global")
        press(page, "Save")
        expect(editor(page)).to_have_count(0)
        assert audience(both, "ada", text) == (scope, None)
