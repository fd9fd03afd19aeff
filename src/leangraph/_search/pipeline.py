"""Runs the steps of a search, from a query's text to the answer."""

from collections.abc import Callable, Iterator
from itertools import groupby, islice

import attrs

from leangraph._model import ARCHIVED, Entity, Fact, Relation
from leangraph._search import rendering, selection
from leangraph._search.analysis import MATCHES, SAME_STEM, analyse, with_filter
from leangraph._search.entities import EntityRanking, totals
from leangraph._search.scoring import rank
from leangraph._search.searchers import GraphSearcher
from leangraph._search.similarity import similar_facts
from leangraph.protocols import Query, Reader, Where
from leangraph.results import EntityHit, Found, Hit

# How many candidates are scored. `recall` needs more, to see a fact's session and neighbours.
_CANDIDATES = 30
_RECALL_CANDIDATES = 120
# How many facts a search for symbols reads, since the index has no symbols.
_SCANNED = 200_000


@attrs.frozen
class Search:
    """The searches of one snapshot. `emptiness` says so if the store holds nothing at all."""

    reader: Reader
    searcher: GraphSearcher
    emptiness: Callable[[], str]

    def recall(
        self,
        text: str,
        where: Where[Fact],
        *,
        offset: int,
        limit: int,
        cutoff: float,
        max_tokens: int | None,
        ids: bool,
        explain: bool,
    ) -> Found[Hit]:
        found: dict[str, Hit] = {}
        for depth in _depths(_RECALL_CANDIDATES):
            query = analyse(self.reader, text, where, depth=max(3 * depth, MATCHES))
            hits = selection.strong(self._hits(query, depth), self._archived(query, depth), cutoff)
            found.update((hit.fact.id, hit) for hit in hits if hit.fact.id not in found)
            if len(found) > offset + limit or 2 * len(hits) < depth:
                break
        relations = [] if offset or where.types or where.tags else self._relations(query)
        if not found and not relations:
            return rendering.nothing_known(query, self.emptiness(), max_tokens)
        return rendering.recalled(
            query,
            list(found.values()),
            relations,
            offset=offset,
            limit=limit,
            max_tokens=max_tokens,
            ids=ids,
            explain=explain,
        )

    def context(
        self,
        text: str,
        where: Where[Fact],
        *,
        limit: int,
        max_chars: int | None,
        max_tokens: int | None,
    ) -> Found[Hit]:
        # The block has no place to say that a word was corrected, so none is.
        query = analyse(self.reader, text, where, typos=False)
        hits = selection.strong(self._hits(query, max(_CANDIDATES, 3 * limit)), [])[:limit]
        return rendering.memory_block(query, hits, max_chars=max_chars, max_tokens=max_tokens)

    def entities(
        self, text: str, *, offset: int, limit: int, max_tokens: int | None, fact_chars: int
    ) -> Found[EntityHit]:
        end = offset + limit
        # Each entity's name and whether it is listed for its archive, with the ranking that has it.
        found: dict[tuple[str, bool], EntityRanking] = {}
        for depth in _depths(_CANDIDATES):
            matches = max(MATCHES, 10 * depth)
            query = analyse(self.reader, text, Where(Fact), fragments=True, depth=matches)
            current = self._entity_ranking(query, depth)
            for name in current.names:
                found.setdefault((name, False), current)
            if len(found) > end or not (current.saturated or (end > depth and not current.exact)):
                break
        if archive := self._for_archive(query):
            older = self._entity_ranking(archive, depth)
            wanted = (older.complete if found else set(older.names)) - current.complete
            found.update(((name, True), older) for name in older.names if name in wanted)
        if not found:
            return rendering.nothing_known(query, self.emptiness(), max_tokens)
        hits, fact_scores = [], []
        for ranking, keys in groupby(list(found)[offset:end], found.__getitem__):
            some, scores = ranking.page([name for name, _ in keys])
            hits += some
            fact_scores += scores
        return rendering.searched(
            query,
            hits,
            fact_scores,
            totals(current, found),
            offset=offset,
            max_tokens=max_tokens,
            fact_chars=fact_chars,
        )

    def similar(self, fact: Fact, *, limit: int, threshold: float) -> list[Hit]:
        where = Where(Fact)
        if self.searcher.meaning is None:
            # An embedding Searcher inside another one is known only once it has been asked.
            self._hits(analyse(self.reader, fact.text[:200], where), 1)
        meaning = self.searcher.meaning
        near = meaning.similar(self.reader, fact.text, where, limit + 1) if meaning else None
        if near is None:
            pairs = similar_facts(self.reader, fact, where, threshold)
        else:
            pairs = [(found.fact, found.score) for found in near if found.score >= threshold]
        return [Hit(fact=other, score=score) for other, score in pairs if other.id != fact.id]

    def _hits(self, query: Query, depth: int) -> list[Hit]:
        return rank(self.reader, query, self.searcher.candidates(self.reader, query, depth))

    def _for_archive(self, query: Query) -> Query | None:
        if not self.reader.locate(Where(Fact, states=ARCHIVED), 1):
            return None
        return with_filter(self.reader, query, attrs.evolve(query.where, states=ARCHIVED))

    def _archived(self, query: Query, depth: int) -> list[Hit]:
        archive = self._for_archive(query)
        return self._hits(archive, depth) if archive else []

    def _entity_ranking(self, query: Query, depth: int) -> EntityRanking:
        reader, hits = self.reader, self._hits(query, depth)
        if any(len(term.word) > 2 for term in query.terms) or query.unknown:
            return EntityRanking(reader, query, hits, depth)
        # Symbols and single letters are not in the index as such, so read the text itself.
        part = query.text.casefold()
        facts = reader.scan(query.where, limit=_SCANNED, reverse=True)
        containing = islice((fact for fact in facts if part in fact.text.casefold()), 10 * depth)
        seen, low = {hit.fact.id for hit in hits}, (hits[-1].score / 2 if hits else 1.0)
        hits += [Hit(fact=fact, score=low) for fact in containing if fact.id not in seen]
        entities = reader.scan(Where(Entity), limit=_SCANNED, reverse=True)
        named = (e for e in entities if part in e.name.casefold() or part in e.type.casefold())
        return EntityRanking(reader, query, hits, depth, islice(named, 10 * depth))

    def _relations(self, query: Query) -> list[Relation]:
        """The relations whose type and one end the query gives: "who does Sam report to?"."""
        scan = self.reader.scan
        said = {w for term in query.terms for w, fit in term.variants.items() if fit >= SAME_STEM}
        if len(query.terms) < 2 or not any(scan(Where(Relation, terms=[said]), limit=1)):
            return []
        wheres = (Where(Entity, terms=[term.variants]) for term in query.terms[:4])
        named = query.named({entity.name for where in wheres for entity in scan(where, limit=50)})
        return list(scan(Where(Relation, entities=named, terms=[said]), limit=5, reverse=True))


def _depths(first: int) -> Iterator[int]:
    """How many candidates to score in each round, until a page is full.

    A later round only adds to the end of the list, so that every page comes from one order.
    """
    return (first * 4**n for n in range(12))
