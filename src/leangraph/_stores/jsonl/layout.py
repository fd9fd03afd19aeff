"""Where a JSONL store's files are."""

import hashlib
import re
from pathlib import Path


def namespace_file(path: Path, namespace: str) -> Path:
    """A file name that is safe and distinct for any string, on any file system."""
    digest = hashlib.sha256(namespace.encode("utf-8", "surrogatepass")).hexdigest()[:32]
    hint = re.sub(r"[^a-z0-9]+", "-", namespace[:32].lower()).strip("-")
    return path.with_name(f"{path.name}.namespaces") / f"{hint or 'n'}-{digest}.jsonl"


class Layout:
    def __init__(self, graph: Path, folder: Path | None = None) -> None:
        self.graph = graph
        self.folder = folder or Path(f"{graph}.leangraph")
        self.unreadable = Path(f"{graph}.unreadable")
        self.journal = self.folder / "journal.jsonl"
        self.lock = self.folder / "lock"
        self.uses = self.folder / "uses.json"
        self.backups = self.folder / "backups"
        self.cache = self.folder / "cache"

    def backup(self, name: str) -> "Layout":
        return Layout(self.backups / name / "graph.jsonl", self.backups / name)
