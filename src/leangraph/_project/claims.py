"""Decides whether the change from one line of code to another touches what a fact says.

Code is read as words, values and operators, so the same rules serve every language.
"""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal, NamedTuple

from leangraph._text.english import STOP_WORDS, stem

WORD = re.compile(r"[^\W\d]\w*")
_TOKEN = re.compile(
    r"""(?P<quote>["'`])(?P<string>(?:\\.|(?!(?P=quote))[^\\\n])*+)(?P=quote)(?P<key>:)?"""
    r"|(?P<comment>(?<=\s)(?:#|//|/\*)\s[^\n]*)"
    r"|(?P<number>\d[\d_]*(?:\.\d+)*)|(?P<word>[^\W\d]\w*)"
    r"|->|=>|(?P<operator>[=!]==?|[<>]=|&&|\|\||(?<=\s)[<>](?=\s)|(?<![\w)\]])!|[-+*/%])"
)
_IS_FALSE = re.compile(r"(?<![\w.])([\w.]+) *(?:===?|is) *[Ff]alse\b")
_IN_STRING = re.compile(r"(?P<number>\d+(?:\.\d+)*)|(?P<word>[^\W\d]\w*)|(?P<operator>[=!<>]=)")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\da-zA-Z_]+")
_SPELLINGS = {"===": "==", "!==": "!=", "&&": "and", "||": "or", "!": "not", "nil": "none"}
_LOGIC = frozenset({"and", "or", "not", "unless"})
_NEGATIONS = frozenset({"not", "!=", "unless"})
_CONSTANTS = frozenset({"true", "false", "none", "null"})
_KEYWORDS_TEXT = """
async await const def elif else export final fn func function if let mut new private pub public
return self static this val var
"""
_KEYWORDS = frozenset(_KEYWORDS_TEXT.split())
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBER_WORDS = _COUNTING.split()
_ORDER = frozenset({"first", "second", "last", "then", "before", "after", "order", "precedence"})
_COMPARISONS = frozenset({"<", ">", "<=", ">="})
_EXHAUSTIVE = frozenset({"only", "exactly", *_NUMBER_WORDS[2:]})


class Token(NamedTuple):
    """A word, value or operator. For a word, `whole` is the identifier that it is part of."""

    text: str
    kind: Literal["word", "value", "operator"]
    whole: str = ""
    quoted: bool = False


@lru_cache(maxsize=512)
def tokens(code: str) -> tuple[Token, ...]:
    """Split code into tokens, ignoring spacing, brackets, quotes and a trailing comment."""
    found: list[Token] = []
    for match in _TOKEN.finditer(_IS_FALSE.sub(r" !\1", code)):
        if string := match["string"]:
            # A quoted key, as in JSON, is a name like any other. A condition ends in a colon too.
            quoted = not (match["key"] and match.string[match.end() :].strip())
            parts = _IN_STRING.finditer(string)
            inner = [t for part in parts for t in _tokens_of(part[0], part.lastgroup, quoted)]
            found += inner or [Token(string, "value", quoted=True)]
        else:
            found += _tokens_of(match[0], match.lastgroup, False)
    return tuple(found)


@lru_cache(maxsize=2_048)
def _tokens_of(word: str, kind: str | None, quoted: bool) -> Sequence[Token]:
    text = _SPELLINGS.get(word, word.lower())
    if kind == "number":
        return [Token(_number(text), "value", quoted=quoted)]
    if kind == "operator" or (text in _LOGIC and not quoted):
        return [Token(text, "operator")]
    if text in _CONSTANTS:
        return [Token(text, "value", quoted=quoted)]
    if kind != "word" or (text in _KEYWORDS and not quoted):
        return []
    return [Token(part.lower(), "word", word, quoted) for part in _PART.findall(word)]


def _number(text: str) -> str:
    """Normalise a number, so that 10_000, 10000 and 10000.0 are equal."""
    plain = text.replace("_", "")
    return plain.removesuffix(".0") if plain.count(".") == 1 else plain


def texts(code: Sequence[Token]) -> list[str]:
    return [token.text for token in code]


def is_compound(word: str) -> bool:
    """Whether a word is in snake_case or camelCase, and so is surely an identifier."""
    return "_" in word or re.search(r"[a-z][A-Z]", word) is not None


