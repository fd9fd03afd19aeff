"""Runs the steps of a search, from a query's text to the answer."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date
from functools import partial
from itertools import chain, filterfalse, groupby, islice, pairwise
from operator import itemgetter
from typing import Any

import attrs

from leangraph._model import ARCHIVED, MESSAGE, Entity, Fact, Relation
from leangraph._search import corrections, periods, rendering, selection
from leangraph._search.analysis import MATCHES, SAME_STEM, analyse, with_filter
from leangraph._search.entities import EntityRanking, totals
from leangraph._search.lexical import LexicalSearcher
from leangraph._search.prompts import is_personal
from leangraph._search.scoring import rank
from leangraph._search.searchers import GraphSearcher
from leangraph._search.similarity import similar_facts
from leangraph.protocols import Candidate, Query, Reader, Where
from leangraph.protocols._terms import citation_term
from leangraph.results import EntityHit, Found, Hit

# How many candidates are scored. `recall` needs more, to see a fact's session and neighbours.
_CANDIDATES = 30
_RECALL_CANDIDATES = 120
_HINT_CANDIDATES = 8
# A hint rests on rare words, so of the facts that have a common one, few need be known.
_HINT_WORDS, _HINT_MATCHES = 8, 30
_MOST_BY_TIME = 3
# How many facts a search for symbols reads, since the index has no symbols.
_SCANNED = 200_000


@attrs.frozen(kw_only=True)
class Search:
    """The searches of one snapshot.

    Attributes:
        marked: Gives a fact its `doubt`, if the code that it is about has changed.
        emptiness: A sentence that says so if the store holds nothing at all.
    """

    reader: Reader
    searcher: GraphSearcher
    today: date
    marked: Callable[[Fact], Fact]
    emptiness: Callable[[], str]

    def recall(
        self,
        text: str,
        where: Where[Fact],
        *,
        listed: Sequence[Fact] = (),
        offset: int,
        limit: int,
        cutoff: float,
        max_tokens: int | None,
        ids: bool,
        explain: bool,
    ) -> Found[Hit]:
        """Facts that are `listed` are the answer, in their order, whatever their words."""
        found = {fact.id: Hit(fact=fact, score=1.0, signals={"kind": 1.0}) for fact in listed}
        for depth in _depths(_RECALL_CANDIDATES):
            if listed:
                query = self._analyse("", where)
                break
            query = self._analyse(text, where, depth=max(3 * depth, MATCHES))
            if periods.names_only_a_time(query):
                query = attrs.evolve(query, terms=(), unknown=(), corrected=())
                found = {hit.fact.id: hit for hit in periods.facts_of_that_time(self.reader, query)}
                break
            hits = selection.strong(self._hits(query, depth), self._archived(query, depth), cutoff)
            found.update((hit.fact.id, hit) for hit in hits if hit.fact.id not in found)
            if len(found) > offset + limit or 2 * len(hits) < depth:
                break
        if timed := self._last_or_first(query):
            query = attrs.evolve(query, unknown=(), corrected=())
            found = {hit.fact.id: hit for hit in periods.before(timed, list(found.values()))}
        relations = [] if offset or where.types or where.tags else self._relations(query)
        if not found and not relations:
            return rendering.nothing_known(query, self.emptiness(), max_tokens)
        hits = list(found.values())
        hits[offset : offset + limit] = self._checked(hits[offset : offset + limit])
        return rendering.recalled(
            query,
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
        text: str,
        where: Where[Fact],
        *,
        strict: bool,
        exclude: Collection[str],
        citing: Sequence[str],
        limit: int,
        max_chars: int | None,
        max_tokens: int | None,
    ) -> Found[Hit]:
        # The block has no place to say that a word was corrected, so none is.
        query = self._analyse(text, where, typos=False)
        depth, hits = max(_CANDIDATES, 3 * limit), []
        if citing:
            cited = attrs.evolve(where, terms=[list(map(citation_term, citing))])
            facts = self.reader.scan(cited, limit=limit + len(exclude), reverse=True)
            hits = [Hit(fact=fact, score=1.0, signals={"cites": 1.0}) for fact in facts]
        if periods.names_only_a_time(query):
            hits += periods.facts_of_that_time(self.reader, query)
        elif text and strict:
            hits += self._unasked(query, depth)
        elif text:
            hits += self._for_assistant(attrs.evolve(query, loose=True), depth)
        # An order such as "undo the last change" asks for nothing.
        if not strict or text.rstrip().endswith("?"):
            hits = periods.before(self._last_or_first(query)[:_MOST_BY_TIME], hits)
        # Only now, so that a fact which was given earlier makes no room for a weaker one.
        fresh = {hit.fact.id: hit for hit in hits if hit.fact.id not in exclude}
        hits = self._checked(list(fresh.values())[:limit])
        return rendering.memory_block(query, hits, max_chars=max_chars, max_tokens=max_tokens)

    def entities(
        self, text: str, *, offset: int, limit: int, max_tokens: int | None, fact_chars: int
    ) -> Found[EntityHit]:
        end = offset + limit
        # The names in the order that they are listed, each with the ranking that has it.
        found: dict[str, EntityRanking] = {}
        for depth in _depths(_CANDIDATES):
            matches = max(MATCHES, 10 * depth)
            query = self._analyse(text, Where(Fact), fragments=True, depth=matches)
            current = self._entity_ranking(query, depth)
            found |= dict.fromkeys(filterfalse(found.__contains__, current.names), current)
            if len(found) > end or not (current.saturated or (end > depth and not current.exact)):
                break
        archived: dict[str, EntityRanking] = {}
        if archive := self._for_archive(query):
            older = self._entity_ranking(archive, depth)
            wanted = (older.complete if found else set(older.names)) - current.complete
            archived = {name: older for name in older.names if name in wanted}
        if not found and not archived:
            return rendering.nothing_known(query, self.emptiness(), max_tokens)
        hits, fact_scores = [], []
        listed = islice(chain(found.items(), archived.items()), offset, end)
        for ranking, pairs in groupby(listed, itemgetter(1)):
            some, scores = ranking.page([name for name, _ in pairs])
            hits += [self._checked_entity(hit) for hit in some]
            fact_scores += scores
        return rendering.searched(
            query,
            hits,
            fact_scores,
            totals(current, found, len(archived)),
            offset=offset,
            max_tokens=max_tokens,
            fact_chars=fact_chars,
        )

    def similar(self, fact: Fact, *, limit: int, threshold: float) -> list[Hit]:
        where = Where(Fact)
        if self.searcher.meaning is None:
            # An embedding Searcher inside another one is known only once it has been asked.
            self._hits(self._analyse(fact.text[:200], where), 1)
        meaning = self.searcher.meaning
        near = meaning.similar(self.reader, fact.text, where, limit + 1) if meaning else None
        if near is None:
            pairs = similar_facts(self.reader, fact, where, threshold)
        else:
            pairs = [(found.fact, found.score) for found in near if found.score >= threshold]
        return [Hit(fact=other, score=score) for other, score in pairs if other.id != fact.id]

    def outdated_by(self, fact: Fact, apart: Collection[str], *, by_words: bool) -> list[Fact]:
        """The older fact that this one is likely to correct, if there is one."""

        def is_older(other: Fact) -> bool:
            return (
                corrections.is_written_later(fact, other)
                and other.id not in apart
                and other.kind != MESSAGE
            )

        older = list(filter(is_older, corrections.reworded_by(self.reader, fact)))
        if older or not corrections.reports_a_change(fact):
            return older[:1]
        where = corrections.in_reach_of(fact)
        query = self._analyse(
            fact.text, where, typos=False, key_words=_HINT_WORDS, depth=_HINT_MATCHES
        )
        searcher = LexicalSearcher() if by_words else self.searcher
        found = searcher.candidates(self.reader, query, _HINT_CANDIDATES + len(apart))
        return corrections.changed_by(fact, [c for c in found if is_older(c.fact)])

    def _analyse(self, text: str, where: Where[Fact], **how: Any) -> Query:
        return analyse(self.reader, text, where, today=self.today, **how)

    def _last_or_first(self, query: Query) -> list[Hit]:
        subject = partial(self._analyse, where=query.where, typos=False)
        return periods.last_or_first(self.reader, query, subject)

    def _checked(self, hits: list[Hit]) -> list[Hit]:
        marked = [(hit, self.marked(hit.fact)) for hit in hits]
        return selection.sound_first(
            [h if f is h.fact else attrs.evolve(h, fact=f) for h, f in marked]
        )

    def _checked_entity(self, hit: EntityHit) -> EntityHit:
        facts = list(map(self.marked, hit.facts))
        if all(new is old for new, old in zip(facts, hit.facts, strict=True)):
            return hit
        return attrs.evolve(hit, facts=tuple(sorted(facts, key=lambda f: f.doubt is not None)))

    def _for_assistant(self, query: Query, depth: int) -> list[Hit]:
        found = self._candidates(query, depth)
        # An allergy is no nearer to a request for a recipe than small talk is to a sum, so no
        # similarity tells them apart. The wording of the request does.
        if not is_personal(query.text):
            found = selection.related(self.reader, query, found)
        return selection.strong(self._ranked(query, found), [])

    def _unasked(self, query: Query, depth: int) -> list[Hit]:
        """The hits that are sure enough to be told without being asked for."""
        found, archive = self._candidates(query, depth), self._for_archive(query)
        found += self._candidates(archive, depth) if archive else []
        sure = selection.sure(query, found, self.reader.count(Where(Fact)))
        hits = self._ranked(query, found) if sure else []
        # An outdated fact must not go out without its correction.
        above = {below.fact.id: hit for hit, below in pairwise(hits) if hit.fact.newer}
        sure |= {above[fact_id].fact.id for fact_id in sure if fact_id in above}
        kept = [hit for hit in hits if hit.fact.id in sure]
        current, archived = ([h for h in kept if h.fact.archived is flag] for flag in (False, True))
        return selection.strong(current, archived, cutoff=0)

    def _hits(self, query: Query, depth: int) -> list[Hit]:
        return self._ranked(query, self._candidates(query, depth))

    def _candidates(self, query: Query, depth: int) -> list[Candidate]:
        found = list(self.searcher.candidates(self.reader, query, depth))
        if query.where.types is not None or all(c.fact.kind != MESSAGE for c in found):
            return found
        # A long conversation could fill every place, so the saved facts are asked for apart.
        kinds = self.reader.tally(Where(Fact, states=query.where.states), "type").keys() - {MESSAGE}
        if kinds and len(found) >= depth:
            saved = with_filter(self.reader, query, attrs.evolve(query.where, types=kinds))
            found += self.searcher.candidates(self.reader, saved, depth // 3)
        return list({c.fact.id: c for c in reversed(found)}.values())[::-1]

    def _ranked(self, query: Query, found: Iterable[Candidate]) -> list[Hit]:
        return rank(self.reader, query, found, partial(self.searcher.cosines, self.reader))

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
