"""A summary of every file as it was last read, so that only changed files are read again."""

import json
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple, Self

import attrs

from leangraph._model import DEFAULT_TYPE, NOTES_PREFIX, derived_id
from leangraph._stores import disk
from leangraph._stores.conflicts import has_conflict
from leangraph._stores.team import text_form
from leangraph._stores.team.fields import Clone, referred_id, string, strings
from leangraph._stores.team.folder import RECENT, Folder
from leangraph._stores.team.layout import DELETED, ENTITIES, FACTS, FORMAT_FILE, RELATIONS
from leangraph._stores.team.text_form import Fields
from leangraph._text.decoding import NOT_TEXT, decode_keeping_bytes, is_text

CONFLICT = "conflict"
_FILE = "manifest.json"


class Summary(NamedTuple):
    """One file. `versions` has what `_version` says about each; `problem` may be `CONFLICT`."""

    digest: str
    versions: list[list[Any]]
    problem: str = ""


class Problem(NamedTuple):
    """Something in the files that a person should settle, with the ids of the facts concerned."""

    check: str
    message: str
    remedy: str
    facts: list[str]


def warning_about(problems: Sequence[Problem]) -> str:
    more = f" Other files with problems: {len(problems) - 1:,}." if problems[1:] else ""
    return f"{problems[0].message}{more} `leangraph doctor` says what to do."


@attrs.define
class Manifest:
    """Attributes:
    state: The state of the index that agrees with these files, but for the keys in `unsure`.
    """

    state: str = ""
    stamps: dict[str, str] = attrs.field(factory=dict)
    problems: list[Problem] = attrs.field(factory=list)
    unsure: list[str] = attrs.field(factory=list)
    # JSON text until it is needed: a read that finds no change never decodes it.
    _files: dict[str, Summary] | bytes = attrs.field(factory=dict)

    @property
    def files(self) -> dict[str, Summary]:
        if isinstance(self._files, bytes):
            self._files = {name: Summary(*row) for name, row in json.loads(self._files).items()}
        return self._files

    @classmethod
    def load(cls, folder: Folder, clone: Clone) -> Self:
        """An empty one, unless this very folder saved it: a repository could bring its own."""
        try:
            seal, head, files = disk.read(folder.local / _FILE).split(b"\n")
            if seal != _seal(folder, clone, head, files):
                return cls()
            state, stamps, problems, unsure = json.loads(head)
            return cls(state, stamps, [Problem(*row) for row in problems], unsure, files)
        except (OSError, ValueError):
            return cls()

    def save(self, folder: Folder, clone: Clone) -> None:
        head = json.dumps([self.state, self.stamps, self.problems, self.unsure]).encode()
        files = json.dumps(self.files).encode()
        staged = folder.local / f"{_FILE}.new"
        staged.write_bytes(b"\n".join((_seal(folder, clone, head, files), head, files)))
        disk.rename(staged, folder.local / _FILE)

    def differences(
        self, stamps: Mapping[str, str], folder: Folder, clone: Clone
    ) -> dict[str, Summary | None]:
        """The files whose content is new, and `None` for those that are gone."""
        found: dict[str, Summary | None] = dict.fromkeys(self.stamps.keys() - stamps.keys())
        for name, stamp in stamps.items():
            if stamp == RECENT or stamp != self.stamps.get(name):
                try:
                    data = b"" if name.startswith(f"{DELETED}/") else folder.read(name)
                except ValueError as error:
                    summary = Summary("", [], str(error))
                else:
                    if name in self.files and self.files[name].digest == digest(data):
                        continue
                    summary = summarise(name, data, clone)
                if summary != self.files.get(name):
                    found[name] = summary
        return found


def _seal(folder: Folder, clone: Clone, *parts: bytes) -> bytes:
    place = f"{folder.local.stat().st_ino} {folder.path} {clone.scope}"
    return digest(b"".join((ascii(place).encode(), *parts))).encode()


def digest(data: bytes) -> str:
    return blake2b(data, digest_size=8).hexdigest()


def versions_in(data: bytes) -> list[Fields]:
    if not is_text(text := decode_keeping_bytes(data)):
        raise ValueError(f"it is {NOT_TEXT}")
    return text_form.parse(text)


def summarise(name: str, data: bytes, clone: Clone) -> Summary:
    try:
        versions = [] if name == FORMAT_FILE else versions_in(data)
        found = [_version(name, fields, clone) for fields in versions]
    except (ValueError, RecursionError) as error:
        return Summary(digest(data), [], str(error))
    in_conflict = has_conflict(decode_keeping_bytes(data))
    return Summary(digest(data), found, CONFLICT if in_conflict else "")


def _version(name: str, fields: Fields, clone: Clone) -> list[Any]:
    """The little that decides how this file joins the others."""

    def entity(field: str, default: str | None = None) -> list[str]:
        named = string(fields, field, default)
        return [clone.name_here(named), referred_id(string(fields, f"{field}_ref", ""), named)]

    folder = name.partition("/")[0]
    id_ = string(fields, "id", derived_id(ascii(name)))
    if folder == FACTS:
        fact = clone.fact(fields, id_, "")
        order = fields["order"] if type(fields.get("order")) is int else 0
        age = [fact.created_at.timestamp() if fact.created_at else 0, order]
        return [id_, *entity("entity", NOTES_PREFIX), derived_id(fact.text), fact.archived, *age]
    if folder == ENTITIES:
        type_ = string(fields, "type", DEFAULT_TYPE)
        return [id_, entity("name")[0], type_, strings(fields, "scopes")]
    if folder == RELATIONS:
        ends = [*entity("subject"), *entity("object")]
        return [*ends, string(fields, "type"), strings(fields, "scopes")]
    return [string(fields, field) for field in ("from", "type", "to")]
