"""The JSONL store: the reference server's file, with a journal beside it.

docs/architecture.md describes the files and the commit protocol.
"""

from leangraph._stores.jsonl.store import JsonlStore

__all__ = ["JsonlStore"]
