"""The team's store and the personal one, as one graph."""

import random

import pytest

import leangraph
from leangraph import ConflictError, Entity, Fact, HybridSearcher, LeangraphError
from tests.support.files import facts_of, files_in


def personal_facts(clone):
    with leangraph.open(clone.personal) as graph:
        assert not graph.doctor().damaged
        return sorted(text for texts in facts_of(graph).values() for text in texts)


def test_what_is_global_stays_out_of_the_repository_with_its_entity(ada):
    ada.graph.remember("sells hats", entity="shop")
    ada.graph.remember("lives in Porto", entity="Adelaide", scope="global")
    ada.graph.remember("bores me", entity="shop", scope="global")
    ada.graph.relate("Adelaide", "works_on", "shop")
    assert not any(word in ada.committed_text() for word in ("Porto", "Adelaide", "bores"))
    assert personal_facts(ada) == ["bores me", "lives in Porto"]
    text = str(ada.graph.open_entities(["shop"]))
    assert ("(repo) sells hats" in text, "- bores me" in text, "works_on" in text) == (True,) * 3


def test_saying_a_shared_fact_globally_leaves_the_teams_copy(ada):
    ada.graph.remember("sells hats", entity="shop")
    ada.graph.remember("sells hats", entity="shop", scope="global")
    assert "sells hats" in ada.committed_text()
    assert personal_facts(ada) == ["sells hats"]


def test_a_move_keeps_the_id_and_can_be_undone(ada):
    fact = ada.graph.remember("sells hats", entity="shop", scope="global", tags=["t"]).fact
    there = ada.graph.move(fact.id, to="repo").revision
    assert (ada.graph.get(fact.id).layer, personal_facts(ada)) == ("repo", [])
    back = ada.graph.move(fact.id, to="personal").revision
    assert (ada.graph.get(fact.id).tags, personal_facts(ada)) == (("t",), ["sells hats"])
    assert "shop" not in ada.committed_text()
    ada.graph.undo(back)
    assert "sells hats" in ada.committed_text()
    ada.graph.undo(there)
    assert (ada.graph.get(fact.id).scope, personal_facts(ada)) == ("global", ["sells hats"])


def test_a_revision_number_means_one_change_in_every_folder(ada):
    shared = ada.graph.remember("sells hats", entity="shop").revision
    with leangraph.open(ada.personal) as elsewhere:
        private = elsewhere.remember("likes tea", entity="me").revision
        with pytest.raises(ConflictError, match="Undo it in that checkout"):
            elsewhere.undo(shared)
    assert "hats" not in str(files_in(f"{ada.personal}.leangraph"))
    assert [change.revision for change in ada.graph.history().changes] == [private, shared]
    assert [c.revision for c in ada.graph.history(entity="shop").changes] == [shared]
    assert [fact.text for fact in ada.graph.as_of(shared).facts()] == ["sells hats"]
    ada.graph.undo(shared)
    assert ada.facts() == [("me", "likes tea")]


def test_a_purge_reaches_both_stores_and_speaks_of_gits_history(ada):
    ada.graph.remember("the code is swordfish", entity="vault")
    ada.graph.remember("my code is marlin", entity="vault", scope="global")
    assert "git's history" in str(ada.graph.purge("vault"))
    left = str(
        [files_in(ada.team), files_in(f"{ada.personal}.leangraph"), ada.personal.read_text()]
    )
    assert not any(word in left for word in ("swordfish", "marlin", "vault"))


def test_restoring_a_backup_leaves_the_repository_alone(ada):
    ada.graph.remember("likes tea", entity="me", scope="global")
    ada.graph.compact()
    ada.graph.remember("sells hats", entity="shop")
    ada.graph.remember("a mistake", entity="me", scope="global")
    ada.graph.restore_backup(ada.graph.backups()[0])
    assert ada.facts() == [("me", "likes tea"), ("shop", "sells hats")]


def test_on_a_branch_without_the_folder_facts_are_personal(ada):
    ada.graph.remember("sells hats", entity="shop")
    ada.commit()
    ada.git("rm", "-rq", ".leangraph")
    ada.commit()
    ada.graph.remember("sells caps", entity="shop")
    assert ada.facts() == [("shop", "sells caps")]
    assert not ada.git("status", "--porcelain")


def test_embeddings_cover_both_stores(ada):
    ada.graph.remember("a red car", entity="shop")
    ada.graph.remember("a blue car", entity="me", scope="global")
    searcher = HybridSearcher(lambda texts: [["car" in t or "auto" in t, 0.1] for t in texts])
    assert {hit.fact.layer for hit in ada.open(searcher).recall("auto").hits} == {"repo", None}


def state(graph):
    records = graph.using(scope=[]).records()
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
            revision = write(*arguments, **options).revision
        except LeangraphError:
            revision = None
        if revision and rng.random() < 0.3:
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
