"""Measures the SQLite and PostgreSQL stores, and prints the tables of docs/benchmarks.md.

    python -m tests.benchmarks.databases [--only sqlite|postgres|meaning] [--keep FOLDER]

It exits with 1 if a target is missed.
"""

import argparse
import multiprocessing
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from pathlib import Path

import leangraph
from tests.benchmarks.graphs import ZipfGraph
from tests.benchmarks.stdio import StdioServer
from tests.support import program
from tests.support.postgres import NOT_INSTALLED, Cluster, server_programs
from tests.support.reference import NOT_INSTALLED as NO_REFERENCE
from tests.support.reference import reference_command
from tests.support.slow_link import SlowLink

SIZES = (10_000, 100_000, 1_000_000)
_SHARED_SIZE = 100_000
_CALLS, _WARM_UP, _PROMPTS = 200, 20, 21
_LOAD_SECONDS, _CLIENTS, _NAMESPACE_SIZE = 10, 8, 2_000
_LATENCY, _FAR_CALLS = 0.005, 30
# A child's peak starts at its parent's size, so a small process has to start it.
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def _source(facts, folder):
    path = folder / f"{facts}.jsonl"
    return path if path.exists() else ZipfGraph(facts).write(path)


def _import(source, location):
    """Seconds and peak megabytes of `leangraph import`."""
    started = time.perf_counter()
    command = [program("leangraph"), "import", "--store", str(location), str(source)]
    peak = int(subprocess.check_output([sys.executable, "-S", "-c", _PEAK, *command, "--quiet"]))
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - started, megabytes


def _timed(server, tool, calls):
    """Milliseconds for each call after the warm-up."""
    return server.times_ms(tool, calls)[_WARM_UP:]


def _queries(zipf, count=_CALLS):
    return [{"query": query} for query in zipf.queries(count + _WARM_UP)]


def _p95(times):
    return statistics.quantiles(times, n=20)[-1]


def _reads(zipf, location):
    with StdioServer([program("leangraph-mcp")], location) as server:
        searches = _timed(server, "search_nodes", _queries(zipf))
        recalls = _timed(server, "recall", _queries(zipf))
        opens = _timed(server, "open_nodes", [{"names": [name]} for name in zipf.names(_CALLS)])
        return {
            "search, ms": statistics.median(searches),
            "search, 95th percentile, ms": _p95(searches),
            "recall, ms": statistics.median(recalls),
            "open an entity, ms": statistics.median(opens),
            "server's peak memory, MB": server.peak_mb(),
        }


def _writes(stores):
    """Median milliseconds for `remember`. The stores take turns, so noise hits them alike."""
    times = {facts: [] for facts in stores}
    with ExitStack() as stack:
        graphs = {facts: stack.enter_context(leangraph.open(p)) for facts, p in stores.items()}
        zipfs = {facts: ZipfGraph(facts) for facts in stores}
        # A kept store has the earlier runs' facts, and a repeat would write nothing.
        rng = random.Random(max(graph.revision for graph in graphs.values()))
        for _ in range(_CALLS):
            for facts, zipf in zipfs.items():
                text, name = zipf.sentence(rng), zipf.name(rng.randrange(zipf.entities))
                started = time.perf_counter()
                assert graphs[facts].remember(text, entity=name).created
                times[facts].append((time.perf_counter() - started) * 1000)
    return {facts: statistics.median(taken) for facts, taken in times.items()}


def _injects(stores, empty):
    """Median milliseconds for a whole `leangraph inject`, by size; 0 is the empty store."""
    prompts = {}
    for facts in stores:
        zipf, rng = ZipfGraph(facts), random.Random(3)
        numbers = [rng.randrange(zipf.entities) for _ in range(_PROMPTS)]
        # As a person asks: some of a fact's words, among others that the store has never seen.
        topics = (" ".join(zipf.facts_of(number)[0].split()[:6]) for number in numbers)
        prompts[facts] = [f"please explain how the {topic} works" for topic in topics]
    prompts[0] = prompts[max(stores)]
    times = {facts: [] for facts in prompts}
    for turn in range(_PROMPTS):
        for facts, path in {0: empty, **stores}.items():
            command = [program("leangraph"), "inject", "--store", str(path), prompts[facts][turn]]
            started = time.perf_counter()
            done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
            times[facts].append(((time.perf_counter() - started) * 1000, bool(done.stdout)))
            assert not done.stderr, done.stderr
    for facts in stores:
        assert sum(found for _, found in times[facts]) > _PROMPTS / 2, "inject found too little"
    return {facts: statistics.median(ms for ms, _ in taken) for facts, taken in times.items()}


