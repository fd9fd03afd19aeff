"""The graph file has no scopes: one text may be several facts, and no edit of it widens one."""

import random

import attrs
import pytest

import leangraph
from leangraph import Entity, Fact, Relation
from leangraph._formats.reference import to_reference
from tests.support.files import entity, facts_of, read_records, write_records

A, B = "project:a", "project:b"
RULE = "Never deplyo the billing service on Fridays"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.jsonl"


@pytest.fixture
def graph(path):
    """`shop` has RULE in two scopes, with a global fact between them. Only A uses `bank`."""
    rule = Fact(id="a", entity="shop", text=RULE, scope=A, kind="rule", pinned=True)
    with leangraph.open(path) as graph:
        graph.load(
            [
                rule,
                Fact(id="g", entity="shop", text="sells hats"),
                attrs.evolve(rule, id="b", scope=B, pinned=False),
                Entity(id="e", name="bank", type="app", scopes=(A,)),
                Fact(id="k", entity="bank", text="holds the mnoey", scope=A),
                Relation(subject="shop", type="pyas", object="bank", scopes=(A,)),
            ]
        )
        yield graph


def facts(path):
    with leangraph.open(path) as graph:
        found = [record for record in graph.records() if isinstance(record, Fact)]
    return {fact.id: attrs.evolve(fact, position=0) for fact in found}


def scopes(path, text):
    return sorted(f.scope for f in facts(path).values() if (f.text, f.state) == (text, "current"))


def edit(path, *pairs):
    text = path.read_text()
    for old, new in pairs:
        text = text.replace(old, new)
    path.write_text(text)


@pytest.mark.parametrize("verb", ["forget", "archive", "purge", "update"])
@pytest.mark.parametrize(("one", "other"), ["ab", "ba"])
def test_changing_a_fact_leaves_its_text_in_another_scope_alone(graph, path, verb, one, other):
    before = facts(path)[other]
    assert path.read_text().count(RULE) == 1
    graph.compact()
    getattr(graph, verb)(one, **({"text": "reworded"} if verb == "update" else {}))
    assert (facts(path)[other], path.read_text().count(RULE)) == (before, 1)
    assert leangraph.open(path).history().changes[0].agent != "external"
    graph.restore_backup(graph.backups()[0])
    assert facts(path)[other] == before
    assert (one in facts(path)) == (verb != "purge")


def test_a_purge_spares_the_history_of_another_scopes_fact(graph, path):
    deletion = graph.forget("b").revision
    graph.compact()
    graph.purge("a")
    graph.undo(deletion)
    assert scopes(path, RULE) == [B]


def test_a_deleted_line_takes_every_scope_and_brings_each_back(graph, path):
    before, data = facts(path), path.read_bytes()
    edit(path, (f'"{RULE}",', ""))
    assert scopes(path, RULE) == []
    path.write_bytes(data)
    assert facts(path) == before


@pytest.mark.parametrize("how", ["archived", "deleted by hand"])
def test_a_line_returns_only_in_the_scopes_that_it_had_last(graph, path, how):
    if how == "archived":
        graph.archive("g")
    else:
        edit(path, (',"sells hats"', ""))
    graph.using(scope=A).remember("sells hats", entity="shop")
    data = path.read_bytes()
    edit(path, (',"sells hats"', ""))
    assert scopes(path, "sells hats") == []
    path.write_bytes(data)
    assert scopes(path, "sells hats") == [A]


@pytest.mark.parametrize("renames", [{}, {"shop": "store", "bank": "vault"}])
def test_corrected_typing_errors_keep_every_fact(graph, path, renames):
    before = facts(path)
    edit(path, ("deplyo", "deploy"), ("mnoey", "money"), ("pyas", "pays"), *renames.items())
    assert facts(path) == {
        id_: attrs.evolve(
            fact,
            entity=renames.get(fact.entity, fact.entity),
            text=fact.text.replace("deplyo", "deploy").replace("mnoey", "money"),
        )
        for id_, fact in before.items()
    }
    assert [r.scopes for r in graph.records() if isinstance(r, Relation)] == [(A,)]


