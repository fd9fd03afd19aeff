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


def corrections(data, searcher, projects=PROJECTS):
    """A project's facts are saved in turn. Then each later fact is saved, scored, and undone."""
    hinted, hints, above, answered, marks, plain_above = ([] for _ in range(6))
    for project in projects:
        folder, graph = data / "projects" / project, leangraph.open(":memory:", searcher=searcher)
        ids = {}
        for row in _rows(folder / "facts.jsonl"):
            saved = graph.remember(row["text"], entity=row["entity"], kind=row["kind"])
            ids[row["id"]] = saved.fact.id
            hints += [False] * len(saved.similar)
        for row in _rows(folder / "corrections.jsonl"):
            saved = graph.remember(row["text"], entity=row["entity"])
            new, old = saved.fact.id, ids.get(row["outdates"])
            hits = graph.recall(row["question"]).hits
            order, plain = [hit.fact.id for hit in hits], _newest_of_three_first(hits)
            hints += [fact.id == old for fact in saved.similar]
            marks += [bool(old) and hit.fact.id == new for hit in hits if hit.fact.newer]
            if old:
                hinted.append(old in [fact.id for fact in saved.similar])
                above.append(new in order[: [*order, old].index(old)])
                plain_above.append(new in plain[: [*plain, old].index(old)])
            else:
                answered.append(order[:1] == [new])
            graph.undo(saved.revision)
    shares = {
        "A hint names a fact that is outdated": hints,
        "An outdated fact is named in a hint": hinted,
        "A fact marked `(newer)` is a correction": marks,
        "The correction ranks above the fact that it outdates": above,
        "The same, with the newest of the best three first": plain_above,
        "A sibling fact is first for its own question": answered,
    }
    return {name: f"{_mean(values):.0%}" for name, values in shares.items()}


def _newest_of_three_first(hits):
    """A plain rule to compare with, in place of the signal `later`."""
    facts = [h.fact for h in sorted(hits, key=lambda h: h.signals.get("later", 0) - h.score)]
    return [fact.id for fact in (*sorted(facts[:3], key=lambda f: -f.position), *facts[3:])]


def _mean(values):
    return sum(values) / len(values)
