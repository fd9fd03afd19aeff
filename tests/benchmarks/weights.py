"""Chooses the signals' weights on all sets but one, and scores the set that was left out."""

from statistics import mean

import numpy as np

import leangraph
from leangraph._search.signals import SIGNALS
from tests.benchmarks import ranking

# The signals that the sets can judge. Each is tried at these multiples of its weight.
JUDGED = ("meaning", "neighbours", "session", "date", "identifier", "entity")
MULTIPLES = (1.0, 0.0, 0.5, 1.5)
_ADDED = ("relevance", *JUDGED[:-1])


def _measured(memories, method):
    """Each question's hits' labels, each signal's share of their scores, and the evidence."""
    for memory in memories:
        for question, evidence in memory.questions:
            hits = getattr(memory.graph, method)(question, limit=40, max_tokens=None).hits
            shares = [[hit.signals.get(name, 0.0) for name in (*_ADDED, "entity")] for hit in hits]
            shares = np.array(shares).reshape(len(hits), len(_ADDED) + 1)
            # The entity's share is in proportion to the others.
            shares[:, -1] /= np.maximum(shares[:, :-1].sum(axis=1), 1e-9)
            yield [memory.labels[hit.fact.id] for hit in hits], shares, evidence


def _score(questions, score, multiples):
    added = np.array([1.0, *multiples[:-1]])

    def one(labels, shares, evidence):
        scores = shares[:, :-1] @ added * (1 + multiples[-1] * shares[:, -1])
        return score([labels[row] for row in np.argsort(-scores, kind="stable")[:30]], evidence)

    return mean(one(*question) for question in questions)


def rows(data, embedder):
    """Each set's scores with the weights that the other sets choose, one signal at a time."""
    searchers = (None, leangraph.HybridSearcher(embedder))
    measured = {
        name: [list(_measured(each.load(data, searcher), each.method)) for searcher in searchers]
        for name, each in ranking.SETS.items()
    }
    known = {}

    def scores(name, multiples):
        if (name, multiples) not in known:
            score = ranking.SETS[name].score
            known[name, multiples] = [_score(some, score, multiples) for some in measured[name]]
        return known[name, multiples]

    def chosen(names):
        best = (1.0,) * len(JUDGED)
        for at in range(len(JUDGED)):
            tried = [(*best[:at], multiple, *best[at + 1 :]) for multiple in MULTIPLES]
            best = max(tried, key=lambda each: sum(sum(scores(name, each)) for name in names))
        return best

    weights = {signal.name: signal.weight for signal in SIGNALS}
    yield "Left out", "By words", "With embeddings", *JUDGED
    for name in ranking.SETS:
        best = chosen([other for other in ranking.SETS if other != name])
        used = (f"{weights[signal] * times:g}" for signal, times in zip(JUDGED, best, strict=True))
        yield name, *(f"{each:.3f}" for each in scores(name, best)), *used
