"""Reads a query against a store's vocabulary: which stored words count as each of its words."""

import math
from collections.abc import Callable, Iterable, Mapping
from datetime import date

import attrs

from leangraph._model import ANY_STATE, Entity, Fact, Relation, now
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
from leangraph.protocols._many import TermSearch, locate_each, terms_each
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
    others, matched = _look_up(reader, text, typed, depth if fragments else 0, bool(key_words))
    size = max(reader.count(Where(Fact, states=ANY_STATE)), 1)
    unknown = [token.whole for token, found in matched if not found]
    fixes = _corrections(reader, unknown) if typos and unknown else {}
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
    matches: list[dict[int, str]] = [{} for _ in query.terms]
    counts = reader.frequencies({word for term in query.terms for word in term.variants})
    # Whole words go first, so that many partial matches cannot crowd them out. The partial ones
    # wait for a second round only if the whole words may fill every place.
    first: list[tuple[dict[int, str], list[str]]] = []
    second = first.copy()
    for term, found in zip(query.terms, matches, strict=True):
        whole = [word for word, fit in term.variants.items() if fit >= SAME_STEM]
        first.append((found, whole))
        is_rare = sum(counts.get(word, 0) for word in whole) < depth
        (first if is_rare else second).append((found, [w for w in term.variants if w not in whole]))
    for groups in (first, second):
        asked = [(found, group) for found, group in groups if group and len(found) < depth]
        wheres = [attrs.evolve(where, terms=(group,)) for _, group in asked]
        for (found, _), more in zip(asked, locate_each(reader, wheres, depth), strict=True):
            found.update(more)
    terms = (
        attrs.evolve(term, matches=found, complete=len(found) < depth)
        for term, found in zip(query.terms, matches, strict=True)
    )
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
) -> tuple[OtherLanguages, list[tuple[Token, dict[str, dict[str, float]]]]]:
    """The query's languages, and each token that counts with its variants."""
    others, matched = OtherLanguages(reader, text), []
    # A stored fact is a whole sentence, and shows its language without the help of other facts.
    is_foreign_grammar = others.is_plainly_grammar if is_stored else others.is_grammar
    tokens = _most_distinctive(reader, _content_words(tokens, is_foreign_grammar))
    spaced = [token for token in tokens if not token.unspaced]
    asked = [(word, 0) for token in spaced for word in _parts(token)]
    variants = _variants(reader, asked + [(token.whole, depth) for token in spaced])
    known = reader.frequencies({part for t in tokens if t.unspaced for part in t.parts})
    for token in tokens:
        if token.unspaced:
            found = {part: {part: EXACT} for part in token.parts if part in known}
        else:
            # An identifier is looked for as a whole and by its parts: getUser also finds get_user.
            found = {word: variants[word, 0] for word in _parts(token)}
            found = found if all(found.values()) else {}
            found[token.whole] = variants[token.whole, depth]
            found = {word: group for word, group in found.items() if group}
        if is_stored:
            found = _only_whole_words(found)
        elif not token.unspaced:
            found = _with_other_languages(reader, others, token.whole, found)
        matched.append((token, found))
    return others, matched


def _corrections(reader: Reader, words: list[str]) -> dict[str, tuple[str, dict[str, float]]]:
    """For each word that seems mistyped: the word that was meant, and its variants."""
    searches = [(word, search) for word in words for search in _typo_searches(word)]
    near: dict[str, set[str]] = {}
    answers = terms_each(reader, [search for _, search in searches])
    for (word, _), found in zip(searches, answers, strict=True):
        near.setdefault(word, set()).update(found)
    fixes = {word: meant for word in near if (meant := _correction(reader, word, near[word]))}
    variants = _variants(reader, [(meant, 0) for meant in fixes.values()])
    return {
        word: (meant, {like: TYPO * fit for like, fit in variants[meant, 0].items()})
        for word, meant in fixes.items()
    }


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


def _parts(token: Token) -> list[str]:
    return [part for part in token.parts if len(part) > 1 and part not in STOP_WORDS]


