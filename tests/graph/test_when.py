"""A fact's `when` names the tasks in which it matters."""

import asyncio
import json

import pytest

import leangraph
from leangraph import HybridSearcher
from leangraph.errors import InputError
from leangraph.integrations import AsyncGraph
from leangraph.tools import Toolbox

TEXT, WHEN = "Use pnpm", "adding a dependency"
every_cache = pytest.mark.parametrize("kind", ["jsonl", "sqlite", "postgres"])


class Embedder:
    name = "packages"

    def __init__(self):
        self.seen = []

    def embed(self, texts):
        self.seen += texts
        near = ["dependency" in text or "package" in text for text in texts]
        return [[float(is_near), float(not is_near)] for is_near in near]


def found(graph, query):
    return [hit.fact.id for hit in graph.recall(query).hits]


def test_when_is_searched_as_words_and_left_out_of_answers(location):
    with leangraph.open(location) as graph:
        fact = graph.remember(TEXT, when=WHEN).fact
        assert found(graph, "dependencies") == [fact.id]
        assert "adding" not in f"{graph.recall('pnpm')}{graph.brief()}"
        assert graph.remember(TEXT).fact.when == WHEN
        graph.update(fact.id, when="upgrading")
        assert (found(graph, "dependency"), found(graph, "upgrade")) == ([], [fact.id])
        assert graph.update(fact.id, clear=["when"]).fact.when is None
        assert not found(graph, "upgrade")
        graph.undo(graph.revision)
        assert graph.get(fact.id).when == "upgrading"


def test_when_is_searched_by_meaning_as_it_changes(location):
    with leangraph.open(location, searcher=HybridSearcher(Embedder())) as graph:
        graph.create_entity("filler", "list", [f"item {n}" for n in range(30)])
        twin = graph.remember(TEXT, entity="api").fact
        fact = graph.remember(TEXT, entity="web", when=WHEN).fact
        assert found(graph, "package") == [fact.id]
        graph.update(fact.id, clear=["when"])
        graph.update(twin.id, when=WHEN)
        assert found(graph, "package") == [twin.id]


@every_cache
def test_a_vector_with_when_is_kept_until_its_own_fact_is_purged(new_location, kind, request):
    if kind == "postgres":
        request.getfixturevalue("postgres").require_pgvector()
    location = new_location(kind)

    def embedded_anew():
        with leangraph.open(location, searcher=HybridSearcher(embedder := Embedder())) as graph:
            graph.recall("package")
        return {text for text in embedder.seen if TEXT in text}

    with leangraph.open(location) as graph:
        graph.remember(TEXT, entity="api")
        fact = graph.remember(TEXT, entity="web", when=WHEN).fact
        assert embedded_anew() == {TEXT, f"{WHEN}:\n{TEXT}"}
        assert not embedded_anew()
        if kind == "postgres":
            graph.purge(graph.remember("unrelated").fact.id)
            assert not embedded_anew()
        graph.purge(fact.id)
        graph.remember(TEXT, entity="web", when=WHEN)
        assert f"{WHEN}:\n{TEXT}" in embedded_anew()


@pytest.mark.parametrize(
    ("when", "reason"),
    [("ghp_" + "aB3x9" * 7 + "Q", "holds"), ("a\nb", "one line"), (" ", "empty"), (3, "text")],
)
def test_a_bad_when_is_refused(new_location, when, reason):
    with leangraph.open(new_location("memory")) as graph:
        with pytest.raises(InputError, match=reason):
            graph.remember(TEXT, when=when)
        with pytest.raises(InputError, match=reason):
            graph.update(graph.remember(TEXT).fact.id, when=when)


def test_create_entities_gives_when_to_each_new_fact(graph):
    entity = {"name": "web", "entityType": "app", "observations": [TEXT, "No npm"], "when": WHEN}
    Toolbox("graph").call(graph, "create_entities", {"entities": [entity]})
    assert [fact.when for fact in graph.facts()] == [WHEN, WHEN]
    assert graph.revision == 1


@pytest.mark.parametrize(
    ("given", "added", "replaced"),
    [("cooking", "cooking", "cooking"), (["a", "b\nc"], "a, b c", "a, b c"), (" ", None, WHEN)],
)
def test_learn_asks_for_when_and_a_new_wording_keeps_the_old_one(given, added, replaced):
    def model(prompt):
        assert '"when"' in prompt
        new, changed = {"text": "is vegan"}, {"number": 1, "text": "Use bun"}
        return json.dumps({"add": [new | {"when": given}], "replace": [changed | {"when": given}]})

    graph = leangraph.open(":memory:")
    graph.remember(TEXT, when=WHEN)
    graph.learn([{"role": "user", "content": "I am vegan, and use bun now."}], model=model)
    assert {f.text: f.when for f in graph.facts()} == {"is vegan": added, "Use bun": replaced}


@pytest.mark.parametrize("format", ["lossless", "engram", "markdown"])
def test_an_export_brings_when_back(tmp_path, format):
    graph, copy = leangraph.open(":memory:"), leangraph.open(":memory:")
    wanted = {"global": None, "project:a": WHEN, "project:b": 'a --> "ü"'}
    for scope, when in wanted.items():
        graph.remember(TEXT, entity="web", scope=scope, when=when)
    file = tmp_path / ("export.md" if format == "markdown" else "export.jsonl")
    leangraph.export_to(graph, file, format=format)
    leangraph.import_from(copy, file)
    assert {fact.scope: fact.when for fact in copy.facts()} == wanted


def test_an_async_graph_takes_when():
    memory = AsyncGraph(leangraph.open(":memory:"))
    assert asyncio.run(memory.remember(TEXT, when=WHEN)).fact.when == WHEN
