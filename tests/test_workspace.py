import shutil
from contextlib import ExitStack

import pytest

import leangraph
from leangraph._clients.events import folder_of
from leangraph._stores.team import paths
from leangraph.programs import Settings, Workspace, client_folder
from tests.support.git import commit, git, new_repository


@pytest.fixture
def store(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    return tmp_path / "memory.jsonl"


@pytest.fixture
def at(store):
    def workspace(folder, namespace=None):
        folder.mkdir(parents=True, exist_ok=True)
        settings = Settings.from_environment(store=str(store), namespace=namespace, with_team=True)
        return closing.enter_context(Workspace(settings, folder))

    with ExitStack() as closing:
        yield workspace


def texts(workspace):
    return {fact.text for fact in workspace.view.facts()}


def test_folders_of_one_name_share_nothing(at, tmp_path):
    at(tmp_path / "acme" / "app").view.remember("Uses staging 7")
    assert texts(at(tmp_path / "acme" / "app")) == {"Uses staging 7"}
    assert not texts(at(tmp_path / "globex" / "app"))
    assert not texts(at(new_repository(tmp_path / "initech" / "app")))


def test_a_folders_facts_outlast_git_init_a_remote_and_a_move(at, tmp_path):
    workspace = at(folder := tmp_path / "app")
    workspace.view.remember("Uses staging 7")
    new_repository(folder)
    workspace.view.remember("Builds with make")
    git(folder, "remote", "add", "origin", "git@example.com:acme/app")
    assert workspace.project.scope == "project:example.com/acme/app"
    assert texts(at(folder.rename(tmp_path / "moved"))) == {"Uses staging 7", "Builds with make"}


def test_a_new_folder_in_a_moved_repositorys_place_is_another_project(at, tmp_path):
    at(folder := new_repository(tmp_path / "app")).view.remember("Uses staging 7")
    moved = folder.rename(tmp_path / "moved")
    at(folder).view.remember("Builds with make")
    assert (texts(at(moved)), texts(at(folder))) == ({"Uses staging 7"}, {"Builds with make"})


def test_notes_under_a_name_alone_go_to_one_project(at, store, tmp_path):
    with leangraph.open(store) as graph:
        graph.remember("Uses staging 7", scope="project:app")
    before = store.read_bytes()
    first, second = (new_repository(tmp_path / owner / "app") for owner in ("acme", "globex"))
    (second / ".git" / "leangraph-scopes").write_text("project:app\nproject:app-4be19a\n")
    assert texts(at(first)) == {"Uses staging 7"}
    git(first, "remote", "add", "origin", "git@example.com:acme/app")
    assert (texts(at(second)), texts(at(first))) == (set(), {"Uses staging 7"})
    assert at(second).project.scope == "project:app-4be19a"

    shutil.rmtree(tmp_path / ".leangraph" / "claims")
    assert (texts(at(second)), texts(at(first))) == ({"Uses staging 7"}, set())
    assert store.read_bytes() == before


def test_a_name_without_notes_is_not_claimed(at, tmp_path):
    at(tmp_path / "app").view.remember("Uses staging 7")
    assert not (tmp_path / ".leangraph").exists()


def test_a_worktree_and_another_namespace_only_read_the_teams_memory(at, tmp_path):
    commit(main := new_repository(tmp_path / "shop"))
    git(main, "worktree", "add", "../experiment")
    readers = [at(tmp_path / "experiment"), at(main, "alice")]
    sessions = [reader.graph.session for reader in readers]
    paths.create(main / paths.NAME)
    with leangraph.open(main / paths.NAME) as team:
        team.remember("Uses staging 7")
    commit(main)
    assert at(main).can_share
    for reader, session in zip(readers, sessions, strict=True):
        assert (texts(reader), reader.graph.session) == ({"Uses staging 7"}, session)
        assert not reader.can_share
        reader.view.remember("Builds with make")
    assert git(main, "status", "--short") == ""


@pytest.mark.parametrize("variable", ["CLAUDE_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS", None])
def test_the_hook_keeps_to_the_servers_project_after_cd(tmp_path, monkeypatch, variable):
    inner, roots = new_repository(tmp_path / "api"), [] if variable else [tmp_path]
    monkeypatch.chdir(inner)
    if variable:
        monkeypatch.setenv(variable, str(tmp_path))
    payload = {"cwd": str(inner), "workspace_roots": list(map(str, roots))}
    assert folder_of(payload) == client_folder(roots) == tmp_path
