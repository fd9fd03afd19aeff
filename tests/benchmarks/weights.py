"""Chooses the signals' weights on four conversations, and scores the fifth with them."""

from unittest import mock

import attrs
import numpy as np

from leangraph import Fact
from leangraph._graph.searching import searching
from leangraph._search import scoring, signals
from leangraph.protocols import Where
from tests.benchmarks import quality

# The signals that this data can judge, each with the weights to try. A search starts at the first.
CHOICES = {
    "meaning": (1.0, 1.5, 2.0, 3.0),
    "neighbours": (1.0, 0.7, 1.2, 1.4),
    "session": (0.4, 0.1, 0.25, 0.55),
    "date": (0.9, 0.6, 1.2),
    "entity": (0.7, 0.4, 1.0, 1.3),
    "timed": (0.0, 0.15, 0.3, 0.45),
    "specific": (0.0, 0.15, 0.3, 0.45),
    "question": (0.0, -0.2, -0.4),
}
_USED = [s for s in signals.SIGNALS if s.name == "relevance" or s.name in CHOICES]
_PROPORTIONAL = np.array([signal.proportional for signal in _USED])
_POOL, _EVIDENCE = 300, 24


def measured(graph, stands_for, questions):
    """Each candidate's amount of each signal, and which of the question's evidence it is."""
    amounts = np.zeros((len(questions), _POOL, len(_USED)), np.float32)
    shares = np.zeros((len(questions), _POOL, _EVIDENCE), np.float32)
    for number, (question, evidence) in enumerate(questions):
        with searching(graph._view, question) as search:
            query = search._analyse(question, Where(Fact))
            found = search.searcher.candidates(search.reader, query, 120)
            pool = scoring.pool_of(search.reader, query, found, lambda *_: None)
            rows = {position: row for row, position in enumerate(pool.candidates)}
            for column, signal in enumerate(_USED):
                for fact, amount in signal.measure(pool):
                    amounts[number, rows[fact.position], column] = amount
        for row, fact in enumerate(pool.facts):
            for column, turn in enumerate(sorted(evidence)):
                shares[number, row, column] = (turn in stands_for[fact.id]) / len(evidence)
    return amounts, shares


def _recall(tables, weights):
    vector = np.array([weights.get(signal.name, 1.0) for signal in _USED], np.float32)
    total = 0.0
    for amounts, shares in tables:
        scores = (amounts @ (vector * ~_PROPORTIONAL)) * (1 + amounts @ (vector * _PROPORTIONAL))
        top = np.argpartition(-scores, 10, axis=1)[:, :10]
        total += shares[np.arange(len(top))[:, None], top].max(axis=1).sum()
    return total


def chosen(tables):
    """The best weights, one signal at a time, twice over."""
    weights = {name: choices[0] for name, choices in CHOICES.items()}
    for name in [*CHOICES] * 2:
        weights[name] = max(CHOICES[name], key=lambda w: _recall(tables, {**weights, name: w}))
    return weights


def left_out_scores(data, searchers):
    """Recall@10 of the real search by searcher and unit, and the weights that all five choose."""
    loaded = {
        (name, unit): list(quality.conversations(data, unit, searcher))
        for name, searcher in searchers.items()
        for unit in ("turns", "observations")
    }
    tables = [[measured(*each) for each in alike] for alike in zip(*loaded.values(), strict=True)]
    found, asked = dict.fromkeys(loaded, 0.0), dict.fromkeys(loaded, 0)
    for out in range(len(tables)):
        weights = chosen([t for at, some in enumerate(tables) if at != out for t in some])
        tried = [attrs.evolve(s, weight=weights.get(s.name, s.weight)) for s in signals.SIGNALS]
        with mock.patch.object(signals, "SIGNALS", tried):
            for key, conversations in loaded.items():
                share, count = quality.recall_at_10([conversations[out]])
                found[key] += share * count
                asked[key] += count
    scores = {key: found[key] / asked[key] for key in loaded}
    return scores, chosen([table for some in tables for table in some])
