"""What a citation keeps besides its line, and the stored form of that."""

import zlib
from collections.abc import Collection, Iterable, Iterator
from typing import Self
from urllib.parse import unquote

import attrs

_ESCAPES = str.maketrans({"%": "%25", ";": "%3B", ",": "%2C"})


@attrs.frozen(kw_only=True)
class Evidence:
    """Stored as `within=Server; folder=shop; landmarks=src/cart.py,src/tax.py`.

    This is a stored format: a field may be added, but none may change its meaning.

    Attributes:
        within: The name of the function, class or section around the line.
        beside: The `fingerprint` of the line above it and of the line below, or "-" for none.
        copies: How often the file held the line, if more than once.
        unlike: Digests of other lines that resembled it, and so are not its later form.
        items: How many items the list had that the line opens.
        names: What the fact speaks of in that list, or in a file cited without a line.
        sample: Digests of that file's longest lines, to recognise it under another name.
        size: The size of the file, which a renamed one often still has.
        repository: The project's scope, if it is a git repository.
        package: The name that the project's manifest gave it.
        folder: The name of the project's folder.
        landmarks: Files by which to recognise the project in another folder.
        absent: "confirmed" if someone accepted that the path is gone.
        written: The `path:line` that the fact's text gives, if the code has left it since.
    """

    within: str = ""
    beside: tuple[str, ...] = ()
    copies: str = ""
    unlike: tuple[str, ...] = ()
    items: str = ""
    names: tuple[str, ...] = ()
    sample: tuple[str, ...] = ()
    size: str = ""
    repository: str = ""
    package: str = ""
    folder: str = ""
    landmarks: tuple[str, ...] = ()
    absent: str = ""
    written: str = ""

    def __str__(self) -> str:
        fields = (
            (k, (v,) if isinstance(v, str) else v) for k, v in attrs.asdict(self).items() if v
        )
        return "; ".join(f"{k}={','.join(v.translate(_ESCAPES) for v in vs)}" for k, vs in fields)

    @classmethod
    def parse(cls, stored: str) -> Self:
        """Fields that this release does not know are passed over."""
        given = dict(part.strip().partition("=")[::2] for part in stored.split(";"))

        def one(key: str) -> str:
            return unquote(given.get(key, ""))

        def several(key: str) -> tuple[str, ...]:
            return tuple(unquote(value) for value in given.get(key, "").split(",") if value)

        return cls(
            within=one("within"),
            beside=several("beside"),
            copies=one("copies"),
            unlike=several("unlike"),
            items=one("items"),
            names=several("names"),
            sample=several("sample"),
            size=one("size"),
            repository=one("repository"),
            package=one("package"),
            folder=one("folder"),
            landmarks=several("landmarks"),
            absent=one("absent"),
            written=one("written"),
        )


def digest(line: str) -> str:
    """Five hex digits: enough to tell a file's lines apart, and too few to recover a secret."""
    letters = "".join(line.split()).replace("'", '"').rstrip(",;")
    return f"{zlib.crc32(letters.encode(errors='replace')) & 0xFFFFF:05x}"


def fingerprint(line: str) -> str:
    """A line's length and digest. The length rules out most lines at little cost."""
    return f"{len(line)}:{digest(line)}"


def with_fingerprints(lines: Iterable[str], wanted: Collection[str]) -> Iterator[tuple[int, str]]:
    """The index and the fingerprint of each line that has a wanted one."""
    lengths = {int(n) for mark in wanted if (n := mark.partition(":")[0]).isdecimal()}
    marks = ((n, fingerprint(line)) for n, line in enumerate(lines) if len(line) in lengths)
    return ((n, mark) for n, mark in marks if mark in wanted)
