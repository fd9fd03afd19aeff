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


def push_down(code, lines=2):
    code.write_text("".join(f"import m{n}\n" for n in range(lines)) + code.read_text())


def test_every_answer_gives_the_line_where_the_code_is_now_and_writes_nothing(graph, code):
    fact = graph.remember("The default PORT is 8080 (app.py:2)", entity="shop").fact
    revision = graph.revision
    push_down(code)
    answers = [read("default port") for read in (graph.recall, graph.context)]
    answers += [graph.search_entities("default port"), graph.open_entities(["shop"])]
    for answer in (*answers, graph.brief(), graph.facts()):
        assert f"(app.py:2 is now app.py:4) {fact.text}" in str(answer)
        assert str(answer).count("is now") == 1
    assert [cite.line for cite in graph.get(fact.id).cites] == [4]
    assert fact in graph.records()
    assert graph.revision == revision
    graph.confirm(fact.id)
    code.rename(code.with_name("main.py"))
    assert graph.get(fact.id).moved == "app.py:2 is now main.py:4"


@pytest.mark.parametrize("number", [2, 4, 3], ids=["old", "shown", "shown-before-another-move"])
@pytest.mark.parametrize("how", ["update", "replace"])
def test_a_rewording_stays_with_its_code(graph, code, how, number):
    fact = graph.remember("The default PORT is 8080 (app.py:2)", entity="shop").fact
    push_down(code)
    for word in ("usual", "normal"):
        text = f"The {word} PORT is 8080 (app.py:{number})"
        if how == "update":
            fact = graph.update(fact.id, text=text).fact
        else:
            fact = graph.remember(text, replaces=fact.id).fact
        assert [(cite.line, cite.text) for cite in fact.cites] == [(4, "PORT = 8080")]
    assert graph.get(fact.id).moved == (None if number == 4 else f"app.py:{number} is now app.py:4")


def test_saying_a_fact_again_stays_with_its_code(graph, code):
    text = "The default PORT is 8080 (app.py:2)"
    fact = graph.remember(text, entity="shop").fact
    push_down(code)
    for repeat in (
        lambda: graph.remember(text, entity="shop"),
        lambda: graph.add_facts("shop", [text]),
    ):
        repeat()
        assert [cite.text for cite in graph.get(fact.id).cites] == ["PORT = 8080"]


@pytest.mark.parametrize("numbers", [(1, 2), (2, 3)])
def test_two_lines_keep_their_code_when_one_takes_the_others_number(graph, code, numbers):
    fact = graph.remember("It needs os (app.py:1) and a PORT (app.py:2)").fact
    push_down(code, 1)
    fact = graph.update(fact.id, text="Uses os (app.py:{}), PORT (app.py:{})".format(*numbers)).fact
    assert [cite.text for cite in fact.cites] == ["import os", "PORT = 8080"]


def test_a_rewording_can_cite_another_line_but_not_a_deleted_lines_successor(graph, code):
    fact = graph.remember("The default PORT is 8080 (app.py:2)").fact
    other = graph.update(fact.id, text="It imports os (app.py:1)").fact
    assert [cite.text for cite in other.cites] == ["import os"]
    code.write_text("DEBUG = True\n")
    gone = graph.update(fact.id, text="It once imported os (app.py:1)").fact
    assert [cite.text for cite in gone.cites] == ["import os"]


def test_a_correction_that_repeats_the_old_citation_stays_with_its_code(graph, code):
    old = graph.find_fact("shop", TEXT)
    push_down(code)
    new = graph.remember("It binds PORT 8080", replaces=old.id, cites=["app.py:2"]).fact
    assert [(cite.line, cite.text) for cite in new.cites] == [(4, "PORT = 8080")]


@pytest.mark.parametrize("cites", [None, ["app.py:2", "app.py:1"]])
def test_an_edit_accepts_no_change_that_it_does_not_speak_of(graph, code, cites):
    code.write_text("import os\nPORT = 9090\n")
    [stale] = graph.check().stale
    answer = graph.update(stale.fact.id, text=f"{TEXT}.", cites=cites)
    assert "may still be outdated" in str(answer)
    assert [again.now for again in graph.check().stale] == ["PORT = 9090"]


def test_a_rewording_that_follows_a_list_accepts_its_change(graph, code):
    code.write_text('HOSTS = [\n    "alpha",\n    "beta",\n]\nPORT = 8080\n')
    fact = graph.remember("The hosts are alpha and beta", cites=["app.py:1"]).fact
    code.write_text('HOSTS = [\n    "alpha",\n    "gamma",\n]\nPORT = 8080\n')
    assert "no longer has beta" in str(graph.check())
    graph.update(fact.id, text="The hosts are alpha and gamma")
    assert not graph.check().stale
