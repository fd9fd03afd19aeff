"""Finds a cited line, or what it has become, in the text of one file."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from leangraph._project.claims import Claim, Token, texts, tokens
from leangraph._project.evidence import Evidence, digest, fingerprint, with_fingerprints
from leangraph._project.masking import LONGEST_LINE, masked
from leangraph._project.reformatted import occurrences
from leangraph._text.credentials import MASK

_ALIKE = 0.5
# Below this, a line is too uncertain to be shown as what the cited one has become.
SURELY_ALIKE = 0.65
_MOST_CANDIDATES = 5
_MOST_OCCURRENCES = 60
_LONGEST_STATEMENT = 30
_COMMENT = re.compile(r"\s*(?:#(?![\[!a-z])|#\w+\s*=|//|/\*|\*\s|--\s|;|<!--)")
_TYPE = r"[\w.&']+(?:\[[^=()]*\]|<[^=()]*>)?"
_ANNOTATION = re.compile(
    rf"(?:(?<=[\w)?]):|->)\s*{_TYPE}(?:\s*\|\s*{_TYPE})*(?=\s*(?:[=,):{{;]|$))"
)
_DEFINITION = re.compile(
    r"(?:^|\s)(?:def|class|function|fn|func(?: \([^)]*\))?|struct|enum|interface|module|impl)"
    r"\s+(\w+)|^\s*(?!(?:if|for|while|switch|catch|else|try|finally|except)\b)"
    r"""(?:[\w<>\[\]]++[ .]){0,8}?["']?([\w-]+)["']?\s*(?::\s*[\[{]?|=.*[\[{(]|\(.*\{)\s*$"""
)
_ASSIGNMENT = re.compile(r"""\s*(?:\w+ ){0,4}["']?([\w.-]{3,})["']?\s*(?::|=(?![=>]))(?!:)""")
# One argument or member, which a formatter may have joined with the others.
_ITEM = re.compile(r"\s*[^(\[{,=:]+[=:][^(\[{,]+,?|[^(\[{,]+,")
_SECTION = re.compile(r"\[+([\w.: -]+)\]+\s*$")


class Match(NamedTuple):
    """A line that may be the cited one. `on_topic` says that it still has the fact's words."""

    start: int
    likeness: float
    sound: bool
    on_topic: bool = True


