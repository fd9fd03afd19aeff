from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from leangraph import ConflictError, InputError, NotFoundError
from tests.support.files import files_in


def current(graph):
    return sorted((fact.entity, fact.text) for fact in graph.facts(limit=None))


def test_history_says_who_changed_what_and_when(graph):
    started = datetime.now(UTC)
    fact = graph.using(agent="planner", session="s1").remember("port 8080", entity="api").fact
    graph.remember("unrelated", entity="other")
    graph.using(agent="coder", session="s2").update(fact.id, text="port 9090")
    history = graph.history(fact=fact.id)
    assert [(c.revision, c.agent, c.session) for c in history.changes] == [
        (3, "coder", "s2"),
        (1, "planner", "s1"),
    ]
    assert history.changes[1].time >= started
    edit = history.changes[0].edits[0]
    assert (edit.before.text, edit.after.text) == ("port 8080", "port 9090")
    assert '"port 8080" → "port 9090"' in str(history)
    assert [c.revision for c in graph.history(limit=1, before=3).changes] == [2]


def test_an_entitys_history_reaches_past_a_rename(graph):
    graph.remember("a fact", entity="old")
    graph.add_facts("old", ["another"])
    graph.update_entity("old", new_name="new")
    assert [change.revision for change in graph.history(entity="new").changes] == [3, 2, 1]


def test_undoing_a_delete_brings_everything_back(graph):
    one = graph.remember("one", entity="a", tags=["t"]).fact
    two = graph.remember("two", entity="b").fact
    graph.link(one.id, "supports", two.id)
    graph.relate("a", "uses", "b")
    before = list(graph.records())
    undone = graph.undo(graph.delete_entity("a").revision)
    assert list(graph.records()) == before
    graph.undo(undone.revision)
    assert graph.entity("a") is None


def test_undo_leaves_later_facts_of_others_alone(graph):
    first = graph.remember("mine", entity="shop")
    graph.remember("theirs", entity="shop")
    graph.undo(first.revision)
    assert current(graph) == [("shop", "theirs")]


@pytest.mark.parametrize(
    "later",
    [
        lambda graph: graph.update(graph.find_fact("a", "one").id, text="edited"),
        lambda graph: graph.add_facts("a", ["more"]),
        lambda graph: graph.relate("b", "uses", "a"),
        lambda graph: graph.update_entity("a", new_name="renamed"),
        lambda graph: graph.link(
            graph.find_fact("b", "two").id, "supports", graph.find_fact("a", "one").id
        ),
    ],
)
def test_an_undo_that_conflicts_says_so_and_changes_nothing(graph, later):
    graph.create_entity("b", "t", ["two"])
    revision = graph.create_entity("a", "t", ["one"]).revision
    later(graph.using(agent="other"))
    before = list(graph.records())
    with pytest.raises(ConflictError, match="#3 by other"):
        graph.undo(revision)
    assert (list(graph.records()), graph.revision) == (before, 3)


def test_undo_never_makes_a_duplicate_or_a_dangling_relation(graph):
    graph.create_entity("a", "t", ["one"])
    graph.create_entity("b", "t")
    graph.relate("a", "uses", "b")
    unrelated = graph.unrelate("a", "uses", "b").revision
    forgotten = graph.forget(graph.find_fact("a", "one").id).revision
    deleted = graph.delete_entity("b").revision
    graph.add_facts("a", ["one"])
    for revision in (unrelated, forgotten):
        with pytest.raises(ConflictError):
            graph.undo(revision)
    graph.create_entity("b", "t")
    with pytest.raises(ConflictError, match="taken"):
        graph.undo(deleted)


def test_a_session_is_undone_whole_and_alone(graph):
    kept = graph.remember("kept", entity="shop").fact
    rogue = graph.using(session="rogue")
    fact = rogue.remember("wrong", entity="shop").fact
    graph.remember("also kept", entity="shop")
    rogue.update(fact.id, text="still wrong")
    rogue.forget(kept.id)
    graph.undo_session("rogue")
    assert current(graph) == [("shop", "also kept"), ("shop", "kept")]
    with pytest.raises(NotFoundError):
        graph.undo_session("nobody")


def test_as_of_is_a_read_only_view_of_the_past(graph):
    fact = graph.remember("deploys use ftp", entity="shop").fact
    then = graph.history().changes[0].time
    graph.update(fact.id, text="deploys use rsync")
    graph.update_entity("shop", new_name="store")
    for past in (graph.as_of(then), graph.as_of(1)):
        assert str(past.recall("ftp")) == "## shop\n- deploys use ftp"
        assert not past.recall("rsync").hits
        with pytest.raises(InputError, match="read-only"):
            past.remember("x")
    assert current(graph.as_of(then - timedelta(seconds=1))) == []


def test_pruned_history_cannot_be_undone_or_viewed(graph):
    graph.remember("one")
    graph.remember("two")
    graph.prune_history(days=0)
    assert (graph.history().changes, graph.revision) == ((), 2)
    for attempt in (graph.undo, graph.as_of):
        with pytest.raises(NotFoundError):
            attempt(1)
    assert graph.remember("three").revision == 3


