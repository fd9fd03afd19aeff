"""Processes that write numbered facts until told to stop, and say what became of each."""

import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import leangraph

_PROGRAM = """
import itertools, sys, threading, leangraph
location, name = sys.argv[1:]
stop = threading.Thread(target=sys.stdin.read, daemon=True)
stop.start()
shown = set()
with leangraph.open(location) as graph:
    for n in itertools.takewhile(lambda _: stop.is_alive(), itertools.count()):
        try:
            with graph.transaction() as tx:
                revision = tx.remember(f"{name} {n} first", entity=name).revision
                tx.remember(f"{name} {n} second", entity="shared")
        except leangraph.StoreError as error:
            revision = "failed" if "Nothing was written" in str(error) else repr(error)
            if str(error) not in shown:  # pytest shows this if the test fails.
                shown.add(str(error))
                print(name, n, error, file=sys.stderr, flush=True)
        print(name, n, revision, flush=True)
"""


@contextmanager
def writing(location, folder, count):
    """Yields the processes. Their reports are complete once the block has ended."""
    with ExitStack() as stack:
        processes = []
        for n in range(count):
            command = [sys.executable, "-c", _PROGRAM, location, f"w{n}"]
            report = stack.enter_context((folder / f"w{n}.report").open("w"))
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=report)
            processes.append(stack.enter_context(process))
        for process in processes:
            stack.callback(process.stdin.close)
        yield processes


def reports(folder):
    """From "w0 7" to that write's revision, or to "failed"."""
    lines = (line for path in folder.glob("*.report") for line in path.read_text().splitlines())
    return dict(line.rpartition(" ")[::2] for line in lines)


def wait_for_each(folder, writes):
    """Until every process has made so many more writes."""

    def landed():
        texts = (path.read_text() for path in sorted(folder.glob("*.report")))
        return [text.count("\n") - text.count("failed") for text in texts]

    goals, deadline = [count + writes for count in landed()], time.monotonic() + 120
    while any(count < goal for count, goal in zip(landed(), goals, strict=True)):
        assert time.monotonic() < deadline, landed()
        time.sleep(0.02)


def landed(location):
    """The same as `reports`, read from a store whose history and index must be in order."""
    with leangraph.open(location) as graph:
        changes = graph.history(limit=10**6).changes
        assert [change.revision for change in changes] == list(range(graph.revision, 0, -1))
        found = {}
        for change in changes:
            first, second = (e.after.text for e in change.edits if hasattr(e.after, "text"))
            write = first.removesuffix(" first")
            assert (write not in found, second) == (True, f"{write} second")
            found[write] = str(change.revision)
        assert graph.stats().facts == 2 * graph.facts(entity="shared").total == 2 * len(found)
        return found
