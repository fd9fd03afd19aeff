"""Decides whether the change from one line of code to another touches what a fact says.

Code is read as words, values and operators, so the same rules serve every language.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal, NamedTuple

from leangraph._text.english import STOP_WORDS, stem

WORD = re.compile(r"[^\W\d]\w*")
_TOKEN = re.compile(
    r"""(?P<quote>["'`])(?P<string>(?:\\.|(?!(?P=quote)).)*)(?P=quote)"""
    r"|(?P<comment>(?<=\s)(?:#|//|/\*)\s[^\n]*)"
    r"|(?P<number>\d[\d_]*(?:\.\d+)*)|(?P<word>[^\W\d]\w*)"
    r"|->|=>|(?P<operator>[=!]==?|[<>]=|&&|\|\||(?<=\s)[<>](?=\s)|(?<![\w)\]])!|[-+*/%])"
)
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
_EXHAUSTIVE = frozenset({"only", "exactly", *_NUMBER_WORDS[2:]})


class Token(NamedTuple):
    """`whole` is the identifier that a word is part of."""

    text: str
    kind: Literal["word", "value", "operator"]
    whole: str = ""
    quoted: bool = False


@lru_cache(maxsize=512)
def tokens(code: str) -> tuple[Token, ...]:
    """What a formatter leaves alone: no spacing, brackets, quotes or comment at the line's end."""
    found: list[Token] = []
    for match in _TOKEN.finditer(code):
        if string := match["string"]:
            inner = [t for part in _IN_STRING.finditer(string) for t in _tokens_of(part, True)]
            found += inner or [Token(string, "value", quoted=True)]
        else:
            found += _tokens_of(match, False)
    return tuple(found)


def _tokens_of(match: re.Match[str], quoted: bool) -> list[Token]:
    text = _SPELLINGS.get(match[0], match[0].lower())
    if match.lastgroup == "number":
        return [Token(text.replace("_", ""), "value", quoted=quoted)]
    if match.lastgroup == "operator" or (text in _LOGIC and not quoted):
        return [Token(text, "operator")]
    if text in _CONSTANTS:
        return [Token(text, "value", quoted=quoted)]
    if match.lastgroup != "word" or (text in _KEYWORDS and not quoted):
        return []
    return [Token(part.lower(), "word", match[0], quoted) for part in _PART.findall(match[0])]


def texts(code: Sequence[Token]) -> list[str]:
    return [token.text for token in code]


def is_compound(word: str) -> bool:
    """Whether a word is spelled as only code spells one: `max_age`, `maxAge`, `__all__`."""
    return "_" in word or re.search(r"[a-z][A-Z]", word) is not None


class Claim:
    """The words and values that a fact speaks of."""

    def __init__(self, text: str) -> None:
        self._wholes = set(WORD.findall(text))
        parts = {part.lower() for part in _PART.findall(text)}
        self._stems = {stem(part) for part in parts - STOP_WORDS}
        self._values = set(re.findall(r"\d+(?:\.\d+)*", re.sub(r"(?<=\d),(?=\d{3})", "", text)))
        self._values |= {str(n) for n, word in enumerate(_NUMBER_WORDS) if word in parts}
        self._values |= parts & _CONSTANTS
        self.exhaustive = not parts.isdisjoint(_EXHAUSTIVE)

    def names(self, identifier: str) -> bool:
        return identifier in self._wholes

    def speaks_of(self, token: Token) -> bool:
        if token.kind == "word":
            return len(token.text) > 1 and stem(token.text) in self._stems
        return token.kind == "value" and token.text in self._values

    def survives(self, old: Sequence[Token], new: Sequence[Token]) -> bool:
        """Whether `new` differs from `old` only in parts that the fact does not speak of."""
        if texts(old) == texts(new):
            return True
        if self._lost_a_word(old, new):
            return False
        edits = SequenceMatcher(None, texts(old), texts(new), autojunk=False).get_opcodes()
        relevant = self._relevant_values(old)
        return not any(
            self._alters_meaning(old, range(a, b), new[c:d], relevant)
            for edit, a, b, c, d in edits
            if edit != "equal"
        )

    def _lost_a_word(self, old: Sequence[Token], new: Sequence[Token]) -> bool:
        wholes = {token.whole for token in new}
        named = {t.whole for t in old if self.names(t.whole) and is_compound(t.whole)}
        if named - wholes:
            return True
        # A fact that uses none of the line's words gives no reason to excuse any of them.
        spoken = [t for t in old if self.speaks_of(t)] or [t for t in old if t.kind == "word"]
        remaining = iter(texts(new))
        return not all(text in remaining for text in dict.fromkeys(texts(spoken)))

    def _relevant_values(self, old: Sequence[Token]) -> set[int]:
        """The values that the fact states or whose name it uses, or failing that, all of them."""
        values = {n for n, token in enumerate(old) if token.kind == "value" or token.quoted}
        if not self._values:
            # A version moves on with every release, and matters only to a fact that states one.
            values = {n for n in values if old[n].text.count(".") < 2}
        stated = {n for n in values if self.speaks_of(old[n])}
        named = {n for n in values if any(map(self.speaks_of, _name_before(old, n)))}
        if any(old[n].kind == "word" for n in stated):
            named = {n for n in named if old[n].kind == "value"}
        return stated | named or values

    def _alters_meaning(
        self, old: Sequence[Token], span: range, added: Sequence[Token], relevant: set[int]
    ) -> bool:
        removed = old[span.start : span.stop]
        if not relevant.isdisjoint(span):
            return True
        before, after = (
            [t.text for t in side if t.kind == "operator"] for side in (removed, added)
        )
        if sum(text in _NEGATIONS for text in before + after) % 2 or (before and after):
            return True
        # A value became part of a sum: 30 is now 30 * 60, or 1 is -1.
        beside_value = not relevant.isdisjoint({span.start - 1, span.stop})
        if beside_value and added and all(t.kind != "word" for t in added) and after:
            return True
        one_more = "or" in after or (beside_value and any(t.quoted for t in added))
        return self.exhaustive and one_more


def _name_before(code: Sequence[Token], position: int) -> list[Token]:
    """The parts of the identifier to which the value at `position` belongs."""
    words = [t for t in code[:position] if t.kind == "word" and not t.quoted]
    return [t for t in words if t.whole == words[-1].whole]
