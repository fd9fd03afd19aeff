"""A summary of every file as it was last read, so that only changed files are read again."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import attrs

from leangraph._model import DEFAULT_TYPE, NOTES_PREFIX, derived_id, stated_at
from leangraph._stores import disk
from leangraph._stores.conflicts import has_conflict
from leangraph._stores.team import text_form
from leangraph._stores.team.fields import Clone, referred_id, string, strings
from leangraph._stores.team.folder import RECENT, Folder
from leangraph._stores.team.paths import DELETED, ENTITIES, FACTS, FOLDERS, FORMAT_FILE, RELATIONS
from leangraph._stores.team.text_form import Fields
from leangraph._text.decoding import NOT_TEXT, decode_keeping_bytes, is_text
from leangraph._text.words import TOKENISER_VERSION

CONFLICT = "conflict"
_FILE = "manifest.json"


class Summary(NamedTuple):
    """What is kept of one file: a `_version` row for each side of it, and any problem."""

    digest: str
    versions: list[list[Any]]
    problem: str = ""


class Problem(NamedTuple):
    """Something in the files that a person should settle, with the ids of the facts concerned."""

    check: str
    message: str
    remedy: str
    facts: list[str]
    # The file that has git's conflict marks, if that is the problem.
    file: str = ""


def warning_about(problems: Sequence[Problem]) -> str:
    more = f" Other files with problems: {len(problems) - 1:,}." if problems[1:] else ""
    return f"{problems[0].message}{more} `leangraph doctor` says what to do."


@attrs.define
class Manifest:
    """The files' summaries, saved as one line for all files and one more for each later write.

    Attributes:
        state: The state of the index that agrees with these files, but for the keys in `unsure`.
        problems: By file.
    """

    state: str = ""
    stamps: dict[str, str] = attrs.field(factory=dict)
    problems: dict[str, Problem] = attrs.field(factory=dict)
    unsure: list[str] = attrs.field(factory=list)
    _files: dict[str, Summary] = attrs.field(factory=dict)
    # A read that finds no change never decodes the summaries.
    _undecoded: list[bytes] = attrs.field(factory=list)
    _saved: disk.Stamp | None = None
    _lines: int = 0

    @property
    def files(self) -> dict[str, Summary]:
        while self._undecoded:
            rows = json.loads(self._undecoded.pop(0))
            self._files.update((name, Summary(*row)) for name, row in rows.items())
        return self._files

    @classmethod
    def load(cls, folder: Folder, clone: Clone) -> Self:
        """Load only the lines that this clone saved: a repository could hold forged ones."""
        loaded = cls()
        with suppress(OSError, ValueError):
            saved = disk.stamp(folder.local / _FILE)
            for line in disk.read(folder.local / _FILE).splitlines():
                seal, head, files = line.split(b"\t")
                if seal != _seal(folder, clone, head, files):
                    return loaded
                loaded.state, stamps, problems, loaded.unsure = json.loads(head)
                loaded.problems = {file: Problem(*row) for file, row in problems.items()}
                loaded.stamps.update(stamps)
                loaded._undecoded.append(files)
                loaded._lines += 1
            loaded._saved = saved
        return loaded

    def save(self, folder: Folder, clone: Clone, only: Mapping[str, Summary] | None) -> None:
        """Save every summary, or append `only` these if no other file has changed since."""
        path, saved, self._saved = folder.local / _FILE, self._saved, None
        if not saved or saved != disk.stamp(path) or self._lines > 50 + len(self.stamps) // 10:
            only = None
        stamps = self.stamps if only is None else {name: self.stamps[name] for name in only}
        head = json.dumps([self.state, stamps, self.problems, self.unsure]).encode()
        files = json.dumps(self.files if only is None else only).encode()
        line = b"\t".join((_seal(folder, clone, head, files), head, files)) + b"\n"
        if only is None:
            path.with_suffix(".new").write_bytes(line)
            disk.rename(path.with_suffix(".new"), path)
        else:
            disk.write(path, [line], None, append=True, sync=False)
        self._saved, self._lines = disk.stamp(path), 1 if only is None else self._lines + 1

    def differences(
        self, stamps: Mapping[str, str], folder: Folder, clone: Clone
    ) -> dict[str, Summary | None]:
        """The files whose content is new, and `None` for those that are gone."""
        found: dict[str, Summary | None] = dict.fromkeys(self.stamps.keys() - stamps.keys())
        for name, stamp in stamps.items():
            is_suspect = stamp == RECENT or stamp != self.stamps.get(name)
            if is_suspect and (summary := self.new_summary(name, folder, clone)):
                found[name] = summary
        return found

    def new_summary(self, name: str, folder: Folder, clone: Clone) -> Summary | None:
        """Read a file again, and return its summary if it has changed."""
        known = self.files.get(name)
        try:
            data = b"" if name.startswith(f"{DELETED}/") else folder.read(name)
        except ValueError as error:
            summary = Summary("", [], str(error))
            return None if summary == known else summary
        return None if known and known.digest == digest(data) else summarise(name, data, clone)


def _seal(folder: Folder, clone: Clone, *parts: bytes) -> bytes:
    place = f"{folder.local.stat().st_ino} {folder.path} {clone.scope} {TOKENISER_VERSION}"
    return digest(b"".join((ascii(place).encode(), *parts))).encode()


def digest(data: bytes) -> str:
    return blake2b(data, digest_size=8).hexdigest()


def versions_in(data: bytes) -> list[Fields]:
    if not is_text(text := decode_keeping_bytes(data)):
        raise ValueError(f"it is {NOT_TEXT}")
    return text_form.parse(text)


def summarise(name: str, data: bytes, clone: Clone) -> Summary:
    if name == FORMAT_FILE or not data:
        return Summary(digest(data), [])
    if name.partition("/")[0] not in FOLDERS or not name.lower().endswith(".md"):
        where = "only .md files in facts/, entities/, relations/ and links/ are read"
        return Summary(digest(data), [], where)
    try:
        versions = versions_in(data)
        found = [_version(name, fields, clone) for fields in versions]
    except (ValueError, RecursionError) as error:
        return Summary(digest(data), [], str(error))
    in_conflict = has_conflict(decode_keeping_bytes(data))
    return Summary(digest(data), found, CONFLICT if in_conflict else "")


def _version(name: str, fields: Fields, clone: Clone) -> list[Any]:
    """The fields of one version of a file that `Joining` needs, such as its id and entity."""

    def entity(field: str, default: str | None = None) -> list[str]:
        named = string(fields, field, default)
        return [clone.name_here(named), referred_id(string(fields, f"{field}_ref", ""), named)]

    folder = name.partition("/")[0]
    id_ = string(fields, "id", derived_id(ascii(name)))
    if folder == FACTS:
        fact = clone.fact(fields, id_, "")
        order = fields["order"] if type(fields.get("order")) is int else 0
        age = [when.timestamp() if (when := stated_at(fact)) else 0, order]
        named, key = entity("entity", NOTES_PREFIX), fact.fact_key
        key = derived_id(fact.scope, key) if key else ""
        return [id_, *named, derived_id(fact.text), fact.archived + fact.retired, *age, key]
    if folder == ENTITIES:
        type_ = string(fields, "type", DEFAULT_TYPE)
        return [id_, entity("name")[0], type_, strings(fields, "scopes")]
    if folder == RELATIONS:
        ends = [*entity("subject"), *entity("object")]
        return [*ends, string(fields, "type"), strings(fields, "scopes")]
    return [string(fields, field) for field in ("from", "type", "to")]
