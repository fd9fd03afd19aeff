"""A whole Store: one JSON file, for one process. Needs no extra.

The base classes answer every question by reading all the records, which suits a small memory.
A large store would override `scan`, and turn a `Where` into a query on an index.
"""

import json
import os
import threading
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import leangraph
from leangraph.protocols import (
    BaseStore,
    BaseWriter,
    change_from_json,
    change_to_json,
    from_row,
    to_row,
)


class Snapshot(BaseWriter):
    """Both the Reader and the Writer. It works on its own copy, so readers need no lock."""

    def __init__(self, store, saved):
        super().__init__(store, revision=saved["revision"], last_position=saved["last_position"])
        self.rows, self.log = dict(saved["rows"]), dict(saved["log"])

    def records(self):
        return self.rows.values()

    def history(self, after, before):
        revisions = map(str, range(min(before - 1, self.revision), after, -1))
        return [change_from_json(self.log[n]) for n in revisions if self.log.get(n)]

    def put_record(self, key, record):
        self.rows.pop(key, None)
        if record:
            self.rows[key] = record

    def put_change(self, revision, change):
        self.log[str(revision)] = change and change_to_json(change)


class JsonStore(BaseStore):
    def __init__(self, path):
        super().__init__(str(path))
        self.path, self.lock = Path(path), threading.Lock()
        self.saved = {"revision": 0, "last_position": 0, "rows": {}, "log": {}}
        if self.path.exists():
            self.saved = json.loads(self.path.read_bytes())
            self.saved["rows"] = {r.key: r for r in map(from_row, self.saved["rows"])}

    @contextmanager
    def read(self):
        yield Snapshot(self, self.saved)

    @contextmanager
    def write(self):
        with self.lock:
            writer = Snapshot(self, self.saved)
            yield writer
            counters = {"revision": writer.new_revision, "last_position": writer.last_position}
            self.save({**counters, "rows": writer.rows, "log": writer.log})

    def save(self, data):
        staged = Path(f"{self.path}.new")
        try:
            with staged.open("w", encoding="utf-8") as file:
                json.dump({**data, "rows": list(map(to_row, data["rows"].values()))}, file)
                file.flush()
                os.fsync(file.fileno())
            staged.replace(self.path)
        except OSError as error:
            message = f"Cannot write {self.location}: {error}."
            raise leangraph.StoreError(message, written=False) from error
        self.saved = data


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        with leangraph.open(JsonStore(Path(folder, "memory.json"))) as graph:
            fact = graph.remember("deploy with scripts/release.sh", entity="shop-backend").fact
            mistake = graph.forget(fact.id)

        # Search, history and undo come with the Graph, whatever the Store.
        with leangraph.open(JsonStore(Path(folder, "memory.json"))) as graph:
            graph.undo(mistake.revision)
            print(graph.recall("how do we deploy?"))
