import leangraph


def texts(memory):
    return {fact.text for fact in memory.facts()}


def test_a_write_names_the_revision_that_undoes_it(cli, memory):
    memory.remember("stays")
    assert cli("add", "goes").endswith("(revision 2)\n")
    cli("undo", "#2")
    assert texts(memory) == {"stays"}


def test_an_undo_that_conflicts_changes_nothing(cli, memory):
    memory.update(memory.remember("first").fact.id, text="second")
    assert "changed later" in cli.fails(4, "undo", "1")
    assert texts(memory) == {"second"}


def test_history_is_narrowed_and_a_session_undone(cli, memory):
    fact = memory.remember("mine", entity="a").fact
    for text in ("wrong", "also wrong"):
        memory.using(session="rogue").remember(text, entity="b")

    def revisions(*arguments):
        return [change["revision"] for change in cli.json("history", *arguments)["changes"]]

    assert revisions(fact.id) == revisions("--before", "2") == [1]
    assert revisions("b") == revisions("--session", "rogue") == [3, 2]
    cli("undo", "--session", "rogue")
    assert texts(memory) == {"mine"}


def test_reads_can_look_at_the_past(cli, memory):
    memory.update(memory.remember("port 8080", entity="api").fact.id, text="port 8443")
    for command in (["search", "port"], ["show", "api"], ["export"]):
        assert "port 8080" in cli(*command, "--as-of", "1")
    assert cli.json("stats", "--as-of", "2020-01-01")["facts"] == 0


def test_restore_brings_back_archived_facts_by_id_or_by_text(cli, memory):
    ids = [memory.remember(f"ran on {db}", entity="api").fact.id for db in ("MySQL", "Oracle")]
    cli("archive", *ids)
    assert cli.json("list", "--archived")["total"] == 2
    assert ids[0] in cli("restore", "--entity", "api")
    cli("restore", ids[0])
    cli("restore", "--entity", "api", "on Oracle")
    assert memory.stats().facts == 2


def test_restore_lists_the_backups_and_goes_back_to_one(cli, memory):
    memory.remember("early")
    memory.compact()
    memory.remember("late")
    names = cli("restore").split()
    assert names == cli.json("backups") == list(memory.backups())
    cli("restore", names[0])
    assert texts(memory) == {"early"}
    assert "No backup" in cli.fails(3, "restore", "2020-01-01")


def test_purge_needs_yes_and_leaves_no_trace(cli, memory):
    fact = memory.remember("the launch is in Lisbon").fact
    memory.compact()
    assert "--yes" in cli.fails(2, "purge", fact.id)
    cli("purge", fact.id, "--yes")
    files = [path for path in cli.home.rglob("*") if path.is_file()]
    assert files
    assert not any(b"lisbon" in path.read_bytes().lower() for path in files)


def test_pruned_history_keeps_the_facts(cli, memory):
    memory.remember("stays")
    cli("prune-history", "--days", "0", "--yes")
    assert (memory.history().changes, texts(memory)) == ((), {"stays"})


def test_doctor_fails_on_damage_but_not_on_untidiness(cli, memory):
    memory.create_entity("billing", "service")
    assert [f["check"] for f in cli.json("doctor")["findings"]] == ["no-identity"]
    memory.load([leangraph.Relation(subject="billing", type="uses", object="gone")])
    assert cli.json("lint", code=1)["findings"][0]["check"] == "dangling-relation"


def test_doctor_suggests_for_this_project_and_reports_damage_anywhere(cli, memory):
    blog = memory.using(scope="project:blog")
    blog.create_entity("feed", "service")
    assert "feed" not in cli("doctor")
    assert "feed has no fact" in cli("doctor", "--all-scopes")
    memory.load([leangraph.Relation(subject="feed", type="uses", object="gone")])
    assert [f["check"] for f in cli.json("doctor", code=1)["findings"]] == ["dangling-relation"]


def test_dedupe_reports_and_merges_only_when_told(cli, memory):
    memory.remember("always use strict TypeScript", scope="project:shop")
    memory.remember("Always use strict TypeScript.", scope="project:blog")
    assert cli.json("dedupe")["total"] == 0
    assert cli.json("dedupe", "--cross-scope", "--threshold", "0.75")["total"] == 1
    cli("dedupe", "--cross-scope", "--merge")
    assert len(texts(memory)) == 2, "the shop cannot read the blog's wording"
    memory.remember("Always use strict TypeScript!")
    cli("dedupe", "--cross-scope", "--merge")
    assert texts(memory) == {"Always use strict TypeScript!"}
