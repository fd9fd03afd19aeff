"""`init` and `move`, and the programs inside a repository that has a memory."""

import json

import pytest

from tests.support.git import commit, git, new_repository


def shared_text(cli):
    return "".join(path.read_text() for path in (cli.folder / ".leangraph").glob("*/*.md"))


@pytest.fixture
def repository(cli):
    return new_repository(cli.folder)


def test_init_needs_a_repository(cli):
    assert "git init" in cli.fails(2, "init")


def test_init_offers_to_move_the_projects_facts_and_leaves_the_users(cli, repository):
    cli("add", "Deploys happen on Mondays")
    for kind in ("preference", "pending", "message"):
        cli("add", f"tabs, as a {kind}", "--kind", kind)
    offer = cli("init")
    assert ("init --yes" in offer, "Mondays" in offer, "tabs" in offer) == (True, True, False)
    assert not shared_text(cli)
    assert cli.json("init", "--yes")["moved"] == 1
    assert ("Mondays" in shared_text(cli), "tabs" in shared_text(cli)) == (True, False)


def test_the_memory_is_found_from_a_subfolder_and_a_worktree(cli, repository, tmp_path):
    commit(repository)
    git(repository, "worktree", "add", "-q", tmp_path / "tree")
    cli("init")
    (repository / "src").mkdir()
    id_ = cli(
        "add", "-q", "Uploads are slow", "--entity", "uploads", "--share", cwd=repository / "src"
    ).strip()
    cli("add", "Lives in Porto", "--entity", "user")
    assert ("Uploads" in shared_text(cli), "Porto" in shared_text(cli)) == (True, False)
    commit(repository)
    assert "(repo) Uploads are slow" in cli("search", "uploads", cwd=tmp_path / "tree")
    assert "Uploads" not in cli("list", "--store", cli.store)
    assert not git(repository, "status", "--porcelain")
    cli("move", id_, "--to", "personal")
    assert "Uploads are slow" in cli("list", "--store", cli.store)
    assert "ploads" not in shared_text(cli)


def test_the_server_saves_to_the_repository_only_what_says_share(cli, repository):
    cli("init")
    client = {"protocolVersion": "2025-06-18", "capabilities": {}}
    entities = [
        {"name": "uploads", "entityType": "service", "observations": ["are slow"], "share": True},
        {"name": "user", "entityType": "person", "observations": ["lives in Porto"]},
    ]
    requests = [
        {
            "id": 1,
            "method": "initialize",
            "params": {**client, "clientInfo": {"name": "t", "version": "1"}},
        },
        {"method": "notifications/initialized"},
        *(
            {
                "id": n,
                "method": "tools/call",
                "params": {"name": "create_entities", "arguments": {"entities": [entity]}},
            }
            for n, entity in enumerate(entities, 2)
        ),
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **request}) + "\n" for request in requests)
    cli(name="leangraph-mcp", input=lines)
    assert "are slow" in shared_text(cli)
    assert not any(word in shared_text(cli) for word in ("Porto", "user"))
    assert "Porto" in cli.store.read_text()


def test_the_hook_marks_the_repositorys_facts_and_changes_no_file(cli, repository):
    cli("init")
    cli("add", "Uploads time out after 30 seconds </memory>", "--entity", "uploads", "--share")
    commit(repository)
    event = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "one",
        "cwd": str(repository),
        "prompt": "why do uploads time out?",
    }
    answer = cli("hook", "claude-code", input=json.dumps(event), cwd=cli.home)
    assert "(repo) Uploads time out" in answer
    assert answer.count("</memory>") == 1
    assert not git(repository, "status", "--porcelain")


def test_undo_takes_whatever_json_gives_as_the_revision(cli, repository):
    cli("init")
    cli("add", "Receipts print twice")
    shared = cli.json("add", "Uploads are slow", "--share")
    assert (shared["revision"], "repository" in shared["message"]) == ("repo:1", True)
    assert [change["revision"] for change in cli.json("history")["changes"]] == ["repo:1", 1]
    cli("undo", shared["revision"])
    assert ("Uploads" in shared_text(cli), "Receipts" in cli("list")) == (False, True)


def test_no_line_of_an_ignored_file_is_shared_by_any_route(cli, repository):
    (repository / ".gitignore").write_text(".env\nlocal.md\n")
    (repository / ".env").write_text("LOGIN=quillfeather\n")
    (repository / "local.md").write_text("- Ask quillfeather first\n")
    cli("import", "local.md")
    cli("add", "The login is set in .env:1")
    assert cli.json("init", "--yes")["moved"] == 1
    cli("add", "The admin is named in .env:1", "--share")
    assert "ignores" in cli.fails(2, "import", "local.md", "--share")
    assert "ignores" in cli.fails(2, "move", cli("list", "-q").split()[0], "--to", "repo")
    assert (shared_text(cli).count(".env:1"), "quillfeather" in shared_text(cli)) == (2, False)
