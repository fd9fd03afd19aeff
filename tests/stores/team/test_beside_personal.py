"""The team's store and the personal one, read together and written one at a time."""

import random

import pytest

import leangraph
from leangraph import Entity, Fact, HybridSearcher, InputError, LeangraphError
from leangraph.tools import Toolbox
from tests.support.files import facts_of, files_in


def personal_facts(clone):
    with leangraph.open(clone.personal) as graph:
        assert not graph.doctor().damaged
        return sorted(text for texts in facts_of(graph).values() for text in texts)


def shared(clone):
    return clone.graph.using(share=True)


def test_only_a_write_that_says_share_reaches_the_repository(ada):
    shared(ada).remember("sells hats", entity="shop")
    ada.graph.remember("lives in Porto", entity="Adelaide")
    ada.graph.remember("bores me", entity="shop")
    ada.graph.relate("Adelaide", "works_on", "shop")
    assert not any(word in ada.committed_text() for word in ("Porto", "Adelaide", "bores"))
    assert personal_facts(ada) == ["bores me", "lives in Porto"]
    text = str(ada.graph.open_entities(["shop"]))
    assert ("(repo) sells hats" in text, "- bores me" in text, "works_on" in text) == (True,) * 3


def test_a_shared_entitys_facts_get_their_when_in_the_repository(ada):
    new = {"name": "shop", "entityType": "app", "observations": ["sells hats"], "when": "pricing"}
    tools = Toolbox("graph", share=True)
    tools.call(ada.graph, "create_entities", {"entities": [{**new, "share": True}]})
    assert ("when: pricing" in ada.committed_text(), personal_facts(ada)) == (True, [])


def test_the_same_text_in_both_stores_is_two_facts(ada):
    team, own = (
        view.remember("sells hats", entity="shop").fact for view in (shared(ada), ada.graph)
    )
    assert "repository" in str(ada.graph.update(team.id, text="sells caps"))
    assert (ada.graph.get(own.id), "sells caps" in ada.committed_text()) == (own, True)
    with pytest.raises(InputError, match="a write goes to one"):
        ada.graph.forget(team.id, own.id)
    with pytest.raises(InputError, match="a write goes to one"), ada.graph.transaction() as tx:  # noqa: PT012
        tx.forget(team.id)
        tx.forget(own.id)
    with pytest.raises(InputError, match="say share"):
        ada.graph.remember("sells scarves", replaces=team.id)
    assert ada.facts() == [("shop", "sells caps"), ("shop", "sells hats")]


def test_messages_stay_out_of_the_repository(ada):
    chat = [{"role": "user", "content": "Dana is slow"}]
    [message] = ada.graph.add_messages(chat)
    with pytest.raises(InputError, match="messages stay"):
        shared(ada).add_messages(chat)
    with pytest.raises(InputError, match="messages stay"):
        ada.graph.move(message.id, to="repo")
    assert ("Dana" in ada.committed_text(), personal_facts(ada)) == (False, ["Dana is slow"])


def test_a_move_keeps_the_id_and_each_half_can_be_undone(ada):
    fact = ada.graph.remember("sells hats", entity="shop", scope="global", tags=["t"]).fact
    there = ada.graph.move(fact.id, to="repo")
    assert (ada.graph.get(fact.id).layer, personal_facts(ada)) == ("repo", [])
    back = ada.graph.move(fact.id, to="personal")
    assert (ada.graph.get(fact.id).tags, personal_facts(ada)) == (("t",), ["sells hats"])
    assert "shop" not in ada.committed_text()
    ada.graph.undo(back.revision)
    assert {f.id for f in ada.graph.facts()} == {fact.id, f"repo:{fact.id}"}
    for revision in (back.arrival, there.revision, there.arrival):
        ada.graph.undo(revision)
    assert ([f.scope for f in ada.graph.facts()], personal_facts(ada)) == (
        ["global"],
        ["sells hats"],
    )


@pytest.mark.parametrize("to", ["repo", "personal"])
@pytest.mark.parametrize("failing", ["_arrive", "_leave"])
def test_a_moved_fact_arrives_before_it_leaves(ada, monkeypatch, to, failing):
    def fail(*_):
        raise leangraph.StoreError("The disk is full.")

    fact = ada.graph.using(share=to == "personal").remember("sells hats", entity="shop").fact
    monkeypatch.setattr(f"leangraph._graph.layering.{failing}", fail)
    with pytest.raises(leangraph.StoreError):
        ada.graph.move(fact.id, to=to)
    assert len(ada.facts()) == (2 if failing == "_leave" else 1)


