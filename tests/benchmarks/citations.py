"""Scores the check of cited facts, and prints the tables that docs/benchmarks.md holds."""

import argparse
import json
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import leangraph
from tests.support import SHARED

UNLIMITED = leangraph.Limits(fact_chars=None, facts_per_entity=None, refuse_credentials=False)
FILES, FILES_PER_FOLDER, FACTS_PER_ANSWER = 100_000, 50, 10


def rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]


def flagged(store, root):
    with leangraph.open(store, root=root) as graph:
        return {stale.fact.text for stale in graph.check().stale}


def answer(graph, question):
    return [hit.fact for hit in graph.recall(question, limit=FACTS_PER_ANSWER).hits]


def added_ms(store, root, question):
    """How much more processor time an answer takes with its facts checked than without."""
    medians = []
    for checked in (root, None):
        with leangraph.open(store, root=checked) as graph:
            times = []
            for _ in range(5):
                start = time.process_time()
                answer(graph, question)
                times.append(time.process_time() - start)
        medians.append(statistics.median(times))
    return (medians[0] - medians[1]) * 1_000


def line_is_gone(row, base, later):
    """The plain baseline: the cited line's text is no longer in the file."""
    line = (base / row["file"]).read_text("utf-8").split("\n")[row["line"] - 1].strip()
    path = later / row["file"]
    return not path.is_file() or line not in path.read_text("utf-8")


def score(labels, base, later, unrelated, store):
    facts = [row for row in rows(labels / "facts.jsonl") if row.get("file")]
    with leangraph.open(store, root=base, limits=UNLIMITED) as graph:
        for row in facts:
            graph.remember(
                row["text"], entity=row["entity"], cites=[f"{row['file']}:{row['line']}"]
            )
    stale = flagged(store, later)
    with leangraph.open(store, root=later) as graph:
        shown = [fact for row in facts for fact in answer(graph, row["text"])]
    differing = sum(bool(fact.doubt) != (fact.text in stale) for fact in shown)
    labelled = Counter(row["later"] for row in facts)
    found = Counter(row["later"] for row in facts if row["text"] in stale)
    plain = Counter(row["later"] for row in facts if line_is_gone(row, base, later))
    costs = [added_ms(store, later, row["text"]) for row in facts]
    return {
        "False facts flagged": f"{found['false']} of {labelled['false']}",
        "True facts flagged": f"{found['true']} of {labelled['true']}",
        "Baseline: false facts flagged": f"{plain['false']} of {labelled['false']}",
        "Baseline: true facts flagged": f"{plain['true']} of {labelled['true']}",
        "Flagged on unchanged code": len(flagged(store, base)),
        "Flagged in the other projects": sum(len(flagged(store, tree)) for tree in unrelated),
        "Marks in answers that differ from `check`": f"{differing} of {len(shown)}",
        "Added to an answer, median and most": (
            f"{statistics.median(costs):.0f} and {max(costs):.0f} ms"
        ),
    }


def uncited_alarms(graphs, trees, folder):
    """Real graphs of other projects, none of whose facts is about any of the trees."""
    alarms = 0
    for path in sorted(graphs.glob("*.jsonl")):
        if path.suffixes == [".jsonl"]:
            copy = folder / path.name
            copy.write_bytes(path.read_bytes())
            alarms += sum(len(flagged(copy, tree)) for tree in trees)
    print(f"Uncited facts of other projects flagged in {len(trees)} trees: {alarms}")


def large_tree(folder):
    root, store, paths = folder / "large", folder / "large.jsonl", []
    for n in range(FILES):
        path = root / f"src/package{n // 1_000}/part{n // FILES_PER_FOLDER}/module{n}.py"
        if n % FILES_PER_FOLDER == 0:
            path.parent.mkdir(parents=True)
        handlers = (f"def handle_{n}_{i}(request):\n    return reply(request)\n" for i in range(8))
        path.write_text(f"LIMIT_{n} = {n}\n{''.join(handlers)}")
        paths.append(path)
    cited = paths[:: FILES // FACTS_PER_ANSWER]
    with leangraph.open(store, root=root) as graph:
        for path in cited:
            graph.remember(f"The limit is {path.stem.removeprefix('module')}.", cites=[f"{path}:1"])
    print(f"{FILES:,} files, nothing changed: {added_ms(store, root, 'limit'):.1f} ms an answer")
    for deleted, renamed, edited, emptied in (cited[:4], cited[4:8]):
        deleted.unlink()
        renamed.rename(renamed.with_name("other.py"))
        edited.write_text(edited.read_text().replace(" = ", " = 1"))
        emptied.write_text("pass\n")
    print(f"8 of 10 cited files changed: {added_ms(store, root, 'limit'):.1f} ms an answer")
    start = time.perf_counter()
    stale = flagged(store, root)
    print(f"`check` flags {len(stale)} in {time.perf_counter() - start:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trees", type=Path, help="a folder with each release as PACKAGE-VERSION/")
    parser.add_argument("--data", type=Path, default=SHARED, help="the folder of the public data")
    args = parser.parse_args()
    projects = {}
    for labels in [*sorted((args.data / "projects").iterdir()), Path(__file__).parent / "maturin"]:
        source = json.loads((labels / "source.json").read_text("utf-8"))
        projects[labels] = [
            args.trees / f"{source['package']}-{source[v]}" for v in ("base", "later")
        ]
    trees = [tree for pair in projects.values() for tree in pair]
    if missing := [tree.name for tree in trees if not tree.is_dir()]:
        parser.error(f"{args.trees} lacks {', '.join(missing)}; see docs/benchmarks.md")
    with tempfile.TemporaryDirectory() as name:
        folder, columns = Path(name), []
        for labels, own in projects.items():
            unrelated = [tree for tree in trees if tree not in own]
            columns.append(score(labels, *own, unrelated, folder / f"{labels.name}.jsonl"))
        print(f"| | {' | '.join(labels.name for labels in projects)} |")
        print("|---" * (len(projects) + 1) + "|")
        for row in columns[0]:
            print(f"| {row} | {' | '.join(str(column[row]) for column in columns)} |")
        uncited_alarms(args.data / "graphs", trees, folder)
        large_tree(folder)


if __name__ == "__main__":
    main()
