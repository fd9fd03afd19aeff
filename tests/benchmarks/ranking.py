"""Scores search on every set, beside SQLite's FTS5, plain cosine, and the two fused.

To add a set, write a function that fills graphs and yields a `Memory` for each. List it in SETS.
"""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from statistics import mean
from typing import NamedTuple

import numpy as np

import leangraph
from leangraph._text.english import STOP_WORDS
from tests.benchmarks import assistants, quality

_NO_LIMITS = leangraph.Limits(fact_chars=None, facts_per_entity=None)
_ALL = {"limit": 20, "max_tokens": None}


class Memory(NamedTuple):
    """A graph and its questions, each with the labels of its evidence.

    Attributes:
        labels: The labels that each fact stands for, by its id.
        texts: What a plain ranker gets: whole texts, each with its labels.
    """

    graph: leangraph.Graph
    labels: dict[str, frozenset]
    texts: list[tuple[str, frozenset]]
    questions: list[tuple[str, set]]


def _of_facts(graph, label, questions, *, named=False):
    facts = list(graph.facts(limit=None))
    labels = {fact.id: frozenset(label(fact)) for fact in facts}
    texts = [(f"{f.entity}: {f.text}" if named else f.text, labels[f.id]) for f in facts]
    return Memory(graph, labels, texts, questions)


def lookups(data, searcher):
    for name in quality.GRAPHS:
        graph = leangraph.open(":memory:", limits=_NO_LIMITS, searcher=searcher)
        with graph.transaction() as tx:
            for row in quality.lines(data / "graphs" / f"{name}.jsonl"):
                for text in row.get("observations", ()):
                    tx.remember(text, entity=row["name"])
        questions = [(query, set(answers)) for query, _, answers in quality.lookups(data, name)]
        yield _of_facts(graph, lambda fact: [fact.text[:100]], questions, named=True)


def prompts(data, searcher):
    for project in assistants.PROJECTS:
        folder, graph = data / "projects" / project, leangraph.open(":memory:", searcher=searcher)
        rows = {row["id"]: row for row in quality.lines(folder / "facts.jsonl")}
        with graph.transaction() as tx:
            for row in rows.values():
                tx.remember(row["text"], entity=row["entity"], kind=row["kind"])
        questions = [
            (row["prompt"], {rows[key]["text"] for key in row["needs"]})
            for row in quality.lines(folder / "prompts.jsonl")
            if row["needs"]
        ]
        yield _of_facts(graph, lambda fact: [fact.text], questions, named=True)


def preferences(data, searcher):
    for graph, pairs in assistants.preference_users(data, searcher):
        questions = [(pair["question"], {pair["preference"].strip()}) for pair in pairs]
        yield _of_facts(graph, lambda fact: [fact.text], questions)


def chats(data, searcher):
    for chat in json.loads((data / "beam-500k-sample.json").read_text("utf-8")):
        graph = leangraph.open(":memory:", limits=_NO_LIMITS, searcher=searcher)
        for session in chat["sessions"]:
            graph.add_messages(session)
        labels = {f.id: frozenset([f.source.ref]) for f in graph.facts(limit=None)}
        texts = [(m["content"], frozenset([m["id"]])) for some in chat["sessions"] for m in some]
        questions = [(q["question"], set(q["evidence"])) for q in chat["questions"]]
        yield Memory(graph, labels, texts, questions)


def _locomo(unit):
    def memories(data, searcher):
        for graph, turns, questions in quality.conversations(data, unit, searcher):
            yield _of_facts(graph, lambda fact, turns=turns: turns[fact.id], questions)

    return memories


def _reciprocal_rank(ranked, evidence):
    return next((1 / n for n, labels in enumerate(ranked[:10], 1) if labels & evidence), 0.0)


def _recall_at(most, *, distinct=False):
    def share(ranked, evidence):
        first = list(dict.fromkeys(ranked) if distinct else ranked)[:most]
        return len(evidence & set().union(*first)) / len(evidence)

    return share


class Set(NamedTuple):
    """`score` rates one answer, from its hits' labels and the evidence. `method` asks for it."""

    load: Callable
    score: Callable
    method: str = "recall"


SETS = {
    "Look-ups, reciprocal rank": Set(lookups, _reciprocal_rank),
    "Project prompts, recall@5": Set(prompts, _recall_at(5)),
    "Preferences, recall@5": Set(preferences, _recall_at(5), "context"),
    "Long chats, recall@5": Set(chats, _recall_at(5, distinct=True)),
    "LoCoMo turns, recall@10": Set(_locomo("turns"), _recall_at(10)),
    "LoCoMo observations, recall@10": Set(_locomo("observations"), _recall_at(10)),
}


def ours(memories, score, method):
    return mean(
        score([labels[hit.fact.id] for hit in getattr(graph, method)(q, **_ALL).hits], evidence)
        for graph, labels, _, questions in memories
        for q, evidence in questions
    )


def by_full_text(texts, questions):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize=porter)")
        db.executemany("INSERT INTO t(rowid, text) VALUES (?, ?)", enumerate(texts))
        for question in questions:
            said = set(re.findall(r"\w+", question.lower())) - STOP_WORDS
            match = " OR ".join(f'"{word}"' for word in sorted(said)) or '""'
            rows = db.execute("SELECT rowid FROM t WHERE t MATCH ? ORDER BY rank", (match,))
            yield [row for (row,) in rows]


def _fused(*orders):
    scores = Counter()
    for order in orders:
        scores.update({row: 1 / (60 + rank) for rank, row in enumerate(order[:100], 1)})
    return [row for row, _ in scores.most_common()]


def unit_vectors(embedder, texts):
    vectors = np.array(embedder.embed(texts))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def by_cosine(embedder, texts, questions):
    return np.argsort(-unit_vectors(embedder, questions) @ unit_vectors(embedder, texts).T).tolist()


def plain(memories, score, embedder):
    """The scores of FTS5, of cosine, and of their fusion by reciprocal rank."""
    scores = []
    for memory in memories:
        texts, labels = zip(*memory.texts, strict=True)
        questions, evidence = zip(*memory.questions, strict=True)
        by_meaning = by_cosine(embedder, texts, questions)
        for *orders, wanted in zip(
            by_full_text(texts, questions), by_meaning, evidence, strict=True
        ):
            orders.append(_fused(*orders))
            scores.append([score([labels[row] for row in order], wanted) for order in orders])
    return np.mean(scores, axis=0).tolist()


def rows(data, embedder):
    yield "", "By words", "FTS5", "With embeddings", "Cosine", "Fused"
    for name, (load, score, method) in SETS.items():
        memories = list(load(data, None))
        full_text, cosine, fused = plain(memories, score, embedder)
        hybrid = ours(load(data, leangraph.HybridSearcher(embedder)), score, method)
        scores = (ours(memories, score, method), full_text, hybrid, cosine, fused)
        yield name, *(f"{each:.3f}" for each in scores)
