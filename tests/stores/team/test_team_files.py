"""The team's files as people edit them, as strangers write them, and as crashes leave them."""

import errno
import itertools
import os
import shutil
import signal

import pytest

import leangraph
from leangraph import Source, StoreError
from leangraph._stores.team import paths
from leangraph._stores.team.folder import Folder
from tests.stores.jsonl.test_faults import AFTER, BEFORE, at_step, run, transfer
from tests.support import writers
from tests.support.files import facts_of, files_in

pytestmark = pytest.mark.usefixtures("team_alone")
needs_posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and links")


def test_nothing_of_one_clone_or_machine_is_committed(ada):
    source = Source(project="ada/shop", file=str(ada.folder / "a.py"), ref="/home/ada/notes")
    fact = ada.graph.remember("a note", source=source, metadata={"imported:/home/ada/x": 1}).fact
    ada.graph.mark_used(fact.id)
    text = ada.committed_text()
    assert '"file": "a.py"' in text
    assert not any(word in text for word in ("ada/", "invalid", "imported", str(ada.folder)))
    assert ada.open().get(fact.id).metadata == fact.metadata


def test_when_is_a_line_that_people_can_edit(ada):
    fact = ada.graph.remember("Use pnpm", when="adding a dependency").fact
    file = ada.file_with("\nwhen: adding a dependency\n")
    file.write_text(file.read_text().replace("adding a dependency", "upgrading, auditing"))
    assert ada.graph.get(fact.id).when == "upgrading, auditing"
    assert [hit.fact.id for hit in ada.graph.recall("audit").hits] == [fact.id]


def test_files_can_be_edited_added_and_deleted_by_hand(ada):
    ada.graph.create_entity("shop", "app", ["sells hats", "sells caps", "sells socks"])
    hats, entity = ada.file_with("hats"), ada.file_with("type: app")
    hats.write_text(hats.read_text().replace("---\nsells hats", "tags: [a, b]\n---\nsells boots"))
    socks = ada.file_with("socks")
    socks.write_text(socks.read_text().replace("entity: shop", "entity: market"))
    entity.write_text(entity.read_text().replace("name: shop", "name: store"))
    ada.file_with("caps").unlink()
    (ada.team / "facts" / "Our Rule.md").write_text("Deploy on Mondays\n", encoding="utf-16")
    assert [(e.partition(":")[0], text) for e, text in ada.facts()] == [
        ("market", "sells socks"),
        ("notes", "Deploy on Mondays"),
        ("store", "sells boots"),
    ]
    assert ada.graph.find_fact("store", "sells boots").tags == ("a", "b")


@pytest.mark.parametrize(
    "content",
    [
        b"---\nimportance: 9\n---\nx",
        b"---\ncites: [3]\n---\nx",
        b'---\nsource: {"file": 1}\n---\nx',
        b"---\ncreated_at: soon\n---\nx",
        b"---\nmetadata: " + b"[" * 5_000 + b"\n---\nx",
        b"---\nid: 1\nno end",
        b"---\nmetadata:\n  a: &x [1]\n  b: *x\n---\nx",
        b"---\ntags:\n  - [a\n---\nx",
        b"caf\xe9",
        b"x" * 1_000_001,
    ],
    ids=range(10),
)
def test_a_malformed_file_is_named_and_the_rest_works(ada, content):
    ada.graph.remember("sells hats", entity="shop")
    (ada.team / "facts" / "bad.md").write_bytes(content)
    ada.graph.remember("sells caps", entity="shop")
    assert len(ada.facts()) == 2
    assert "facts/bad.md" in ada.graph.warnings()[0]
    assert (ada.team / "facts" / "bad.md").read_bytes() == content


def test_a_file_cannot_give_itself_another_scope(ada):
    (ada.team / "facts").mkdir()
    (ada.team / "facts" / "a.md").write_text("---\nid: ../../x\nscope: global\nlayer: me\n---\nhi")
    fact = ada.graph.update("../../x", text="hello").fact
    assert (fact.scope, fact.layer) == ("project:git.invalid/ada/shop", None)
    assert "hello" in (ada.team / "facts" / "a.md").read_text()


@needs_posix
@pytest.mark.parametrize("name", ["facts", "deleted", "local", "local/index.db", "links/a.md"])
def test_no_link_is_followed(tmp_path, name):
    outside, team = tmp_path / "outside", tmp_path / "shop" / ".leangraph"
    outside.mkdir()
    (outside / "a.md").write_text("private words")
    team.parent.mkdir()
    paths.create(team)
    (team / name).parent.mkdir(exist_ok=True)
    (team / name).symlink_to(outside / "a.md" if "." in name else outside)
    with leangraph.open(team) as graph:
        assert not graph.recall("private words").hits
        try:
            graph.forget(graph.remember("sells hats").fact.id)
        except StoreError as error:
            refusal = str(error)
        else:
            refusal = graph.warnings()[0]
    assert "link" in refusal
    assert files_in(outside) == {outside / "a.md": b"private words"}


