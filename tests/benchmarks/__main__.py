"""Runs the benchmarks, and prints the tables that docs/benchmarks.md holds."""

import argparse
import runpy
import statistics
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import leangraph
from tests.benchmarks import (
    assistants,
    filters,
    past_cost,
    past_ranking,
    quality,
    ranking,
    scaling,
    speed,
    team,
    tokens,
    weights,
)
from tests.benchmarks.stdio import StdioServer
from tests.support import SHARED
from tests.support.reference import NOT_INSTALLED, reference_command

SIZES = (1_000, 10_000, 100_000)


def table(*rows):
    header, *body = rows
    for row in (header, ["---"] * len(header), *body):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)


def run_quality(args, folder):
    paths = quality.real_graphs(args.data, folder)

    def scores(searcher=None):
        graphs = {name: leangraph.open(path, searcher=searcher) for name, path in paths.items()}
        ask = quality.asker(graphs, "search_nodes")
        rows = _lookup_rows(args.data, ask)
        rows['Unrelated questions answered "nothing known"'] = f"{quality.declined(ask):.0%}"
        return rows

    hybrid = leangraph.HybridSearcher(leangraph.LocalEmbedder())
    columns = {"By words": scores(), "With embeddings": scores(hybrid)}
    with ExitStack() as stack:
        servers = {
            n: stack.enter_context(StdioServer(reference_command(), p)) for n, p in paths.items()
        }
        columns["Reference server"] = _lookup_rows(
            args.data, lambda n, q: servers[n].call("search_nodes", query=q)
        )
    table(
        ["", *columns],
        *([row, *(c.get(row, "") for c in columns.values())] for row in columns["By words"]),
    )


def _searchers():
    return {
        "By words": None,
        "With embeddings": leangraph.HybridSearcher(leangraph.LocalEmbedder()),
    }


def run_ranking(args, folder):
    table(*past_ranking.rows(args.data, folder))
    table(*ranking.rows(args.data, leangraph.LocalEmbedder()))


def run_weights(args, _):
    table(*weights.rows(args.data, leangraph.LocalEmbedder()))


def run_context(args, _):
    columns = {}
    by_cosine = partial(ranking.by_cosine, leangraph.LocalEmbedder())
    for name, searcher in _searchers().items():
        held = assistants.preferences_held(assistants.preference_users(args.data, searcher))
        plainly = assistants.preferences_held_plainly(
            assistants.preference_users(args.data, None),
            by_cosine if searcher else ranking.by_full_text,
        )
        columns[name] = {
            "A request brings up the preference that it would break": f"{held:.0%}",
            "… with FTS5, or plain cosine": f"{plainly:.0%}",
            **assistants.corrections(args.data, searcher),
        }
    rows = columns["By words"]
    table(["", *columns], *([row, *(column[row] for column in columns.values())] for row in rows))


def _lookup_rows(data, ask):
    found, asked = quality.answered(data, ask)
    return {
        f"Look-ups answered, of {asked.total()}": found.total(),
        **{f"… {style}, of {count}": found[style] for style, count in asked.items()},
    }


def run_tokens(args, folder):
    path, counters = quality.real_graphs(args.data, folder)["logreport"], tokens.counters()
    with StdioServer(reference_command(), path) as reference:
        answers = tokens.answers(path, reference)
    rows = (
        [asked, *(f"{statistics.mean(map(count, texts)):,.0f}" for count in counters.values())]
        for asked, texts in answers.items()
    )
    table(["Tokens", *counters], *rows)
    budgeted = list(tokens.budgeted(args.data, quality.real_graphs(args.data, folder)))
    table(
        [f"Of {len(budgeted)} answers", "Fit their budget", "Median count, of the estimate"],
        *(
            [name, *(f"{x:.1%}" for x in tokens.honesty(budgeted, c))]
            for name, c in counters.items()
        ),
    )


