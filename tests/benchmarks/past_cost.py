"""What indexing and searching earlier conversations cost, in processes with a home of their own."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import time
from itertools import count

from tests.benchmarks.databases import _PEAK
from tests.support import program

_PARSE = """
import json, pathlib, time
paths, started = list(pathlib.Path.home().glob(".c*/**/*.jsonl")), time.process_time()
for path in paths:
    with path.open("rb") as file:
        for line in file:
            try:
                json.loads(line)
            except ValueError:
                pass
print(time.process_time() - started)
"""
_INDEX = """
import time
from leangraph._past.index import Index
started = time.process_time()
with Index() as index:
    assert index.update().messages
print(time.process_time() - started)
"""
_ID = re.compile(rb"[0-9a-f]{8}(?=-[0-9a-f]{4}-)")


def _run(home, *command, cwd=None):
    moved = ("CLAUDE_", "CODEX_", "COPILOT_", "GEMINI_", "XDG_", "LEANGRAPH_", "MEMORY_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(moved)}
    env |= {"HOME": str(home), "USERPROFILE": str(home)}
    return subprocess.run(command, env=env, cwd=cwd or home, capture_output=True, check=True).stdout


def _copy(data, number):
    """The same words, said in other conversations in another year."""
    data = re.sub(rb'(?<="timestamp":")\d{4}', lambda m: b"%d" % (int(m[0]) + number), data)
    return _ID.sub(lambda m: b"%08x" % (int(m[0], 16) ^ number), data)


def _home(files, folder, copies):
    work = (folder / "work").as_posix().encode()
    for number in range(copies):
        for name, data in files.items():
            path = folder / _copy(name.encode(), number).decode()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_copy(data, number).replace(b"/home/dev/work", work))
    (folder / "work" / "context-evaluator").mkdir(parents=True)
    return folder


def _indexing(home):
    rounds = []
    for _ in range(3):
        shutil.rmtree(home / ".leangraph", ignore_errors=True)
        rounds.append([float(_run(home, sys.executable, "-c", code)) for code in (_INDEX, _PARSE)])
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]


def _peak(files, home, megabytes):
    """Peak megabytes while indexing one file of about this size."""
    path = home / ".claude" / "projects" / "large" / "large.jsonl"
    path.parent.mkdir(parents=True)
    real = [data for name, data in files.items() if name.startswith(".claude")]
    with path.open("wb") as file:
        for data in (_copy(data, number) for number in count() for data in real):
            if file.tell() > megabytes * 10**6:
                break
            file.write(data)
    peak = _run(home, sys.executable, "-S", "-c", _PEAK, sys.executable, "-c", _INDEX).split()[-1]
    shutil.rmtree(home)
    return int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def _cold(data, folder, homes):
    """Median seconds of `search`, and of `past` in each home, for the largest project."""
    store = shutil.copy(data / "graphs" / "logreport.jsonl", folder)
    lines = (data / "conversations" / "questions.jsonl").read_text("utf-8").splitlines()
    cases = [(homes[0], "search", "--store", store), *((home, "past") for home in homes)]
    times = [[] for _ in cases]
    for line in lines[::3]:
        for seconds, (home, *command) in zip(times, cases, strict=True):
            started, cwd = time.perf_counter(), home / "work" / "context-evaluator"
            _run(home, program("leangraph"), *command, json.loads(line)["question"], cwd=cwd)
            seconds.append(time.perf_counter() - started)
    return map(statistics.median, times)


def rows(data, folder):
    with tarfile.open(data / "conversations" / "home.tar.xz") as archive:
        files = {
            m.name[m.name.index(".c") :]: archive.extractfile(m).read()
            for m in archive
            if m.name.endswith(".jsonl")
        }
    homes = [_home(files, folder / f"home{copies}", copies) for copies in (1, 10)]
    indexing = [_indexing(home) for home in homes]
    search, *past = _cold(data, folder, homes)
    yield ["", f"{len(files)} conversations", "Ten times as many"]
    yield [
        "Indexing / only parsing the JSON, CPU seconds",
        *(f"{ours:.2f} / {plain:.2f}: {ours / plain:.1f}×" for ours, plain in indexing),
    ]
    yield [
        "A cold `past` / a cold `search` of 832 facts, s",
        *(f"{ours:.2f} / {search:.2f}: {ours / search:.2f}×" for ours in past),
    ]
    yield [
        "Peak memory on one file of 100 MB, and of 1 GB",
        *(f"{_peak(files, folder / 'large', size):.0f} MB" for size in (100, 1000)),
    ]
