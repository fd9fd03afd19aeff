"""Two promises that hold after any history: an export loses nothing, and a purge hides nothing."""

import random
from contextlib import suppress
from pathlib import Path

import pytest

import leangraph
from leangraph import Fact, LeangraphError
from tests.formats.test_lossless import assert_round_trip
from tests.support.files import entity, files_in, read_records, write_records

NAMES = ["ann", "bob", "cat"]
TEXTS = [f"lives at Quillfeather{letter} Lane" for letter in "ABCDE"]
SEEDS = {"memory": 40, "jsonl": 10, "sqlite": 3, "postgres": 2}


def stored_facts(graph):
    return [record for record in graph.records() if isinstance(record, Fact)]


def random_write(graph, rng):
    ids = [fact.id for fact in stored_facts(graph)] or ["none"]
    one, other = rng.choice(ids), rng.choice(ids)
    text, (name, other_name) = rng.choice(TEXTS), rng.sample(NAMES, 2)
    writes = [
        *[lambda: graph.remember(text, entity=name)] * 4,
        lambda: graph.remember(text, replaces=one),
        lambda: graph.remember(f"maybe {text}", entity=name),
        lambda: graph.update(one, text=text),
        lambda: graph.update(one, metadata={"address": text}),
        lambda: graph.merge([one, other]),
        lambda: graph.link(one, rng.choice(["supersedes", "related"]), other),
        lambda: graph.forget(one),
        lambda: graph.archive(one),
        lambda: graph.restore(one),
        lambda: graph.update_entity(name, new_name=other_name),
        lambda: graph.merge_entities(name, other_name),
        lambda: graph.delete_entity(name),
        lambda: graph.undo(rng.randint(1, graph.revision + 1)),
    ]
    with suppress(LeangraphError):
        rng.choice(writes)()


def hand_edit(path, rng):
    lines = read_records(path)
    line, text = rng.choice(lines or [entity("ann")]), rng.choice(TEXTS)
    match rng.choice(["delete fact", "delete entity", "add", "rename"]):
        case "delete fact":
            line["observations"] = line["observations"][1:]
        case "delete entity":
            lines = [other for other in lines if other is not line]
        case "add":
            line["observations"].append(text)
        case "rename":
            line["name"] = rng.choice(NAMES)
    write_records(path, lines)


def random_history(graph, rng):
    path = Path(graph.location)
    for _ in range(20):
        chance = rng.random()
        if chance < 0.2 and path.suffix == ".jsonl":
            hand_edit(path, rng)
        elif chance < 0.23 and path.suffix == ".jsonl" and stored_facts(graph):
            with path.open("a") as file:
                file.write(f'\n{{"broken": "{rng.choice(TEXTS)}')
            graph.compact()
        elif chance > 0.96:
            graph.prune_history(days=0)
        elif chance > 0.9:
            graph.compact()
        elif chance > 0.8:
            with graph.transaction() as tx:
                random_write(tx, rng)
                random_write(tx, rng)
        else:
            random_write(graph, rng)


def every_version(graph):
    past = (r for c in graph.history(limit=99).changes for edit in c.edits for r in edit.versions)
    return [record for record in (*graph.records(), *past) if isinstance(record, Fact)]


def all_bytes(location, request):
    """What the store keeps, by file or table."""
    if location.startswith("postgres"):
        cluster = request.getfixturevalue("postgres")
        tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        return {
            table: repr(cluster.sql(f"SELECT * FROM {table}", url=location)).encode()
            for (table,) in cluster.sql(tables, url=location)
        }
    if location == ":memory:":
        return {}
    folder = Path(location).parent
    files = files_in(folder).items()
    return {str(p.relative_to(folder)): data for p, data in files if str(p).startswith(location)}


@pytest.mark.parametrize("kind", SEEDS)
def test_purged_text_is_in_no_file_or_the_answer_names_where_it_is(kind, new_location, request):
    for seed in range(SEEDS[kind]):
        rng, location = random.Random(seed), new_location(kind)
        with leangraph.open(location) as graph:
            random_history(graph, rng)
            assert_round_trip(graph)
            text = rng.choice(TEXTS)
            fact = graph.remember(text, entity=rng.choice(NAMES)).fact
            answer = " ".join(graph.purge(rng.choice([fact.id, fact.entity])).remains)
            holding = {f.id for f in every_version(graph) if text in repr(f)}
            assert [fact_id for fact_id in holding if fact_id not in answer] == [], seed
            if holding:
                # Those facts explain any copy in a file, so purge them and ask again.
                for fact_id in sorted(holding):
                    with suppress(leangraph.NotFoundError):
                        graph.purge(fact_id)
                answer = " ".join(graph.purge(graph.remember(text).fact.id).remains)
            kept = all_bytes(location, request)
            files = [name for name in kept if text.encode() in kept[name]]
            assert [name for name in files if name not in answer] == [], seed