def test_an_index_that_came_with_the_repository_is_not_believed(ada, clone):
    ada.graph.remember("no reviewer saw this", entity="shop")
    ada.file_with("no reviewer").unlink()
    ada.git("add", "-f", ".leangraph")
    ada.commit()
    assert clone("ben", ada).facts() == []


def test_a_running_graph_survives_git_clean(ada):
    ada.graph.remember("sells hats", entity="shop")
    ada.commit()
    ada.git("clean", "-fdx")
    ada.graph.remember("sells caps", entity="shop")
    assert len(ada.facts()) == ada.open().stats().facts == 2


def test_a_newer_format_is_refused(ada):
    (ada.team / "format").write_text("2\n")
    with pytest.raises(StoreError, match="Upgrade leangraph"):
        ada.facts()


def seeded(folder):
    folder.mkdir()
    paths.create(team := folder / ".leangraph")
    with leangraph.open(team) as graph:
        graph.remember("one", entity="a")
        graph.remember("two", entity="b")
    return team


def outcome(team):
    """The facts, which the next use of the index and a new clone must agree on."""
    with leangraph.open(team) as graph:
        facts = facts_of(graph)
        assert graph.revision == (3 if facts == AFTER else 2)
    shutil.rmtree(team / "local")
    with leangraph.open(team) as graph:
        assert facts_of(graph) == facts
    return facts


@needs_posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_a_fault_at_every_step_of_a_write_leaves_all_or_nothing(tmp_path, fault):
    def fail():
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise OSError(errno.ENOSPC, "No space left on device")

    def write(team, step):
        graph = leangraph.open(team)
        steps = at_step(setattr, step, fail)
        try:
            transfer(graph)
        except StoreError as error:
            os._exit({True: 3, False: 4}[error.written])
        os._exit(0 if next(steps) <= step else 3)

    seen = []
    for step in itertools.count():
        code = run(write, team := seeded(tmp_path / str(step)), step)
        seen.append(outcome(team))
        allowed = {0: [AFTER], 3: [AFTER], 4: [BEFORE], -signal.SIGKILL: [BEFORE, AFTER]}
        assert seen[-1] in allowed[code], step
        if code == 0:
            break
    assert BEFORE in seen


@pytest.mark.parametrize("listed", ["staged", "1-1", "facts"])
def test_a_store_opens_while_another_writer_removes_what_it_staged(tmp_path, monkeypatch, listed):
    team, scandir = seeded(tmp_path / "shop"), os.scandir
    (team / "local" / "staged" / "1-1" / "facts").mkdir(parents=True)

    def remove_first(path):
        if str(path).endswith(listed) and "staged" in str(path):
            monkeypatch.undo()
            shutil.rmtree(team / "local" / "staged")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", remove_first)
    with leangraph.open(team) as graph:
        transfer(graph)
    assert outcome(team) == AFTER


def test_a_running_graph_can_write_again_once_the_local_folder_can_be_made(tmp_path):
    team = seeded(tmp_path / "shop")
    shutil.rmtree(team / "local")
    (team / "local").touch()
    with leangraph.open(team) as graph:
        with pytest.raises(StoreError, match="read-only"):
            transfer(graph)
        assert facts_of(graph) == BEFORE
        (team / "local").unlink()
        transfer(graph)
        assert facts_of(graph) == AFTER


def test_one_failure_to_open_the_index_does_not_last(tmp_path, monkeypatch):
    def fail(self):
        monkeypatch.undo()
        raise OSError(errno.EIO, "Input/output error")

    with leangraph.open(team := seeded(tmp_path / "shop")) as graph:
        monkeypatch.setattr(Folder, "prepare_local", fail)
        with pytest.raises(StoreError, match="Input/output error"):
            transfer(graph)
        transfer(graph)
    assert outcome(team) == AFTER


def test_writers_in_several_processes_lose_nothing(tmp_path):
    paths.create(team := tmp_path / ".leangraph")
    with writers.writing(str(team), tmp_path, 3):
        writers.wait_for_each(tmp_path, 4)
    written = writers.reports(tmp_path)
    shutil.rmtree(team / "local")
    with leangraph.open(team) as graph:
        assert graph.stats().facts == 2 * len(written) == 2 * len(set(written.values()))
