"""Reads a query against a store's vocabulary: which stored words count as each of its words."""

import math
from collections.abc import Callable, Iterable, Mapping
from datetime import date

import attrs

from leangraph._model import ANY_STATE, Entity, Fact, Relation, now
from leangraph._search.batching import batched
from leangraph._search.other_languages import OtherLanguages
from leangraph._search.prompts import both_ends
from leangraph._text.dates import named_periods
from leangraph._text.english import (
    STOP_WORDS,
    irregular_forms,
    is_grammar,
    is_vague,
    stem,
    stem_start,
)
from leangraph._text.words import Token, query_tokens
from leangraph.protocols import Reader
from leangraph.protocols._query import Query, Term
from leangraph.protocols._terms import MARK
from leangraph.protocols._where import Where

# How well a stored word stands for a query's word.
EXACT, SAME_STEM, WORD_START, TYPO, WORD_MIDDLE = 1.0, 0.9, 0.55, 0.6, 0.3
COMPOUND_END = 0.7
# The weight of a vague word, and of one character of unspaced text, against an ordinary word.
_MINOR_WORD = 0.4

# These bound the work for one query, whatever the size of the store.
MATCHES = 400
_TERMS = 16
_WORDS = 200
_WORDS_WEIGHED = 7
_VARIANTS = 32


def analyse(
    reader: Reader,
    text: str,
    where: Where[Fact],
    *,
    fragments: bool = False,
    typos: bool = True,
    key_words: int | None = None,
    depth: int = MATCHES,
    today: date | None = None,
) -> Query:
    """With `fragments`, a word matches any part of a stored word, as a search for a name should.

    With `key_words`, the text is a stored fact's, and only that many of its words count: the rarest
    that other records have too, and not as parts of other words. That is far quicker.
    """
    typed = query_tokens(text)
    if key_words:
        typed = _rarest_shared(reader, typed, key_words)
    others, matched, size = batched(
        reader, lambda: _look_up(reader, text, typed, depth if fragments else 0, bool(key_words))
    )
    unknown = [token.whole for token, found in matched if not found]
    fixes = batched(reader, lambda: _corrections(reader, unknown)) if typos and unknown else {}
    corrected = [(word, fixes[word][0]) for word in unknown if word in fixes]
    variants: dict[str, dict[str, float]] = {}
    characters: set[str] = set()
    for token, found in matched:
        if token.unspaced and len(token.whole) > 1:
            characters.update(part for part in token.parts if len(part) == 1)
        if not found and token.whole in fixes:
            variants[token.whole] = fixes[token.whole][1]
        variants.update(found)

    counts = reader.frequencies({word for group in variants.values() for word in group})

    def significance(word: str) -> float:
        minor = word in characters or is_vague(word) or others.is_vague(word)
        return _MINOR_WORD if minor else 1.0

    terms = []
    for word, group in _distinct(variants):
        weight = _weight(group, counts, size) * significance(word)
        terms.append(Term(word=word, variants=group, weight=weight, matches={}, complete=False))
    terms = sorted(terms, key=lambda term: -term.weight)[:_TERMS]
    known = sum(term.weight for term in terms)
    # In a small memory most words are unknown, so an unknown word says little there.
    absent = (
        sum(map(significance, set(unknown) - variants.keys())) * _idf(0, size) * size / (size + 30)
    )
    heaviest = max((term.weight / significance(term.word) for term in terms), default=0.0)
    absent += _MINOR_WORD * heaviest * len(characters - variants.keys())
    query = Query(
        text=text,
        where=where,
        terms=tuple(terms),
        unknown=tuple(unknown),
        corrected=tuple(corrected),
        periods=tuple(named_periods(both_ends(text, 2_000), today or now().date())),
        # No fact has all the words of a long prompt, so the weight is capped at a few rare ones.
        weight=min(known + absent, _WORDS_WEIGHED * _idf(1, size)),
    )
    return with_filter(reader, query, where, depth)


def with_filter(reader: Reader, query: Query, where: Where[Fact], depth: int = MATCHES) -> Query:
    """The same query for other facts, such as the archived ones."""
    terms = batched(reader, lambda: [_with_matches(reader, t, where, depth) for t in query.terms])
    return attrs.evolve(query, where=where, terms=tuple(terms))