def test_purge_erases_a_fact_with_its_past(graph):
    graph.forget(graph.remember("hunter two", entity="a").fact.id)
    fact = graph.remember("hunter two", entity="a").fact
    graph.update(fact.id, text="hunter three")
    graph.link(graph.remember("harmless", entity="a").fact.id, "related", fact.id)
    graph.purge(fact.id)
    assert "hunter" not in repr(graph.history(limit=100).changes)
    assert (current(graph), graph.stats().links) == ([("a", "harmless")], 0)
    assert current(graph.as_of(3)) == []


def test_purge_erases_an_entity_even_after_it_was_deleted(graph):
    graph.remember("a diagnosis", entity="patient")
    graph.remember("a clinic", entity="clinic")
    graph.relate("patient", "visits", "clinic")
    graph.delete_entity("patient")
    graph.purge("patient")
    assert "patient" not in repr(graph.history(limit=100).changes)
    with pytest.raises(NotFoundError):
        graph.purge("patient")


def test_purge_erases_what_an_entity_held_under_an_earlier_name(graph):
    graph.forget(graph.remember("a diagnosis", entity="first name").fact.id)
    graph.update_entity("first name", new_name="second name")
    graph.delete_entity("second name")
    graph.purge("second name")
    assert [change.edits for change in graph.history().changes] == [()] * 5


def everything_kept(graph):
    """The history, and every byte on disk."""
    folder = Path(graph.location).parent
    files = files_in(folder).values() if Path(graph.location).is_file() else ()
    return repr(graph.history(limit=100).changes).encode() + b"".join(files)


@pytest.mark.parametrize("deleted", [False, True])
def test_purge_follows_an_entity_and_spares_another_that_took_its_name(graph, deleted):
    graph.forget(graph.remember("walrus", entity="client").fact.id)
    graph.update_entity("client", new_name="patient")
    graph.remember("likes tea", entity="client")
    graph.compact()
    revision = graph.delete_entity("client").revision if deleted else None
    graph.purge("patient")
    assert b"walrus" not in everything_kept(graph)
    if deleted:
        graph.undo(revision)
    for name in graph.backups()[:1]:
        graph.restore_backup(name)
    assert current(graph) == [("client", "likes tea")]


def test_purge_spares_a_live_fact_that_says_what_the_target_once_said(graph):
    fact = graph.remember("status: active", entity="a").fact
    graph.update(fact.id, text="walrus")
    graph.remember("status: active", entity="a")
    graph.purge(fact.id)
    assert current(graph) == [("a", "status: active")]


@pytest.mark.parametrize("target", ["entity", "fact"])
def test_purge_reaches_what_was_merged_in_or_stored_under_an_old_name(graph, target):
    graph.forget(graph.remember("walrus one", entity="first").fact.id)
    graph.update_entity("first", new_name="patient")
    fact, near = (graph.remember(t, entity="patient").fact for t in ("walrus one", "walrus 1"))
    graph.remember("walrus one", entity="the patient")
    graph.merge_entities("the patient", "patient")
    graph.merge([fact.id, near.id])
    graph.purge("patient" if target == "entity" else fact.id)
    assert b"walrus" not in everything_kept(graph)
    assert target == "fact" or b"patient" not in everything_kept(graph)


def test_a_purge_cannot_be_undone(graph):
    old = graph.remember("old").fact
    purged = graph.purge(graph.remember("new", replaces=old.id).fact.id)
    with pytest.raises(ConflictError, match="purge"):
        graph.undo(purged.revision)
    assert graph.restore(old.id).facts


@pytest.mark.parametrize("renamed", [False, True])
def test_undo_gives_nothing_to_an_entity_that_only_has_the_name(graph, renamed):
    fact = graph.remember("of the first", entity="a").fact
    graph.create_entity("b", "t")
    graph.relate("a", "uses", "b")
    revisions = graph.forget(fact.id).revision, graph.unrelate("a", "uses", "b").revision
    graph.update_entity("a", new_name="z") if renamed else graph.delete_entity("a")
    graph.create_entity("a", "another")
    for revision in revisions:
        with pytest.raises(ConflictError, match="entity that is gone"):
            graph.undo(revision)


def test_undo_leaves_a_relation_that_another_agent_made_again(graph):
    graph.create_entity("a", "t")
    first = graph.relate("a", "calls", "a").revision
    graph.unrelate("a", "calls", "a")
    graph.relate("a", "calls", "a")
    with pytest.raises(ConflictError):
        graph.undo(first)


def test_a_deleted_facts_history_is_found_by_its_text(graph):
    graph.forget(graph.remember("timeout is 30 seconds", entity="api").fact.id)
    assert len(graph.history(entity="api", fact="timeout is 30").changes) == 2
    assert "give its entity too" in str(graph.history(fact="timeout is 30"))
