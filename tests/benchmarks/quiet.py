"""What all the hooks around a quiet tool call cost, beside a Python that only starts."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import leangraph
from leangraph._clients.events import DIALECTS, Moment
from leangraph._stores.team import paths
from tests.benchmarks.graphs import ZipfGraph
from tests.support import CLIENTS_FOLDERS, program

ROUNDS = 15
CALLS = {
    "Read": {"file_path": "app.py"},
    "Edit": {"file_path": "app.py", "old_string": "1", "new_string": "2"},
    "Bash": {"command": "git status && cat app.py | wc -l"},
}
GEMINI_TOOLS = {"Read": "read_file", "Edit": "replace", "Bash": "run_shell_command"}
# Each case has the client, the store's name, its facts, and the facts in the team's folder.
CASES = [
    ("claude-code", "m.jsonl", 100_000, 0),
    ("claude-code", "m.db", 10_000, 0),
    ("claude-code", "m.jsonl", 100, 1_000),
    ("claude-code", "m.jsonl", 100, 10_000),
    ("gemini", "m.jsonl", 100, 0),
]


def _fill(home, name, size, shared):
    (root := home / "shop").mkdir()
    subprocess.run(["git", "init", "-q", root], check=True)
    (root / "app.py").write_text("x = 1\n")
    with leangraph.open(home / name, root=root) as graph:
        leangraph.import_from(graph, ZipfGraph(size).write(home / "source.jsonl"))
        with graph.transaction() as tx:
            for n in range(100):
                (root / f"part{n}.py").write_text(f"size = {n}\n")
                before = [f"tool{n} --force", f"edit:gen{n}/**"] if n < 20 else []
                tx.remember(f"Part {n} has a size", cites=[f"part{n}.py:1"], before=before)
    if shared:
        paths.create(root / paths.NAME)
        with leangraph.open(root / paths.NAME) as team:
            leangraph.import_from(team, ZipfGraph(shared).write(home / "source.jsonl"))
    return root


def ratios(home, client, name, size, shared):
    """The bare Python's seconds, and each call's ratio to them. They take turns."""
    root, seconds = _fill(home, name, size, shared), defaultdict(list)
    env = {**os.environ, "HOME": str(home), "USERPROFILE": str(home)}
    env = {name: value for name, value in env.items() if name not in CLIENTS_FOLDERS}
    hook = [program("leangraph"), "hook", client, "--with-team", "--store", home / name]
    dialect = DIALECTS[client]
    runs = {"bare": [([sys.executable, "-c", "import json, sqlite3"], {})]}
    for label, arguments in CALLS.items():
        tool = GEMINI_TOOLS[label] if client == "gemini" else label
        call = {"session_id": "one", "tool_name": tool, "tool_input": arguments}
        runs[label] = [
            (hook, {**call, "hook_event_name": dialect.events[moment]})
            for moment in (Moment.BEFORE_TOOL, Moment.TOOL)
            if tool in dialect.matchers.get(moment, "").split("|")
        ]
        assert runs[label]
    for _ in range(ROUNDS):
        for label, steps in runs.items():
            start = time.perf_counter()
            for command, payload in steps:
                data = json.dumps(payload).encode()
                assert not subprocess.check_output(command, input=data, cwd=root, env=env)
            seconds[label].append(time.perf_counter() - start)
    bare, *others = map(statistics.median, seconds.values())
    return bare, [other / bare for other in others]


if __name__ == "__main__":
    print(f"| Client | Store | Facts | Team's facts | Python | {' | '.join(CALLS)} |")
    print(f"|{' --- |' * 8}")
    for client, name, size, shared in CASES:
        with tempfile.TemporaryDirectory() as folder:
            bare, each = ratios(Path(folder), client, name, size, shared)
        cells = [client, name, f"{size:,}", f"{shared:,}", f"{bare * 1000:.0f} ms"]
        print(f"| {' | '.join([*cells, *(f'{ratio:.1f}×' for ratio in each)])} |", flush=True)
