"""The team's files after formatters, copies, tidying, `git restore` and damage."""

import os
import random
import shutil
from contextlib import closing, suppress

import pytest
import yaml

import leangraph
from leangraph import Fact, LeangraphError, StoreError
from leangraph._project.identity import find_project
from leangraph._stores.team import paths, store
from leangraph._stores.team.folder import Folder
from tests.support.git import commit, git, new_repository

AFTER_PRETTIER = """---
id: 0012e3
entity: '2024' # the year
tags:
- no
- 1.10
pinned: yes
importance: 4
source:
  ref: 007
metadata: { "n": 1, "s": "1", smile: "\\ud83d\\ude00" }
cites:
  [
    {
      "path": "src/upload.py",
      "line": 41,
    },
  ]
expires_at:
created_at: 2026-03-02 09:14:07+00:00
---

Uploads time out
"""


@pytest.fixture
def team(tmp_path):
    paths.create(team := new_repository(tmp_path / "shop") / ".leangraph")
    return team


@pytest.fixture
def graph(team):
    with leangraph.open(team) as graph:
        yield graph


@pytest.fixture
def large(monkeypatch):
    """Any store counts as one that is too large to scan at every use."""
    monkeypatch.setattr(store, "_ALWAYS_CHECKED", 0)
    monkeypatch.setattr(store, "_UNCHECKED_SECONDS", 1e9)


def texts(graph):
    return sorted(fact.text for fact in graph.facts(limit=None))


def file_with(team, text):
    [path] = (path for path in team.glob("*/**/*.md") if text in path.read_text())
    return path


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_front_matter_is_yaml_whose_text_stays_as_typed(graph, team):
    put(team / "facts/a.md", AFTER_PRETTIER)
    fact = graph.get("0012e3")
    assert (fact.entity, fact.tags, fact.source.ref) == ("2024", ("no", "1.10"), "007")
    assert (fact.pinned, fact.importance, fact.expires_at) == (True, 4, None)
    assert fact.metadata == {"n": 1, "s": "1", "smile": "😀"}
    assert (fact.cites[0].line, fact.created_at.hour) == (41, 9)


@pytest.mark.parametrize("name", ["007", "1_000", "12:30", "no", "a: b", "a #b", "2026-03-02"])
def test_a_file_survives_being_rewritten_by_another_yaml_library(graph, team, name):
    fact = graph.remember("sells hats", entity=name, key=name, metadata={"a": [1, "2", True]}).fact
    for path in team.glob("*/*.md"):
        _, header, body = path.read_text().split("---\n")
        path.write_text(f"---\n{yaml.safe_dump(yaml.safe_load(header))}---\n{body}")
    assert (graph.get(fact.id), graph.warnings()) == (fact, ())


@pytest.mark.parametrize("retire", ["replace", "forget"])
def test_a_copied_file_is_a_fact_of_its_own(graph, team, retire):
    first = graph.remember("sells hats", entity="shop").fact
    file = file_with(team, "hats")
    put(file.with_name("0 copy.md"), file.read_text().replace("hats", "caps"))
    copy = graph.find_fact("shop", "sells caps")
    if retire == "replace":
        graph.remember("sells socks", replaces=first.id)
    else:
        graph.forget(first.id)
    shutil.rmtree(team / "local")
    assert graph.find_fact("shop", "sells caps").id == copy.id
    assert "sells hats" not in texts(graph)


def test_a_copied_file_is_an_entity_of_its_own(graph, team):
    graph.create_entity("shop", "app", ["sells hats"])
    file = file_with(team, "type: app")
    put(file.with_name("0.md"), file.read_text().replace("shop", "bank"))
    assert graph.entity("bank").type == "app"
    assert graph.find_fact("shop", "sells hats")


def test_a_file_in_a_subfolder_is_read_and_changed_there(graph, team):
    put(file := team / "facts/our-shop/stock/hats.md", "sells hats")
    [fact] = graph.facts()
    graph.update(fact.id, text="sells caps")
    assert file_with(team, "caps") == file
    graph.forget(fact.id)
    assert (texts(graph), file.read_text(), graph.warnings()) == ([], "", ())


@pytest.mark.parametrize("name", ["facts/a.txt", "facts/b/a", "a.md", "fact/a.md"])
def test_a_file_that_is_not_read_is_named(graph, team, name):
    put(team / "facts/.DS_Store", "icons")
    put(team / name, "sells hats")
    [warning] = graph.warnings()
    assert f'{name}" is left out' in warning
    assert "Other files" not in warning
    assert name in str(graph.doctor())


def test_a_file_that_a_marker_hides_is_named_with_its_marker(graph, team):
    fact = graph.remember("sells hats").fact
    commit(team.parent)
    file = file_with(team, "hats")
    graph.forget(fact.id)
    git(team.parent, "restore", ".")
    [marker] = (team / "deleted").iterdir()
    assert file.name in graph.warnings()[0]
    assert f"deleted/{marker.name}" in str(graph.doctor())
    marker.unlink()
    assert (texts(graph), graph.warnings()) == (["sells hats"], ())


