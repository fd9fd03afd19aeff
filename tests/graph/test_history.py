from datetime import UTC, datetime, timedelta

import pytest

from leangraph import ConflictError, InputError, NotFoundError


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
