import os
import shutil
from datetime import UTC, datetime

import pytest

import leangraph
from leangraph import Limits, StoreError


@pytest.fixture
def location(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "memory.db.leangraph" / "backups"


@pytest.fixture
def set_day(monkeypatch):
    def set_day(day):
        time = datetime(2030, 1, day, tzinfo=UTC)
        monkeypatch.setattr("leangraph._stores.sqlite.backups.now", lambda: time)

    return set_day


def texts(graph):
    return {fact.text for fact in graph.facts().items}


@pytest.mark.parametrize(("kept", "days"), [(2, [4, 3]), (0, []), (None, [4, 3, 2, 1])])
def test_each_day_has_one_backup_and_the_last_ones_are_kept(location, set_day, kept, days):
    with leangraph.open(location, limits=Limits(backups_kept=kept)) as graph:
        for day in range(1, 5):
            set_day(day)
            graph.remember(f"morning {day}")
            graph.remember(f"evening {day}")
        assert graph.backups() == tuple(f"2030-01-0{day}" for day in days)


def test_a_restore_changes_one_namespace_and_can_be_undone(location, graph, set_day):
    with leangraph.open(location, namespace="other") as other:
        for day in (1, 2):
            set_day(day)
            graph.remember(f"ours {day}")
            other.remember(f"theirs {day}")
        restored = graph.restore_backup("2030-01-02")
        assert (texts(graph), texts(other)) == ({"ours 1"}, {"theirs 1", "theirs 2"})
    graph.undo(restored.revision)
    assert texts(graph) == {"ours 1", "ours 2"}


@pytest.mark.skipif(os.name == "nt", reason="needs file modes")
def test_a_backup_is_as_private_as_the_file_and_can_take_its_place(location, graph, folder):
    graph.remember("one")
    location.chmod(0o600)
    graph.compact()
    [backup] = folder.iterdir()
    assert backup.stat().st_mode & 0o777 == 0o600
    graph.remember("two")
    shutil.copyfile(backup, location)
    graph.remember("three")
    assert texts(graph) == {"one", "three"}


def test_a_write_that_cannot_be_backed_up_is_refused(graph, folder):
    graph.remember("one")
    folder.parent.touch()
    with pytest.raises(StoreError, match="Cannot back up") as caught:
        graph.remember("two")
    assert (caught.value.written, texts(graph)) == (False, {"one"})


def test_a_purge_erases_from_backups_even_what_the_store_has_forgotten(graph, folder, set_day):
    graph.remember("stays", entity="shop")
    fact = graph.remember("the code is xyzzyplugh", entity="vault").fact
    set_day(1)
    graph.forget(fact.id)
    graph.prune_history(days=0)
    shutil.copy(folder / "2030-01-01.db", folder / "unfinished")
    graph.purge("vault")
    assert not [path for path in folder.iterdir() if b"xyzzyplugh" in path.read_bytes()]
    graph.restore_backup("2030-01-01")
    assert texts(graph) == {"stays"}


def test_a_purge_names_a_backup_that_it_could_not_rewrite(graph, folder):
    fact = graph.remember("the code is xyzzyplugh").fact
    graph.compact()
    (folder / "2020-01-01.db").write_text("xyzzyplugh " * 50)
    with graph._view.store.write() as writer:
        remains = writer.erase([fact])
    assert [place.partition(" (")[0] for place in remains] == ["the backup 2020-01-01"]
    assert not texts(graph)
