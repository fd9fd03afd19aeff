import shutil
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

import leangraph
from leangraph import ConflictError, StoreError
from leangraph._stores import disk
from tests.support.files import entity, facts_of, read_records, write_records


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.jsonl"


@pytest.fixture
def graph(path):
    graph = leangraph.open(path)
    graph.remember("one", entity="a", tags=["first"])
    graph.remember("two", entity="a", tags=["second"])
    graph.archive(graph.remember("old", entity="a").fact.id)
    graph.remember("three", entity="b")
    return graph


def details(graph):
    return {
        (f.id, f.entity, f.text, f.tags, f.state) for f in graph.records() if hasattr(f, "text")
    }


def test_a_hand_edit_keeps_the_other_facts_metadata(graph, path):
    write_records(
        path, [entity("a", "zero", "two", "one, edited", type="entity"), entity("b", "three")]
    )
    for reader in (graph, leangraph.open(path)):
        assert facts_of(reader)["a"] == ["zero", "two", "one, edited"]
        assert reader.find_fact("a", "two").tags == ("second",)
        assert (reader.history().changes[0].agent, reader.revision) == ("external", 6)


def test_processes_agree_on_an_inherited_facts_id_without_writing(path):
    write_records(path, [entity("a", "one")])
    ids = {leangraph.open(path).find_fact("a", "one").id for _ in range(2)}
    leangraph.open(path).remember("two", entity="a")
    assert ids == {leangraph.open(path).find_fact("a", "one").id}


def test_an_outside_edit_can_be_undone(graph, path):
    before = details(graph)
    write_records(path, [entity("b", "three", "four")])
    leangraph.open(path).undo(graph.revision)
    assert details(graph) == before


def test_a_rename_by_hand_keeps_ids_and_the_archive(graph, path):
    before, old = details(graph), graph.entity("a")
    path.write_bytes(path.read_bytes().replace(b'"a"', b'"z"'))
    assert details(graph) == {(i, "z" if e == "a" else e, *rest) for i, e, *rest in before}
    assert graph.entity("z").id == old.id


def test_a_name_reused_by_hand_inherits_nothing(graph, path):
    write_records(path, [entity("b", "three")])
    graph.remember("journaled", entity="b")
    write_records(path, [*read_records(path), entity("a", "something else")])
    assert graph.stats().archived == 0


@pytest.mark.parametrize("write_between", [False, True])
def test_git_checkout_back_and_forth_loses_no_metadata(graph, path, write_between):
    if not shutil.which("git"):
        pytest.skip("needs git")

    def git(*arguments):
        identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "commit.gpgsign=false",
        ]
        subprocess.run(
            ["git", *identity, *arguments], cwd=path.parent, check=True, capture_output=True
        )

    git("init", "-b", "old")
    git("add", path.name)
    git("commit", "-m", "old")
    git("checkout", "-b", "new")
    old = details(graph)
    graph.remember("one, corrected", replaces=graph.find_fact("a", "one").id, tags=["fix"])
    graph.archive(graph.find_fact("a", "two").id)
    graph.remember("on the branch", entity="c", tags=["branch"])
    graph.archive(graph.remember("archived on the branch", entity="c").fact.id)
    git("commit", "-am", "new")
    new = details(graph)
    for n, (branch, expected) in enumerate([("old", old), ("new", new)] * 2):
        git("checkout", branch)
        assert details(graph) == details(leangraph.open(path)) == expected
        if write_between:
            graph.update(graph.find_fact("b", "three").id, metadata={"n": n})
            graph.prune_history(days=0)
    assert graph.stats().links == 1


def test_losing_most_of_the_file_warns_with_the_way_back(graph, path):
    path.write_bytes(b"")
    assert facts_of(graph) == {}
    assert graph.warnings()[0].endswith("leangraph undo 6")
    graph.undo(6)
    assert facts_of(graph) == {"a": ["one", "two"], "b": ["three"]}


def test_an_editor_caught_mid_save_is_waited_for(graph, path, monkeypatch):
    data = path.read_bytes()
    path.write_bytes(data[:20])
    monkeypatch.setattr("time.sleep", lambda _: path.write_bytes(data))
    assert (len(facts_of(graph)), graph.warnings(), graph.revision) == (2, (), 5)