def sqlite(folder, sizes):
    """Print the figures and the targets, and return whether all are met."""
    stores = {facts: folder / f"{facts}.db" for facts in sizes}
    figures = {facts: {} for facts in sizes}
    for facts, path in stores.items():
        kept = path.with_suffix(".import")
        if not kept.exists():
            kept.write_text(" ".join(map(str, _import(_source(facts, folder), path))))
        seconds, megabytes = map(float, kept.read_text().split())
        figures[facts] = {
            "import, s": seconds,
            "import's peak memory, MB": megabytes,
            "file, MB": path.stat().st_size / 2**20,
            **_reads(ZipfGraph(facts), path),
        }
    with leangraph.open(empty := folder / "empty.db") as graph:
        graph.undo(graph.remember("a store with its tables and no facts").revision)
    writes, injects = _writes(stores), _injects(stores, empty)
    for facts in sizes:
        figures[facts] |= {"write one fact, ms": writes[facts], "`inject`, ms": injects[facts]}
    _table("SQLite", {f"{facts:,} facts": column for facts, column in figures.items()})

    with StdioServer(reference_command(), _source(_SHARED_SIZE, folder)) as server:
        calls = _queries(ZipfGraph(_SHARED_SIZE), 40)
        theirs = statistics.median(_timed(server, "search_nodes", calls))
    most, least = max(sizes), min(sizes)
    large = figures[most]
    memory = max(large["import's peak memory, MB"], large["server's peak memory, MB"])
    targets = [
        (f"A write, against one at {least:,} facts", writes[most] / writes[least], 2, "×"),
        (
            f"A search, against the reference server's at {_SHARED_SIZE:,} ({theirs:.0f} ms)",
            large["search, ms"] / theirs,
            1 / 3,
            "×",
        ),
        ("Peak memory, serving or importing", memory, 200, " MB"),
        (
            f"`inject`, against an empty store ({injects[0]:.0f} ms)",
            injects[most] / injects[0],
            2,
            "×",
        ),
    ]
    print(f"| At {most:,} facts | Measured | Target |\n|---|--:|--:|")
    for name, value, bound, unit in targets:
        missed = "" if value <= bound else " (missed)"
        print(f"| {name} | {value:.3g}{unit}{missed} | ≤ {bound:.3g}{unit} |")
    print(flush=True)
    return all(value <= bound for _, value, bound, _ in targets)


def _from_afar(cluster, location, zipf):
    """Each call's round trips, and its time when the server's every answer is delayed."""
    rng, words = random.Random(5), zipf.queries(_FAR_CALLS + 5)
    questions = [f"what about the {some}" for some in words]
    rows = {
        "`search_nodes`, English": [("search_nodes", {"query": query}) for query in questions],
        "`search_nodes`, no clear language": [("search_nodes", {"query": some}) for some in words],
        "`recall`, English": [("recall", {"query": query}) for query in questions],
        "`add_observations`": [("add_observations", _addition(zipf, rng)) for _ in words],
    }
    columns = {"Round trips": {}, "ms": {}}
    with (
        SlowLink(cluster.port, _LATENCY) as link,
        StdioServer([program("leangraph-mcp"), "--no-brief"], link.url(location)) as server,
    ):
        for name, calls in rows.items():
            trips, times = [], []
            for tool, arguments in calls:
                before = link.round_trips
                server.call(tool, **arguments)
                trips.append(link.round_trips - before)
                times.append(server.seconds * 1000)
            columns["Round trips"][name] = statistics.median(trips[5:])
            columns["ms"][name] = statistics.median(times[5:])
    return columns


def _addition(zipf, rng):
    name = zipf.name(rng.randrange(zipf.entities))
    return {"observations": [{"entityName": name, "contents": [zipf.sentence(rng)]}]}


def _writes_a_second(zipf, location, namespaces):
    """Each namespace given has a server process, which is asked again as soon as it answers."""

    def keep_busy(server, rng):
        calls, end = 0, time.perf_counter() + _LOAD_SECONDS
        while time.perf_counter() < end:
            server.call("add_observations", **_addition(zipf, rng))
            calls += 1
        return calls

    def start(namespace):
        command = [program("leangraph-mcp"), "--no-brief", "--namespace", namespace]
        server = stack.enter_context(StdioServer(command, location))
        _timed(server, "search_nodes", _queries(zipf, 0)[:3])
        return server

    with ExitStack() as stack, ThreadPoolExecutor(len(namespaces)) as threads:
        servers = list(map(start, namespaces))
        generators = [random.Random(100 * len(servers) + n) for n in range(len(servers))]
        return sum(threads.map(keep_busy, servers, generators)) / _LOAD_SECONDS


