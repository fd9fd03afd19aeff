import threading
from datetime import UTC, datetime

import pytest

import leangraph
from leangraph import ConflictError, InputError, Limits, NotFoundError, Source, StoreError


def texts(graph, entity):
    return [fact.text for fact in graph.open_entities([entity]).entities[0].facts]


def test_a_fact_keeps_all_that_it_was_given(graph):
    given = {
        "entity": "billing",
        "kind": "decision",
        "tags": ("money", "cron"),
        "scope": "project:shop",
        "importance": 5,
        "pinned": True,
        "source": Source(project="shop", session="s1", file="a.py", agent="bot", ref="PR 7"),
        "occurred_at": datetime(2026, 3, 2, 14, 30, tzinfo=UTC),
        "metadata": {"nested": [1, 2.5, None, "\x00\ud83d"]},
    }
    result = graph.remember("charges run nightly", **given)
    stored = graph.get(result.fact.id)
    assert (result.created, result.revision) == (True, 1)
    assert {name: getattr(stored, name) for name in given} == given


def test_changing_returned_metadata_does_not_change_the_store(graph):
    fact = graph.remember("x", metadata={"list": [1]}).fact
    fact.metadata["list"].append(2)
    assert graph.get(fact.id).metadata == {"list": [1]}


def test_a_repeat_merges_with_the_first(graph):
    first = graph.remember("use pnpm", entity="shop", tags=["a"], importance=4, scope="project:a")
    again = graph.remember("use pnpm", entity="shop", tags=["b"], importance=2, scope="project:a")
    assert (again.created, again.fact.id) == (False, first.fact.id)
    assert (again.fact.tags, again.fact.importance, again.fact.scope) == (
        ("a", "b"),
        4,
        "project:a",
    )


def test_the_same_text_in_two_scopes_is_two_facts(graph):
    views = [graph.using(scope=scope) for scope in ("project:a", "project:b", "global")]
    a, b, _ = (view.remember("use pnpm", entity="shop").fact for view in views)
    views[0].update(views[0].find_fact("shop", "use pnpm").id, text="use npm")
    assert (graph.get(a.id).text, graph.get(b.id)) == ("use npm", b)
    graph.purge(b.id)
    assert {(f.text, f.scope) for f in graph.facts()} == {
        ("use npm", "project:a"),
        ("use pnpm", "global"),
    }


def test_a_project_replaces_a_global_fact_only_if_it_names_the_scope(graph):
    old, shop = graph.remember("use pnpm").fact, graph.using(scope="project:a")
    with pytest.raises(InputError, match="is global"):
        shop.remember("use bun", replaces=old.id)
    assert shop.remember("use bun", replaces=old.id, scope="global").fact.scope == "global"


def test_a_write_that_changes_nothing_has_no_revision_to_undo(graph):
    graph.remember("use pnpm")
    assert graph.remember("use pnpm").revision is None
    assert graph.revision == 1


def test_a_near_duplicate_is_stored_with_a_hint(graph):
    old = graph.remember("the API listens on port 8080", entity="api").fact
    result = graph.remember("the API listens on port 8081", entity="api")
    assert result.similar == (old,)
    assert len(texts(graph, "api")) == 2


def test_a_near_duplicate_is_found_among_many_notes(graph):
    with graph.transaction() as tx:
        old = tx.remember("staging deploys go through the bastion host").fact
        for n in range(100):
            tx.remember(f"filler {n * 7919}")
    assert graph.remember("staging deploys go through a bastion host").similar == (old,)


