"""Cites the code of a project, and says whether what was cited is still there."""

from collections.abc import Iterator, Sequence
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

    def cite(
        self, text: str, cites: Sequence[str], earlier: Fact | None = None
    ) -> tuple[Citation, ...]:
        """Citations for `cites`, and for the paths in a fact's text that the project has.

        A place that the text takes over from an `earlier` fact stays with the code that it meant.
        """
        given = [self._given(text, self._explicit(written), earlier) for written in cites]
        return _distinct([*given, *(new for _, new in self._named(text, earlier, given))])

    def _reworded(self, fact: Fact, text: str) -> tuple[Citation, ...]:
        """Citations for a new wording, which keeps those of files that it does not name."""
        named = self._named(text, fact, ())
        taken, paths = {old for old, _ in named}, {new.path for _, new in named if new.line}
        places = mentions.places(fact.text)
        rest = (
            self._renewed(old, fact, text)
            for old in fact.cites
            if old not in taken
            and not (old.path in paths and self._is_among(_written(old), places))
        )
        return _distinct([*(new for _, new in named), *rest])

    def followed(self, fact: Fact, *, thorough: bool = False) -> Fact:
        """The fact for an answer: its citations are where their code is now."""
        cites, moves = [], []
        for citation in fact.cites:
            found = self._located(citation, fact, self._thorough if thorough else self._quick)
            now = citation
            if found and (found.line or (found.sound and not citation.line)):
                now = attrs.evolve(citation, path=found.path, line=found.line)
            if now != citation or Evidence.parse(citation.evidence).written:
                now = self._as_written(now, _written(citation), fact.text)
                if written := Evidence.parse(now.evidence).written:
                    moves.append(f"{written} is now {_shown(_place(now))}")
            cites.append(now)
        if not moves and tuple(cites) == fact.cites:
            return fact
        return attrs.evolve(fact, cites=tuple(cites), moved=", ".join(moves) or None)

    def doubt(self, fact: Fact, *, thorough: bool = False) -> Doubt | None:
        """Why the fact may be outdated, or None. `thorough` looks everywhere for moved code."""
        return next((doubt for _, doubt in self.doubts(fact, thorough=thorough)), None)

    def doubts(self, fact: Fact, *, thorough: bool) -> Iterator[tuple[Citation | None, Doubt]]:
        """Each citation whose code has changed. A fact that has none can name what is gone."""
        if not (fact.cites or thorough or mentions.places(fact.text)):
            return
        finder = self._thorough if thorough else self._quick
        if not fact.cites and (missing := missing_mention(fact, finder)):
            yield None, _gone(*missing)
        for citation in fact.cites:
            evidence = Evidence.parse(citation.evidence)
            if evidence.absent:
                continue
            found = finder.find(citation, evidence, fact.text)
            if not (found and found.sound) and finder.is_project_of(fact.scope, evidence, found):
                yield citation, _doubt(citation, found, self._list_at(found, citation, fact.text))

    def _list_at(self, found: Located | None, citation: Citation, text: str) -> Evidence:
        """What a list holds now, if the cited line that opens it is unchanged."""
        if found and found.line and found.now == citation.text:
            source = Source(found.path, self._tree.text(found.path) or "")
            if (start := source.start_of(found.line)) is not None:
                return source.evidence(start, Claim(text))
        return Evidence()

    def edited(self, fact: Fact, text: str, cites: Sequence[str] | None) -> tuple[Citation, ...]:
        """Citations for an edited fact. They accept only the changes that the edit speaks of."""
        is_anew = cites is not None or not fact.cites
        new = list(self.cite(text, cites or (), fact) if is_anew else self._reworded(fact, text))
        if not fact.cites:
            is_open = new and not cites and self.doubt(fact, thorough=True)
            if is_open and self.doubt(attrs.evolve(fact, text=text), thorough=True) == is_open:
                return ()
            return tuple(new)
        for old, doubt in self.doubts(fact, thorough=True):
            if old is None or self._is_answered(old, doubt, fact, text):
                continue
            renewed = _place(self._renewed(old, fact, text))
            same = [c for c in new if _place(c) == renewed or (cites and _place(c) == _place(old))]
            if same:
                new[new.index(same[0])] = old
            elif cites is None:
                new.append(old)
        return tuple(new)

    def _is_answered(self, old: Citation, doubt: Doubt, fact: Fact, text: str) -> bool:
        """Whether a new wording drops something that the code lost, or adds what it gained."""
        before, after = Claim(fact.text), Claim(text)
        was, now = set(tokens(doubt.was)), set(tokens(doubt.now or ""))
        if doubt.now is None:
            named = [self._is_among(_written(old), mentions.places(t)) for t in (fact.text, text)]
            if named == [True, False]:
                return True
        elif doubt.now == doubt.was:
            held = Evidence.parse(old.evidence)
            holds_now = self._list_at(self._located(old, fact, self._thorough), old, fact.text)
            was, now = (set(tokens(" ".join((e.items, *e.names)))) for e in (held, holds_now))
            # A mended spelling can name an old item too, but it makes the text no longer.
            if len(text.split()) > len(fact.text.split()):
                renewed = Evidence.parse(self._renewed(old, fact, text).evidence)
                now.update(tokens(" ".join(renewed.names)))
        return any(before.speaks_of(t) and not after.speaks_of(t) for t in was - now) or any(
            after.speaks_of(t) and not before.speaks_of(t) for t in now - was
        )

    def confirm(self, fact: Fact) -> tuple[Citation, ...]:
        """New citations that make the fact pass its check against the code as it is now."""
        if fact.cites:
            return tuple(dict.fromkeys(self._renewed(c, fact, fact.text) for c in fact.cites))
        if (cites := self.cite(fact.text, ())) or not (doubt := self.doubt(fact, thorough=True)):
            return cites
        return (Citation(path=doubt.path or ".", evidence=_CONFIRMED_ABSENT),)

    def _given(self, text: str, place: mentions.Mention, earlier: Fact | None) -> Citation:
        """A line that is cited outright is today's, unless the fact says nothing of that one."""
        fresh = self._cite(text, place)
        if earlier and not _fit(fresh.text, Claim(text)):
            for old in earlier.cites:
                is_kept = old.line and self._is_among(_written(old), [place])
                if is_kept and (new := self._renewed(old, earlier, text)).line:
                    return new
        return fresh

    def _named(
        self, text: str, earlier: Fact | None, given: Sequence[Citation]
    ) -> list[tuple[Citation | None, Citation]]:
        """For each place in a text: the earlier citation that it continues, and its own."""
        found: list[tuple[Citation | None, Citation]] = []
        for place in mentions.places(text):
            fresh = self._cite_named(text, place)
            # A place that is also given outright is meant as it is today.
            if earlier and fresh not in given and (old := self._meant(place, fresh, text, earlier)):
                new = self._renewed(old, earlier, text)
                is_old_place = self._is_among(_written(old), [place])
                found.append((old, new if is_old_place else self._as_written(new, place, text)))
            elif fresh:
                found.append((None, fresh))
            if len(found) == _MOST_FROM_TEXT:
                break
        return found

    def _cite_named(self, text: str, place: mentions.Mention) -> Citation | None:
        if not self._tree.exists(place.path):
            return None
        try:
            return self._cite(text, place)
        except InputError:
            return self._cite(text, mentions.Mention(place.path))

    def _meant(
        self, place: mentions.Mention, fresh: Citation | None, text: str, earlier: Fact
    ) -> Citation | None:
        """The earlier citation that a place stands for, or None if it means today's line."""
        if place.first is None:
            return None
        claim, places = Claim(text), mentions.places(text)
        fit = _fit(fresh.text, claim) if fresh else 0
        now = {c: self._located(c, earlier, self._thorough) for c in earlier.cites if c.line}
        lines = {
            c: mentions.Mention(f.path, f.line, f.line) for c, f in now.items() if f and f.line
        }
        kept = next((c for c in now if self._is_among(_written(c), [place])), None)
        shown = next((c for c in lines if self._is_among(lines[c], [place])), None)
        if kept and shown:
            # One cited line has moved to the other's old number.
            is_renumbered = self._is_among(lines.get(kept, _written(kept)), places)
            return shown if is_renumbered or fit > _fit(kept.text, claim) else kept
        if kept:
            is_rewritten = kept not in lines and fit >= max(_fit(kept.text, claim), 1)
            return None if is_rewritten else kept
        if shown or fit:
            return shown
        # A number that leads to nothing of the kind was read before the code moved again.
        dropped = (c for c in lines if not self._is_among(_written(c), places))
        path = self.relative(place.path)
        return next((c for c in dropped if lines[c].path == path and _fit(c.text, claim)), None)

    def _is_among(self, wanted: mentions.Mention, places: Sequence[mentions.Mention]) -> bool:
        """Whether one of a text's places is this file, or a range that holds this line."""
        return any(
            (wanted.first is None or (p.first or 0) <= wanted.first <= (p.last or 0))
            and self.relative(p.path) == self.relative(wanted.path)
            for p in places
        )

    def _as_written(self, citation: Citation, written: mentions.Mention, text: str) -> Citation:
        """Notes in a citation where the text says its code is, if that is somewhere else."""
        places, place = mentions.places(text), _place(citation)
        if not self._is_among(written, places):
            written = mentions.Mention(written.path)
            places = [other for other in places if other.first is None]
        is_left = self._is_among(written, places) and not self._is_among(
            place if written.first else mentions.Mention(place.path), [written]
        )
        evidence = Evidence.parse(citation.evidence)
        noted = attrs.evolve(evidence, written=_shown(written) if is_left else "")
        return citation if noted == evidence else attrs.evolve(citation, evidence=str(noted))

    def _located(self, citation: Citation, fact: Fact, finder: Finder) -> Located | None:
        evidence = Evidence.parse(citation.evidence)
        found = None if evidence.absent else finder.find(citation, evidence, fact.text)
        if found and (found.path, found.line) != (citation.path, citation.line):
            return found if finder.is_project_of(fact.scope, evidence, found) else None
        return found

    def _renewed(self, citation: Citation, fact: Fact, text: str) -> Citation:
        evidence = Evidence.parse(citation.evidence)
        found = self._thorough.find(citation, evidence, fact.text)
        if text != fact.text and not (found and found.line):
            found = self._thorough.find(citation, evidence, text)
        if not self._thorough.is_project_of(fact.scope, evidence, found):
            return citation
        if found is None:
            return Citation(path=citation.path, evidence=_CONFIRMED_ABSENT)
        new = self._cite(text, mentions.Mention(found.path, found.line, found.line))
        return (
            self._as_written(new, _written(citation), text)
            if new.line or not citation.line
            else new
        )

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