def test_each_store_has_its_own_history(ada):
    team = shared(ada).remember("sells hats", entity="shop").revision
    own = ada.graph.remember("likes tea", entity="me").revision
    assert (
        [change.revision for change in ada.graph.history().changes] == [own, team] == [1, "repo:1"]
    )
    assert "hats" not in str(files_in(f"{ada.personal}.leangraph"))
    assert "before=repo:2" in str(ada.graph.history(limit=1))
    assert [fact.text for fact in ada.graph.as_of(team).facts()] == ["sells hats"]
    ada.graph.undo(team)
    assert ada.facts() == [("me", "likes tea")]


def test_a_merge_conflict_is_marked_in_answers(ada, ben):
    fact = shared(ada).remember("sells hats", entity="shop").fact
    ben.pull(ada)
    ada.graph.update(fact.id, text="sells caps")
    ben.graph.update(fact.id, text="sells scarves")
    ben.pull(ada, fails=True)
    assert str(ben.graph.recall("sells")).count("(repo, in conflict)") == 2


def test_a_purge_reaches_both_stores_and_speaks_of_gits_history(ada):
    shared(ada).remember("the code is swordfish", entity="vault")
    ada.graph.remember("my code is marlin", entity="vault", scope="global")
    assert "git's history" in str(ada.graph.purge("vault"))
    left = str(
        [files_in(ada.team), files_in(f"{ada.personal}.leangraph"), ada.personal.read_text()]
    )
    assert not any(word in left for word in ("swordfish", "marlin", "vault"))


def test_restoring_a_backup_leaves_the_repository_alone(ada):
    ada.graph.remember("likes tea", entity="me", scope="global")
    ada.graph.compact()
    shared(ada).remember("sells hats", entity="shop")
    ada.graph.remember("a mistake", entity="me", scope="global")
    ada.graph.restore_backup(ada.graph.backups()[0])
    assert ada.facts() == [("me", "likes tea"), ("shop", "sells hats")]


def test_on_a_branch_without_the_folder_facts_are_personal(ada):
    shared(ada).remember("sells hats", entity="shop")
    ada.commit()
    ada.git("rm", "-rq", ".leangraph")
    ada.commit()
    ada.graph.remember("sells caps", entity="shop")
    assert ada.facts() == [("shop", "sells caps")]
    assert not ada.git("status", "--porcelain")


def test_embeddings_cover_both_stores(ada):
    shared(ada).remember("a red car", entity="shop")
    ada.graph.remember("a blue car", entity="me", scope="global")
    searcher = HybridSearcher(lambda texts: [["car" in t or "auto" in t, 0.1] for t in texts])
    assert {hit.fact.layer for hit in ada.open(searcher).recall("auto").hits} == {"repo", None}


def state(graph):
    records = graph.using(scope=[]).records(current=True)
    kept = (r for r in records if not isinstance(r, Entity))
    return {
        (r.id, r.entity, r.text, r.state, r.layer) if isinstance(r, Fact) else r.key for r in kept
    }


@pytest.mark.parametrize("seed", range(2))
def test_random_writes_keep_each_store_whole_and_can_be_undone(ada, clone, seed):
    rng, graph = random.Random(seed), ada.graph
    for n in range(50):
        facts = [fact.id for fact in graph.facts(limit=100)] or ["none"]
        one, name, other = rng.choice(facts), *rng.sample(["a", "b", "c", "d"], 2)
        scope, before = rng.choice([None, None, "global"]), state(graph)
        write, *arguments, options = rng.choice(
            [
                *[(graph.remember, f"t{n}", {"entity": rng.choice([name, None]), "scope": scope})]
                * 3,
                (graph.remember, f"t{n}", {"replaces": one, "scope": scope}),
                *[(shared(ada).remember, f"t{n}", {"entity": rng.choice([name, None])})] * 2,
                (graph.update, one, {"text": f"t{n}"}),
                (graph.forget, one, {}),
                *[(graph.move, one, {"to": rng.choice(["repo", "personal"])})] * 2,
                (graph.relate, name, "uses", other, {}),
                (graph.update_entity, name, {"new_name": other}),
                (graph.merge_entities, name, other, {}),
                (graph.delete_entity, name, {}),
            ]
        )
        try:
            done = write(*arguments, **options)
        except LeangraphError:
            done = None
        if done and done.revision and rng.random() < 0.3:
            for revision in filter(None, (done.revision, getattr(done, "arrival", None))):
                graph.undo(revision)
            assert state(graph) == before, (write.__name__, arguments, options)
        assert state(graph) == state(ada.open())
        personal_facts(ada)
    ada.commit()
    fresh = clone("new", ada).graph
    assert {f.text for f in fresh.facts(limit=99)} == {
        f.text for f in graph.facts(limit=99) if f.layer
    }
    assert not fresh.doctor().damaged
    assert "external" not in {change.agent for change in graph.history(limit=200).changes}
