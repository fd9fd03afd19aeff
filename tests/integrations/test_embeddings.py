"""The frameworks' own embedding classes, as HybridSearcher's embedder."""

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding, Embeddings
from llama_index.core.embeddings import BaseEmbedding, MockEmbedding

import leangraph
from leangraph.integrations import Namespaces
from leangraph.integrations.langgraph import LeangraphStore


def vector(text, *topics):
    return [float(topic in text) for topic in topics] + [0.01]


# Like many real models, these embed a query differently from a document.
def as_document(text):
    return vector(text, "pizza", "bicycle")


def as_query(text):
    return vector(text, "hungry", "commute")


class ForLangChain(Embeddings):
    def embed_documents(self, texts):
        return list(map(as_document, texts))

    def embed_query(self, text):
        return as_query(text)


class ForLlamaIndex(BaseEmbedding):
    def _get_text_embedding(self, text):
        return as_document(text)

    def _get_query_embedding(self, query):
        return as_query(query)

    async def _aget_query_embedding(self, query):
        return as_query(query)


@pytest.mark.parametrize("embeddings", [ForLangChain, ForLlamaIndex])
def test_one_searcher_finds_by_meaning_in_each_namespace(location, embeddings):
    with Namespaces(location, searcher=leangraph.HybridSearcher(embeddings()), max_open=1) as users:
        for name in ("alice", "bob"):
            with users.open(name) as graph:
                graph.remember(f"{name} loves pizza", entity="food")
                graph.remember(f"{name} has a bicycle", entity="travel")
        for name in ("alice", "bob"):
            with users.open(name) as graph:
                hits = graph.recall("I am hungry").hits
            assert [hit.fact.text for hit in hits] == [f"{name} loves pizza"]


@pytest.mark.parametrize(
    "embeddings",
    [DeterministicFakeEmbedding(size=16), MockEmbedding(embed_dim=16)],
    ids=["lc", "li"],
)
def test_the_frameworks_stock_embeddings_work(embeddings):
    graph = leangraph.open(":memory:", searcher=leangraph.HybridSearcher(embeddings))
    first = graph.remember("loves pizza", entity="alice").fact
    second = graph.remember("loves pizza", entity="bob").fact
    assert graph.similar(first.id).items[0].fact == second
    assert graph.recall("alice pizza").hits[0].fact == first


def test_the_langgraph_store_searches_by_meaning(location):
    with leangraph.open(location, searcher=leangraph.HybridSearcher(ForLangChain())) as graph:
        store = LeangraphStore(graph)
        store.put(("alice",), "food", {"text": "loves pizza"})
        store.put(("alice",), "travel", {"text": "has a bicycle"})
        store.put(("bob",), "food", {"text": "hates pizza"})
        [item] = store.search(("alice",), query="I am hungry")
    assert item.value == {"text": "loves pizza"}
