"""Times over stdio, each beside npm's reference server in the same run."""

import random
import shutil
import statistics
import subprocess
import sys
import time

import leangraph
from leangraph._stores import disk
from leangraph.tools import Toolbox
from tests.benchmarks.graphs import ZipfGraph
from tests.benchmarks.stdio import StdioServer
from tests.support import program
from tests.support.reference import reference_command

OPERATIONS = ("search", "open", "add one fact")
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
        "search": ("search_nodes", [{"query": query} for query in zipf.queries(count + 20)]),
        "open": ("open_nodes", [{"names": [name]} for name in zipf.names(count + 20)]),
        "add one fact": ("add_observations", [{"observations": [one]} for one in additions]),
    }
    results = {}
    for name, command in (("reference", reference_command()), ("leangraph", _ours())):
        with StdioServer(command, _fresh(zipf, folder, name)) as server:
            results[name] = {}
            for operation, (tool, arguments) in work.items():
                server.median_ms(tool, arguments[:20])  # Both servers warm up.
                results[name][operation] = server.median_ms(tool, arguments[20:])
            results[name]["peak MB"] = server.peak_mb()
    return results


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
    """Milliseconds for a server's first search, and for one just after another process wrote."""
    zipf = ZipfGraph(facts)
    path, times = _with_journal(zipf, folder, "other"), []
    with StdioServer(_ours(), path) as server, leangraph.open(path) as graph:
        server.call("search_nodes", query=zipf.queries(1)[0])
        first = server.seconds
        for n, name in enumerate(zipf.names(7)):
            graph.remember(f"written elsewhere zq{n}x", entity=name)
            assert f"zq{n}x" in server.call("search_nodes", query=f"zq{n}x").partition("›")[2]
            times.append(server.seconds)
    return first * 1000, statistics.median(times) * 1000


def batch(facts, folder):
    """Seconds for one `add_observations` call that puts all the facts on one entity."""
    zipf, rng = ZipfGraph(10), random.Random(facts)
    addition = {"entityName": zipf.name(0), "contents": [zipf.sentence(rng) for _ in range(facts)]}
    with leangraph.open(_fresh(zipf, folder, "batch")) as graph:
        started = time.perf_counter()
        reply = Toolbox().call(graph, "add_observations", {"observations": [addition]})
        assert not reply.is_error, reply
        return time.perf_counter() - started


def inject(facts, folder):
    """Seconds for a whole `leangraph inject`, and for the reference to start and search once."""
    zipf = ZipfGraph(facts)
    path, ours, theirs = _with_journal(zipf, folder, "inject"), [], []
    for query in zipf.queries(30)[::2]:
        started = time.perf_counter()
        command = [program("leangraph"), "inject", "--store", str(path), query]
        block = subprocess.run(
            command, capture_output=True, check=True, stdin=subprocess.DEVNULL
        ).stdout
        ours.append(time.perf_counter() - started)
        assert block.startswith(b"<memory>"), query
        with StdioServer(reference_command(), path) as server:
            server.call("search_nodes", query=query)
            theirs.append(server.handshake + server.seconds)
    return statistics.median(ours), statistics.median(theirs)