def test_two_saves_within_one_clock_tick_are_both_seen(graph, path):
    for n in range(10, 40):
        write_records(path, [entity("a", "one", "two"), entity("b", str(n))])
        assert facts_of(graph)["b"] == [str(n)]


def test_an_edit_without_the_lock_during_our_write_is_kept(graph, path):
    with graph.transaction() as tx:
        tx.remember("ours", entity="a")
        write_records(
            path, [entity("a", "two", "theirs", type="entity"), entity("b", "three"), entity("c")]
        )
    expected = {"a": ["two", "ours", "theirs"], "b": ["three"], "c": []}
    assert facts_of(graph) == facts_of(leangraph.open(path)) == expected


def test_deleting_what_another_program_is_adding_to_is_a_conflict(graph, path):
    with pytest.raises(ConflictError), graph.transaction() as tx:  # noqa: PT012
        tx.delete_entity("b")
        write_records(path, [entity("a", "one", "two"), entity("b", "three", "theirs")])
    assert facts_of(graph)["b"] == ["three", "theirs"]


def test_a_file_that_never_holds_still_fails_the_write(graph, path, monkeypatch):
    real = disk.write

    def write_then_meddle(target, *args, **options):
        real(target, *args, **options)
        if target.name.startswith(disk.STAGED):
            path.write_bytes(path.read_bytes() + b"\n")

    monkeypatch.setattr(disk, "write", write_then_meddle)
    with pytest.raises(StoreError, match="keeps changing"):
        graph.remember("lost", entity="a")
    assert facts_of(graph)["a"] == facts_of(leangraph.open(path))["a"] == ["one", "two"]


def test_another_processs_write_and_compaction_keep_the_index(graph, path, monkeypatch):
    graph.add_facts("b", [f"filler {n}" for n in range(12)])
    graph.recall("three")
    monkeypatch.setattr("leangraph._stores.postings.regroup", None)
    other = leangraph.open(path)
    other.remember("walrus", entity="a")
    assert graph.recall("walrus").hits
    other.remember("narwhal", entity="a")
    other.prune_history(days=0)
    assert graph.recall("narwhal").hits


def test_a_reader_never_sees_half_a_change(path):
    writer, reader, done = leangraph.open(path), leangraph.open(path), threading.Event()

    def write():
        try:
            for n in range(60):
                with writer.transaction() as tx:
                    tx.remember(f"debit {n}", entity="a", tags=["t"])
                    tx.remember(f"credit {n}", entity="b", tags=["t"])
        finally:
            done.set()

    threading.Thread(target=write).start()
    while not done.is_set():
        stats = reader.stats()
        assert stats.facts == stats.tags.get("t", 0) == 2 * stats.revision
    assert reader.revision == 60


@pytest.mark.parametrize(
    "namespace", ["alice", "Alice", "../../x", "", "con", "a" * 5_000, "\ud83d\0"]
)
def test_any_namespace_is_its_own_file_beside_the_store(graph, path, namespace):
    other = leangraph.open(path, namespace=namespace)
    other.remember("private")
    assert Path(other.location).parent == path.with_name("memory.jsonl.namespaces")
    assert (other.stats().facts, graph.stats().facts) == (1, 3)


def test_a_write_after_a_large_loss_still_tells_of_it_once(graph, path):
    path.write_bytes(b"")
    graph.remember("unaware")
    assert graph.warnings()[0].endswith("leangraph undo 6")
    assert graph.warnings() == ()


def test_lost_facts_come_back_even_after_an_agent_began_again(graph, path):
    path.write_bytes(b"")
    graph.create_entity("a", "service", ["two", "new"])
    graph.undo(6)
    assert (
        facts_of(graph)
        == facts_of(leangraph.open(path))
        == {"a": ["one", "two", "new"], "b": ["three"]}
    )
    assert graph.find_fact("a", "two").tags == ("second",)


