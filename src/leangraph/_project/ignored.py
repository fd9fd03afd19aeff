"""Which files git ignores. Only git knows all its rules, so this runs it."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path


def is_ignored(path: Path) -> bool:
    return bool(ignored([path]))


def ignored(paths: Iterable[Path]) -> set[Path]:
    """The given files that git ignores, or that are links to an ignored file."""
    by_repository: dict[Path, dict[Path, set[Path]]] = defaultdict(lambda: defaultdict(set))
    found = set()
    for path in set(paths):
        for form in {path.parent.resolve() / path.name, path.resolve()}:
            if ".git" in form.parts:
                found.add(path)
            elif top := next((up for up in form.parents if (up / ".git").exists()), None):
                by_repository[top][form.relative_to(top)].add(path)
    for top, files in by_repository.items():
        found.update(path for file in _check_ignore(top, list(files)) for path in files[file])
    return found


def _check_ignore(top: Path, files: list[Path]) -> list[Path]:
    """Ask git which files it ignores. If git fails, all of them count as ignored."""
    import subprocess  # Slow to import, and only a shared write needs it.

    # With "./" in front, git takes no name for one of its special path patterns.
    names = b"\0".join(os.fsencode(f"./{file.as_posix()}") for file in files)
    try:
        command = ["git", "-C", str(top), "check-ignore", "--stdin", "-z"]
        done = subprocess.run(command, input=names, capture_output=True, check=False)
    except OSError:
        return files
    if done.returncode not in (0, 1):
        return files
    return [Path(os.fsdecode(name)) for name in done.stdout.split(b"\0") if name]
