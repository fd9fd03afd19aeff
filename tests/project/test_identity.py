import os
import shutil
import subprocess

import pytest

from leangraph._project.identity import find_project
from leangraph._stores.team import paths
from tests.support import unavailable


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (home := tmp_path / "ada").mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    for variable in ("GIT_CONFIG_GLOBAL", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(variable, raising=False)
    return home


def git(folder, *arguments):
    if not shutil.which("git"):
        unavailable("git is not installed")
    options = ["user.name=Ada", "user.email=ada@example.com", "protocol.file.allow=always"]
    options = [word for option in options for word in ("-c", option)]
    subprocess.run(["git", "-C", folder, *options, *arguments], check=True, capture_output=True)


def repository(folder, url=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    if url:
        git(folder, "remote", "add", "origin", url)
    return folder


@pytest.mark.parametrize(
    ("address", "urls"),
    {
        "example.com/bakery/till": [
            "https://example.com/bakery/till",
            "https://www.example.com/Bakery/Till.git/",
            "https://ada:p@ss/w#rd@example.com:8443/bakery/till.git",
            "https://example.com/bakery/till.git?token=abc",
            "https://example.com/scm/bakery/till.git",
            "git@EXAMPLE.com:bakery/till.git",
            "example.com:/bakery/till",
            "git@example.com-work:bakery/till.git",
            "ssh://git@ssh.example.com:443/bakery/till.git",
            "git+ssh://git@example.com/bakery/till",
            "git://example.com/bakery/till.git",
        ],
        "dev.azure.com/bakery/shop/till": [
            "https://bakery@dev.azure.com/bakery/shop/_git/till",
            "git@ssh.dev.azure.com:v3/bakery/shop/till",
            "https://bakery.visualstudio.com/DefaultCollection/shop/_git/till",
        ],
    }.items(),
)
def test_every_spelling_of_a_remote_is_one_project(home, address, urls):
    folder = repository(home / "clone", "https://example.com/other")
    for url in urls:
        git(folder, "remote", "set-url", "origin", url)
        assert find_project(folder).scope == f"project:{address}", url


def test_repositories_with_one_name_are_different_projects(home):
    urls = ["git@a.example:x/api", "git@b.example:x/api", "git@a.example:y/api", None, None]
    urls += [f"https://a.example/{'long/' * 20}{owner}/api" for owner in "xy"]
    scopes = {find_project(repository(home / str(n) / "api", u)).scope for n, u in enumerate(urls)}
    assert len(scopes) == len(urls)
    assert all("api" in scope and len(scope) < 40 for scope in scopes)


def test_origin_wins_over_other_remotes(home):
    folder = repository(home / "till")
    git(folder, "remote", "add", "upstream", "git@example.com:bakery/till")
    assert find_project(folder).scope == "project:example.com/bakery/till"
    git(folder, "remote", "add", "origin", "git@example.com:ada/till")
    assert find_project(folder).scope == "project:example.com/ada/till"


@pytest.mark.parametrize("url", [None, "git@example.com:bakery/till"])
def test_subfolders_worktrees_and_local_clones_are_the_same_project(home, url):
    main = repository(home / "till", url)
    (main / "src").mkdir()
    git(main, "worktree", "add", "../hotfix")
    git(home, "clone", "till", "second")
    git(home, "clone", main.as_uri(), "third")
    folders = [main, main / "src", home / "hotfix", home / "second", home / "third"]
    projects = [find_project(folder) for folder in folders]
    assert len({project.scope for project in projects}) == 1
    assert [project.root for project in projects] == [main, main, *folders[2:]]
    assert projects[2].unclaimed == ("project:till",)


def test_clones_of_a_bare_repository_on_disk_are_one_project(home):
    git(home, "init", "--bare", "till.git")
    git(home, "clone", "till.git", "one")
    git(home, "clone", (home / "till.git").as_uri(), "two")
    assert find_project(home / "one").scope == find_project(home / "two").scope


def test_a_submodule_is_the_project_of_its_own_remote(home):
    library, shop = repository(home / "library"), repository(home / "shop")
    git(shop, "submodule", "add", str(library), "vendor")
    project = find_project(shop / "vendor")
    assert (project.root, project.scope) == (shop / "vendor", find_project(library).scope)


def test_scopes_outlast_a_move_and_changes_of_remote(home):
    first = find_project(repository(home / "draft"))
    first.record_scopes(lambda _: False)
    folder = shutil.copytree(home / "draft", home / "work" / "till")
    assert find_project(folder).scope == first.scope
    git(folder, "remote", "add", "origin", "git@example.com:ada/till")
    find_project(folder).record_scopes(lambda _: False)
    git(folder, "remote", "set-url", "origin", "git@example.com:bakery/till")
    scope, *older = find_project(folder).scopes
    assert scope == "project:example.com/bakery/till"
    assert {first.scope, "project:example.com/ada/till"} <= {*older}


def test_finding_a_project_writes_nothing(home):
    before = set(repository(home / "till").rglob("*"))
    find_project(home / "till")
    assert set((home / "till").rglob("*")) == before


@pytest.mark.parametrize("dotfiles", [False, True])
def test_the_home_folder_is_no_project(home, dotfiles):
    if dotfiles:
        repository(home, "git@example.com:ada/dotfiles")
    (home / "essay").mkdir()
    project, essay = find_project(home), find_project(home / "essay")
    assert (project.root, project.scopes) == (None, ("global",))
    assert essay.root == home / "essay"
    assert essay.scope.startswith("project:essay-")


def test_a_missing_folder_or_repository_is_known_by_its_path(home):
    assert find_project(home / "gone").root is None
    (home / "stray").mkdir()
    scopes = find_project(home / "stray").scopes
    (home / "stray" / ".git").write_text("gitdir: ../gone/.git/worktrees/stray\n")
    assert find_project(home / "stray").scopes == scopes


def test_an_empty_git_folder_is_no_repository(home):
    for name in (".git", "thesis"):
        (home / "documents" / name).mkdir(parents=True)
    assert find_project(home / "documents" / "thesis").root == home / "documents" / "thesis"


def test_a_short_form_of_a_remote_is_expanded_and_a_mirror_is_not(home):
    (home / ".gitconfig").write_text("[include]\npath = more\n")
    (home / "more").write_text(
        '[url "https://example.com/"]\ninsteadOf = ex:\n'
        '[url "https://mirror.example/"]\ninsteadOf = https://example.com/\n'
    )
    short = find_project(repository(home / "one", "ex:bakery/till"))
    full = find_project(repository(home / "two", "https://example.com/bakery/till"))
    assert short.scope == full.scope == "project:example.com/bakery/till"
    assert "project:ex/bakery/till" in short.scopes


@pytest.mark.skipif(os.name != "posix", reason="owners are checked on POSIX only")
@pytest.mark.parametrize(
    ("listed", "is_used"),
    [
        ([], False),
        (["*"], True),
        (["~/shared"], True),
        (["~/*"], True),
        (["~/other"], False),
        (["*", ""], False),
    ],
)
def test_another_accounts_repository_counts_only_as_a_safe_directory(
    home, monkeypatch, listed, is_used
):
    shared = repository(home / "shared", "git@example.com:someone/else")
    paths.create(shared / paths.NAME)
    (shared / "mine").mkdir()
    git(shared, "config", "safe.directory", "*")
    (home / ".gitconfig").write_text("[safe]\n" + "".join(f"directory = {d}\n" for d in listed))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setattr(os, "geteuid", lambda: shared.stat().st_uid + 1)
    assert (find_project(shared / "mine").root == shared) == is_used
    assert (paths.find(shared) is not None) == is_used