def run_speed(args, folder):
    results = {size: speed.calls(size, folder) for size in SIZES}

    def cell(size, row):
        ours, theirs = (results[size][server][row] for server in ("leangraph", "reference"))
        digits = 0 if row == "peak MB" else 2 if ours < 10 else 1
        return f"{ours:.{digits}f} / {theirs:.{digits}f}: **{theirs / ours:.2f}×**"

    header = ["Ours / reference", *(f"{size:,} facts" for size in SIZES)]
    rows = {**{f"{row}, ms": row for row in speed.OPERATIONS}, "peak memory, MB": "peak MB"}
    table(
        header,
        *([label, *(cell(size, row) for size in SIZES)] for label, row in rows.items()),
        ["the disk's part of our add, ms", *(f"{speed.disk_alone(n, folder):.2f}" for n in SIZES)],
    )
    speed.batch(100, folder)  # The first write imports modules.
    small, large = (speed.batch(size, folder) for size in (1_000, 10_000))
    unindexed, first, later = speed.other_process(100_000, folder)
    handshakes = {size: speed.handshake(size, folder) for size in (SIZES[0], SIZES[-1])}
    table(
        ["", "Measured", "Beside"],
        *(
            [f"Handshake at {size:,} facts", f"{own:.2f} s", f"{bare:.2f} s, a bare SDK server"]
            for size, (own, bare) in handshakes.items()
        ),
        [
            "A server's first search, 100,000 facts",
            f"{first:,.0f} ms",
            f"{unindexed:,.0f} ms, with no saved index",
        ],
        [
            "Search after another process's write, 100,000 facts",
            f"{later:,.0f} ms",
            f"{first:,.0f} ms, the first search",
        ],
        ["One batch of 10,000 facts", f"{large:.2f} s", f"{small:.2f} s, one of 1,000"],
    )
    if args.plot:
        plot(results, args.plot)


def run_cold(args, folder):
    results = {f"{size:,} facts": speed.cold(size, folder) for size in SIZES}
    results["10,000, with embeddings"] = speed.cold(10_000, folder, semantic=True)
    theirs = [times.pop("reference") for times in results.values()]

    def cells(case):
        ours = (times[case] for times in results.values())
        return (f"{a:.2f}: **{a / b:.2f}×**" for a, b in zip(ours, theirs, strict=True))

    table(
        ["A whole process, s", *results],
        ["The reference's start and one search", *(f"{seconds:.2f}" for seconds in theirs)],
        *([case, *cells(case)] for case in next(iter(results.values()))),
    )


def run_scaling(args, folder):
    for store, rows in scaling.ratios(folder):
        table(
            [f"Scaling: {store}", "1×, ms", "10×, ms", "Ratio"],
            *(
                [name, f"{small * 1e3:,.1f}", f"{large * 1e3:,.1f}", f"{large / small:.0f}"]
                for name, small, large in rows
            ),
        )


def run_team(args, folder):
    table(
        ["A team's files, ms", "1,000 facts", "10,000 facts", "Ratio"],
        *(
            [name, f"{small * 1e3:.1f}", f"{large * 1e3:.1f}", f"{large / small:.1f}"]
            for name, small, large in team.medians(folder)
        ),
    )


def run_filters(args, folder):
    table(*filters.rows(folder))


def run_past(args, folder):
    table(*past_cost.rows(args.data, folder))


def plot(results, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3), layout="constrained")
    for axes, operation in zip(figure.subplots(1, 3, sharey=True), speed.OPERATIONS, strict=True):
        for server, colour in (("reference", "#8a8f98"), ("leangraph", "#1a7f64")):
            axes.loglog(
                SIZES,
                [results[s][server][operation] for s in SIZES],
                "o-",
                color=colour,
                label=server,
            )
        axes.set(title=operation, xlabel="facts")
        axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
        axes.yaxis.set_major_formatter("{x:g}")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("median, ms (lower is better)")
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, dpi=130)


def main():
    if sys.argv[1:2] in (["citations"], ["databases"], ["hook"], ["quiet"]):
        runpy.run_module(f"tests.benchmarks.{sys.argv.pop(1)}", run_name="__main__")
        return
    parts = {
        "quality": run_quality,
        "ranking": run_ranking,
        "weights": run_weights,
        "context": run_context,
        "tokens": run_tokens,
        "speed": run_speed,
        "cold": run_cold,
        "scaling": run_scaling,
        "team": run_team,
        "filters": run_filters,
        "past": run_past,
    }
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="`citations`, `databases`, `hook` and `quiet` run alone, with their own options.",
    )
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; default: all of them"
    )
    parser.add_argument("--data", type=Path, default=SHARED, help="the folder of the public data")
    parser.add_argument("--plot", type=Path, help="where to save the speed plot")
    args = parser.parse_args()
    chosen = args.parts or list(parts)
    if unknown := set(chosen) - parts.keys():
        parser.error(f"no part {min(unknown)}")
    if {"quality", "tokens", "speed"} & set(chosen) and not reference_command():
        parser.error(NOT_INSTALLED)
    if (
        set(chosen) - {"speed", "scaling", "team", "filters"}
        and not (args.data / "graphs").is_dir()
    ):
        parser.error(f"the public data is not at {args.data}; see docs/benchmarks.md")
    for part in chosen:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](args, Path(folder))


main()
