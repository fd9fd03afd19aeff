"""Follows a citation through a project: to the same file, a renamed one, or another one."""

import heapq
import posixpath
import re
import sys
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import NamedTuple

from leangraph._model import GLOBAL, Citation
from leangraph._project import landmarks
from leangraph._project.claims import WORD, Claim, tokens
from leangraph._project.evidence import Evidence, fingerprint, with_fingerprints
from leangraph._project.identity import find_project
from leangraph._project.masking import masked
from leangraph._project.reformatted import has_together
from leangraph._project.source import SURELY_ALIKE, Match, Source
from leangraph._project.tree import Allowance, Tree
from leangraph._text.credentials import MASK
from leangraph._text.words import fold_name

# Code moves between files of one family, as when a project adopts TypeScript or pyproject.toml.
_FAMILIES = (
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    (".cfg", ".ini", ".toml", ".yaml", ".yml", ".json"),
    (".md", ".rst", ".txt"),
    (".c", ".h", ".cc", ".cpp", ".hpp"),
    (".java", ".kt"),
)
_CLOSEST = 60
_MOST_COMPARED = 5
# How like the cited line another file's line must be, by whether the cited file remains.
_ALIKE_ELSEWHERE = {True: 0.8, False: 0.6}


class Located(NamedTuple):
    """The file that a citation leads to now, with its line if that was found too."""

    path: str
    sound: bool
    line: int | None = None
    now: str | None = None
    lost_name: str = ""


def sample(text: str, path: str) -> tuple[str, ...]:
    """The lengths and digests of a file's three longest lines."""
    longest = heapq.nlargest(9, sorted(set(map(str.strip, text.split("\n"))) - {""}), key=len)
    # Even a digest would help someone to guess a weak password.
    lines = [line for line in longest if MASK not in masked(line, path)][:3]
    return tuple(map(fingerprint, lines))


def _has_sample(text: str, wanted: tuple[str, ...]) -> bool:
    found = {mark for _, mark in with_fingerprints(map(str.strip, text.split("\n")), wanted)}
    return 2 * len(found) > len(wanted)


def holds(text: str, name: str) -> bool:
    return name in text and re.search(rf"{re.escape(name)}\b", text) is not None


def _family(path: str) -> tuple[str, ...]:
    suffix = posixpath.splitext(path)[1]
    return next((family for family in _FAMILIES if suffix in family), (suffix,))


@lru_cache(maxsize=2_048)
def _name(path: str) -> str:
    """A file's name, ignoring case, separators and suffix. `index.js` takes its folder's name."""
    *folders, name = posixpath.splitext(path)[0].split("/")
    return fold_name(folders[-1] if folders and name in {"index", "__init__", "mod"} else name)


