"""What is no longer true stays out of answers, and what is said again is the latest."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

import leangraph
from leangraph import _model
from leangraph._stores.team import paths
from leangraph.protocols._rows import from_row

OLD, NEW = "the default branch is master", "the default branch is main"
ADDRESS = {"role": "user", "content": "I live at 12 Quillfeather Lane.", "id": "m1"}


def answers(graph, query):
    reads = (graph.recall(query), graph.context(query), graph.search_entities(query))
    return " ".join(map(str, (*reads, graph.facts(), graph.facts(archived=True))))


@pytest.mark.parametrize("removal", ["forget", "purge"])
def test_a_value_whose_correction_is_gone_is_only_in_history(graph, removal):
    old = graph.remember(OLD, entity="repo").fact
    getattr(graph, removal)(graph.remember(NEW, replaces=old.id).fact.id)
    assert "master" not in answers(graph, "default branch")
    assert f"(retired) {OLD}" in str(graph.recall("default branch", include_superseded=True))
    graph.restore(graph.find_fact("repo", OLD, archived=True).id)
    assert [fact.text for fact in graph.facts()] == [OLD]
    graph.archive(old.id)
    assert "master" in str(graph.recall("default branch"))


@pytest.mark.parametrize("archived", [False, True])
def test_a_line_deleted_from_a_file_is_in_no_answer_until_it_returns(graph, tmp_path, archived):
    def imported(text):
        (tmp_path / "RULES.md").write_text(f"# Releases\n\n- Tag every release\n{text}")
        leangraph.import_from(graph, tmp_path / "RULES.md")
        return answers(graph, "how to deploy")

    assert "Jenkins" in imported("- Deploy with Jenkins\n")
    if archived:
        graph.archive(graph.facts(containing="Jenkins").items[0].id)
    assert "Jenkins" not in imported("")
    leangraph.export_to(graph, tmp_path / "out.md", format="markdown", archived=True)
    assert "Jenkins" not in (tmp_path / "out.md").read_text()
    assert "Jenkins" in imported("- Deploy with Jenkins\n")


def test_a_line_that_an_earlier_release_archived_on_import_is_retired():
    details = {"archived": True, "metadata": {"retired_by_import": True}}
    assert from_row(["f", 1, "a", "rules", "Use Jenkins", details]).state == "superseded"


def test_a_purged_message_does_not_return_even_without_a_history(graph):
    [fact] = graph.add_messages([ADDRESS], session="monday").facts
    graph.purge(fact.id)
    graph.prune_history(days=0)
    graph.add_messages([ADDRESS, {"role": "user", "content": "Forget it."}], session="monday")
    assert [kept.text for kept in graph.facts()] == ["Forget it."]
    assert fact.id not in repr(list(graph.records()))
    assert graph.stats().links == 0
    assert "lost a fact" not in str(graph.doctor())


def test_an_expired_fact_leaves_the_file_and_can_be_extended(tmp_path, monkeypatch):
    path, later = tmp_path / "memory.jsonl", datetime.now(UTC) + timedelta(days=2)
    with leangraph.open(path) as graph:
        fact = graph.remember("deploys are frozen", entity="shop", expires_at="1d").fact
        assert "frozen" in path.read_text()
        monkeypatch.setattr(_model, "now", lambda: later)
        graph.remember("the cache is Redis", entity="cache")
    assert "frozen" not in path.read_text()
    path.write_text(path.read_text().replace("[]", '["typed by hand"]'))
    with leangraph.open(path) as graph:
        assert graph.get(fact.id) == fact
        graph.update(fact.id, expires_at="9d")
        assert "frozen" in path.read_text()
    with leangraph.open(path) as graph:
        assert [f.text for f in graph.facts(entity="shop")] == ["typed by hand", fact.text]


@pytest.mark.parametrize("key", [None, "branch"])
def test_a_fact_that_is_said_again_is_the_latest(graph, key):
    for text in (OLD, NEW, OLD):
        graph.remember(text, entity="repo", key=key)
    hits = graph.recall("what is the default branch?").hits
    assert hits[0].fact.text == graph.facts().items[0].text == OLD
    assert not any(hit.fact.newer for hit in hits[1:])
    assert graph.remember(OLD, entity="repo", key=key).revision is None


def test_saying_a_fact_again_can_be_undone_and_a_list_sent_twice_writes_nothing(graph):
    graph.remember(OLD, entity="repo")
    graph.add_facts("repo", [OLD, NEW])
    assert graph.add_facts("repo", [OLD, NEW]).revision is None
    graph.undo(graph.add_facts("repo", [OLD]).revision)
    assert graph.recall("what is the default branch?").hits[0].fact.text == NEW


def test_a_message_that_is_said_again_is_the_latest(graph):
    for text in (OLD, NEW, OLD, OLD):
        graph.add_messages([{"role": "user", "content": text}], session="s")
    assert [OLD in fact.text for fact in graph.facts()] == [True, False, True]


def test_a_teams_files_alone_show_what_is_retired_restated_and_purged(tmp_path):
    (tmp_path / "one").mkdir()
    paths.create(tmp_path / "one" / ".leangraph")
    with leangraph.open(tmp_path / "one" / ".leangraph") as graph:
        for text in (OLD, NEW, OLD):
            graph.remember(text, entity="repo")
        port = graph.remember("the port is 80", entity="api").fact
        graph.forget(graph.remember("the port is 81", replaces=port.id).fact.id)
        graph.purge(graph.add_messages([ADDRESS], session="s").facts[0].id)
    shutil.rmtree(tmp_path / "one" / ".leangraph" / paths.LOCAL)
    with leangraph.open(tmp_path / "one" / ".leangraph") as clone:
        assert clone.get(port.id).retired
        assert not clone.add_messages([ADDRESS], session="s").facts
        assert [fact.text for fact in clone.facts()] == [OLD, NEW]
        clone.restore(port.id)
        assert clone.get(port.id).state == "current"
