import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from leangraph._past import database, erasures
from leangraph._past.index import Index, in_project, is_enabled, set_enabled
from leangraph._past.writing import passages
from leangraph.errors import StoreError
from tests.support.git import commit, git, new_repository

UPDATE = [sys.executable, "-c", "from leangraph._past.index import Index; Index().update()"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "COPILOT_HOME",
        "GEMINI_CLI_HOME",
        "XDG_DATA_HOME",
    ):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def say(session, *texts, cwd=None, at=1_700_000_000):
    stamp = datetime.fromtimestamp(at, UTC).isoformat()
    record = {"type": "user", "sessionId": session, "timestamp": stamp}
    record["cwd"] = str(cwd or Path.home() / "shop")
    path = Path.home() / ".claude" / "projects" / "shop" / f"{session}.jsonl"
    return append(path, *({**record, "message": {"content": text}} for text in texts))


def codex(home, text, **meta):
    return append(
        home / ".codex" / "sessions" / "rollout-1.jsonl",
        {"type": "session_meta", "payload": {"id": "c", "cwd": str(home / "gone"), **meta}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": text}},
    )


def texts(folder=None):
    where, values = in_project(folder)
    with Index() as index:
        assert index.update().complete
        index.db.execute(
            "INSERT INTO passages_fts (passages_fts, rank) VALUES ('integrity-check', 1)"
        )
        joined = "passages JOIN conversations ON conversations.id = conversation"
        return sorted(
            t for (t,) in index.db.execute(f"SELECT text FROM {joined} WHERE {where}", values)
        )


def stored():
    return b"".join(path.read_bytes() for path in database.folder().iterdir())


@pytest.mark.parametrize("unit", ["A line\n", "It works. ", "word ", "字"])
def test_passages_are_short_end_at_a_break_and_join_to_the_message(unit):
    parts = list(passages(unit * 900))
    assert "".join(parts) == unit * 900
    assert all(len(part) <= 600 and part.endswith(unit) for part in parts)


def test_a_growing_file_is_read_on_and_kept_after_the_client_deletes_it():
    say("a", "one")
    assert texts() == ["one"]
    path = say("a", "two")
    with Index() as index:
        assert [index.update().messages, index.update().files] == [1, 0]
    path.unlink()
    assert texts() == ["one", "two"]


def test_a_resumed_or_archived_conversation_adds_no_duplicate(home):
    say("a", "one")
    path = codex(home, "three")
    texts()
    say("b", "one", "two")
    shutil.move(path.parent, home / ".codex" / "archived_sessions")
    say("b", "one", at=1_700_000_060)
    assert texts() == ["one", "one", "three", "two"]


def test_a_rewritten_file_replaces_what_it_had():
    path = say("a", "one", "two")
    texts()
    path.unlink()
    say("a", "one", "another")
    assert texts() == ["another", "one"]


def test_two_processes_and_a_kill_leave_each_message_once():
    said = sorted(f"message {n}" for n in range(8_000))
    say("a", *said)
    pause = "import leangraph._past.index as i; i._COMMIT_SECONDS = 0.01; i.Index().update("
    pause += "progress=lambda *_: (print(flush=True), input()))"
    with subprocess.Popen([sys.executable, "-c", pause], stdin=-1, stdout=-1) as killed:
        killed.stdout.readline()
        killed.send_signal(signal.SIGTERM)
    both = [subprocess.Popen(UPDATE) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert texts() == said


def test_an_update_stops_within_a_file_that_yields_nothing_and_goes_on_later(monkeypatch):
    append(say("a"), *[{"type": "progress"}] * 300)
    say("a", "the end")
    ticks = iter(range(10**6))
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks) / 1000)
    with Index() as index:
        done = [index.update(seconds=0.1) for _ in range(6)]
    assert (done[0].complete, done[0].messages, done[0].empty) == (False, 0, ())
    assert (done[-1].complete, sum(one.messages for one in done)) == (True, 1)


def test_an_update_gives_up_in_time_while_another_holds_the_lock():
    texts()
    say("a", "one")
    with closing(sqlite3.connect(database.location())) as other, Index() as index:
        other.execute("BEGIN IMMEDIATE")
        assert not index.update(seconds=0.05).complete
    assert texts() == ["one"]


def test_the_named_transcript_is_read_first_and_then_the_newest():
    for age, session in enumerate("bca"):
        os.utime(path := say(session, session), (0, 1000 - age))
    seen = []
    with Index() as index:
        index.update(first=path, progress=lambda done, total: seen.append(done / total))
        assert index.db.execute("SELECT text FROM passages ORDER BY id").fetchall() == [*zip("abc")]
    assert seen == [1 / 3, 2 / 3, 1]


