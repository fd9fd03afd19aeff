"""Reads that rank."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby, islice

import attrs

from leangraph._graph import checks, lookup
from leangraph._graph.base import Base
from leangraph._graph.entity_search import EntityRanking, totals
from leangraph._graph.likeness import alike
from leangraph._graph.ranking import WEAK, rank, strong
from leangraph._graph.reading import emptiness
from leangraph._limits import QUERY_CHARS
from leangraph._model import ARCHIVED, Entity, Fact, Relation
from leangraph._search import rendering as ranked
from leangraph._search.analysis import HOLDERS, SAME_STEM, aim, analyse
from leangraph._text.display import counted
from leangraph.errors import InputError
from leangraph.protocols import Reader
from leangraph.protocols._query import Query
from leangraph.protocols._where import Where
from leangraph.results import EntityHit, Found, Hit, Listing
from leangraph.results import _browsing as browsing
from leangraph.results._lines import fact_details

# How many candidates are ranked. `recall` needs more, to see a fact's session and neighbours.
_CANDIDATES = 30
_RECALL = 120
_SCANNED = 200_000


class Searching(Base):
    def warnings(self) -> tuple[str, ...]:
        status = self._meaning.status() if self._meaning else ""
        with self._reading() as reader:
            done = self._odd_files.take_notices() if self._odd_files else ()
            return (*reader.warnings(), *done, *filter(None, [status]))

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        max_tokens: int | None = None,
        offset: int = 0,
        entity: str | None = None,
        scope: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        include_superseded: bool = False,
        cutoff: float = WEAK,
        ids: bool = False,
        explain: bool = False,
    ) -> Found[Hit]:
        checks.paging(max_tokens, limit, offset)
        checks.number(cutoff, "cutoff", 0, 1)
        found: dict[str, Hit] = {}
        with self._searching() as reader:
            states = lookup.shown_states(include_superseded)
            where = lookup.fact_filter(
                reader, states, entity=entity, scope=scope, kind=kind, tag=tag
            )
            for depth in _rounds(_RECALL):
                asked = analyse(reader, _question(query), where, depth=max(3 * depth, HOLDERS))
                hits = self._with_archive(reader, asked, depth, cutoff)
                found.update((hit.fact.id, hit) for hit in hits if hit.fact.id not in found)
                if len(found) > offset + limit or 2 * len(hits) < depth:
                    break
            hits = list(found.values())
            relations = [] if offset or kind or tag else _relations_asked_for(reader, asked)
            if not hits and not relations:
                return ranked.nothing_known(asked, emptiness(reader, self.location), max_tokens)
        return ranked.recalled(
            asked,
            hits,
            relations,
            offset=offset,
            limit=limit,
            max_tokens=max_tokens,
            ids=ids,
            explain=explain,
        )

    def context(
        self,
        query: str,
        *,
        limit: int = 8,
        max_tokens: int | None = None,
        max_chars: int | None = None,
        scope: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        include_superseded: bool = False,
    ) -> Found[Hit]:
        checks.paging(max_tokens, limit)
        if max_chars is not None:
            checks.whole(max_chars, "max_chars", 1)
        text = checks.string(query, "query")
        if len(text) > QUERY_CHARS:
            # A long prompt is mostly pasted material; the request is at one of its ends.
            text = f"{text[-500:]} {text[:500]}"
        with self._searching() as reader:
            states = lookup.shown_states(include_superseded)
            where = lookup.fact_filter(reader, states, scope=scope, kind=kind, tag=tag)
            # The block has no place to say that a word was corrected, so none is.
            asked = analyse(reader, text, where, typos=False)
            hits = self._ranked(reader, asked, max(_CANDIDATES, 3 * limit))
        hits = strong(hits, WEAK * hits[0].score)[:limit] if hits else []
        return ranked.memory_block(asked, hits, max_chars=max_chars, max_tokens=max_tokens)

    def search_entities(
        self, query: str, *, limit: int = 10, max_tokens: int | None = None, offset: int = 0
    ) -> Found[EntityHit]:
        checks.paging(max_tokens, limit, offset)
        end = offset + limit
        # Each entity with the ranking that found it, and again if its archive adds something.
        found: dict[tuple[str, bool], EntityRanking] = {}
        with self._searching() as reader:
            for depth in _rounds(_CANDIDATES):
                holders = max(HOLDERS, 10 * depth)
                asked = analyse(
                    reader, _question(query), Where(Fact), fragments=True, depth=holders
                )
                current = self._entities(reader, asked, depth)
                found.update(
                    {(n, False): current for n in current.names if (n, False) not in found}
                )
                if len(found) > end or not (
                    current.saturated or (end > depth and not current.exact)
                ):
                    break
            if archive := _in_archive(reader, asked):
                older = self._entities(reader, archive, depth)
                adding = older.complete if found else set(older.names)
                found.update(
                    {
                        (n, True): older
                        for n in older.names
                        if n in adding and n not in current.complete
                    }
                )
            if not found:
                return ranked.nothing_known(asked, emptiness(reader, self.location), max_tokens)
            hits, worth = [], []
            for ranking, keys in groupby(list(found)[offset:end], found.__getitem__):
                some, scores = ranking.page([name for name, _ in keys])
                hits += some
                worth += scores
        return ranked.searched(
            asked,
            hits,
            worth,
            totals(current, found),
            offset=offset,
            max_tokens=max_tokens,
            fact_chars=self._limits.fact_chars or 300,
        )

    def similar(
        self, fact_id: str, *, limit: int = 5, threshold: float = 0.6, max_tokens: int | None = None
    ) -> Listing[Hit]:
        checks.paging(max_tokens, limit)
        checks.number(threshold, "threshold", 0, 1)
        with self._searching() as reader:
            fact = lookup.need_fact(reader, fact_id)
            meaning = self._meaning
            near = meaning.similar(reader, fact.text, Where(Fact), limit + 1) if meaning else None
            if near is None:
                pairs = alike(reader, fact, Where(Fact), threshold)
            else:
                pairs = [(c.fact, c.score) for c in near if c.score >= threshold]
        hits = [Hit(fact=other, score=score) for other, score in pairs if other.id != fact.id]
        return browsing.listing(
            counted(len(hits[:limit]), "similar fact") + (":" if hits else "."),
            hits[:limit],
            lambda hit: f"- {hit.score:.0%} {fact_details(hit.fact)}",
            max_tokens=max_tokens,
            fetch="raise max_tokens",
        )

    @contextmanager
    def _searching(self) -> Iterator[Reader]:
        if self._meaning and not self._transaction:
            self._check_open()
            self._meaning.prepare()
        with self._reading() as reader:
            yield reader

    def _ranked(self, reader: Reader, query: Query, depth: int) -> list[Hit]:
        return rank(reader, query, self._searcher.candidates(reader, query, depth))

    def _with_archive(self, reader: Reader, query: Query, depth: int, cutoff: float) -> list[Hit]:
        hits = self._ranked(reader, query, depth)
        archive = _in_archive(reader, query)
        older = self._ranked(reader, archive, depth) if archive else []
        best = max((hit.score for hit in hits[:1] + older[:1]), default=0.0)
        hits, older = strong(hits, cutoff * best), strong(older, cutoff * best)
        # Archived facts follow current ones, but never ones that match much less well.
        lead = sum(hit.score >= 0.7 * older[0].score for hit in hits) if older else len(hits)
        return [*hits[:lead], *sorted(hits[lead:] + older, key=lambda hit: -hit.score)]

    def _entities(self, reader: Reader, query: Query, depth: int) -> EntityRanking:
        if any(len(term.word) > 2 for term in query.terms) or query.unknown:
            return EntityRanking(reader, query, self._ranked(reader, query, depth), depth)
        # Symbols and single letters are not in the index as such, so read the text itself.
        part = query.text.casefold()
        facts = reader.scan(query.where, limit=_SCANNED, reverse=True)
        holding = islice((fact for fact in facts if part in fact.text.casefold()), 10 * depth)
        hits = self._ranked(reader, query, depth)
        seen, weak = {hit.fact.id for hit in hits}, (hits[-1].score / 2 if hits else 1.0)
        hits += [Hit(fact=fact, score=weak) for fact in holding if fact.id not in seen]
        entities = reader.scan(Where(Entity), limit=_SCANNED, reverse=True)
        named = (e for e in entities if part in e.name.casefold() or part in e.type.casefold())
        return EntityRanking(reader, query, hits, depth, islice(named, 10 * depth))


def _question(query: str) -> str:
    if not checks.query(query).strip():
        raise InputError("query is empty. Give a few words to look for.")
    return checks.query(query)


def _rounds(first: int) -> Iterator[int]:
    """How many candidates to rank, round by round.

    A later round only adds to the end of the list, so that every page comes from one order.
    """
    return (first * 4**n for n in range(12))


def _relations_asked_for(reader: Reader, query: Query) -> list[Relation]:
    """The relations of which a query gives the type and one end: "who does Sam report to?"."""
    said = {word for term in query.terms for word, fit in term.variants.items() if fit >= SAME_STEM}
    if len(query.terms) < 2 or not any(reader.scan(Where(Relation, terms=[said]), limit=1)):
        return []
    wheres = (Where(Entity, terms=[term.variants]) for term in query.terms[:4])
    named = query.named({e.name for where in wheres for e in reader.scan(where, limit=50)})
    return list(reader.scan(Where(Relation, entities=named, terms=[said]), limit=5, reverse=True))


def _in_archive(reader: Reader, query: Query) -> Query | None:
    where = attrs.evolve(query.where, states=ARCHIVED)
    return aim(reader, query, where) if reader.locate(Where(Fact, states=ARCHIVED), 1) else None
