"""Real git merges the team's files."""

import random
import time

import pytest

from leangraph import Entity, Fact, Link, Relation
from leangraph._stores.team import folder
from tests.support.git import git

pytestmark = pytest.mark.usefixtures("team_alone")


def shared(graph):
    """Everything that clones must agree on: all but their scopes and positions."""
    found = set()
    for r in graph.records():
        if isinstance(r, Fact):
            entity = r.entity.partition(":")[0]
            found.add((r.id, entity, r.text, r.state, r.tags, r.pinned))
        elif isinstance(r, Entity):
            found.add((r.name.partition(":")[0], r.type))
        else:
            found.add(r.key)
    return found


class Story:
    """Random writes. Each fact and entity has one editor, since two would truly conflict."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.saved, self.retired, self.common = set(), set(), set()

    def step(self, who, graph, number):
        rng = self.rng
        names = [r.name for r in graph.records() if isinstance(r, Entity) and ":" not in r.name]
        facts = sorted((f for f in graph.facts(limit=1_000)), key=lambda fact: fact.text)
        unique = [fact for fact in facts if not fact.text.startswith("common")]
        own = [fact for fact in unique if fact.text.startswith(who)]
        entity = rng.choice([*sorted(names), "shop", f"{who}-{number}", None])
        text = f"{who} says that the service listens on port {number}"
        action = rng.choice(
            ["save"] * 3 + ["same", "delete", "replace", "edit", "rename", "relate"]
        )
        if action == "same":
            self.common.add(text := f"common knowledge {rng.randrange(3)}")
            graph.remember(text, entity="shop")
        elif action == "delete" and (victims := [f for f in unique if "port" in f.text[:-1]]):
            # Anyone may delete a fact that nobody edits, and two may delete the same one.
            victim = rng.choice([f for f in victims if f in own or f.pinned] or own or [None])
            if victim:
                graph.forget(victim.id)
                self.retired.add(victim.text)
        elif action == "replace" and unique:
            old = rng.choice(unique)
            graph.remember(text, replaces=old.id)
            self.saved.add(text)
            self.retired.add(old.text)
        elif action == "edit" and (editable := [fact for fact in own if not fact.pinned]):
            graph.update(rng.choice(editable).id, tags=[f"t{number}"])
        elif action == "rename" and (mine := sorted(n for n in names if n.startswith(who))):
            graph.update_entity(rng.choice(mine), new_name=f"{who}-renamed-{number}")
        elif action == "relate" and names:
            graph.relate(rng.choice(sorted(names)), "uses", rng.choice(sorted(names)))
        else:
            graph.remember(text, entity=entity, pinned=rng.random() < 0.5)
            self.saved.add(text)


@pytest.mark.parametrize("seed", range(2))
def test_three_clones_end_with_the_same_facts(clone, tmp_path, seed):
    story, clones = Story(seed), {name: clone(name) for name in ("ada", "ben", "cyd")}
    git(tmp_path, "clone", "-q", "--bare", "origin", hub := tmp_path / "hub")

    def sync(one, *, push):
        # As with code, only commits that were never pushed are rebased.
        one.commit()
        one.git("pull", "-q", story.rng.choice(["--no-rebase", "--rebase"]), hub, "main")
        if push:
            one.git("push", "-q", hub, "main")

    for number in range(70):
        who = story.rng.choice(sorted(clones))
        if story.rng.random() < 0.3:
            sync(clones[who], push=story.rng.random() < 0.7)
        else:
            story.step(who, clones[who].graph, number)
    for each in [*clones.values()] * 2:
        sync(each, push=True)
    fresh = clone("new", clones["ada"])
    assert {text for _, text in fresh.facts()} == story.saved - story.retired | story.common
    assert len(fresh.facts()) == len({text for _, text in fresh.facts()})
    for each in clones.values():
        assert shared(each.graph) == shared(fresh.graph)
        assert not each.graph.doctor().damaged
        assert not each.git("status", "--porcelain")


def test_a_clone_gets_every_field_with_crlf_line_ends_too(ada, clone):
    (ada.folder / "app.py").write_text("TIMEOUT = 30\n")
    fields = {"kind": "snippet", "tags": ["a b"], "importance": 5, "pinned": True, "key": "k"}
    first = ada.graph.remember(
        "times out\n\n---\nlater", entity="CON", cites=["app.py:1"], metadata={"n": 1}, **fields
    ).fact
    second = ada.graph.remember("<<<<<<< odd\ttext", entity="con", expires_at="2999-01-01").fact
    ada.graph.link(first.id, "supports", second.id)
    ada.graph.relate("CON", "differs from", "con")
    ada.commit()
    ben = clone("ben", ada, "-c", "core.autocrlf=true")
    assert b"\r\n" in ben.file_with("times out").read_bytes()
    for fact in (first, second):
        theirs = ben.graph.get(fact.id)
        for name in ("entity", "text", "kind", "tags", "pinned", "cites", "metadata", "fact_key"):
            assert getattr(theirs, name) == getattr(fact, name)
        assert (theirs.expires_at, theirs.updated_at) == (fact.expires_at, fact.updated_at)
    assert sum(isinstance(record, Link | Relation) for record in ben.graph.records()) == 2
    assert not ben.git("status", "--porcelain")


def test_a_rename_and_a_new_fact_both_hold(ada, ben):
    ada.graph.create_entity("shop", "app", ["sells hats"])
    ben.pull(ada)
    ada.graph.update_entity("shop", new_name="store")
    assert len(ada.git("status", "--porcelain").splitlines()) == 1
    ben.graph.remember("sells caps", entity="shop")
    ben.graph.update_entity("shop", type="service")
    ben.pull(ada, "--rebase")
    assert ben.facts() == [("store", "sells caps"), ("store", "sells hats")]
    assert ben.graph.entity("store").type == "service"


def test_a_fact_that_both_saved_is_one_fact_to_supersede(ada, ben, clone):
    for each in (ada, ben):
        each.graph.create_entity("shop", each.folder.name, ["listens on 80"])
    ada.pull(ben)
    ada.graph.remember("listens on 81", replaces=ada.graph.find_fact("shop", "listens on 80").id)
    ben.pull(ada)
    assert ada.facts() == ben.facts() == [("shop", "listens on 81")]


@pytest.mark.parametrize("retire", ["forget", "supersede"])
def test_a_squashed_branch_that_is_merged_again_revives_nothing(ada, retire):
    ada.git("switch", "-qc", "work")
    old = ada.graph.remember("listens on 80", entity="shop").fact
    ada.commit()
    ada.git("switch", "-q", "main")
    ada.git("merge", "--squash", "work")
    ada.commit()
    if retire == "forget":
        ada.graph.forget(old.id)
    ada.graph.remember(
        "listens on 81", entity="shop", replaces=None if retire == "forget" else old.id
    )
    ada.commit()
    ada.git("merge", "work")
    assert ada.facts() == [("shop", "listens on 81")]


def test_two_edits_of_one_fact_are_both_shown_until_one_is_removed(ada, ben):
    fact = ada.graph.remember("listens on 80", entity="shop").fact
    ben.pull(ada)
    ada.graph.update(fact.id, text="listens on 81")
    ben.graph.update(fact.id, text="listens on 82")
    ben.pull(ada, fails=True)
    [versions] = ben.graph.conflicts()
    assert {fact.text for fact in versions} == {"listens on 81", "listens on 82"}
    [finding] = (finding for finding in ben.graph.doctor().findings if finding.damage)
    assert (finding.check, set(finding.facts)) == ("conflict", {v.id for v in versions})
    ben.graph.remember("still works", entity="bank")
    ben.graph.forget(ben.graph.find_fact("shop", "listens on 82").id)
    assert (ben.graph.conflicts(), ben.graph.warnings()) == ((), ())
    ada.pull(ben)
    assert ada.facts() == [("bank", "still works"), ("shop", "listens on 81")]


def test_an_edit_of_a_deleted_fact_leaves_it_deleted_and_is_reported(ada, ben):
    fact = ada.graph.remember("listens on 80", entity="shop").fact
    ben.pull(ada)
    ada.graph.forget(fact.id)
    ben.graph.update(fact.id, text="listens on 82")
    ben.pull(ada, fails=True)
    assert ben.facts() == []
    assert "the other deleted it" in str(ben.graph.doctor())


def test_two_facts_that_supersede_each_other_leave_one_current(ada, ben):
    one, other = (ada.graph.remember(text, entity="shop").fact.id for text in ("red", "blue"))
    ben.pull(ada)
    ada.graph.link(one, "supersedes", other)
    ben.graph.link(other, "supersedes", one)
    ada.pull(ben)
    ben.pull(ada)
    assert len(ada.facts()) == 1
    assert ada.facts() == ben.facts()


def test_the_memory_follows_the_branch_without_a_warning(ada):
    ada.git("switch", "-qc", "work")
    ada.graph.create_entity("shop", "app", [f"fact {n}" for n in range(9)])
    ada.commit()
    ada.git("switch", "-q", "main")
    assert (ada.facts(), ada.graph.warnings()) == ([], ())
    ada.git("switch", "-q", "work")
    assert len(ada.facts()) == 9
    assert [change.agent for change in ada.graph.history().changes][:2] == ["external"] * 2


def test_a_pull_reads_only_the_files_that_changed(ada, ben, monkeypatch):
    ada.graph.load(
        Fact(id="", entity="shop", text=f"n {n}", scope="project:git.invalid/ada/shop")
        for n in range(600)
    )
    ben.pull(ada)
    ada.graph.update(ada.graph.find_fact("shop", "n 7").id, text="n seven")
    ada.commit()
    time.sleep(0.05)  # The times of a file that is newer than this are not trusted yet.
    assert len(ben.facts()) == 600
    ben.pull(ada)
    names, read = [], folder.Folder.read
    monkeypatch.setattr(
        folder.Folder, "read", lambda self, name: names.append(name) or read(self, name)
    )
    assert ben.open().find_fact("shop", "n seven")
    assert len(set(names)) <= 2