def test_a_rewritten_line_keeps_its_scopes_and_nothing_else(graph, path):
    edit(path, (RULE, "Ask Ada first"), ("sells hats", "sells hats and caps"))
    assert scopes(path, "Ask Ada first") == [A, B]
    assert scopes(path, "sells hats and caps") == ["global"]
    assert {(fact.kind, fact.pinned) for fact in facts(path).values()} == {("fact", False)}


def test_an_entity_that_is_renamed_and_rewritten_at_once_keeps_its_scope(graph, path):
    edit(path, ("bank", "vault"), ("holds the mnoey", "is in Zurich"), ("pyas", "trusts"))
    assert scopes(path, "is in Zurich") == [A]
    assert graph.entity("vault").scopes == (A,)
    assert [r.scopes for r in graph.records() if isinstance(r, Relation)] == [(A,)]


def test_an_added_line_takes_the_only_scope_of_its_entity(graph, path):
    shop, bank, relation = read_records(path)
    shop["observations"].append("one")
    bank["observations"].append("two")
    write_records(path, [shop, bank, entity(f"notes:{B}", "three"), relation])
    assert [scopes(path, text) for text in ("one", "two", "three")] == [["global"], [A], [B]]


def test_a_line_that_is_moved_and_reworded_keeps_its_scope(graph, path):
    edit(path, ('"holds the mnoey"', ""), ('"sells hats"', '"sells hats","holds all the money"'))
    assert scopes(path, "holds all the money") == [A]


def test_a_merge_keeps_a_line_that_another_scope_still_has(graph, path):
    graph.forget("a")
    write_records(path, [*read_records(path), {**read_records(path)[0], "observations": ["new"]}])
    assert scopes(path, RULE) == [B]


def test_the_saved_index_has_each_scopes_fact(graph, path):
    graph.load(Fact(id="", entity=f"e{n}", text=f"filler {n} " * 20) for n in range(400))
    leangraph.open(path).recall("billing")
    assert (path.with_name("memory.jsonl.leangraph") / "cache" / "index").exists()
    graph.forget("a")
    for scope, ids in ((A, []), (B, ["b"])):
        hits = leangraph.open(path).using(scope=scope).recall("billing").hits
        assert [hit.fact.id for hit in hits] == ids


def test_random_writes_in_several_scopes_never_look_like_an_outside_edit(path):
    chance, graph = random.Random(1), leangraph.open(path)
    for _ in range(80):
        view = graph.using(scope=chance.choice([A, B]))
        fact = view.remember(chance.choice(["red", "green", "blue"]), entity="shop").fact
        if verb := chance.choice([None, view.forget, view.archive]):
            verb(fact.id)
        assert list(leangraph.open(path).records()) == list(graph.records())
    assert "external" not in {change.agent for change in graph.history(limit=200).changes}


def test_random_hand_edits_widen_no_fact(path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    chance, graph = random.Random(2), leangraph.open(path)
    marks = {"aaaaaaaaaaaa": {A}, "bbbbbbbbbbbb": {B}, "cccccccccccc": {A, B}}
    graph.load(
        Fact(id="", entity=name, text=f"{mark} {name}", scope=scope)
        for name in ("shop", "bank", "mill")
        for mark, own in {**marks, "gggggggggggg": {"global"}}.items()
        for scope in sorted(own)
    )
    saves = [path.read_bytes()]
    for _ in range(60):
        path.write_bytes(chance.choice(saves[-3:]))
        graph.stats()
        lines = read_records(path)
        for line in chance.sample(lines, 2):
            texts, suffix = line["observations"], str(chance.randrange(10 ** chance.choice([1, 6])))
            chance.shuffle(texts)
            texts[0] = texts[0][:17] + suffix
            line["name"] = line["name"][:4] + chance.choice(["", suffix])
        write_records(path, lines)
        saves.append(path.read_bytes())
        assert to_reference(graph.records(current=True)) == to_reference(
            leangraph.open(path).records(current=True)
        )
        assert facts_of(graph).keys() == {line["name"] for line in lines}
        for mark, own in marks.items():
            found = [fact.scope for fact in graph.facts() if mark in fact.text]
            assert sorted(found) == sorted([*own] * 3)
