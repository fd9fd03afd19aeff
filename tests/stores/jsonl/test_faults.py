"""Real processes meet real kills, and errors at every system call of a write."""

import errno
import itertools
import json
import multiprocessing
import os
import random
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest

import leangraph
from leangraph import StoreError, _limits
from leangraph._stores import disk
from leangraph._stores.jsonl import commit
from tests.support.files import entity, facts_of, files_in, read_records, write_records

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, links or file modes")
BEFORE = {"a": ["one"], "b": ["two"]}
AFTER = {"a": ["one", "debit"], "b": ["two", "credit"]}


@pytest.fixture
def path(tmp_path):
    return seeded(tmp_path)


def seeded(folder):
    folder.mkdir(exist_ok=True)
    graph = leangraph.open(folder / "memory.jsonl")
    graph.remember("one", entity="a", tags=["kept"])
    graph.remember("two", entity="b")
    return folder / "memory.jsonl"


def journal(path):
    return Path(f"{path}.leangraph/journal.jsonl")


def transfer(graph):
    with graph.transaction() as tx:
        tx.remember("debit", entity="a", tags=["pair"])
        tx.remember("credit", entity="b", tags=["pair"])


def start(work, *arguments):
    process = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    process.start()
    return process


def run(work, *arguments):
    process = start(work, *arguments)
    process.join(120)
    return process.exitcode