def test_notes_may_be_long_and_many_and_follow_their_scope(graph):
    with graph.transaction() as tx:
        facts = [
            tx.remember(f"2026-01-{n + 1:02}\n" + "x" * 900, scope="user:a").fact for n in range(20)
        ]
    assert graph.stats().archived == 0
    assert facts[0].entity == "notes:user:a"
    assert graph.update(facts[0].id, scope="global").fact.entity == "notes:global"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x" * 301, {"entity": "a"}, "301 characters; the limit is 300"),
        ("one\ntwo", {"entity": "a"}, "several lines"),
        ("one\u2028two", {"entity": "a"}, "several lines"),
        ("x" * 4001, {}, "the limit is 4,000"),
        ("  ", {}, "empty"),
        (None, {}, "text must be text"),
        ("x", {"entity": " "}, "entity is empty"),
        ("x", {"importance": 6}, "importance"),
        ("x", {"importance": True}, "importance"),
        ("x", {"tags": 3}, "tags"),
        ("x", {"occurred_at": "soon"}, "occurred_at must look like"),
        ("x", {"metadata": {"a": object()}}, "metadata must be JSON"),
        ("x", {"metadata": {"a": float("nan")}}, "metadata must be JSON"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(graph, text, options, message):
    with pytest.raises(InputError, match=message):
        graph.remember(text, **options)
    assert graph.stats().entities == 0


def test_metadata_that_holds_itself_is_refused(graph):
    loop = {}
    loop["a"] = loop["b"] = loop
    with pytest.raises(InputError, match="nested"):
        graph.remember("x", metadata=loop)


def test_text_that_databases_reject_is_replaced_alike(graph):
    fact = graph.remember("a\x00b \ud83d", entity="e\x00").fact
    assert (graph.get(fact.id).text, fact.entity) == ("a\ufffdb \ufffd", "e\ufffd")


def test_the_cap_archives_the_oldest_dated_unpinned_facts(graph):
    graph = graph.using(limits=Limits(facts_per_entity=4))
    graph.remember("a service", entity="api")
    graph.remember("2026-01-01: pinned", entity="api", pinned=True)
    graph.add_facts("api", ["2026-03-01: newer", "2026-02-01: older"])
    result = graph.remember("2026-04-01: newest", entity="api")
    assert [fact.text for fact in result.archived] == ["2026-02-01: older"]
    assert "archived 1" in str(result)
    assert len(texts(graph, "api")) == 4
    graph.restore(result.archived[0].id)
    assert "2026-02-01: older" in texts(graph, "api")


def test_the_cap_never_refuses_a_write(graph):
    graph.create_entity("api", "service", [f"undated {n}" for n in range(20)])
    graph.add_facts("api", ["2026-01-01: dated"])
    assert len(texts(graph, "api")) == 21


def test_an_update_keeps_the_id_and_place(graph):
    graph.create_entity("api", "service", ["one", "two", "three"])
    fact = graph.find_fact("api", "two")
    assert graph.update(fact.id, text="2", tags=["n"]).fact.id == fact.id
    assert texts(graph, "api") == ["one", "2", "three"]


def test_an_update_to_another_facts_text_folds_the_two(graph):
    one = graph.remember("one", entity="a", tags=["x"]).fact
    graph.remember("two", entity="a", tags=["y"])
    assert graph.update(one.id, text="two").fact.tags == ("x", "y")
    assert texts(graph, "a") == ["two"]


def test_an_inherited_long_fact_can_still_be_tagged(graph):
    long = graph.using(limits=Limits(fact_chars=None)).remember("x" * 900, entity="a").fact
    assert graph.update(long.id, tags=["kept"]).fact.text == "x" * 900


def test_a_part_names_a_fact_only_if_it_is_long_and_unique(graph):
    graph.create_entity("api", "service", ["listens on port 8080", "listens on IPv6 too"])
    assert graph.find_fact("api", "port 8080").text == "listens on port 8080"
    with pytest.raises(InputError, match="is in 2 facts"):
        graph.find_fact("api", "listens on")
    with pytest.raises(NotFoundError, match="8\\+ characters"):
        graph.find_fact("api", "8080")


def test_a_superseded_fact_leaves_the_answers_and_stays_queryable(graph):
    old = graph.remember("deploys use ftp", entity="shop").fact
    new = graph.remember("deploys use rsync", replaces=old.id).fact
    assert [hit.fact for hit in graph.recall("deploys").hits] == [new]
    assert len(graph.recall("deploys", include_superseded=True).hits) == 2
    assert graph.get(old.id).superseded_by == new.id
    with pytest.raises(ConflictError, match="neither would be current"):
        graph.link(old.id, "supersedes", new.id)
    graph.unlink(new.id, "supersedes", old.id)
    assert graph.get(old.id).state == "current"


def test_deleting_a_correction_never_revives_what_it_corrected(graph):
    one = graph.remember("port 1").fact
    two = graph.remember("port 2", replaces=one.id).fact
    three = graph.remember("port 3", replaces=two.id).fact
    graph.forget(two.id)
    assert graph.get(one.id).superseded_by == three.id
    graph.forget(three.id)
    assert graph.get(one.id).retired
    assert graph.stats().links == 0


def test_a_merge_keeps_tags_and_links(graph):
    one, two, cause = (graph.remember(t, tags=[t]).fact for t in ("one", "two", "cause"))
    graph.link(two.id, "caused_by", cause.id)
    merged = graph.merge([one.id, two.id], text="both").fact
    assert (merged.id, merged.text, merged.tags) == (one.id, "both", ("one", "two"))
    assert [step.node.id for step in graph.linked(one.id)] == [cause.id]
    with pytest.raises(NotFoundError):
        graph.get(two.id)


def test_links_are_followed_to_a_depth_in_both_directions(graph):
    a, b, c, d = (graph.remember(text).fact.id for text in "abcd")
    for source, target in ((a, b), (c, b), (c, d), (d, a)):
        graph.link(source, "related", target)
    assert {(s.node.id, s.depth) for s in graph.linked(a, depth=5)} == {(b, 1), (d, 1), (c, 2)}
    assert len(graph.linked(a, type="supports")) == 0


def test_a_transaction_is_one_change_and_sees_its_own_writes(graph):
    with graph.transaction() as tx:
        tx.remember("charges run nightly", entity="billing")
        tx.remember("append only", entity="ledger")
        tx.relate("billing", "writes_to", "ledger")
        assert tx.recall("nightly charges").hits
        assert graph.stats().facts == 0
    assert [change.size for change in graph.history().changes] == [5]
    with pytest.raises(InputError, match="has ended"):
        tx.remember("late")


def test_a_failed_transaction_leaves_nothing(graph):
    with pytest.raises(KeyError), graph.transaction() as tx:  # noqa: PT012
        tx.remember("lost")
        raise KeyError
    assert (graph.stats().entities, graph.revision) == (0, 0)


def test_a_call_that_fails_inside_a_transaction_changes_nothing(graph):
    with graph.transaction() as tx:
        kept = tx.remember("kept").fact
        with pytest.raises(NotFoundError):
            tx.merge([tx.remember("too").fact.id, kept.id, "missing"])
    assert graph.stats().facts == 2


def test_writing_past_ones_own_transaction_is_an_error_not_a_deadlock(graph):
    with graph.transaction(), pytest.raises(InputError, match="transaction open"):
        graph.remember("x")


def test_reads_go_on_while_another_thread_writes(graph):
    graph.remember("before")
    seen = []
    with graph.transaction() as tx:
        tx.remember("during")
        reader = threading.Thread(target=lambda: seen.extend(f.text for f in graph.facts()))
        reader.start()
        reader.join(30)
        assert seen == ["before"]


def test_threads_share_a_graph(graph):
    def work(worker):
        for n in range(10):
            graph.remember(f"worker {worker} fact {n}")
            graph.recall("worker fact")

    threads = [threading.Thread(target=work, args=(n,)) for n in range(6)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert (graph.stats().facts, graph.revision) == (60, 60)


def test_a_closed_graph_says_so(location):
    with leangraph.open(location) as graph:
        pass
    with pytest.raises(StoreError, match="closed"):
        graph.recall("x")


def test_a_caller_may_write_while_iterating_over_the_records(graph):
    graph.create_entity("a", "t", ["one", "two", "three"])
    seen = []
    for record in graph.records():
        seen.append(record)
        graph.forget(*(fact.id for fact in graph.facts()))
    assert (len(seen), graph.stats().facts) == (4, 0)


def test_a_merge_with_a_current_fact_is_current(graph):
    old, live = (graph.remember(text, entity="a").fact.id for text in ("old", "live"))
    graph.archive(old)
    assert graph.merge([old, live]).fact.state == "current"
