import pytest

from leangraph._project.identity import find_project
from tests.support.git import git


def test_add_stores_every_option(cli, memory):
    options = "--kind decision --tags a,b --tag c --importance 4 --pin --source chat"
    added = cli.json("add", "Use", "pnpm", *options.split(), "--occurred-at", "2026-03-02")
    fact = memory.get(added["id"])
    assert (fact.text, fact.kind, fact.tags) == ("Use pnpm", "decision", ("a", "b", "c"))
    assert (fact.importance, fact.pinned, fact.source.ref) == (4, True, "chat")
    assert (fact.scope, fact.occurred_at.day) == (find_project(cli.folder).scope, 2)
    assert memory.history().changes[0].agent == "cli"


def test_add_reads_standard_input_and_quietly_prints_the_id(cli, memory):
    fact_id = cli("add", "-q", input="café\r\nsecond line\r\n".encode("utf-16")).strip()
    assert memory.get(fact_id).text == "café\nsecond line"


def test_importance_is_clamped_with_a_warning(cli, memory):
    assert "so it is 5" in cli.run("add", "urgent", "--importance", "9")[1]
    assert memory.facts().items[0].importance == 5


def test_a_fact_about_an_entity_is_the_projects_unless_the_write_says_global(cli, tmp_path):
    cli("add", "append only", "--entity", "ledger")
    cli("create", "user", "lives in Porto")
    cli("relate", "user", "keeps", "ledger")
    cli("add", "balances daily", "--entity", "ledger", "--scope", "global")
    (blog := tmp_path / "blog").mkdir()
    for command in ("list", "entities", "history", "show ledger", "search --entities ledger"):
        answer = cli(*command.split(), cwd=blog)
        assert "ledger" in answer
        assert not any(word in answer for word in ("append", "Porto", "keeps"))


def test_subfolders_and_worktrees_share_the_repositorys_scope(cli, memory):
    for command in ("init", "commit --allow-empty -m first", "worktree add ../hotfix"):
        git(cli.folder, *command.split())
    (deep := cli.folder / "src" / "api").mkdir(parents=True)
    for folder in (deep, cli.folder.parent / "hotfix", cli.home):
        cli("add", f"written in {folder.name}", cwd=folder)
    assert cli.json("scopes") == {find_project(cli.folder).scope: 2, "global": 1}


def test_a_replaced_fact_stays_queryable_until_it_is_pruned(cli, memory):
    old = memory.remember("deploys use FTP", scope="project:shop").fact
    new = cli.json("add", "deploys use rsync", "--replaces", old.id)
    assert "FTP" not in cli("search", "deploys")
    assert "(superseded) deploys use FTP" in cli("search", "deploys", "--include-superseded")
    assert f"superseded by {new['id']}" in cli("get", old.id)
    assert cli.json("prune", "--days", "30")["facts"] == []
    assert [fact["id"] for fact in cli.json("prune")["facts"]] == [old.id]


def test_update_changes_only_what_is_given(cli, memory):
    fact = memory.remember("listens on 8080", entity="api", tags=["net"], pinned=True).fact
    cli("update", fact.id, "--text", "listens on 8443", "--no-pin")
    cli("update", "--entity", "api", "listens on", "listens on 443", "--kind", "rule")
    now = memory.get(fact.id)
    assert (now.text, now.kind, now.tags, now.pinned) == ("listens on 443", "rule", ("net",), False)
    assert "what to change" in cli.fails(2, "update", fact.id)


def test_rm_needs_yes_where_nobody_can_be_asked(cli, memory):
    ids = [memory.remember(text).fact.id for text in ("one", "two")]
    assert "--yes" in cli.fails(2, "rm", *ids)
    assert memory.stats().facts == 2
    cli("rm", "-y", "-", input=cli("list", "-q"))
    assert memory.stats().facts == 0


def test_facts_are_linked_followed_and_merged(cli, memory):
    texts = ("use strict TypeScript", "use strict TypeScript mode", "a null slipped through")
    one, two, cause = (memory.remember(text).fact.id for text in texts)
    cli("link", two, "caused_by", cause)
    assert [hit["fact"]["id"] for hit in cli.json("similar", one)["items"]] == [two]
    cli("merge", one, two, "--text", "TypeScript is strict")
    assert [step["node"]["text"] for step in cli.json("related", cause)["items"]] == [
        "TypeScript is strict"
    ]
    cli("unlink", one, "caused_by", cause)
    assert cli.json("get", one)["links"] == []


@pytest.mark.parametrize("command", ["search", "context", "list"])
def test_reads_see_this_project_and_global_unless_told_otherwise(cli, memory, command):
    for scope in ("project:shop", "project:blog", "global"):
        memory.remember(f"indent as {scope[-4:]}! likes", scope=scope)

    def seen(*options):
        out = cli(command, *(["indent"] if command != "list" else []), *options)
        return {name for name in ("shop", "blog", "obal") if f"{name}!" in out}

    assert seen() == {"shop", "obal"}
    assert seen("--scope", "project:blog") == {"blog", "obal"}
    assert seen("--all-scopes") == {"shop", "blog", "obal"}


def test_an_empty_answer_points_to_other_scopes(cli, memory):
    memory.remember("deploy with rsync", scope="project:blog")
    out, err = cli.run("search", "deploy")
    assert "Nothing known" in out
    assert "--all-scopes adds 1 more" in err
    assert cli("context", "deploy") == ""


def test_lists_are_filtered_paged_and_explained(cli, memory):
    for n in range(4):
        memory.remember(f"deploy step {n}", tags=["ci"] * (n % 2), kind="task" if n else "fact")
    assert cli("list", "--kind", "task", "--limit", "2").endswith("(1 more: --offset 2)\n")
    [item] = cli.json("list", "--tag", "ci", "--offset", "1")["items"]
    assert item["text"] == "deploy step 1"
    assert "relevance" in cli("search", "deploy", "--explain")
    assert cli.json("stats")["byKind"] == {"task": 3, "fact": 1}


def test_entities_are_created_related_renamed_merged_and_deleted(cli, memory):
    cli("create", "billing", "charges run nightly", "--type", "service")
    assert "add --entity" in cli.fails(4, "create", "billing", "not stored")
    memory.create_entity("ledgr", "database", ["append only"])
    memory.create_entity("books", "database", ["double entry"])
    assert "Did you mean: ledgr" in cli.fails(3, "relate", "billing", "writes_to", "ledger")
    cli("relate", "billing", "writes_to", "ledgr")
    cli("rename", "ledgr", "ledger", "--type", "store")
    cli("merge-entities", "books", "ledger")
    assert cli("show", "ledger").splitlines() == [
        "## ledger [store]",
        "- append only",
        "- double entry",
        "## relations",
        "- billing -writes_to-> ledger",
    ]
    assert "ledger" in cli("related", "billing")
    assert cli.json("search", "nightly", "--entities")["hits"][0]["entity"]["name"] == "billing"
    cli("unrelate", "billing", "writes_to", "ledger")
    assert memory.stats().relations == 0
    cli("rm-entity", "billing", "--yes")
    assert [entity["name"] for entity in cli.json("entities")["items"]] == ["ledger"]
