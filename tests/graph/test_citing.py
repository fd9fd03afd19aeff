"""How the Graph uses citations. What counts as a change is tested in tests/project."""

import io

import pytest

import leangraph
from leangraph import InputError

TEXT = "The server listens on PORT 8080"


@pytest.fixture
def code(tmp_path):
    (tmp_path / "shop").mkdir()
    (file := tmp_path / "shop" / "app.py").write_text("import os\nPORT = 8080\n")
    return file


@pytest.fixture
def graph(location, code):
    with leangraph.open(location, root=code.parent) as graph:
        graph.remember("The server is behind a proxy", entity="shop")
        graph.remember(TEXT, entity="shop", cites=["app.py:2"])
        yield graph


def test_a_fact_whose_code_changed_is_marked_in_every_answer_and_ranks_last(graph, code):
    revision = graph.revision
    code.write_text("import os\nPORT = 9090\n")
    reads = (graph.recall, graph.context, graph.search_entities)
    answers = [read("server port") for read in reads]
    for answer in (*answers, graph.brief(), graph.open_entities(["shop"])):
        assert f"(may be outdated: app.py:2 now: PORT = 9090) {TEXT}" in str(answer)
    hits = graph.recall("server port", cutoff=0).hits
    assert [hit.fact.text for hit in hits][1:] == [TEXT]
    assert hits[0].score > hits[1].score
    code.write_text("PORT = 8080\n")
    assert (graph.check().stale, graph.revision) == ((), revision)


@pytest.mark.parametrize("settle", ["confirm", "reword", "repeat", "clear"])
def test_a_stale_fact_can_be_settled(graph, code, settle):
    code.write_text("import os\nPORT = 9090\n")
    [stale] = graph.check().stale
    assert (stale.was, stale.now) == ("PORT = 8080", "PORT = 9090")
    {
        "confirm": lambda: graph.confirm(stale.fact.id),
        "reword": lambda: graph.update(stale.fact.id, text="The server listens on PORT 9090"),
        "repeat": lambda: graph.remember(TEXT, entity="shop", cites=["app.py:2"]),
        "clear": lambda: graph.update(stale.fact.id, clear=["cites"]),
    }[settle]()
    assert not graph.check().stale


def test_a_path_in_the_text_is_cited_and_the_file_brings_its_facts(graph, code):
    [fact] = graph.add_facts("shop", ["app.py:1 imports os"]).facts
    found = graph.context("", citing=[str(code)])
    assert [hit.fact.text for hit in found.hits] == [fact.text, TEXT]
    assert len(graph.context("", citing=["app.py"], exclude=[fact.id]).hits) == 1


def test_citations_survive_the_lossless_export(graph, tmp_path):
    leangraph.export_to(graph, tmp_path / "all.jsonl")
    copy = leangraph.open(":memory:")
    leangraph.import_from(copy, io.BytesIO((tmp_path / "all.jsonl").read_bytes()))
    assert (
        [fact.cites for fact in copy.facts()] == [fact.cites for fact in graph.facts()] != [(), ()]
    )


def test_without_a_root_nothing_is_cited_or_checked():
    graph = leangraph.open(":memory:")
    assert "Nothing was cited" in str(graph.remember(TEXT, cites=["app.py:2"]))
    with pytest.raises(InputError, match="no project folder"):
        graph.check()
