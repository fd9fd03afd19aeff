import os

import pytest

import leangraph

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize("name", ["memory.jsonl", "memory.db"])
def test_a_new_store_and_its_export_are_for_their_owner_alone(tmp_path, name):
    top = tmp_path / "new"
    with leangraph.open(top / "folder" / name) as graph:
        graph.remember("one")
        graph.remember("two")
        leangraph.export_to(graph, top / "export.jsonl")
        assert [path for path in (top, *top.rglob("*")) if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("name", ["memory.jsonl", "memory.db"])
def test_an_existing_store_keeps_its_mode(tmp_path, name):
    (path := tmp_path / name).touch(0o644)
    with leangraph.open(path) as graph:
        graph.remember("one")
    assert path.stat().st_mode & 0o777 == 0o644


def test_a_teams_committed_files_follow_the_umask_and_its_index_is_private(tmp_path):
    from leangraph._stores.team.paths import create

    create(folder := tmp_path / ".leangraph")
    with leangraph.open(folder) as graph:
        graph.remember("one")
    assert {path.stat().st_mode & 0o777 for path in folder.rglob("*.md")} == {0o644}
    assert next(folder.rglob("index.db")).parent.stat().st_mode & 0o777 == 0o700