def _keep_writing(location, namespace, in_transaction, everyone_ready):
    zipf, rng = ZipfGraph(_NAMESPACE_SIZE), random.Random()  # A repeat would write nothing.
    with leangraph.open(location, namespace=namespace) as graph:
        graph.recall(zipf.queries(1)[0])
        everyone_ready.wait()
        calls, end = 0, time.perf_counter() + _LOAD_SECONDS
        while time.perf_counter() < end:
            with graph.transaction() if in_transaction else nullcontext(graph) as target:
                target.remember(zipf.sentence(rng), entity=zipf.name(rng.randrange(zipf.entities)))
            calls += 1
    return calls


def _library_writes_a_second(location, namespaces, in_transaction):
    """Each namespace has a process that calls `remember`. In a transaction, that gives no hints."""
    with multiprocessing.Manager() as manager, multiprocessing.Pool(len(namespaces)) as pool:
        ready = manager.Barrier(len(namespaces))
        work = [(location, namespace, in_transaction, ready) for namespace in namespaces]
        return sum(pool.starmap(_keep_writing, work, chunksize=1)) / _LOAD_SECONDS


def postgres(folder, facts):
    """Print the figures."""
    with Cluster(durable=True) as cluster:
        location = cluster.new_database()
        seconds, _ = _import(_source(facts, folder), location)
        cluster.sql("VACUUM ANALYZE", url=location)
        [(size,)] = cluster.sql("SELECT pg_database_size(current_database())", url=location)
        print(f"The import took {seconds:.0f} s, and the database {size / 2**20:.0f} MB.\n")
        title = f"PostgreSQL, {facts:,} facts, {_LATENCY * 1000:g} ms away"
        _table(title, _from_afar(cluster, location, ZipfGraph(facts)))
        namespaces = [f"user{number}" for number in range(_CLIENTS)]
        for namespace in namespaces:
            with leangraph.open(location, namespace=namespace) as graph:
                leangraph.import_from(graph, _source(_NAMESPACE_SIZE, folder))
        zipf = ZipfGraph(_NAMESPACE_SIZE)
        rates = {
            f"{len(some)} at once": {
                "`add_observations`": _writes_a_second(zipf, location, some),
                "`remember`": _library_writes_a_second(location, some, in_transaction=False),
                "`remember` in a transaction": _library_writes_a_second(
                    location, some, in_transaction=True
                ),
            }
            for some in (namespaces[:1], namespaces)
        }
        _table("Writes a second", rates)


def meaning(folder, facts):
    """Print the figures, and return whether the index finds enough."""
    from tests.benchmarks import vectors  # It needs numpy.

    with Cluster() as cluster:
        for setting in ("maintenance_work_mem", "shared_buffers"):
            cluster.sql(f"ALTER SYSTEM SET {setting} = '{max(1, 4 * facts // 10**6)}GB'")
        cluster.sql("ALTER SYSTEM SET max_parallel_maintenance_workers = 0")
        cluster.stop()
        cluster.start()
        return vectors.measure(cluster, folder, facts) >= 0.95


def _table(title, columns):
    print(f"| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for row in next(iter(columns.values())):
        values = (column[row] for column in columns.values())
        cells = " | ".join(f"{value:,.{value < 20:d}f}" for value in values)
        print(f"| {row[0].upper()}{row[1:]} | {cells} |")
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", choices=["sqlite", "postgres", "meaning"])
    parser.add_argument("--facts", type=int, default=_SHARED_SIZE, help="the size in PostgreSQL")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, metavar="FACTS")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep and reuse SQLite stores")
    args = parser.parse_args()
    if args.only in (None, "sqlite") and not reference_command():
        parser.error(NO_REFERENCE)
    if args.only != "sqlite" and not server_programs():
        parser.error(NOT_INSTALLED)
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        met = args.only not in (None, "sqlite") or sqlite(folder, args.sizes)
        if args.only in (None, "postgres"):
            postgres(folder, args.facts)
        if args.only in (None, "meaning"):
            met = meaning(Path(temporary), args.facts) and met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
