"""Does a request bring up the preference that it would break? Does a correction win?"""

import json

import leangraph
from leangraph._search.rendering import memory_block
from leangraph.protocols import Query, Where
from leangraph.results import Hit
from tests.benchmarks.quality import observations

USERS = 15
PROJECTS = ("click", "fastify")


def _rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def preference_users(data, searcher):
    """Each user's graph, with two preferences of every topic and a speaker's observations."""
    topics = json.loads((data / "prefeval-half.json").read_text("utf-8"))
    speakers = {}
    for sample in json.loads((data / "locomo-first5.json").read_text("utf-8")):
        for _, _, speaker, text, _ in observations(sample):
            speakers.setdefault((sample["sample_id"], speaker), []).append(text)
    for user in range(USERS):
        pairs = [pair for topic in topics.values() for pair in topic[2 * user : 2 * user + 2]]
        background = list(speakers.values())[user % len(speakers)]
        graph = leangraph.open(":memory:", searcher=searcher)
        with graph.transaction() as tx:
            for text in (*(pair["preference"] for pair in pairs), *background):
                tx.remember(text)
        yield graph, pairs


def preferences_held(users):
    held = [
        pair["preference"].strip() in str(graph.context(pair["question"], max_tokens=200))
        for graph, pairs in users
        for pair in pairs
    ]
    return sum(held) / len(held)


def preferences_held_plainly(users, orders):
    """The same for a ranker that gives an order of the texts for each question."""
    held = []
    for graph, pairs in users:
        facts = list(graph.facts(limit=None))
        ranked = orders([fact.text for fact in facts], [pair["question"] for pair in pairs])
        for pair, order in zip(pairs, ranked, strict=True):
            hits = [Hit(fact=facts[row], score=1.0) for row in order[:8]]
            query = Query(text=pair["question"], where=Where(leangraph.Fact))
            block = memory_block(query, hits, max_chars=None, max_tokens=200)
            held.append(pair["preference"].strip() in block.text)
    return _mean(held)


def corrections(data, searcher):
    """Each later fact is saved beside a project's base facts, scored, and undone."""
    hinted, above, hints, answered = [], [], [], []
    for project in PROJECTS:
        folder, graph = data / "projects" / project, leangraph.open(":memory:", searcher=searcher)
        with graph.transaction() as tx:
            ids = {
                row["id"]: tx.remember(row["text"], entity=row["entity"], kind=row["kind"]).fact.id
                for row in _rows(folder / "facts.jsonl")
            }
        for row in _rows(folder / "corrections.jsonl"):
            saved = graph.remember(row["text"], entity=row["entity"])
            order = [hit.fact.id for hit in graph.recall(row["question"]).hits]
            hints.append(len(saved.similar))
            if old := ids.get(row["outdates"]):
                hinted.append(old in [fact.id for fact in saved.similar[:3]])
                above.append(saved.fact.id in order[: [*order, old].index(old)])
            else:
                answered.append(order[:1] == [saved.fact.id])
            graph.undo(saved.revision)
    return {
        "The outdated fact is among the first three hints": f"{_mean(hinted):.0%}",
        "Hints for a write": f"{_mean(hints):.2f}",
        "The correction ranks above the fact that it outdates": f"{_mean(above):.0%}",
        "A sibling fact is first for its own question": f"{_mean(answered):.0%}",
    }


def _mean(values):
    return sum(values) / len(values)