def _place(citation: Citation) -> mentions.Mention:
    return mentions.Mention(citation.path, citation.line, citation.line)


def _written(citation: Citation) -> mentions.Mention:
    """The place by which the fact's text knows a citation."""
    written = Evidence.parse(citation.evidence).written
    return mentions.place(written) if written else _place(citation)


def _shown(place: mentions.Mention) -> str:
    return f"{place.path}:{place.first}" if place.first else place.path


def _fit(line: str, claim: Claim) -> int:
    return sum(map(claim.speaks_of, set(tokens(line))))


def _distinct(found: list[Citation]) -> tuple[Citation, ...]:
    with_line = {citation.path for citation in found if citation.line}
    kept = (c for c in found if c.path != "." and (c.line or c.path not in with_line))
    return tuple({_place(citation): citation for citation in kept}.values())


def _chosen_line(source: Source, first: int, last: int, claim: Claim) -> int:
    """The offset of the line in a range that shares the most words with the fact."""
    start = source.start_of(first)
    if start is None:
        length = counted(source.number(len(source.text) - 1), "line")
        raise InputError(f"Cannot cite line {first} of {quoted(source.path)}: it has {length}.")
    scores = {}
    for line in source.text[start:].split("\n")[: min(max(last - first, 0), 200) + 1]:
        if line.strip():
            scores[start] = _fit(source.line(start), claim)
        start += len(line) + 1
    if not scores:
        raise InputError(f"Cannot cite line {first} of {quoted(source.path)}: it is blank.")
    return max(scores, key=scores.__getitem__)


def _doubt(citation: Citation, found: Located | None, listed: Evidence) -> Doubt:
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
        held = Evidence.parse(citation.evidence)
        if held.items and listed.items and held.items != listed.items:
            reason += f" Its length was {held.items}, and is {listed.items}."
        if lost := [name for name in held.names if name not in listed.names]:
            reason += f" It no longer has {', '.join(lost)}."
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
