"""Whatever a store holds, its lossless export brings back."""

import io
import json
import shutil
from functools import reduce

import pytest

import leangraph
from leangraph import Fact, Limits, Link
from leangraph._graph import bulk, draft
from tests.formats.test_exporting import content, exported
from tests.support import ROOT

DATA = ROOT / "tests" / "data"
TOKEN = "ghp_" + "Zk3vQ9xT1bLm7RcW2yHn5DgJ8sPa4UeF6oXi"


def assert_round_trip(source, target=None):
    target, data = target or leangraph.open(":memory:"), exported(source)
    loaded = leangraph.import_from(target, io.BytesIO(data))
    assert loaded.problems == ()
    assert content(target) == content(source)
    again = leangraph.import_from(target, io.BytesIO(data))
    assert (again.revision, again.problems) == (None, ())
    return loaded


def test_an_export_that_the_first_release_wrote_arrives_whole(graph):
    path = DATA / "lossless-export-1" / "export.jsonl"
    assert leangraph.import_from(graph, path).problems == ()
    rows = [
        list(map(json.loads, data.splitlines()[1:]))
        for data in (exported(graph), path.read_bytes())
    ]
    assert rows[0] == rows[1]


def test_what_repeats_added_up_and_deep_metadata_arrive(graph):
    source = leangraph.open(":memory:")
    for letter in "ab":
        tags = [f"{letter}{n}" for n in range(60)]
        source.remember("twice", tags=tags, metadata={letter: "x " * 300_000})
    source.remember("deep", metadata=reduce(lambda inner, _: {"in": inner}, range(64), 1))
    assert_round_trip(source, graph)


def test_a_stored_credential_arrives_with_a_warning_and_a_new_one_is_refused(graph):
    source = leangraph.open(":memory:", limits=Limits(refuse_credentials=False))
    source.create_entity("ci", TOKEN, [f"use {TOKEN}"])
    assert "Credentials are in 2 records" in str(assert_round_trip(source, graph))
    assert graph.load([Fact(id="new", entity="a", text=TOKEN)]).revision is None


def test_links_whose_facts_were_deleted_by_hand_arrive(graph, tmp_path):
    with leangraph.open(path := tmp_path / "source.jsonl") as source:
        old, other = (source.remember(text, entity="shop").fact for text in ("old", "other"))
        new = source.remember("new", replaces=old.id).fact
        source.link(other.id, "supports", new.id)
        path.write_text(json.dumps({**json.loads(path.read_text()), "observations": ["other"]}))
        assert_round_trip(source, graph)
    assert graph.get(old.id).superseded_by == new.id


def test_a_link_without_its_source_never_supersedes_a_fact_that_was_there(graph):
    fact = graph.remember("current").fact
    assert graph.load([Link(source="gone", type="supersedes", target=fact.id, position=1)]).problems
    assert (graph.get(fact.id), graph.links(fact.id)) == (fact, ())


ODD = sorted(path.name for path in (DATA / "odd-files").iterdir() if path.name != "expected.json")


@pytest.mark.parametrize("name", ODD)
def test_what_an_odd_file_holds_arrives(name, tmp_path):
    with leangraph.open(shutil.copy(DATA / "odd-files" / name, tmp_path / "odd.jsonl")) as source:
        assert_round_trip(source)


def test_observations_that_no_write_would_accept_arrive(graph, tmp_path):
    odd = ["", " ", "a\0b", "\ud83d", {"content": "scored", "score": 1.5, "by": "\ud83d"}]
    lines = [
        {"type": "entity", "name": "", "entityType": "", "observations": odd},
        {"type": "entity", "name": "a\nb", "entityType": "t", "observations": odd},
        {"type": "relation", "from": "nobody", "to": "nothing", "relationType": ""},
    ]
    (path := tmp_path / "odd.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with leangraph.open(path) as source:
        assert source.get(source.facts(containing="scored").items[0].id).metadata
        assert_round_trip(source, graph)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("by_link", [False, True])
def test_a_chain_of_corrections_loads_with_a_few_lookups_for_each(order, by_link, monkeypatch):
    lookups, real = [], draft.fact_by_id
    for module in (bulk, draft):
        monkeypatch.setattr(module, "fact_by_id", lambda *args: lookups.append(1) or real(*args))
    pairs = [(str(n), str(n + 1)) for n in range(300)][::order]
    records = [Fact(id="300", entity="a", text="300")]
    for old, new in pairs:
        records.append(Fact(id=old, entity="a", text=old, superseded_by=None if by_link else new))
        records += [Link(source=new, type="supersedes", target=old)] if by_link else []
    graph = leangraph.open(":memory:")
    for _ in range(2):
        assert graph.load(records).problems == ()
    assert [fact.text for fact in graph.facts()] == ["300"]
    assert len(lookups) < 20 * len(pairs)