def test_files_that_yield_nothing_are_reported_unless_no_person_drove_them(home):
    changed = append(say("a"), {"kind": "new format"})
    broken = append(home / ".codex" / "sessions" / "rollout-2.jsonl.zst", "not packed")
    codex(home, "a script's prompt", source="exec")
    with Index() as index:
        assert set(index.update().empty) == set(index.update().empty) == {changed, broken}


def test_a_project_has_its_subfolders_and_worktrees_even_when_they_are_gone(home):
    shop, twin = new_repository(home / "shop"), new_repository(home / "other" / "shop")
    commit(shop)
    for name in ("tree", "deleted"):
        git(shop, "worktree", "add", "-q", home / name)
    shutil.rmtree(home / "deleted")
    ours = {"top": shop, "sub": shop / "gone", "tree": home / "tree", "deleted": home / "deleted"}
    others = {"twin": twin, "nested": new_repository(shop / "lib"), "longer": home / "shop2"}
    for name, folder in (ours | others | {"home": home, "relative": Path()}).items():
        say("a", name, cwd=folder)
    assert texts(shop) == texts(home / "tree") == sorted(ours)
    assert (texts(twin), texts(shop / "lib"), texts(home)) == (["twin"], ["nested"], ["home"])
    git(shop, "remote", "add", "origin", "git@example.com:us/shop.git")
    codex(home, "unlisted", git={"repository_url": "https://me:hunter2x@example.com/us/shop"})
    assert texts(shop) == sorted([*ours, "unlisted"])
    assert b"hunter2x" not in stored()


def test_a_folder_without_git_has_its_subfolders(home):
    say("a", "sub", cwd=home / "notes" / "2025")
    say("b", "nested", cwd=new_repository(home / "notes" / "lib"))
    assert texts(home / "notes") == ["sub"]


def test_no_secret_is_written_and_only_the_owner_can_read():
    path = say("a", "x " * 290 + "the password is hunter2zz9")
    append(path, {"type": "custom-title", "customTitle": "password=hunter2zz9"})
    with Index() as index:
        index.update()
        assert index.db.execute("SELECT title FROM conversations").fetchall() == [("password=***",)]
        if os.name == "posix":
            assert not any(p.stat().st_mode & 0o77 for p in Path.home().glob(".leangraph/**/*"))
    assert b"hunter2" not in stored()


def test_an_erased_conversation_leaves_no_bytes_and_never_returns():
    title = {"type": "custom-title", "customTitle": "zebrafish plans"}
    append(say("a", "zebrafish"), title)
    say("b", "zebrafish", "kept")
    with Index() as reader, Index() as index:
        assert reader.update().messages == 2
        assert [index.erase("a"), index.erase("unknown")] == [True, False]
        assert b"zebraf" not in stored()
    append(say("a", "zebrafish again"), title)
    say("c", "zebrafish")
    assert texts() == ["kept"]
    database.location().write_bytes(b"damaged" * 999)
    assert texts() == ["kept"]
    assert b"zebraf" not in stored()


def test_erasing_all_covers_what_was_not_indexed_and_spares_later_conversations():
    say("a", "zebrafish")
    texts()
    say("b", "zebrafish too")
    set_enabled(False)
    with Index() as index:
        assert index.erase_all() == 1
    assert b"zebraf" not in stored()
    set_enabled(True)
    say("c", "later", at=time.time() + 1)
    assert texts() == ["later"]


def test_an_erasure_that_was_interrupted_is_finished_by_the_next_update():
    say("a", "zebrafish")
    texts()
    erasures.add(["a"])
    assert texts() == []
    assert b"zebraf" not in stored()


def test_damage_that_a_query_meets_is_explained_and_then_repaired():
    say("a", "one")
    with Index() as index:
        index.update()
        index.db.execute("UPDATE passages_fts_data SET block = x'ffffffff' WHERE id > 10")
    with pytest.raises(StoreError, match="damaged"), Index() as index:
        index.db.execute("SELECT * FROM passages_fts('one')").fetchall()
    assert texts() == ["one"]


def test_nothing_is_read_or_written_while_the_index_is_off():
    say("a", "one")
    set_enabled(False)
    assert (is_enabled(), texts(), stored()) == (False, [], b"")
    set_enabled(True)
    assert texts() == ["one"]