class Finder:
    """Finds cited code. Its searches share one `Allowance`, which limits an answer's cost."""

    def __init__(self, tree: Tree, *, thorough: bool) -> None:
        self.tree = tree
        self.thorough = thorough
        self.allowance = (
            Allowance(entries=sys.maxsize, files=sys.maxsize, characters=sys.maxsize)
            if thorough
            else Allowance(entries=600, files=45, characters=600_000)
        )
        self._found: dict[tuple[Citation, str], Located | None] = {}
        self._landmarks_present: dict[tuple[str, ...], int] = {}

    @cached_property
    def package(self) -> str:
        return landmarks.package_name(self.tree)

    @cached_property
    def _scopes(self) -> tuple[str, ...]:
        project = find_project(self.tree.root)
        return (*project.scopes, *project.unclaimed)

    @cached_property
    def repository(self) -> str:
        return self._scopes[0] if self.tree.exists(".git") and self._scopes[0] != GLOBAL else ""

    def has_scope(self, scope: str) -> bool:
        return scope not in {GLOBAL, ""} and scope in self._scopes

    def is_project_of(self, scope: str, evidence: Evidence, found: Located | None) -> bool:
        """Whether this is the project in which a fact of this scope was cited."""
        if evidence.package and evidence.package == self.package:
            return True
        if self.has_scope(scope) or self.has_scope(evidence.repository):
            return True
        marks = evidence.landmarks
        if marks not in self._landmarks_present:
            self._landmarks_present[marks] = landmarks.present(self.tree, marks, self.allowance)
        same_folder = evidence.folder in {"", self.tree.name}
        signs = same_folder + self._landmarks_present[marks]
        if evidence.package and self.package:
            # Projects made from one template share files, but a renamed one keeps its folder too.
            return same_folder and signs > len(marks) / 2
        if evidence.repository and self.repository and not marks:
            return same_folder
        has_line = found is not None and found.line is not None
        if len(marks) > 2:
            return signs > 0 and signs + has_line >= 2
        # A project this small has little else to be known by than the cited line.
        return signs > 0 or (has_line and not marks)

    def find(self, citation: Citation, evidence: Evidence, fact_text: str) -> Located | None:
        """Locate the cited code. Return None if its file is gone and it is nowhere else."""
        if (key := (citation, fact_text)) not in self._found:
            self._found[key] = self._find(citation, evidence, fact_text)
        return self._found[key]

    def _find(self, citation: Citation, evidence: Evidence, fact_text: str) -> Located | None:
        self.allowance.top_up()
        if not citation.text:
            return self._find_file(citation.path, evidence)
        claim = Claim(fact_text)
        remains = self.tree.exists(citation.path)
        best = None
        for path in [citation.path] if remains else self.namesakes(citation.path):
            source = Source(path, self.tree.text(path) or "")
            match = source.find(citation.text, claim, evidence)
            if match and match.sound:
                return _found(source, match)
            if match and not (best and best.line):
                best = _found(source, match)
        # A changed line outweighs an old copy of it in another file.
        best = best or self._find_elsewhere(citation, claim, evidence, remains)
        return best or (Located(citation.path, sound=False) if remains else None)

    def namesakes(self, path: str) -> Iterator[str]:
        """Other files with the same name, ignoring folder, case and separators."""
        name = _name(path)
        return (other for other in self._relatives(path) if _name(other) == name)

    def _relatives(self, path: str) -> Iterator[str]:
        family, near = _family(path), self.tree.files_near(path, self.allowance)
        return (other for other in near if other.endswith(family) and other != path)

    def _texts_near(self, path: str, evidence: Evidence) -> Iterator[tuple[str, str]]:
        """Yield nearby files with their texts: first those of the same size, then the newest."""

        def unlikeliness(other: str) -> tuple[bool, int]:
            status = self.tree.status(other)
            return str(status.size) != evidence.size, -status.changed

        relatives = self._relatives(path)
        closest = sorted(islice(relatives, _CLOSEST), key=unlikeliness)
        for other in chain(closest, relatives):
            if text := self.tree.listed_text(other, self.allowance):
                yield other, text

    def _find_elsewhere(
        self, citation: Citation, claim: Claim, evidence: Evidence, remains: bool
    ) -> Located | None:
        if remains and len(tokens(citation.text)) < 3:
            return None
        words = sorted(
            dict.fromkeys(WORD.findall(citation.text)),
            key=lambda word: (not any(map(claim.speaks_of, tokens(word))), -len(word)),
        )[:2]
        best: tuple[Source, Match] | None = None
        near = self._texts_near(citation.path, evidence)
        likely = ((path, text) for path, text in near if has_together(words, text))
        for path, text in islice(likely, None if self.thorough else _MOST_COMPARED):
            source = Source(path, text)
            match = source.find(citation.text, claim, evidence)
            if not match or match.likeness < _ALIKE_ELSEWHERE[remains]:
                continue
            if match.sound:
                return _found(source, match)
            if not remains and (best is None or match.likeness > best[1].likeness):
                best = source, match
        return _found(*best) if best else None

    def _find_file(self, cited: str, evidence: Evidence) -> Located | None:
        path = cited if self.tree.exists(cited) else self._renamed(cited, evidence)
        if path is None:
            return None
        for name in evidence.names:
            if not holds(self.tree.text(path) or "", name):
                return Located(path, sound=False, lost_name=name)
        return Located(path, sound=True)

    def _renamed(self, path: str, evidence: Evidence) -> str | None:
        for other in self.namesakes(path):
            beside = posixpath.dirname(other) == posixpath.dirname(path)
            if beside or landmarks.is_distinctive(_name(path)):
                return other
        if not evidence.sample:
            return None
        texts = self._texts_near(path, evidence)
        return next((other for other, text in texts if _has_sample(text, evidence.sample)), None)


def _found(source: Source, match: Match) -> Located:
    if not match.sound and match.likeness < SURELY_ALIKE:
        return Located(source.path, sound=False)
    return Located(source.path, match.sound, source.number(match.start), source.shown(match.start))
