"""What only Windows does to files: one that is open cannot be replaced, and shares have names."""

import io
import os
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

import leangraph
from leangraph import StoreError, _limits
from leangraph._project.tree import Tree
from leangraph._stores.team import paths
from tests.support import unavailable
from tests.support.files import entity, facts_of, write_records

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows; `nox -s windows`")

STORES = ["memory.jsonl", "memory.db", ".leangraph"]
# What a program that has a file open lets others do, as Windows' flags.
NOTHING, READ, READ_AND_WRITE = 0, 1, 3


def seeded(location):
    if location.name == ".leangraph":
        paths.create(location)
    with leangraph.open(location) as graph:
        graph.remember("one", entity="a")
    return location


def facts_at(location):
    with leangraph.open(location) as graph:
        return facts_of(graph)


@contextmanager
def held(path, seconds, others_may=READ_AND_WRITE, *, last_act=lambda: None):
    """Keep a file open for so long, or until the block ends."""
    import _winapi

    handle = _winapi.CreateFile(
        str(path), _winapi.GENERIC_READ, others_may, 0, _winapi.OPEN_EXISTING, 0, 0
    )
    ended = threading.Event()

    def hold():
        ended.wait(seconds)
        last_act()
        _winapi.CloseHandle(handle)

    (holder := threading.Thread(target=hold)).start()
    try:
        yield
    finally:
        ended.set()
        holder.join()


@pytest.mark.parametrize(
    ("name", "file", "others_may"),
    [
        ("memory.jsonl", "memory.jsonl", READ_AND_WRITE),
        ("memory.jsonl", "memory.jsonl", NOTHING),
        ("memory.jsonl", "*/journal.jsonl", READ),
        ("memory.db", "memory.db", READ),
        ("memory.db", "memory.db", NOTHING),
        (".leangraph", "*/facts/*.md", READ_AND_WRITE),
        (".leangraph", "*/facts/*.md", NOTHING),
        (".leangraph", "*/local/manifest.json", READ_AND_WRITE),
    ],
)
def test_a_write_waits_for_a_file_that_another_program_has_open(tmp_path, name, file, others_may):
    location = seeded(tmp_path / name)
    [path] = tmp_path.glob(file)
    with held(path, 2.5, others_may), leangraph.open(location) as graph:
        graph.update(graph.find_fact("a", "one").id, text="two")
    assert facts_at(location) == {"a": ["two"]}


@pytest.mark.parametrize("name", ["memory.jsonl", "memory.db"])
def test_a_file_that_stays_open_is_named_and_nothing_is_written(tmp_path, name, monkeypatch):
    monkeypatch.setattr(_limits, "HELD_FILE_SECONDS", 0.1)
    location = seeded(tmp_path / name)
    with leangraph.open(location) as graph:
        with held(location, 60, READ), pytest.raises(StoreError) as caught:
            graph.remember("lost", entity="a")
        assert f"another program may have {location} open" in str(caught.value)
        assert caught.value.written is False
        graph.remember("two", entity="a")
    assert facts_at(location) == {"a": ["one", "two"]}


def test_what_the_other_program_saves_during_the_wait_is_kept(tmp_path):
    path = seeded(tmp_path / "memory.jsonl")
    edited = [entity("a", "one"), entity("b", "by hand")]
    with held(path, 1, last_act=lambda: write_records(path, edited)), leangraph.open(path) as graph:
        graph.remember("two", entity="a")
    assert facts_at(path) == {"a": ["one", "two"], "b": ["by hand"]}


def test_a_lock_that_is_being_read_is_not_left_behind(tmp_path):
    path, lock = seeded(tmp_path / "memory.jsonl"), tmp_path / "memory.jsonl.lock"
    with leangraph.open(path) as graph, graph.transaction() as tx:
        tx.remember("two", entity="a")
        threading.Timer(0.5, lock.open("rb").close).start()
    assert not lock.exists()


def test_waiting_for_a_lock_never_stops_its_holder_from_deleting_it(tmp_path, monkeypatch):
    path, lock = seeded(tmp_path / "memory.jsonl"), tmp_path / "memory.jsonl.lock"
    lock.touch()
    deleted = []

    def open_then_delete(*arguments, **options):
        file = io.open(*arguments, **options)  # noqa: SIM115, UP020
        if os.path.samestat(os.fstat(file.fileno()), status) and not deleted:
            deleted.append(lock.unlink())
        return file

    status = lock.stat()
    monkeypatch.setattr("builtins.open", open_then_delete)
    with leangraph.open(path) as graph:
        graph.remember("two", entity="a")
    assert (len(deleted), facts_at(path)) == (1, {"a": ["one", "two"]})


@pytest.mark.parametrize("name", ["memory.jsonl.lock", "memory.jsonl.leangraph/staged-0"])
def test_what_a_dead_writer_left_is_removed_once_it_is_closed(tmp_path, name):
    path = seeded(tmp_path / "memory.jsonl")
    (left := tmp_path / name).touch()
    os.utime(left, (1e9, 1e9))
    with held(left, 0.5), leangraph.open(path) as graph:
        graph.remember("two", entity="a")
    assert (facts_at(path), left.exists()) == ({"a": ["one", "two"]}, False)


def test_an_export_waits_for_the_file_that_it_replaces(tmp_path):
    (target := tmp_path / "export.jsonl").touch()
    with leangraph.open(seeded(tmp_path / "memory.db")) as graph, held(target, 0.5):
        leangraph.export_to(graph, target)
    assert b'"one"' in target.read_bytes()


def test_a_citation_of_a_share_is_refused_before_the_share_is_looked_up(tmp_path, monkeypatch):
    tree, looked_up = Tree(tmp_path), []
    monkeypatch.setattr(os.path, "realpath", lambda path: looked_up.append(path) or path)
    assert (tree.relative("//server/share/a.py"), tree.relative("a.py")) == (None, "a.py")
    assert looked_up == [tmp_path / "a.py"]


@pytest.fixture
def share(monkeypatch):
    """An empty folder whose path starts with a server's name."""
    if not (root := os.environ.get("LEANGRAPH_TEST_SHARE")):
        unavailable("LEANGRAPH_TEST_SHARE does not name a UNC folder")
    # Wine would resolve the share to a drive letter. Windows keeps the server's name.
    monkeypatch.setattr(os.path, "realpath", lambda path, strict=False: os.path.abspath(path))  # noqa: PTH100
    with tempfile.TemporaryDirectory(dir=root) as folder:
        yield Path(folder)


@pytest.mark.parametrize("name", STORES)
@pytest.mark.parametrize("form", ["share", "extended"])
def test_a_store_works_at_a_path_that_has_no_drive_letter_in_front(request, tmp_path, name, form):
    folder = request.getfixturevalue("share") if form == "share" else Path(f"\\\\?\\{tmp_path}")
    (folder := folder / "Zoë's 100% #1 日本").mkdir()
    location = seeded(folder / name)
    with leangraph.open(location) as graph:
        graph.remember("two", entity="a")
        if name != ".leangraph":
            assert graph.backups()
    assert facts_at(location) == {"a": ["one", "two"]}
