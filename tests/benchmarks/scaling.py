"""Runs each reader and bulk operation at one and at ten times a size.

Work that grows in step with its input gives a ratio near 10, and quadratic work one near 100.
"""

import gc
import io
import json
import logging
import random
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import leangraph
from leangraph import Fact, Limits, Link, Relation
from tests.benchmarks.graphs import ZipfGraph
from tests.support.postgres import Cluster, server_programs

FACTS, CHANGES, CHARACTERS = 1_000, 100, 30_000
_LIFTED = Limits(fact_chars=None, facts_per_entity=None, note_chars=None)


def _seconds(action):
    gc.collect()
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _entity_line(facts):
    entity = {"type": "entity", "name": "shop", "entityType": "app", "observations": facts}
    return json.dumps(entity, ensure_ascii=False) + "\n"


def _engram_chain(length):
    memories = (
        {"id": f"m{n}", "text": f"the port is {n}", "kind": "fact"}
        | ({"supersededBy": f"m{n + 1}"} if n + 1 < length else {})
        for n in range(length)
    )
    return "\n".join(map(json.dumps, memories))


def _chinese(size):
    return "".join(random.Random(1).choices([chr(0x4E00 + n) for n in range(300)], k=size))


# Each is a fact's text of about that many characters.
TEXTS = {
    "English": lambda n: "we deploy on Monday " * (n // 20),
    "digits": lambda n: "1" * n,
    "Latin accents": lambda n: "a" + "\u0301\u0316" * (n // 2),
    "Hebrew and Arabic marks": lambda n: "א" + "\u0651\u05b0" * (n // 2),
    "Chinese": _chinese,
    "angle brackets": lambda n: "<\u200b " * (n // 3),
    "starts of URLs and keys": lambda n: "a://b:sk-eyJ" * (n // 12),
}
# Each is a file's name, and its content of about that many characters.
FILES = {
    "one Markdown paragraph": ("a.md", lambda n: "we ship on Monday\n" * (n // 18)),
    "Markdown bullets": ("a.md", lambda n: "".join(f"- port {i}\n" for i in range(n // 12))),
    "a Markdown table": (
        "a.md",
        lambda n: "|a|b|\n|-|-|\n" + "".join(f"|port|{i}|\n" for i in range(n // 12)),
    ),
    "spaces in a Markdown heading": ("a.md", lambda n: f"#{' ' * n}\n- hats"),
    "backticks in Markdown": ("a.md", lambda n: "`" * n + " `\n- hats"),
    "blank lines": ("a.txt", lambda n: "a" + "\n" * n),
    "blank lines inside JSON": ("a.json", lambda n: '{"name":"a",' + "\n" * n + '"type":"entity"}'),
    "JSON records on one line": (
        "a.json",
        lambda n: "".join(_entity_line([f"port {i}"]).strip() for i in range(n // 80)),
    ),
    "damaged JSON lines": ("a.jsonl", lambda n: _entity_line(["a"]) + '{"name":"b\n' * (n // 11)),
    "engram's supersede chain": ("a.jsonl", lambda n: _engram_chain(n // 80)),
}


def readers(folder, times):
    """Yields the name and the seconds of each way in which text comes in."""
    size = CHARACTERS * times
    for name, make in TEXTS.items():
        with leangraph.open(":memory:", limits=_LIFTED) as graph:
            text = f"zebra {make(size)}"
            seconds = _seconds(lambda: (graph.remember(text), graph.context("zebra")))  # noqa: B023
        yield f"store and find one long fact: {name}", seconds
    for name, (file, make) in FILES.items():
        (folder / file).write_text(make(size), "utf-8")
        yield f"import {name}", _seconds(lambda path=folder / file: _import(path))
        if ".json" in file and "engram" not in name:
            yield f"open {name}", _seconds(lambda path=folder / file: _open(path))


def _import(path):
    # A quick refusal is as good an answer as a quick import.
    with leangraph.open(":memory:") as graph, suppress(leangraph.InputError):
        leangraph.import_from(graph, path)


def _open(path):
    with leangraph.open(path) as graph:
        graph.recall("port")


def whole_graph(new_location, folder, times):
    zipf = ZipfGraph(FACTS * times)
    file, location, query = zipf.write(folder / "zipf.jsonl"), new_location(), zipf.queries(1)[0]
    with leangraph.open(location) as graph:
        yield "import a graph", _seconds(lambda: leangraph.import_from(graph, file))
    with leangraph.open(location) as graph, leangraph.open(":memory:") as other:
        exported = io.BytesIO()
        steps = {
            "open and search": lambda: graph.recall(query),
            "search entities": lambda: graph.search_entities(query),
            "import it again": lambda: leangraph.import_from(graph, file),
            "export": lambda: leangraph.export_to(graph, exported),
            "import the export": lambda: leangraph.import_from(
                other, io.BytesIO(exported.getvalue())
            ),
            "export Markdown": lambda: leangraph.export_to(graph, io.BytesIO(), format="markdown"),
            "copy": lambda: leangraph.copy(location, new_location()),
            "index": graph.index,
            "stats": graph.stats,
            "doctor": graph.doctor,
            "duplicates": graph.duplicates,
            "compact": graph.compact,
            "undo the import": lambda: graph.undo(1),
        }
        yield from ((name, _seconds(step)) for name, step in steps.items())


def one_entity(new_location, _, times):
    count, zipf, rng = FACTS * times // 2, ZipfGraph(10), random.Random(1)
    texts = [zipf.sentence(rng) for _ in range(count)]
    with leangraph.open(new_location(), limits=_LIFTED) as graph:
        graph.create_entity("other", "app")
        steps = {
            "add": lambda: graph.create_entity("shop", "app", texts),
            "open": lambda: graph.open_entities(["shop"]),
            "duplicates": graph.duplicates,
            "rename": lambda: graph.update_entity("shop", new_name="store"),
            "merge": lambda: graph.merge_entities("store", "other"),
            "forget": lambda: graph.forget(*(fact.id for fact in graph.facts(limit=None))),
        }
        yield from ((f"one entity's facts: {name}", _seconds(step)) for name, step in steps.items())


def chains(new_location, _, times):
    count = FACTS * times // 4
    facts = [Fact(id=f"f{n}", entity="shop", text=f"port {n}") for n in range(count)]
    links = [Link(source=f"f{n}", type="supersedes", target=f"f{n - 1}") for n in range(1, count)]
    for order, ordered in (("oldest", links), ("newest", links[::-1])):
        with leangraph.open(new_location()) as graph:
            seconds = _seconds(lambda: graph.load([*facts, *ordered]))  # noqa: B023
            yield f"load a supersede chain, {order} first", seconds
            if order == "newest":
                yield "prune a supersede chain", _seconds(graph.prune)
    with leangraph.open(new_location()) as graph:
        spokes = [Fact(id=f"f{n}", entity=f"e{n}", text="a") for n in range(count)]
        graph.load([*spokes, *(Relation(subject="e0", type="a", object=f.entity) for f in spokes)])
        yield "follow one entity's relations", _seconds(lambda: graph.related("e0", depth=2))


def many_changes(new_location, _, times):
    count, location = CHANGES * times, new_location()
    with leangraph.open(location, limits=_LIFTED) as graph:
        writer = graph.using(session="writer")
        for n in range(count):
            writer.remember(f"port {n}", entity="shop")
        steps = {
            "history": lambda: graph.history(entity="shop", limit=count),
            "read the past": lambda: graph.as_of(1).stats(),
            "copy": lambda: leangraph.copy(location, new_location()),
            "purge one fact": lambda: graph.purge(graph.remember("x", entity="app").fact.id),
            "undo the session": lambda: graph.undo_session("writer"),
            "purge the entity": lambda: graph.purge("shop"),
        }
        yield from ((f"many Changes: {name}", _seconds(step)) for name, step in steps.items())
    with leangraph.open(new_location(), limits=_LIFTED) as graph:
        for n in range(count):
            graph.remember(f"port {n}", entity=f"e{n}")
        yield "many Changes: prune the history", _seconds(lambda: graph.prune_history(days=0))


def _measured(store, cluster, folder, times):
    folder = Path(tempfile.mkdtemp(dir=folder))
    if store == "text":
        return dict(readers(folder, times))

    def new_location():
        if store == "PostgreSQL":
            return cluster.new_location()
        name = "memory.db" if store == "SQLite" else "memory.jsonl"
        return str(Path(tempfile.mkdtemp(dir=folder), name))

    groups = (whole_graph, one_entity, chains, many_changes)
    return {name: s for group in groups for name, s in group(new_location, folder, times)}


def ratios(folder, stores=("text", "JSONL", "SQLite", "PostgreSQL")):
    """Yields each store with its rows: a name, and the seconds at one and at ten times the size."""
    logging.disable()
    with ExitStack() as stack:
        stack.callback(logging.disable, logging.NOTSET)
        for store in stores:
            if store == "PostgreSQL" and not server_programs():
                continue
            cluster = stack.enter_context(Cluster()) if store == "PostgreSQL" else None
            # The first run also imports modules, so the small size runs twice.
            first, second, large = (_measured(store, cluster, folder, n) for n in (1, 1, 10))
            yield store, [(name, min(first[name], second[name]), large[name]) for name in large]