def test_a_key_set_on_two_branches_is_in_conflict_until_it_is_set_again(graph, team):
    def set_port(number):
        graph.remember(f"port {number}", entity="api", key="port")
        commit(team.parent)

    set_port(80)
    git(team.parent, "switch", "-qc", "other")
    set_port(81)
    git(team.parent, "switch", "-q", "main")
    set_port(82)
    git(team.parent, "merge", "other", "-m", "merge")
    graph.remember("port 5432", entity="db", key="port")
    [versions] = graph.conflicts()
    assert {fact.text for fact in versions} == {"port 81", "port 82"}
    assert graph.doctor().damaged
    set_port(83)
    assert (texts(graph), graph.conflicts()) == (["port 5432", "port 83"], ())


@pytest.mark.parametrize("size", [0, 50, 9_000])
@pytest.mark.parametrize("writes_first", [False, True])
def test_a_damaged_index_is_rebuilt(graph, team, size, writes_first):
    graph.remember("sells hats")
    os.truncate(team / "local/index.db", size)
    assert writes_first or texts(graph) == ["sells hats"]
    graph.remember("sells caps")
    assert texts(graph) == ["sells caps", "sells hats"]


def test_damage_that_only_a_query_meets_fails_that_query_alone(graph, team):
    graph.remember("sells hats")
    data = bytearray((index := team / "local/index.db").read_bytes())
    for page in range(4096, len(data), 4096):
        if b"sells hats" in data[page : page + 4096]:
            data[page : page + 4096] = bytes(4096)
    index.write_bytes(data)
    with pytest.raises(StoreError, match="will be rebuilt"):
        texts(graph)
    assert texts(graph) == ["sells hats"]


@pytest.mark.usefixtures("large")
def test_a_write_in_a_large_store_reads_only_its_own_files(graph, team, monkeypatch):
    for n in range(3):
        graph.remember(f"port {n}", entity="api")
    manifest = (team / "local/manifest.json").read_bytes()
    monkeypatch.setattr(Folder, "scan", lambda _: pytest.fail("scanned"))
    graph.forget(graph.remember("port 3", entity="api").fact.id)
    assert (team / "local/manifest.json").read_bytes().startswith(manifest)


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("write", ["update", "repeat"])
def test_a_write_in_a_large_store_never_misses_an_edit_that_it_relies_on(graph, team, write):
    graph.remember("sells socks", entity="shop")
    fact = graph.remember("sells hats", entity="shop").fact
    file = file_with(team, "hats")

    def edit_and_write():
        with graph.transaction() as transaction:
            file.write_text(file.read_text().replace("hats", "caps"))
            if write == "update":
                transaction.update(fact.id, pinned=True)
            else:
                transaction.remember("sells hats", entity="shop")

    with pytest.raises(StoreError, match="edited in the meantime"):
        edit_and_write()
    assert graph.update(fact.id, pinned=True).fact.text == "sells caps"


def _write(rng, graph, fact, names):
    text, key = f"port {rng.randrange(6)}", rng.choice([None, "port"])
    rng.choice(
        [
            lambda: graph.remember(text, entity=names[0], key=key),
            lambda: graph.remember(text, entity=names[1]),
            lambda: graph.remember(text, replaces=fact),
            lambda: graph.forget(fact),
            lambda: graph.relate(names[0], "uses", names[1]),
            lambda: graph.update_entity(names[0], new_name=names[1]),
            lambda: graph.undo(graph.revision),
        ]
    )()


def _edit_by_hand(rng, team, names, n):
    file = rng.choice(sorted(team.glob("*/*.md"), key=lambda path: path.stat().st_mtime_ns))
    renamed = file.read_text().replace(f": {names[0]}\n", f": {names[1]}\n")
    rng.choice(
        [
            file.unlink,
            lambda: put(file, renamed),
            lambda: put(file.with_name(f"{n}.md"), renamed.replace("port 1", "port 2")),
            lambda: put(team / f"facts/{n}.md", f"---\nentity: {names[0]}\n---\nport 0"),
        ]
    )()


@pytest.mark.parametrize("seed", [0, 1, 63])
def test_an_index_that_follows_each_change_agrees_with_a_new_one(graph, team, tmp_path, seed):
    def content(graph):
        records = {
            (r.key, r.entity, r.text, r.state) if isinstance(r, Fact) else r.key
            for r in graph.records()
        }
        return records, graph.warnings()

    rng = random.Random(seed)
    put(team / "facts/first.md", "port 0")
    for n in range(40):
        names = rng.sample(["api", "bank", "shop"], 2)
        ids = [fact.id for fact in sorted(graph.facts(), key=lambda f: (f.entity, f.text))]
        if rng.random() < 0.4 and any(team.glob("*/*.md")):
            _edit_by_hand(rng, team, names, n)
        else:
            with suppress(LeangraphError):
                _write(rng, graph, rng.choice(ids or ["none"]), names)
        if n % 5 == 4:
            new = tmp_path / str(n) / ".leangraph"
            shutil.copytree(team, new, ignore=shutil.ignore_patterns("local"))
            (new / "local").touch()  # The index stays in memory.
            with (
                closing(store.TeamStore(new, find_project(team.parent).scope)) as files,
                leangraph.open(files) as fresh,
            ):
                assert content(graph) == content(fresh), n