class Claim:
    """The words and values in a fact's text, for comparing with lines of code."""

    def __init__(self, text: str) -> None:
        self._wholes = set(WORD.findall(text))
        said = [part.lower() for part in _PART.findall(text)]
        parts = set(said)
        self._stems = Counter(stem(part) for part in said if part not in STOP_WORDS)
        ungrouped = re.sub(r"(?<=\d),(?=\d{3})", "", text)
        self._values = set(map(_number, re.findall(r"\d+(?:\.\d+)*", ungrouped)))
        self._values |= {str(n) for n, word in enumerate(_NUMBER_WORDS) if word in parts}
        self._values |= parts & _CONSTANTS
        self._ordered = not parts.isdisjoint(_ORDER)
        self.exhaustive = not parts.isdisjoint(_EXHAUSTIVE)

    def names(self, identifier: str) -> bool:
        return identifier in self._wholes

    def speaks_of(self, token: Token) -> bool:
        if token.kind == "word":
            return len(token.text) > 1 and stem(token.text) in self._stems
        return token.kind == "value" and token.text in self._values

    def spoken_in(self, code: str) -> tuple[str, ...]:
        """The identifiers and values in `code` that the fact mentions."""
        return tuple(dict.fromkeys(t.whole or t.text for t in tokens(code) if self.speaks_of(t)))

    def survives(self, old: Sequence[Token], new: Sequence[Token]) -> bool:
        """Whether `new` differs from `old` only in parts that the fact does not mention."""
        old, new = ([self._as_precise(token) for token in code] for code in (old, new))
        if texts(old) == texts(new):
            return True
        if self.lost_a_word(old, new) or self._reordered(old, new):
            return False
        matcher = SequenceMatcher(None, texts(old), texts(new), autojunk=False)
        relevant = self._relevant_values(old)
        if any(_reassigned(old, n, new) for n in relevant):
            return False
        negated = _negations(old) != _negations(new)
        for edit, a, b, c, d in matcher.get_opcodes():
            if edit == "equal":
                continue
            added = new[c:d]
            beside_value = not relevant.isdisjoint({a - 1, b})
            if (
                any(_value_changed(old, n, new, added) for n in relevant.intersection(range(a, b)))
                or _logic_changed(old[a:b], added, negated)
                or self._extended(added, beside_value)
            ):
                return False
        return True

    def _as_precise(self, token: Token) -> Token:
        """Cut a version to the fact's precision: "React 18" holds for 18.2.0 and 18.3.1."""
        stated = [value for value in self._values if token.text.startswith(f"{value}.")]
        is_version = token.text.count(".") > 1
        return token._replace(text=max(stated, key=len)) if stated and is_version else token

    def lost_a_word(self, old: Sequence[Token], new: Sequence[Token]) -> bool:
        """Whether a word that the fact uses is in the old line and not in the new one."""
        named = (t for t in old if self.names(t.whole) and is_compound(t.whole))
        # An identifier that is left only inside a string is no longer defined or used here.
        if any(all(n.whole != t.whole or n.quoted > t.quoted for n in new) for t in named):
            return True
        # A fact that uses none of the line's words gives no reason to excuse any of them.
        spoken = [t for t in old if self.speaks_of(t)] or [t for t in old if t.kind == "word"]
        # A word may be needed twice, as in `map[string]string`.
        before, after = (Counter(stem(t.text) for t in code) for code in (spoken, new))
        return any(after[word] < min(n, self._stems[word] or 1) for word, n in before.items())

    def _reordered(self, old: Sequence[Token], new: Sequence[Token]) -> bool:
        if sorted(texts(old)) == sorted(texts(new)) and _COMPARISONS.intersection(texts(old)):
            return True
        remaining = iter(texts(new))
        spoken = dict.fromkeys(token.text for token in old if self.speaks_of(token))
        kept = [text for text in spoken if text in texts(new)]
        return self._ordered and not all(text in remaining for text in kept)

    def _relevant_values(self, old: Sequence[Token]) -> set[int]:
        """The positions of the values that the fact states or names; if none, of all values."""
        values = {n for n, token in enumerate(old) if token.kind == "value" or token.quoted}
        if not self._values:
            # A version moves on with every release, and matters only to a fact that states one.
            values = {n for n in values if old[n].text.count(".") < 2}
        stated = {n for n in values if self.speaks_of(old[n])}
        named = {n for n in values if any(map(self.speaks_of, _name_before(old, n)))}
        if stated:
            named = {n for n in named if old[n].kind == "value"}
        return stated | named or values

    def _extended(self, added: Sequence[Token], beside_value: bool) -> bool:
        """Whether arithmetic was added to a value, or a case to a list that a fact calls "only"."""
        operators = {token.text for token in added if token.kind == "operator"}
        if beside_value and operators & set("+-*/") and all(t.kind != "word" for t in added):
            return True
        one_more = "or" in operators or (beside_value and any(t.quoted for t in added))
        return self.exhaustive and one_more


def _negations(code: Sequence[Token]) -> int:
    return sum(token.kind == "operator" and token.text in _NEGATIONS for token in code)


def _logic_changed(removed: Sequence[Token], added: Sequence[Token], negated: bool) -> bool:
    before, after = ({t.text for t in side if t.kind == "operator"} for side in (removed, added))
    if before and after:
        return before != after
    # A whole condition that came or went leaves the others as they were.
    changed = before | after
    return negated and bool(changed & _NEGATIONS) and not changed & {"and", "or"}


def _reassigned(old: Sequence[Token], position: int, new: Sequence[Token]) -> bool:
    """Whether the name that had the value at `position` has only other values in `new`."""
    name = texts(_name_before(old, position))
    values = [
        t for n, t in enumerate(new) if t.kind == "value" and texts(_name_before(new, n)) == name
    ]
    return (
        bool(name and values)
        and old[position].kind == "value"
        and old[position].text not in texts(values)
    )


def _value_changed(
    old: Sequence[Token], position: int, new: Sequence[Token], added: Sequence[Token]
) -> bool:
    """Whether the value at `position` was removed or replaced, rather than moved."""
    places = [n for n, token in enumerate(new) if token.text == old[position].text]
    name = texts(_name_before(old, position))
    if any(texts(_name_before(new, n)) == name for n in places):
        return False
    return not places or any(token.kind == "value" for token in added)


def _name_before(code: Sequence[Token], position: int) -> list[Token]:
    """The parts of the identifier to which the value at `position` belongs."""
    words = [t for t in code[:position] if t.kind == "word" and not t.quoted]
    return [t for t in words if t.whole == words[-1].whole]
