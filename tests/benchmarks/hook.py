"""Scores the whole `leangraph hook` command on projects with labelled prompts.

A project's facts go into a new store, under its scope. Each prompt then goes to a new process as
the first prompt of a new conversation, with no brief before it. The facts that were shown are read
from `leangraph hook-log`.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import leangraph
from leangraph._project.identity import find_project
from tests.support import SHARED, program


def _rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def score(data, folder, *, semantic):
    """The counts for one project, and the seconds that each prompt took."""
    home, project, store = folder / "home", folder / data.name, folder / "memory.jsonl"
    for path in (home, project):
        path.mkdir()
    searcher = leangraph.HybridSearcher(leangraph.LocalEmbedder()) if semantic else None
    with leangraph.open(store, searcher=searcher) as graph:
        view, ids = graph.using(scope=find_project(project).scope), {}
        for row in _rows(data / "facts.jsonl"):
            ids[row["id"]] = view.remember(
                row["text"], entity=row["entity"], kind=row["kind"]
            ).fact.id
        graph.recall("anything")  # This embeds the facts, as `setup` does.
    # The hook's record goes into a home folder of its own, while the model stays where it is.
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    env = {"HF_HOME": str(cache / "huggingface"), **os.environ}
    env |= {"HOME": str(home), "USERPROFILE": str(home), "LEANGRAPH_STORE": str(store)}

    def run(*arguments, input=""):
        command = [program("leangraph"), *arguments]
        done = subprocess.run(command, input=input, env=env, capture_output=True, encoding="utf-8")
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout

    prompts, seconds = _rows(data / "prompts.jsonl"), []
    options = [
        "--timeout",
        "300",
        *["--semantic"] * semantic,
    ]  # A busy machine must not score less.
    for number, row in enumerate(prompts):
        event = {"hook_event_name": "UserPromptSubmit", "prompt": row["prompt"]}
        event |= {"session_id": str(number), "cwd": str(project)}
        start = time.perf_counter()
        run("hook", "claude-code", *options, input=json.dumps(event))
        seconds.append(time.perf_counter() - start)
    log = json.loads(run("hook-log", "--json", "--limit", str(len(prompts))))
    given = {int(a["conversation"]): {fact["id"] for fact in a["facts"]} for a in log["answers"]}
    counts = Counter(tokens=log["tokens"], prompts=len(prompts))
    for number, row in enumerate(prompts):
        shown, needed = given.get(number, set()), {ids[name] for name in row["needs"]}
        counts.update(shown=len(shown), wanted=len(shown & needed))
        if needed:
            counts.update(needy=1, answered=int(bool(shown & needed)))
        else:
            counts.update(ordinary=1, silent=int(not shown))
    return counts, seconds


def _cells(counts, seconds):
    def share(part, whole):
        return f"{counts[part] / max(1, counts[whole]):.0%} ({counts[part]} of {counts[whole]})"

    return [
        share("answered", "needy"),
        share("silent", "ordinary"),
        share("wanted", "shown"),
        f"{counts['tokens'] / counts['prompts']:.0f}",
        f"{statistics.median(seconds):.2f}",
    ]


def table(data):
    """The rows of a table with each project and their sum, by words and with embeddings."""
    yield [
        "",
        "Prompts that need a fact, and get one",
        "Ordinary prompts that get nothing",
        "Facts shown that were needed",
        "Tokens a prompt",
        "Median seconds",
    ]
    for method, semantic in (("By words", False), ("With embeddings", True)):
        total, times = Counter(), []
        for path in sorted((data / "projects").glob("*/prompts.jsonl")):
            with tempfile.TemporaryDirectory() as folder:
                counts, seconds = score(path.parent, Path(folder), semantic=semantic)
            total, times = total + counts, times + seconds
            yield [f"{method}: {path.parent.name}", *_cells(counts, seconds)]
        yield [f"{method}: all", *_cells(total, times)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED, help="the folder of the public data")
    for number, row in enumerate(table(parser.parse_args().data)):
        print(f"| {' | '.join(row)} |" + f"\n|{' --- |' * len(row)}" * (number == 0), flush=True)
