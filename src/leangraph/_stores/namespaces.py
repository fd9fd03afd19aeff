"""How every store names a namespace, so that a copy need not know the names as they were typed."""

import hashlib
import re
from pathlib import Path

DEFAULT_NAMESPACE = "default"


def namespace_key(namespace: str) -> str:
    """A name that is safe and distinct for any string, on any file system and in any database."""
    if namespace == DEFAULT_NAMESPACE:
        return namespace
    digest = hashlib.sha256(namespace.encode("utf-8", "surrogatepass")).hexdigest()[:32]
    hint = re.sub(r"[^a-z0-9]+", "-", namespace[:32].lower()).strip("-")
    return f"{hint or 'n'}-{digest}"


def hint_of(key: str) -> str:
    """The part of a key that a person would recognise."""
    return key.rpartition("-")[0] or key


def keyed_file(path: Path, key: str) -> Path:
    """The JSONL file of a namespace."""
    return path if key == DEFAULT_NAMESPACE else _folder(path) / f"{key}.jsonl"


def file_keys(path: Path) -> list[str]:
    """The keys of the namespaces that may have a JSONL file."""
    return [DEFAULT_NAMESPACE, *sorted(file.stem for file in _folder(path).glob("*.jsonl"))]


def _folder(path: Path) -> Path:
    return path.with_name(f"{path.name}.namespaces")