class Source:
    """One file's text. Lines are addressed by offset, which saves splitting the file."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text

    def start_of(self, number: int) -> int | None:
        lines = self.text.removesuffix("\n").split("\n")
        if not 1 <= number <= len(lines):
            return None
        return sum(map(len, lines[: number - 1])) + number - 1

    def number(self, start: int) -> int:
        return self.text.count("\n", 0, start) + 1

    def line(self, start: int) -> str:
        return self.text[start : start + LONGEST_LINE * 5].partition("\n")[0]

    def shown(self, start: int) -> str:
        return masked(self.line(start), self.path)

    def evidence(self, start: int, claim: Claim) -> Evidence:
        """Collect what distinguishes this line from similar ones in its file."""
        said = self.shown(start)
        copies = self._copies_in_any_layout(said)
        others = (m for m in self._candidates(said, claim, Evidence()) if m.start not in copies)
        unlike = {digest(self.shown(match.start)) for match in others} - {digest(said)}
        items = self._items(start)
        within = self._within(start)
        return Evidence(
            within=within if len(copies) > 1 or claim.names(within) else "",
            # Even a digest would help someone to guess a weak password.
            beside=tuple(
                fingerprint(line) if line and MASK not in masked(line, self.path) else "-"
                for line in self._beside(start)
            ),
            copies=str(len(copies)) if len(copies) > 1 else "",
            unlike=tuple(sorted(unlike)),
            items=str(len(items)) if items and claim.exhaustive else "",
            names=claim.spoken_in(" ".join(masked(item, self.path) for item in items))[:8],
        )

    def find(self, said: str, claim: Claim, evidence: Evidence) -> Match | None:
        """Find the line whose text was `said` when it was cited. It may have been edited."""
        copies = list(self._copies(said))
        if str(len(copies)) != (evidence.copies or "1"):
            copies = self._copies_in_any_layout(said)
        found = [Match(start, 1, sound=True) for start in copies]
        if str(len(copies)) != evidence.copies:
            found = self._in_place(found, evidence)
            if evidence.copies and not evidence.within:
                # One of several equal lines changed, and nothing says that it was another one.
                changed = self._candidates(said, claim, evidence)
                found = [match for match in changed if not match.sound] or found
        if not any(fingerprint(n) in evidence.beside for m in found for n in self._beside(m.start)):
            # What stands between the line's old neighbours outweighs a likeness anywhere else.
            found = self._at_old_place(said, claim, evidence) or found
        found = found or self._in_place(self._candidates(said, claim, evidence), evidence)
        if not found:
            return None
        best = found[0]
        if (evidence.items or evidence.names) and self._list_changed(best.start, evidence):
            return best._replace(sound=False)
        return best

    def _beside(self, start: int) -> tuple[str, str]:
        """The nearest lines above and below that are not blank."""
        above = self.text[max(start - 2_000, 0) : start].rstrip().rpartition("\n")[2]
        below = self.text[start : start + 2_000].partition("\n")[2].lstrip().partition("\n")[0]
        return above.strip(), below.strip()

    def _at_old_place(self, said: str, claim: Claim, evidence: Evidence) -> list[Match]:
        """The lines like `said` that have both its neighbours, or one that the file has once."""
        raw = self.text.split("\n")
        offsets = accumulate((len(line) + 1 for line in raw), initial=0)
        lines = [
            (at, text) for at, line in zip(offsets, raw, strict=False) if (text := line.strip())
        ]
        marked = list(with_fingerprints((text for _, text in lines), evidence.beside))
        votes: Counter[int] = Counter()
        for wanted, step in zip(evidence.beside, (1, -1), strict=False):
            places = [n + step for n, mark in marked if mark == wanted]
            votes.update(places * (2 if len(places) == 1 else 1))
        starts = (
            lines[n][0] for n, count in votes.most_common() if count > 1 and 0 <= n < len(lines)
        )
        new = (start for start in starts if self._may_be(start, said, evidence))
        found = (self._compared(start, said, claim) for start in islice(new, _MOST_CANDIDATES))
        alike = [match for match in found if match and match.likeness >= SURELY_ALIKE]
        return self._in_place(sorted(alike, key=lambda match: -match.likeness), evidence)

    def _may_be(self, start: int, said: str, evidence: Evidence) -> bool:
        lookalike = digest(self.line(start)) in evidence.unlike
        return not lookalike and not self._is_commented_out(start, said)

    def _list_changed(self, start: int, evidence: Evidence) -> bool:
        items = self._items(start)
        if items and evidence.items not in {"", str(len(items))}:
            return True
        lines = self._statement(start)
        if len(lines) == 1 and _opens_a_list(lines[0]):
            # It has grown too long for its end to be found.
            return bool(evidence.items)
        present = {token.whole or token.text for token in tokens("\n".join(lines))}
        return not present.issuperset(evidence.names)

    def _in_place(self, matches: list[Match], evidence: Evidence) -> list[Match]:
        """Keep the matches inside the cited function or section, if that still exists."""
        if not matches or not evidence.within:
            return matches
        inside = [m for m in matches if evidence.within in self._enclosing(m.start)]
        if inside or re.search(rf"\b{re.escape(evidence.within)}\b", self.text):
            return inside
        return matches

    def _starts(self, part: str) -> Iterator[int]:
        """The offsets of the lines that contain `part`."""
        at = self.text.find(part)
        while at >= 0:
            yield self.text.rfind("\n", 0, at) + 1
            end = self.text.find("\n", at)
            at = -1 if end < 0 else self.text.find(part, end + 1)

    def _copies(self, said: str) -> Iterator[int]:
        cut = MASK in said or len(said) == LONGEST_LINE
        for start in islice(self._starts(max(said.split(MASK), key=len)), 2_000):
            if self.line(start).strip() == said or (cut and self.shown(start) == said):
                yield start

    def _copies_in_any_layout(self, said: str) -> list[int]:
        starts = {self.text.rfind("\n", 0, at) + 1 for at in occurrences(said, self.text)}
        live = (start for start in starts if not self._is_commented_out(start, said))
        return sorted({*self._copies(said), *live})

    def _is_commented_out(self, start: int, said: str) -> bool:
        return bool(_COMMENT.match(self.line(start))) and not _COMMENT.match(said)

    def _candidates(self, said: str, claim: Claim, evidence: Evidence) -> list[Match]:
        """The lines that are most like `said`, best first."""
        likely = islice(self._sharing_words(said, evidence), _MOST_CANDIDATES)
        matches = filter(None, (self._compared(start, said, claim) for start in likely))
        return sorted(matches, key=lambda m: (-m.likeness - 0.2 * m.on_topic, not m.sound))

    def _sharing_words(self, said: str, evidence: Evidence) -> Iterator[int]:
        """The lines that contain the rarer words of `said`, found by cheap substring search."""
        words = sorted(dict.fromkeys(re.findall(r"\w{2,}", said)), key=len, reverse=True)[:6]
        name = _assigned(said)
        shared: Counter[int] = Counter()
        for word in words or [said]:
            starts = list(islice(self._starts(word), _MOST_OCCURRENCES))
            weight = round(100 / math.log(2 + len(starts)))
            for start in starts:
                same_name = word in name and _assigned(self.line(start)) == name
                shared[start] += weight * (3 if same_name else 1)
        best = 0
        for start, score in shared.most_common():
            if score < 0.4 * best:
                return
            if self._may_be(start, said, evidence):
                best = best or score
                yield start

    def _compared(self, start: int, said: str, claim: Claim) -> Match | None:
        old, line = tokens(said), self.line(start)
        forms = self._forms(start, said)
        pairs = {(old, tokens(form)) for form in forms | set(map(_without_types, forms))}
        if "=" in said and _without_types(line) == line:
            pairs.add((tokens(_without_types(said)), tokens(line.strip()[:LONGEST_LINE])))
        weights = {token.text: _weight(token, claim) for token in old}
        likeness, pair = max((_likeness(*pair, weights), pair) for pair in pairs)
        if likeness < 1 and _assigned(said) and _assigned(said) == _assigned(line):
            likeness = min(max(likeness + 0.15, SURELY_ALIKE), 0.99)
        if likeness < _ALIKE:
            return None
        return Match(start, likeness, claim.survives(*pair), not claim.lost_a_word(*pair))

    def _forms(self, start: int, said: str) -> set[str]:
        """Versions of a line to compare, since a formatter may have split or joined it."""
        line = self.shown(start) if MASK in said else self.line(start).strip()[:LONGEST_LINE]
        statements = [self._statement(start)]
        if self.line(previous := self._previous(start)).rstrip().endswith(("(", "[", "=")):
            statements.append(self._statement(previous))
        forms = {"\n".join(lines)[: LONGEST_LINE * 2] for lines in statements if len(lines) > 1}
        if _ITEM.fullmatch(said):
            forms.update(part for part in re.split(r"[(\[{,]", line) if _ITEM.fullmatch(part))
        return forms | {line}

    def _previous(self, start: int) -> int:
        return self.text.rfind("\n", 0, max(start - 1, 0)) + 1

    def _statement(self, start: int) -> list[str]:
        """The line together with its continuation lines."""
        lines = self.text[start : start + 2_000].split("\n")[:_LONGEST_STATEMENT]
        depth = 0
        for n, line in enumerate(lines, 1):
            depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
            following = lines[n].lstrip() if n < len(lines) else ""
            if line.rstrip().endswith((") {", "=> {")):
                return lines[:n]
            chained = following.startswith((".", "&&", "||", "?", "+ "))
            if depth <= 0 and not chained and not line.rstrip().endswith(("\\", "=", "&&", "||")):
                return lines[:n]
        return lines[:1]

    def _items(self, start: int) -> list[str]:
        """The items of the list that the line opens, if it opens one."""
        opening, *rest = self._statement(start)
        if not _opens_a_list(opening):
            return []
        body = "\n".join(line for line in rest if not _COMMENT.match(line))
        return [item for item in body.split(",") if re.search(r"\w", item)]

    def _within(self, start: int) -> str:
        return next(self._enclosing(start), "")

    def _enclosing(self, start: int) -> Iterator[str]:
        """The names of the definitions around a line, innermost first, going by indentation."""
        depth = _indentation(self.line(start))
        for line in reversed(self.text[max(start - 20_000, 0) : start].split("\n")):
            if section := _SECTION.match(line):
                yield section[1]
                return
            if line[:depth].strip() and line.lstrip()[0] not in ")]{#/*":
                depth = _indentation(line)
                if definition := _DEFINITION.search(line[:LONGEST_LINE]):
                    yield definition[1] or definition[2]


def _opens_a_list(line: str) -> bool:
    return re.search(r"(?:\[|[=:(]\s*[{(]|enum \w+ \{)\s*$", line) is not None


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def _assigned(line: str) -> str:
    """The name that a line assigns to, with its assignment operator."""
    assignment = _ASSIGNMENT.match(line)
    return assignment[1] + ("=" if "=" in line else ":") if assignment else ""


def _without_types(code: str) -> str:
    return _ANNOTATION.sub("", code)


def _weight(token: Token, claim: Claim) -> float:
    """A token's weight in comparing lines. Values count little: they are what gets edited."""
    if token.kind != "word":
        return 0.5
    return (0.5 if token.quoted else 1) * (2 if claim.speaks_of(token) else 1)


def _likeness(old: Sequence[Token], new: Sequence[Token], weights: dict[str, float]) -> float:
    """The similarity of two lines, from 0 to 1. Lost words lower it more than added ones."""
    if texts(old) == texts(new):
        return 1
    before, after = set(texts(old)), set(texts(new))
    kept = sum(weights.get(text, 1) for text in sorted(before & after))
    if not kept:
        return 0
    lost = sum(weights.get(text, 1) for text in sorted(before - after))
    # A line's first name is most often the one that it defines.
    lost += 0.75 * (old[0].whole != new[0].whole)
    return 0.99 * kept / (kept + lost + 0.25 * len(after - before))
