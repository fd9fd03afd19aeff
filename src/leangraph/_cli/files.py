"""Writing to files that belong to the user."""

import shutil
from itertools import count
from pathlib import Path

from leangraph._formats.exporting import replacing


def write_after_backup(path: Path, content: bytes) -> Path | None:
    """Replace a file, and return where its old content is. No earlier backup is overwritten."""
    backup = None
    if path.exists():
        # A rename would get round a read-only file.
        path.open("r+b").close()
        names = (Path(f"{path}.leangraph-{number}.bak") for number in count(1))
        backup = next(name for name in names if not name.exists())
        backup.touch(0o600)
        shutil.copy(path, backup)
    with replacing(path) as stream:
        stream.write(content)
    return backup