def test_a_link_dangles_while_its_fact_is_away(graph, path):
    graph.link(graph.find_fact("a", "one").id, "supports", graph.find_fact("b", "three").id)
    data = path.read_bytes()
    write_records(path, [entity("a", "one", "two"), entity("b")])
    assert [f.check for f in graph.doctor().findings if f.damage] == ["dangling-link"]
    path.write_bytes(data)
    assert not graph.doctor().damaged


@pytest.mark.parametrize("another_writer", [False, True])
def test_a_hand_deletion_from_a_file_we_never_wrote_can_be_undone_later(path, another_writer):
    write_records(path, [entity("a", "one", "two"), entity("b", "three")])
    running = leangraph.open(path)
    assert running.revision == 0
    write_records(path, [entity("a", "one", "two")])
    (shown,) = running.history().changes
    assert read_records(path) == [entity("a", "one", "two")]
    if another_writer:
        leangraph.open(path).remember("four", entity="a")
    leangraph.open(path).undo(shown.revision)
    assert facts_of(running)["b"] == ["three"]


def test_hand_edits_that_a_reader_saw_stay_separate(graph, path):
    write_records(path, [entity("a", "one", type="entity"), entity("b", "three", type="entity")])
    first = leangraph.open(path).history().changes[0]
    write_records(path, [*read_records(path), entity("c", "four")])
    assert (graph.revision, graph.history().changes[1]) == (7, first)
    graph.undo(first.revision)
    assert facts_of(graph) == {"a": ["one", "two"], "b": ["three"], "c": ["four"]}


def test_an_outside_edit_has_no_number_while_a_writer_could_take_it(graph, path):
    reader = leangraph.open(path)
    with graph.transaction() as tx:
        tx.remember("ours", entity="a")
        write_records(path, [*read_records(path), entity("c", "theirs")])
        assert facts_of(reader)["c"] == ["theirs"]
        assert reader.revision == reader.history().changes[0].revision == 5
    assert [change.agent for change in reader.history(limit=2).changes] == ["external", "library"]


def test_an_outside_edit_keeps_its_number_after_a_write_that_was_abandoned(graph, path):
    write_records(path, [*read_records(path), entity("c", "theirs")])
    with suppress(KeyError), graph.transaction() as tx:
        shown = tx.history().changes[0]
        raise KeyError
    write_records(path, [*read_records(path), entity("d")])
    assert leangraph.open(path).history().changes[1] == shown


def test_the_warning_of_a_loss_lasts_until_the_facts_are_back(graph, path):
    data = path.read_bytes()
    for records in ([], [entity("c")]):
        write_records(path, records)
        assert leangraph.open(path).warnings()[0].endswith("leangraph undo 6")
    path.write_bytes(data)
    assert graph.warnings() == ()


def test_undoing_a_hand_deletion_brings_back_other_programs_keys(path):
    kept = entity("a", "one", "two")
    relation = {"type": "relation", "from": "a", "to": "b", "relationType": "uses", "weight": 3}
    write_records(path, records := [kept, {**entity("b", "three"), "owner": "ops"}, relation])
    running = leangraph.open(path)
    assert running.revision == 0
    write_records(path, [kept])
    leangraph.open(path).undo(running.history().changes[0].revision)
    assert read_records(path) == records


def test_a_hand_edit_keeps_the_scopes_of_entities_and_relations(tmp_path):
    path, scopes = tmp_path / "scoped.jsonl", ("project:a",)
    graph = leangraph.open(path)
    graph.load(
        [
            leangraph.Entity(id="e1", name="shop", type="app", scopes=scopes),
            leangraph.Entity(id="e2", name="bank", type="app", scopes=scopes),
            leangraph.Fact(id="f1", entity="shop", text="sells hats"),
            leangraph.Relation(subject="shop", type="pays", object="bank", scopes=scopes),
        ]
    )
    whole = path.read_text()
    renamed = whole.replace('"shop"', '"store"')
    without_relation = "".join(whole.splitlines(keepends=True)[:2])
    for text in (whole.replace('"app"', '"service"'), renamed, whole, without_relation, whole):
        path.write_text(text)
        kept = [r for r in leangraph.open(path).records() if hasattr(r, "scopes")]
        assert [record.scopes for record in kept] == [scopes] * text.count("\n")
