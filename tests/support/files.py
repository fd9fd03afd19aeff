"""Reading and editing a graph file the way another program would."""

import json
from pathlib import Path


def entity(name, *facts, type="service"):
    return {"type": "entity", "name": name, "entityType": type, "observations": list(facts)}


def write_records(path, records):
    lines = (json.dumps(record, separators=(",", ":"), ensure_ascii=False) for record in records)
    Path(path).write_bytes("\n".join(lines).encode())


def read_records(path):
    """As strictly as the reference server reads."""
    data = Path(path).read_bytes().decode() if Path(path).exists() else ""
    return [json.loads(line) for line in data.split("\n") if line.strip()]


def facts_of(graph):
    """Current facts by entity."""
    found = {}
    for record in graph.records(current=True):
        if hasattr(record, "name"):
            found[record.name] = []
        elif hasattr(record, "text"):
            found[record.entity].append(record.text)
    return found


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def repository(folder, url):
    """As much of a clone as says which project it is."""
    (folder / ".git").mkdir(parents=True)
    (folder / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
    (folder / ".git" / "config").write_text(f'[remote "origin"]\n\turl = {url}\n')
    return folder
