"""Scores what the hook gives for labelled prompts, beside plain cosine with one threshold.

Each prompt is the first of a new conversation, with no brief before it.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np

import leangraph
from leangraph._search import selection
from tests.benchmarks.ranking import unit_vectors
from tests.support import SHARED

PROJECTS = ("click", "fastify")
_THRESHOLDS = [hundredths / 100 for hundredths in range(24, 42, 2)]
_NO_LIMITS = leangraph.Limits(fact_chars=None, facts_per_entity=None)


def _rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


class Project:
    """A project's facts, with or without their `when`, and perhaps among another project's."""

    def __init__(self, data, name, embedder, *, when, crowded=False):
        folder = data / "projects" / name
        self.embedder, self.prompts = embedder, _rows(folder / "prompts.jsonl")
        searcher = embedder and leangraph.HybridSearcher(embedder)
        self.graph = leangraph.open(":memory:", limits=_NO_LIMITS, searcher=searcher)
        self.facts = {}
        with self.graph.transaction() as tx:
            for row in _rows(folder / "facts.jsonl"):
                details = {key: row[key] for key in ("entity", "kind", *["when"] * when)}
                self.facts[row["id"]] = tx.remember(row["text"], **details).fact
            for row in _rows(data / "graphs" / "lucia.jsonl") if crowded else ():
                for text in row.get("observations", ()):
                    tx.remember(text, entity=row["name"])

    def ours(self, threshold=selection._RELATED):
        with mock.patch.object(selection, "_RELATED", threshold):
            found = [self.graph.context(row["prompt"], strict=True) for row in self.prompts]
        return self._counts({hit.fact.id for hit in each.hits} for each in found)

    def plain(self, threshold=selection._RELATED):
        """The three nearest facts, of those that reach the threshold."""
        facts = list(self.graph.facts(limit=None))
        texts = [f"{fact.when}: {fact.text}" if fact.when else fact.text for fact in facts]
        asked = unit_vectors(self.embedder, [row["prompt"] for row in self.prompts])
        return self._counts(
            {facts[at].id for at in np.argsort(-cosines)[:3] if cosines[at] >= threshold}
            for cosines in asked @ unit_vectors(self.embedder, texts).T
        )

    def _counts(self, given):
        counts = Counter()
        for row, shown in zip(self.prompts, given, strict=True):
            needed = {self.facts[name].id for name in row["needs"]}
            counts.update(shown=len(shown), wanted=len(shown & needed))
            if needed:
                counts.update(needy=1, answered=int(bool(shown & needed)))
            else:
                counts.update(ordinary=1, silent=int(not shown))
        return counts


def _row(name, each):
    counts = sum(each, Counter())
    shares = (("answered", "needy"), ("silent", "ordinary"), ("wanted", "shown"))
    return [name, *(f"{counts[a] / max(1, counts[b]):.0%} ({counts[a]})" for a, b in shares)]


def _left_out(name, projects, score):
    """Each project's counts at the threshold that gets most of the other's prompts right."""
    tried = [{value: score(project, value) for value in _THRESHOLDS} for project in projects]
    chosen = [max(t, key=lambda v, t=t: (t[v]["answered"] + t[v]["silent"], v)) for t in tried]
    counts = (t[value] for t, value in zip(tried, reversed(chosen), strict=True))
    return _row(f"{name}, threshold from the other project {chosen}", counts)


def table(data, embedder):
    yield ["", "A needed fact is shown", "Silent on an ordinary prompt", "Facts that were needed"]
    for when, crowded in ((True, False), (False, False), (True, True), (False, True)):
        name = ("With `when`" if when else "No `when`") + ", among 650 other facts" * crowded
        by_words, projects = (
            [Project(data, project, model, when=when, crowded=crowded) for project in PROJECTS]
            for model in (None, embedder)
        )
        yield _row(f"{name}: by words", map(Project.ours, by_words))
        for method, score in (("embeddings", Project.ours), ("plain cosine", Project.plain)):
            yield _row(f"{name}: {method}", map(score, projects))
            if when and not crowded:
                yield _left_out(f"{name}: {method}", projects, score)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED, help="the folder of the public data")
    for number, row in enumerate(table(parser.parse_args().data, leangraph.LocalEmbedder())):
        print(f"| {' | '.join(row)} |" + f"\n|{' --- |' * len(row)}" * (number == 0), flush=True)
