"""Cites the code of a project, and says whether what was cited is still there."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import attrs

from leangraph._model import Citation, Fact
from leangraph._project import landmarks, mentions
from leangraph._project.claims import Claim, tokens
from leangraph._project.evidence import Evidence
from leangraph._project.finder import Finder, Located, holds, sample
from leangraph._project.source import Source
from leangraph._project.tree import LARGEST_FILE, Tree
from leangraph._project.uncited import missing_mention
from leangraph._text.credentials import redacted
from leangraph._text.display import counted, one_line, quoted
from leangraph.errors import InputError

_MOST_FROM_TEXT = 8
_CONFIRMED_ABSENT = str(Evidence(absent="confirmed"))


@attrs.frozen
class Doubt:
    """Why a fact may no longer hold.

    Attributes:
        mark: A few words for an agent's answer.
        reason: A sentence for a person.
        path: The cited or named path, or "" if the fact names only an identifier.
        was: What the line said, or the identifier that is gone, or "" for a whole file.
        now: What the line says now, if it could be found.
    """

    mark: str
    reason: str
    path: str
    was: str
    now: str | None


class Checkout:
    """A project's files at one moment. It keeps what it reads, so make one for each answer."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self._root)

    @cached_property
    def _quick(self) -> Finder:
        return Finder(self._tree, thorough=False)

    @cached_property
    def _thorough(self) -> Finder:
        return Finder(Tree(self._root), thorough=True)

    @cached_property
    def _landmarks(self) -> tuple[str, ...]:
        return landmarks.choose(Tree(self._root))

    def relative(self, path: str) -> str | None:
        """The path from the project's root, with forward slashes; None if it is outside."""
        return self._tree.relative(path)

    def cite(self, text: str, cites: Sequence[str]) -> tuple[Citation, ...]:
        """Citations for `cites`, and for the paths in a fact's text that the project has."""
        found = [self._cite(text, self._explicit(written)) for written in cites]
        named = (place for place in mentions.places(text) if self._tree.exists(place.path))
        for place in list(named)[:_MOST_FROM_TEXT]:
            try:
                found.append(self._cite(text, place))
            except InputError:
                found.append(self._cite(text, mentions.Mention(place.path)))
        with_line = {citation.path for citation in found if citation.line}
        kept = (c for c in found if c.path != "." and (c.line or c.path not in with_line))
        return tuple(dict.fromkeys(kept))

    def doubt(self, fact: Fact, *, thorough: bool = False) -> Doubt | None:
        """Why the fact may be outdated, or None. `thorough` looks everywhere for moved code."""
        if not (fact.cites or thorough or mentions.places(fact.text)):
            return None
        finder = self._thorough if thorough else self._quick
        if not fact.cites:
            missing = missing_mention(fact, finder)
            return None if missing is None else _gone(*missing)
        for citation in fact.cites:
            evidence = Evidence.parse(citation.evidence)
            if evidence.absent:
                continue
            found = finder.find(citation, evidence, fact.text)
            if not (found and found.sound) and finder.is_project_of(fact.scope, evidence, found):
                return _doubt(citation, found)
        return None

    def confirm(self, fact: Fact) -> tuple[Citation, ...]:
        """New citations that make the fact pass its check against the code as it is now."""
        if fact.cites:
            return tuple(dict.fromkeys(self._renewed(c, fact) for c in fact.cites))
        if (cites := self.cite(fact.text, ())) or not (doubt := self.doubt(fact, thorough=True)):
            return cites
        return (Citation(path=doubt.path or ".", evidence=_CONFIRMED_ABSENT),)

    def _renewed(self, citation: Citation, fact: Fact) -> Citation:
        evidence = Evidence.parse(citation.evidence)
        found = self._thorough.find(citation, evidence, fact.text)
        if not self._thorough.is_project_of(fact.scope, evidence, found):
            return citation
        if found is None:
            return Citation(path=citation.path, evidence=_CONFIRMED_ABSENT)
        return self._cite(fact.text, mentions.Mention(found.path, found.line, found.line))

    def _explicit(self, written: str) -> mentions.Mention:
        place = mentions.Mention(written)
        if not self._tree.exists(written):
            place = mentions.place(written.strip())
        shown = quoted(redacted(written))
        path = self.relative(place.path)
        if path is None:
            raise InputError(f"Cannot cite {shown}: it is outside the project's folder.")
        if path == "." or not self._tree.exists(path):
            raise InputError(
                f"Cannot cite {shown}: the project has no such file."
                f' Give "path" or "path:line", relative to {self._tree.root}.'
            )
        return place

    def _cite(self, text: str, place: mentions.Mention) -> Citation:
        path = self.relative(place.path) or "."
        content = self._tree.text(path)
        line, said = None, ""
        if place.first is None:
            names = (name for name in mentions.identifiers(text) if holds(content or "", name))
            evidence = Evidence(names=tuple(names)[:4], sample=sample(content or "", path))
        elif content is None:
            raise InputError(
                f"Cannot cite a line of {quoted(path)}: it is not a readable text file of up to"
                f" {LARGEST_FILE // 1_000_000} MB. Cite the path alone."
            )
        else:
            source, claim = Source(path, content), Claim(text)
            start = _chosen_line(source, place.first, place.last or place.first, claim)
            line, said = source.number(start), source.shown(start)
            evidence = source.evidence(start, claim)
        folder = self._tree.name
        evidence = attrs.evolve(
            evidence,
            size=str(self._tree.status(path).size or ""),
            repository=self._quick.repository,
            package=self._quick.package,
            folder=folder,
            landmarks=self._landmarks,
        )
        return Citation(path=path, line=line, text=said, evidence=str(evidence))


def _chosen_line(source: Source, first: int, last: int, claim: Claim) -> int:
    """The offset of the line in a range that shares the most words with the fact."""
    start = source.start_of(first)
    if start is None:
        length = counted(source.number(len(source.text) - 1), "line")
        raise InputError(f"Cannot cite line {first} of {quoted(source.path)}: it has {length}.")
    scores = {}
    for line in source.text[start:].split("\n")[: min(max(last - first, 0), 200) + 1]:
        if line.strip():
            scores[start] = sum(map(claim.speaks_of, set(tokens(source.line(start)))))
        start += len(line) + 1
    if not scores:
        raise InputError(f"Cannot cite line {first} of {quoted(source.path)}: it is blank.")
    return max(scores, key=scores.__getitem__)


def _doubt(citation: Citation, found: Located | None) -> Doubt:
    path, was = citation.path, citation.text
    if found is None:
        return attrs.evolve(_gone(path, ""), was=was)
    if found.lost_name:
        return _gone(path, found.lost_name)
    if found.now is None:
        reason = f"{path} no longer has the line `{was}`."
        return Doubt(one_line(f"line gone from {path}"), one_line(reason), path, was, None)
    where = f"{found.path}:{found.line}"
    if found.now == was:
        mark, reason = (
            f"list at {where} changed",
            f"The list that `{was}` opens at {where} changed.",
        )
    else:
        now = found.now if len(found.now) <= 100 else found.now[:99] + "…"
        mark, reason = (
            f"{where} now: {now}",
            f"{path} said `{was}`; {where} now says `{found.now}`.",
        )
    return Doubt(one_line(mark), one_line(reason), path, was, found.now)


def _gone(path: str, name: str) -> Doubt:
    if name:
        mark, reason = f"{name} is gone", f"{name} is not in {path or 'the project'}."
    else:
        mark, reason = f"{path} is gone", f"The project has no {path}."
    return Doubt(one_line(mark), one_line(reason), path, name, None)