def _with_other_languages(
    reader: Reader, others: OtherLanguages, word: str, found: dict[str, dict[str, float]]
) -> dict[str, dict[str, float]]:
    """Add a word's forms in other languages, the compounds that end in it, and its own parts."""

    def widened(word: str, known: dict[str, float]) -> dict[str, float]:
        more = dict.fromkeys(others.forms(word, known), SAME_STEM)
        more = dict.fromkeys(others.compounds(word), COMPOUND_END) | more
        return known | {stored: fit for stored, fit in more.items() if fit > known.get(stored, 0)}

    found = found | {word: widened(word, found.get(word, {}))}
    if parts := [(part, 0) for part in others.parts(word)]:
        found.update({p: widened(p, known) for (p, _), known in _variants(reader, parts).items()})
    return {word: group for word, group in found.items() if group}


def _variants(
    reader: Reader, asked: list[tuple[str, int]]
) -> dict[tuple[str, int], dict[str, float]]:
    """The variants for each word and depth. With a depth, the word may be part of stored words."""
    fits: dict[tuple[str, int], dict[str, float]] = {key: {} for key in asked}
    starts = [(w, depth, p) for w, depth in fits if len(w) > 2 or depth for p in _prefixes(w)]
    answers = terms_each(reader, [TermSearch(prefix, "", 4 * _VARIANTS) for *_, prefix in starts])
    counts = reader.frequencies({f for word, _ in fits for f in (word, *irregular_forms(word))})
    for (word, _), found in fits.items():
        forms = sorted(form for form in (word, *irregular_forms(word)) if form in counts)
        found.update({form: EXACT if form == word else SAME_STEM for form in forms})
    for (word, depth, _), terms in zip(starts, answers, strict=True):
        root, found = stem(word), fits[word, depth]
        for stored in terms:
            if stem(stored) == root:
                found.setdefault(stored, SAME_STEM)
            elif (len(word) > 3 or "." in word or depth) and stored.startswith(word):
                found.setdefault(stored, WORD_START)
    # Matches inside other words rank last, so look for them only if there is room for any.
    inside = [
        (word, depth)
        for (word, depth), found in fits.items()
        if (counts.get(word, 0) < depth if depth else len(word) > 4 and not found)
    ]
    answers = terms_each(reader, [TermSearch("", word, 4 * _VARIANTS) for word, _ in inside])
    for (word, depth), terms in zip(inside, answers, strict=True):
        for stored in terms:
            if not stored.startswith(MARK):
                fit = WORD_START if stored.startswith(word) else WORD_MIDDLE
                fits[word, depth].setdefault(stored, fit)
    return {
        (word, depth): dict(
            sorted(found.items(), key=lambda item: -item[1])[: _VARIANTS * (4 if depth else 1)]
        )
        for (word, depth), found in fits.items()
    }


def _prefixes(word: str) -> tuple[str, ...]:
    start = stem_start(word)
    return (start,) if word.startswith(start) else (word, start)


def _typo_searches(word: str) -> list[TermSearch]:
    if len(word) < 5 or not word.isalpha():
        return []
    # One error leaves either the first two letters or the rest of the word intact.
    return [
        TermSearch(word[:2], "", 5_000),
        TermSearch(word[1] + word[0], "", 1_000),
        TermSearch(word[0], word[3:], 200),
        TermSearch(word[1:4], "", 200),
    ]


def _correction(reader: Reader, word: str, near: set[str]) -> str | None:
    """The commonest of `near` that is one typing error away, or two for a long word."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    errors = 2 if len(word) > 9 else 1
    close = process.extract(word, sorted(near), scorer=OSA.distance, score_cutoff=errors, limit=8)
    counts = reader.frequencies([match for match, _, _ in close])
    ranked = sorted((distance, -counts.get(match, 0), match) for match, distance, _ in close)
    matches = (match for _, _, match in ranked if match not in STOP_WORDS)
    return next((match for match in matches if _is_shown(reader, match)), None)


def _is_shown(reader: Reader, word: str) -> bool:
    """Whether this scope has the word. Suggesting another scope's word would leak it."""
    wheres = (Where(of, terms=[(word,)], states=ANY_STATE) for of in (Fact, Entity, Relation))
    return any(list(reader.scan(where, limit=1)) for where in wheres)


def _idf(matches: float, size: int) -> float:
    matches = min(matches, size)
    return math.log(1 + (size - matches + 0.5) / (matches + 0.5))


def _weight(group: Mapping[str, float], counts: Mapping[str, int], size: int) -> float:
    best = max(group.values())
    return _idf(sum(counts.get(word, 0) * fit / best for word, fit in group.items()), size)
