"""A graph file that is committed to git."""

import re

import pytest

import leangraph
from tests.support.files import facts_of, read_records
from tests.support.git import commit, git, new_repository


@pytest.fixture
def clones(tmp_path):
    """Two clones whose `shop` lines have parted: each deleted one fact and added another."""
    one = new_repository(tmp_path / "one")
    with leangraph.open(one / "memory.jsonl") as graph:
        graph.create_entity("shop", "app", ["stays", "one deletes", "two deletes"])
    commit(one)
    git(tmp_path, "clone", "-q", "one", "two")
    for clone in (one, tmp_path / "two"):
        with leangraph.open(clone / "memory.jsonl") as graph:
            graph.forget(graph.find_fact("shop", f"{clone.name} deletes").id)
            graph.remember(f"{clone.name} adds", entity="shop")
        commit(clone)
    return one, tmp_path / "two"


def test_only_the_graph_file_is_committed(clones):
    assert git(clones[0], "ls-files").split() == ["memory.jsonl"]


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_a_conflict_revives_no_fact_that_either_side_deleted(clones, how):
    git(clones[1], "pull", how, fails=True)
    with leangraph.open(clones[1] / "memory.jsonl") as graph:
        assert sorted(facts_of(graph)["shop"]) == ["one adds", "stays", "two adds"]
        assert "2 facts that one side of a merge deleted" in " ".join(graph.warnings())
        graph.compact()
    [line] = read_records(clones[1] / "memory.jsonl")
    assert sorted(line["observations"]) == ["one adds", "stays", "two adds"]


def test_keeping_both_lines_by_hand_does_not_revive_what_this_clone_deleted(clones):
    git(clones[1], "pull", "--no-rebase", fails=True)
    path = clones[1] / "memory.jsonl"
    path.write_text(re.sub(r"(?m)^[<=>]{7}.*\n", "", path.read_text()))
    commit(clones[1])
    with leangraph.open(path) as graph:
        facts = facts_of(graph)["shop"]
    assert "two deletes" not in facts
    assert {"stays", "one adds", "two adds"} <= set(facts)