def _rarest_shared(reader: Reader, tokens: list[Token], most: int) -> list[Token]:
    spaced = [t for t in tokens if not t.unspaced and not is_grammar(t.whole)]
    if len(spaced) <= most:
        return tokens
    counts = reader.frequencies([token.whole for token in spaced])
    # A word that only this fact has may still have another form elsewhere, so it goes last.
    spaced.sort(key=lambda token: n if (n := counts.get(token.whole, 0)) > 1 else math.inf)
    return spaced[:most] + [token for token in tokens if token.unspaced]


def _only_whole_words(found: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
    whole = ((w, {v: fit for v, fit in g.items() if fit >= SAME_STEM}) for w, g in found.items())
    return {word: group for word, group in whole if group}


def _look_up(
    reader: Reader, text: str, tokens: list[Token], depth: int, is_stored: bool
) -> tuple[OtherLanguages, list[tuple[Token, dict[str, dict[str, float]]]], int]:
    """The query's languages, each token that counts with its variants, and the store's size."""
    others, matched = OtherLanguages(reader, text), []
    # A stored fact is a whole sentence, and shows its language without the help of other facts.
    is_foreign_grammar = others.is_plainly_grammar if is_stored else others.is_grammar
    for token in _most_distinctive(reader, _content_words(tokens, is_foreign_grammar)):
        found = _token_variants(reader, token, depth)
        if is_stored:
            found = _only_whole_words(found)
        elif not token.unspaced:
            found = _with_other_languages(reader, others, token.whole, found)
        matched.append((token, found))
    return others, matched, max(reader.count(Where(Fact, states=ANY_STATE)), 1)


def _corrections(reader: Reader, words: list[str]) -> dict[str, tuple[str, dict[str, float]]]:
    """For each word that seems mistyped: the word that was meant, and its variants."""
    return {
        word: (meant, {like: TYPO * fit for like, fit in _variants(reader, meant).items()})
        for word in words
        if (meant := _correction(reader, word))
    }


def _with_matches(reader: Reader, term: Term, where: Where[Fact], depth: int) -> Term:
    # Whole words go first, so that many partial matches cannot crowd them out.
    whole = [word for word, fit in term.variants.items() if fit >= SAME_STEM]
    matches: dict[int, str] = {}
    for group in (whole, term.variants.keys() - whole):
        if group and len(matches) < depth:
            matches.update(reader.locate(attrs.evolve(where, terms=(group,)), depth))
    return attrs.evolve(term, matches=matches, complete=len(matches) < depth)


def _content_words(tokens: list[Token], is_foreign_grammar: Callable[[str], bool]) -> list[Token]:
    """The tokens without grammar, unless that is all there is."""
    kept = [
        token._replace(parts=tuple(part for part in token.parts if not is_grammar(part)))
        if token.unspaced
        else token
        for token in tokens
        if not (is_grammar(token.whole) or is_foreign_grammar(token.whole))
    ]
    return kept or tokens


def _most_distinctive(reader: Reader, tokens: list[Token]) -> list[Token]:
    """Of a long text: the words at its ends, and those from anywhere that are rare in the store."""
    if len(tokens) <= _WORDS:
        return tokens
    ends, middle = _WORDS // 4, tokens[_WORDS // 4 : -_WORDS // 4]
    counts = reader.frequencies({t.parts[0] if t.unspaced and t.parts else t.whole for t in middle})
    known = [
        (n, t)
        for t in middle
        if (n := counts.get(t.parts[0] if t.unspaced and t.parts else t.whole))
    ]
    rarest = [token for _, token in sorted(known, key=lambda pair: pair[0])[: _WORDS // 2]]
    return [*tokens[-ends:], *tokens[:ends], *rarest]


def _distinct(variants: Mapping[str, dict[str, float]]) -> Iterable[tuple[str, dict[str, float]]]:
    """Merge the query's words that share a stem, such as "deploy" and "deploying"."""
    merged: dict[str, tuple[str, dict[str, float]]] = {}
    for word, group in variants.items():
        _, kept = merged.setdefault(stem(word), (word, {}))
        kept.update({stored: max(fit, kept.get(stored, 0.0)) for stored, fit in group.items()})
    return merged.values()


def _token_variants(reader: Reader, token: Token, depth: int) -> dict[str, dict[str, float]]:
    if token.unspaced:
        known = reader.frequencies(token.parts)
        return {part: {part: EXACT} for part in token.parts if part in known}
    # An identifier is looked for as a whole and by its parts: getUser also finds get_user.
    parts = [part for part in token.parts if len(part) > 1 and part not in STOP_WORDS]
    found = {word: _variants(reader, word) for word in parts}
    if token.parts and not all(found.values()):
        found = {}
    found[token.whole] = _variants(reader, token.whole, depth)
    return {word: group for word, group in found.items() if group}


def _with_other_languages(
    reader: Reader, others: OtherLanguages, word: str, found: dict[str, dict[str, float]]
) -> dict[str, dict[str, float]]:
    """Add a word's forms in other languages, the compounds that end in it, and its own parts."""

    def widened(word: str, known: dict[str, float]) -> dict[str, float]:
        more = dict.fromkeys(others.forms(word, known), SAME_STEM)
        more = dict.fromkeys(others.compounds(word), COMPOUND_END) | more
        return known | {stored: fit for stored, fit in more.items() if fit > known.get(stored, 0)}

    found = found | {word: widened(word, found.get(word, {}))}
    found.update({part: widened(part, _variants(reader, part)) for part in others.parts(word)})
    return {word: group for word, group in found.items() if group}


def _variants(reader: Reader, word: str, depth: int = 0) -> dict[str, float]:
    """With a `depth`, the word may be a fragment of the stored words."""
    fragments = depth > 0
    counts = reader.frequencies((word, *irregular_forms(word)))
    fits = dict.fromkeys(counts, SAME_STEM)
    if word in fits:
        fits[word] = EXACT
    starts = len(word) > 3 or "." in word or fragments
    if len(word) > 2 or fragments:
        root = stem(word)
        for prefix in {start if word.startswith(start := stem_start(word)) else word, start}:
            for stored in reader.terms(prefix=prefix, limit=4 * _VARIANTS):
                if stem(stored) == root:
                    fits.setdefault(stored, SAME_STEM)
                elif starts and stored.startswith(word):
                    fits.setdefault(stored, WORD_START)
    # Matches inside other words rank last, so look for them only if there is room for any.
    if counts.get(word, 0) < depth if fragments else len(word) > 4 and not fits:
        for stored in reader.terms(containing=word, limit=4 * _VARIANTS):
            if not stored.startswith(MARK):
                fits.setdefault(stored, WORD_START if stored.startswith(word) else WORD_MIDDLE)
    best = sorted(fits.items(), key=lambda item: -item[1])
    return dict(best[: 4 * _VARIANTS if fragments else _VARIANTS])


def _correction(reader: Reader, word: str) -> str | None:
    """The commonest stored word that is one typing error away, or two for a long word."""
    if len(word) < 5 or not word.isalpha():
        return None
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    # One error leaves either the first two letters or the rest of the word intact.
    near = {
        *reader.terms(prefix=word[:2], limit=5_000),
        *reader.terms(prefix=word[1] + word[0], limit=1_000),
        *reader.terms(prefix=word[0], containing=word[3:], limit=200),
        *reader.terms(prefix=word[1:4], limit=200),
    }
    errors = 2 if len(word) > 9 else 1
    close = process.extract(word, sorted(near), scorer=OSA.distance, score_cutoff=errors, limit=8)
    counts = reader.frequencies([match for match, _, _ in close])
    ranked = sorted((distance, -counts.get(match, 0), match) for match, distance, _ in close)
    matches = (match for _, _, match in ranked if match not in STOP_WORDS)
    return next((match for match in matches if _is_shown(reader, match)), None)


def _is_shown(reader: Reader, word: str) -> bool:
    """An answer names a correction, and a reader's terms include those of other scopes."""
    wheres = (Where(of, terms=[(word,)], states=ANY_STATE) for of in (Fact, Entity, Relation))
    return any(list(reader.scan(where, limit=1)) for where in wheres)


def _idf(matches: float, size: int) -> float:
    matches = min(matches, size)
    return math.log(1 + (size - matches + 0.5) / (matches + 0.5))


def _weight(group: Mapping[str, float], counts: Mapping[str, int], size: int) -> float:
    best = max(group.values())
    return _idf(sum(counts.get(word, 0) * fit / best for word, fit in group.items()), size)