def at_step(patch, number, fault):
    """Call `fault` at the given system call, after half of the data if that is a write."""
    steps = itertools.count()

    def wrap(name, real):
        def call(*arguments, **options):
            if next(steps) == number:
                if name == "write":
                    real(arguments[0], arguments[1][: len(arguments[1]) // 2])
                fault()
            return real(*arguments, **options)

        patch(os, name, call)

    for name in ("open", "write", "fsync", "replace", "unlink", "mkdir"):
        wrap(name, getattr(os, name))
    return steps


def prepare(path, situation):
    if situation == "first write":
        shutil.rmtree(journal(path).parent)
    elif situation == "odd file":
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes() + b"torn {\n")
    elif situation == "outside edit":
        path.write_bytes(path.read_bytes().replace(b'"entityType":"entity"', b'"entityType":"t"'))


def assert_whole(path, situation, allowed):
    """The write is all there or not there, for readers and for the next writer."""
    graph = leangraph.open(path)
    facts = facts_of(graph)
    assert facts in allowed
    assert graph.stats().tags.get("pair", 0) == (2 if facts == AFTER else 0)
    graph.remember("next", entity="c")
    graph = leangraph.open(path)
    assert facts_of(graph) == {**facts, "c": ["next"]}
    assert situation == "first write" or graph.find_fact("a", "one").tags == ("kept",)
    agents = [change.agent for change in graph.history().changes]
    assert agents.count("external") == (situation == "outside edit")
    assert not graph.warnings()
    assert situation != "odd file" or Path(f"{path}.unreadable").read_text().count("torn {") == 1
    assert not list(journal(path).parent.glob("staged-*"))
    return facts


SITUATIONS = ["plain", "first write", "odd file", "outside edit", "compaction"]


@pytest.fixture(params=SITUATIONS)
def situation(request, monkeypatch):
    # A kill can leave an empty lock, which counts as held for a while.
    monkeypatch.setattr("leangraph._stores.jsonl.locks._STALE_EMPTY", 0)
    if request.param == "compaction":
        monkeypatch.setattr(commit, "_SMALLEST_TAIL", 0)
    return request.param


@needs_posix
def test_a_kill_at_every_step_of_a_write_leaves_all_or_nothing(tmp_path, situation):
    def write(path, step):
        graph = leangraph.open(path)
        at_step(setattr, step, lambda: os.kill(os.getpid(), signal.SIGKILL))
        transfer(graph)

    outcomes = []
    for step in itertools.count():
        path = seeded(tmp_path / str(step))
        prepare(path, situation)
        code = run(write, path, step)
        assert code in (0, -signal.SIGKILL)
        outcomes.append(assert_whole(path, situation, [AFTER] if code == 0 else [BEFORE, AFTER]))
        if code == 0:
            break
    assert outcomes.count(BEFORE) > 8
    assert outcomes.count(AFTER) > 3


def test_a_full_disk_at_every_step_either_fails_cleanly_or_lands(tmp_path, situation, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    failures = 0
    for step in itertools.count():
        path = seeded(tmp_path / str(step))
        prepare(path, situation)
        graph, expected = leangraph.open(path), AFTER
        with monkeypatch.context() as patch:
            steps = at_step(patch.setattr, step, full)
            try:
                transfer(graph)
            except StoreError as error:
                assert "No space left" in str(error)  # noqa: PT017
                assert error.written is False  # noqa: PT017
                expected, failures = BEFORE, failures + 1
        assert facts_of(graph) == expected
        assert_whole(path, situation, [expected])
        if next(steps) <= step:
            break
    assert failures > 5


@needs_posix
def test_a_real_size_limit_fails_the_write_and_the_next_one_works(path):
    import resource

    def write():
        graph = leangraph.open(path)
        resource.setrlimit(resource.RLIMIT_FSIZE, (journal(path).stat().st_size + 50, -1))
        with pytest.raises(StoreError, match="Nothing was written"):
            transfer(graph)
        assert facts_of(graph) == BEFORE
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        transfer(graph)

    assert run(write) == 0
    assert_whole(path, "plain", [AFTER])


def test_a_failure_after_the_commit_says_that_the_write_was_saved(path, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.EIO, "Input/output error")

    graph = leangraph.open(path)
    monkeypatch.setattr(commit.Committer, "rewrite_journal", fail)
    with pytest.raises(StoreError, match="Purge again") as caught:
        graph.purge("a")
    assert (caught.value.written, facts_of(graph)) == (True, {"b": ["two"]})


def test_a_rename_that_fails_after_it_took_effect_is_not_called_unwritten(path, monkeypatch):
    def rename_then_fail(source, target):
        os.replace(source, target)  # noqa: PTH105
        raise OSError(errno.EIO, "Input/output error")

    graph = leangraph.open(path)
    monkeypatch.setattr(Path, "replace", rename_then_fail)
    with pytest.raises(StoreError) as caught:
        transfer(graph)
    assert (caught.value.written, facts_of(graph)) == (None, AFTER)


def test_a_torn_journal_tail_is_cut(path):
    with journal(path).open("ab") as file:
        file.write(b'{"change":[3,"2026-')
    assert_whole(path, "plain", [BEFORE])


def test_a_journal_that_git_gave_crlf_endings_is_whole(path):
    leangraph.open(path).prune_history(days=1e-12)
    transfer(leangraph.open(path))
    journal(path).write_bytes(journal(path).read_bytes().replace(b"\n", b"\r\n").rstrip())
    assert_whole(path, "plain", [AFTER])


def test_a_deleted_journal_costs_no_current_fact(path):
    running = leangraph.open(path)
    running.archive(running.remember("old", entity="a").fact.id)
    journal(path).unlink()
    fresh = leangraph.open(path)
    assert facts_of(fresh) == BEFORE
    assert "is missing" in fresh.warnings()[0]
    transfer(running)
    assert (facts_of(fresh), fresh.stats().archived, fresh.warnings()) == (AFTER, 1, ())


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_journal_costs_no_current_fact(path, seed, monkeypatch):
    rng, graph = random.Random(seed), leangraph.open(path)
    with monkeypatch.context() as patch:
        patch.setattr(commit, "_SMALLEST_TAIL", 0)
        graph.relate("a", "uses", "b")
    graph.update_entity("a", new_name="x")
    graph.update_entity("x", new_name="a")
    transfer(graph)
    data = bytearray(journal(path).read_bytes())
    at = rng.randrange(len(data))
    data[at : at + rng.choice([1, 30, 400, 9_999])] = rng.randbytes(rng.choice([0, 1, 30]))
    journal(path).write_bytes(data)
    for reader in (leangraph.open(path), graph):
        assert facts_of(reader) == AFTER
    leangraph.open(path).remember("next", entity="c")
    for reader in (leangraph.open(path), graph):
        assert (facts_of(reader), reader.warnings()) == ({**AFTER, "c": ["next"]}, ())


def test_a_damaged_journal_is_reported_and_kept_in_a_backup(path):
    damaged = journal(path).read_bytes().replace(b'"kept"', b'"kapt"')
    journal(path).write_bytes(damaged)
    graph = leangraph.open(path)
    assert graph.doctor().damaged
    transfer(graph)
    assert damaged in files_in(journal(path).with_name("backups")).values()


def test_a_journal_of_a_newer_format_is_refused(path):
    journal(path).write_bytes(
        journal(path).read_bytes().replace(b'"leangraph":3', b'"leangraph":4')
    )
    before = files_in(path.parent)
    for use in (leangraph.open(path).stats, lambda: transfer(leangraph.open(path))):
        with pytest.raises(StoreError, match="Upgrade leangraph"):
            use()
    assert files_in(path.parent) == before


@pytest.mark.parametrize("locked", ["file", "folder"])
@needs_posix
def test_a_read_only_store_reads_and_refuses_to_write(locked):
    def use(path):
        if os.geteuid() == 0:
            os.setuid(65_534)
        graph = leangraph.open(path)
        with pytest.raises(StoreError, match=r"read-only|Permission denied"):
            transfer(graph)
        assert facts_of(graph) == BEFORE

    with tempfile.TemporaryDirectory() as name:
        path = seeded(Path(name))
        for part in (path.parent, *path.parent.rglob("*")):
            part.chmod(0o777)
        (path if locked == "file" else path.parent).chmod(0o555)
        assert run(use, path) == 0
        path.parent.chmod(0o700)
        assert facts_of(leangraph.open(path)) == BEFORE


@needs_posix
def test_a_symlink_stays_a_symlink_and_shares_the_journal(path):
    (link := path.with_name("link.jsonl")).symlink_to(path)
    transfer(leangraph.open(link))
    assert link.is_symlink()
    assert_whole(path, "plain", [AFTER])


@needs_posix
def test_every_file_derived_from_a_private_one_is_private(tmp_path):
    write_records(path := tmp_path / "memory.jsonl", [entity("a"), "damaged"])
    path.chmod(0o600)
    with leangraph.open(path) as graph:
        graph.mark_used(graph.remember("secret", entity="a").fact.id)
        graph.compact()
    modes = {(part.is_dir(), stat.S_IMODE(part.stat().st_mode)) for part in tmp_path.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}


@needs_posix
def test_a_child_forked_during_a_write_can_write_too(path):
    graph = leangraph.open(path)
    inside, forked = threading.Event(), threading.Event()

    def hold():
        with graph.transaction() as tx:
            tx.remember("parent", entity="c")
            inside.set()
            forked.wait(60)

    (thread := threading.Thread(target=hold)).start()
    inside.wait(60)
    child = start(transfer, graph)
    forked.set()
    thread.join()
    child.join(120)
    assert (child.exitcode, facts_of(graph)) == (0, {**AFTER, "c": ["parent"]})


@needs_posix
def test_eight_writers_under_random_kills_lose_no_acknowledged_write(path, monkeypatch):
    monkeypatch.setattr(commit, "_SMALLEST_TAIL", 4_000)
    monkeypatch.setattr("leangraph._stores.jsonl.locks._STALE_EMPTY", 0.2)
    rng, acks = random.Random(3), path.with_name("acks")
    log = os.open(acks, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def write(worker):
        graph = leangraph.open(path)
        for n in range(12):
            with graph.transaction() as tx:
                for side in "ab":
                    tx.remember(f"{worker}.{n}", entity=side, tags=["pair"])
            os.write(log, f"{worker}.{n}\n".encode())

    workers, reader = [start(write, n) for n in range(8)], leangraph.open(path)
    for n in range(8, 28):
        time.sleep(rng.random() * 0.05)
        rng.choice(workers[-8:]).kill()
        workers.append(start(write, n))
        stats = reader.stats()
        assert stats.tags.get("pair", 0) == stats.facts - 2 == 2 * (stats.revision - 2)
    for worker in workers:
        worker.join(120)
    os.close(log)
    assert {worker.exitcode for worker in workers} == {0, -signal.SIGKILL}
    graph = leangraph.open(path)
    facts = facts_of(graph)
    assert facts["a"][1:] == facts["b"][1:] == read_records(path)[0]["observations"][1:]
    assert set(acks.read_text().split()) <= set(facts["a"])
    changes = graph.history(limit=1_000).changes
    assert [change.revision for change in changes] == list(range(len(facts["a"]) + 1, 0, -1))
    assert facts_of(reader) == facts


def peer_lock(path, pid):
    body = {"pid": pid, "hostname": socket.gethostname(), "token": "theirs"}
    (lock := Path(f"{path}.lock")).write_text(json.dumps(body) if pid else "")
    return lock


@pytest.mark.parametrize("pid", [os.getpid(), None], ids=["reference", "memory-lean"])
def test_a_peers_lock_is_waited_for_and_never_blocks_reads(path, pid, monkeypatch):
    lock, graph = peer_lock(path, pid), leangraph.open(path)
    with monkeypatch.context() as patch:
        patch.setattr(_limits, "LOCK_SECONDS", 0.2)
        with pytest.raises(StoreError, match=r"has held .*memory\.jsonl\.lock for 0\.2 s"):
            transfer(graph)
    (writer := threading.Thread(target=transfer, args=(graph,))).start()
    writer.join(0.2)
    assert facts_of(graph) == BEFORE
    lock.unlink()
    writer.join(60)
    assert (facts_of(graph), lock.exists()) == (AFTER, False)


@pytest.mark.parametrize("why", [pytest.param("dead", marks=needs_posix), "old"])
def test_a_stale_peer_lock_is_broken(path, why):
    gone = subprocess.Popen([sys.executable, "-c", ""])
    gone.wait()
    lock = peer_lock(path, gone.pid if why == "dead" else os.getpid())
    if why == "old":
        os.utime(lock, (time.time() - 31,) * 2)
    transfer(leangraph.open(path))
    assert facts_of(leangraph.open(path)) == AFTER


def test_our_lock_is_kept_fresh_and_a_broken_one_fails_the_write(path):
    graph, lock = leangraph.open(path), Path(f"{path}.lock")
    with pytest.raises(StoreError, match="broke the lock"), graph.transaction() as tx:  # noqa: PT012
        tx.remember("lost", entity="a")
        os.utime(lock, (0, 0))
        deadline = time.monotonic() + 30
        while lock.stat().st_mtime == 0:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        peer_lock(path, os.getpid())
    assert (facts_of(graph), lock.exists()) == (BEFORE, True)


@needs_posix
def test_a_write_syncs_the_new_file_and_the_journal_then_renames_then_syncs_the_folder(
    path, monkeypatch
):
    graph, steps, sync, replace = leangraph.open(path), [], disk._sync, os.replace
    graph.remember("the first write of the day takes a backup", entity="a")
    monkeypatch.setattr(disk, "_sync", lambda fd: (sync(fd), steps.append(os.fstat(fd).st_ino)))
    monkeypatch.setattr(os, "replace", lambda *paths: (replace(*paths), steps.append("rename")))
    transfer(graph)
    file, log, folder = (one.stat().st_ino for one in (path, journal(path), path.parent))
    assert steps == [file, log, "rename", folder]
