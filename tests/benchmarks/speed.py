"""Times over stdio, each beside npm's reference server in the same run."""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import leangraph
from leangraph import HybridSearcher, LocalEmbedder
from leangraph._stores import disk
from leangraph._stores.jsonl.file_names import Layout
from leangraph.tools import Toolbox
from tests.benchmarks.graphs import ZipfGraph
from tests.benchmarks.stdio import StdioServer
from tests.support import CLIENTS_FOLDERS, program
from tests.support.reference import reference_command

OPERATIONS = ("search", "open", "add one fact")
_WARM_UP = 20
_BARE_SERVER = """
import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
async def run(server):
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())
anyio.run(run, Server("bare"))
"""


def _ours():
    return [program("leangraph-mcp")]


def _fresh(zipf, folder, name):
    shutil.rmtree(folder / name, ignore_errors=True)
    (folder / name).mkdir()
    return zipf.write(folder / name / "memory.jsonl")


def _with_journal(zipf, folder, name):
    path = _fresh(zipf, folder, name)
    with leangraph.open(path) as graph:
        graph.remember("first write", entity=zipf.name(0))
    return path


def calls(facts, folder):
    """Median milliseconds for each operation, and peak megabytes, by server: of three rounds."""
    rounds = [_round(facts, folder) for _ in range(3)]
    return {
        server: {row: statistics.median(one[server][row] for one in rounds) for row in rows}
        for server, rows in rounds[0].items()
    }


def _round(facts, folder):
    zipf, rng, count = ZipfGraph(facts), random.Random(1), 200 if facts < 50_000 else 60
    additions = [
        {"entityName": name, "contents": [zipf.sentence(rng)]} for name in zipf.names(count)
    ]
    work = {
        "search": ("search_nodes", [{"query": query} for query in zipf.queries(count + _WARM_UP)]),
        "open": ("open_nodes", [{"names": [name]} for name in zipf.names(count + _WARM_UP)]),
        "add one fact": ("add_observations", [{"observations": [one]} for one in additions]),
    }
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(StdioServer(command, _fresh(zipf, folder, name)))
            for name, command in (("reference", reference_command()), ("leangraph", _ours()))
        }
        results = {name: {} for name in servers}
        for operation, (tool, arguments) in work.items():
            # Reads take turns, so that the machine's changing speed affects both alike. Writes do
            # not, because our syncs would also wait for the reference's unsynced files.
            step = len(arguments) if tool == "add_observations" else _WARM_UP
            times = defaultdict(list)
            for at, (name, server) in product(range(0, len(arguments), step), servers.items()):
                times[name] += server.times_ms(tool, arguments[at : at + step])
            for name in servers:
                results[name][operation] = statistics.median(times[name][_WARM_UP:])
        return {name: {**results[name], "peak MB": servers[name].peak_mb()} for name in servers}


def disk_alone(facts, folder):
    """Milliseconds for the disk's part of a write: stage, journal and rename, each synced."""
    path, times = _fresh(ZipfGraph(facts), folder, "disk"), []
    data, staged = path.read_bytes(), path.with_name("staged")
    for _ in range(60):
        started = time.perf_counter()
        disk.write(staged, [data], None)
        disk.write(path.with_name("journal"), [b"x" * 300], None, append=True)
        disk.rename(staged, path)
        disk.sync_folder(path.parent)
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def handshake(facts, folder):
    """Seconds to the handshake: ours, then a server that is the SDK and nothing else."""
    path = _with_journal(ZipfGraph(facts), folder, "handshake")
    times = {"ours": [], "bare": []}
    for _ in range(15):
        for name, command in (("ours", _ours()), ("bare", [sys.executable, "-c", _BARE_SERVER])):
            with StdioServer(command, path) as server:
                times[name].append(server.handshake)
    return statistics.median(times["ours"]), statistics.median(times["bare"])


def other_process(facts, folder):
    """Milliseconds for a first search without a saved index, one with it, and one after a write."""
    zipf = ZipfGraph(facts)
    path, times = _with_journal(zipf, folder, "other"), []
    firsts = []
    for query in zipf.queries(6):
        with StdioServer(_ours(), path) as server:
            server.call("search_nodes", query=query)
            firsts.append(server.seconds * 1000)
    with StdioServer(_ours(), path) as server, leangraph.open(path) as graph:
        server.call("search_nodes", query=zipf.queries(1)[0])
        for n, name in enumerate(zipf.names(7)):
            graph.remember(f"written elsewhere zq{n}x", entity=name)
            assert f"zq{n}x" in server.call("search_nodes", query=f"zq{n}x").partition("›")[2]
            times.append(server.seconds)
    return firsts[0], statistics.median(firsts[1:]), statistics.median(times) * 1000


def batch(facts, folder):
    """Seconds for one `add_observations` call that puts all the facts on one entity."""
    zipf, rng = ZipfGraph(10), random.Random(facts)
    addition = {"entityName": zipf.name(0), "contents": [zipf.sentence(rng) for _ in range(facts)]}
    with leangraph.open(_fresh(zipf, folder, "batch")) as graph:
        started = time.perf_counter()
        reply = Toolbox().call(graph, "add_observations", {"observations": [addition]})
        assert not reply.is_error, reply
        return time.perf_counter() - started


def cold(facts, folder, *, semantic=False):
    """Seconds for a whole process, by case, and for the reference to start and search once."""
    zipf, rng = ZipfGraph(facts), random.Random(2)
    path, times = _with_journal(zipf, folder, "cold"), defaultdict(list)
    # The hook keeps its record in the home folder. The model stays where it is.
    home, cache = folder / "home", Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    home.mkdir(exist_ok=True)
    env = {"HF_HOME": str(cache / "huggingface"), **os.environ}
    env |= {"HOME": str(home), "USERPROFILE": str(home)}
    env = {name: value for name, value in env.items() if name not in CLIENTS_FOLDERS}
    options = ["--store", str(path), *["--semantic"] * semantic]

    def run(case, *arguments, input=b""):
        command, started = [program("leangraph"), *arguments, *options], time.perf_counter()
        done = subprocess.run(command, input=input, env=env, cwd=home, capture_output=True)
        times[case].append(time.perf_counter() - started)
        assert (done.returncode, done.stderr) == (0, b""), done.stderr
        return done.stdout

    queries = zipf.queries(30)[::2]
    if semantic:
        with leangraph.open(path, searcher=HybridSearcher(LocalEmbedder())) as graph:
            graph.recall(queries[0])  # This embeds the facts, as `setup` does.
    for query in queries[:3]:
        Layout(path).index.unlink(missing_ok=True)
        run("`context`, with no saved index", "context", query)
    for query in queries:
        assert run("`context`", "context", query).startswith(b"<memory>"), query
        event = {"hook_event_name": "UserPromptSubmit", "prompt": query, "cwd": str(home)}
        run("`hook`", "hook", "claude-code", input=json.dumps(event).encode())
        with StdioServer(reference_command(), path) as server:
            server.call("search_nodes", query=query)
            times["reference"].append(server.handshake + server.seconds)
    with leangraph.open(path) as graph:
        for n, name in enumerate(zipf.names(len(queries))):
            graph.remember(text := f"zq{n}x {zipf.sentence(rng)}", entity=name)
            assert text.encode() in run("`context`, just after a write", "context", f"zq{n}x")
    return {case: statistics.median(seconds) for case, seconds in times.items()}
