"""Where a JSONL store's files are."""

from pathlib import Path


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
        self.index = self.cache / "index"

    def backup(self, name: str) -> "Layout":
        return Layout(self.backups / name / "graph.jsonl", self.backups / name)
