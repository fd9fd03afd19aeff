"""Ranks entities by their names, types, facts and relation types."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import attrs

from leangraph._model import Entity, Fact, Relation, entities_of
from leangraph._search.lexical import fact_words, is_relevant, score
from leangraph._search.rendering import FACTS_PER_HIT, Totals
from leangraph._search.selection import CUTOFF
from leangraph._text.words import fold_name, recent_words
from leangraph.protocols import Reader
from leangraph.protocols._query import Query
from leangraph.protocols._terms import name_term, name_words
from leangraph.protocols._where import R, Where
from leangraph.results import EntityHit, Hit

# What a word is worth outside the facts, against 1 inside them.
_NAME, _TYPE, _RELATION = 1.0, 0.6, 0.4
_FURTHER_FACT = 0.1
# Further facts of one entity are shown down to this share of its best.
_FURTHER_SHOWN = 0.4


@attrs.define
class _Evidence:
    """What speaks for one entity. `outside` scores the words of its name, type and relations."""

    name: str
    hits: list[Hit] = attrs.field(factory=list)
    relations: list[Relation] = attrs.field(factory=list)
    outside: dict[str, float] = attrs.field(factory=dict)
    words: frozenset[str] = frozenset()
    bonus: float = 0.0
    literal: bool = False

    def note(self, query: Query, words: frozenset[str], weight: float) -> None:
        self.words |= words
        for term in query.terms:
            if fit := term.quality(words):
                self.outside[term.word] = max(
                    self.outside.get(term.word, 0), term.weight * fit * weight
                )


class EntityRanking:
    """The entities that a query finds among facts of one state, best first."""

    def __init__(
        self,
        reader: Reader,
        query: Query,
        hits: Sequence[Hit],
        depth: int,
        named: Iterable[Entity] = (),
    ) -> None:
        self._reader, self._query = reader, query
        self.archived = "archived" in query.where.states
        self.exact = all(term.complete for term in query.terms)
        # Whether more candidates would be strong enough to show.
        self.saturated = len(hits) >= depth and hits[depth - 1].score >= CUTOFF * hits[0].score
        self._evidence: dict[str, _Evidence] = {}
        literal = query.text.casefold()
        for hit in hits:
            evidence = self._of(hit.fact.entity)
            evidence.hits.append(hit)
            evidence.literal = evidence.literal or literal in hit.fact.text.casefold()
        having = {term.word: set(term.matches.values()) for term in query.terms}
        for term in (term for term in query.terms if not term.complete):
            for fact in (hit.fact for hit in hits if hit.fact.entity not in having[term.word]):
                if term.quality(fact_words(fact)) or term.quality(name_words(fact.entity)):
                    having[term.word].add(fact.entity)
        if not self.archived:
            self._look_outside_facts(depth, named)
        for name, evidence in self._evidence.items():
            for word in evidence.outside:
                having[word].add(name)

        every_word = len(query.unknown) == len(query.corrected) and having
        self.complete = set.intersection(*having.values()) if every_word else set()
        self.complete.update(name for name, e in self._evidence.items() if e.literal)
        # A Searcher may put facts on any scale; the words alone give the common one.
        self._scale = (score(query, hits[0].fact).score or 1.0) / hits[0].score if hits else 1.0
        self.scores = {
            name: self._score(evidence)
            for name, evidence in self._evidence.items()
            if evidence.hits or name in self.complete or is_relevant(query, evidence.words)
        }
        floor = CUTOFF * max(self.scores.values(), default=0.0)
        ranked = sorted(self.scores, key=lambda name: (-round(self.scores[name], 6), name))
        self.names = [name for name in ranked if name in self.complete]
        self.names += sorted(self.complete - self.scores.keys())
        self.names += [n for n in ranked if n not in self.complete and self.scores[n] >= floor]

    def _of(self, name: str) -> _Evidence:
        if name not in self._evidence:
            self._evidence[name] = _Evidence(name)
        return self._evidence[name]

    def _look_outside_facts(self, depth: int, named: Iterable[Entity]) -> None:
        reader, query = self._reader, self._query
        groups = [term.variants for term in query.terms]
        asked: list[Sequence[Collection[str]]] = [[(name_term(query.text),)]]
        asked += [[group] for group in groups]
        asked += [groups] if len(groups) > 1 else []
        entities = {entity.name: entity for entity in named}

        def newest(where: Where[R]) -> list[R]:
            return list(reader.scan(where, limit=depth, reverse=True))

        # One read for all the words is enough, unless it finds too many or a relation.
        said = {word for group in groups for word in group}
        by_words = [newest(Where(Entity, terms=[{name_term(query.text), *said}]))]
        if len(by_words[0]) == depth:
            by_words = [newest(Where(Entity, terms=terms)) for terms in asked]
        related = said and newest(Where(Relation, terms=[said]))
        by_type = [newest(Where(Relation, terms=[group])) for group in groups] if related else []
        for found in by_words:
            self.exact = self.exact and len(found) < depth
            entities.update((entity.name, entity) for entity in found)
        for entity in entities.values():
            self._note_entity(entity)
        relations = [relation for found in by_type for relation in found]
        ends = {name for relation in relations for name in entities_of(relation)}
        # A relation may point at an entity that does not exist.
        real = (
            {entity.name for entity in reader.scan(Where(Entity, entities=ends))} if ends else set()
        )
        for relation in relations:
            for name in real.intersection(entities_of(relation)):
                self._of(name).relations.append(relation)
                self._of(name).note(query, recent_words(relation.type), _RELATION)

    def _note_entity(self, entity: Entity) -> None:
        query, evidence = self._query, self._of(entity.name)
        evidence.note(query, name_words(entity.name), _NAME)
        evidence.note(query, recent_words(entity.type), _TYPE)
        literal = query.text.casefold()
        if literal in entity.name.casefold() or literal in entity.type.casefold():
            evidence.literal = True
        if fold_name(entity.name) == fold_name(query.text):
            evidence.bonus, evidence.literal = 2 * query.weight, True

    def _score(self, evidence: _Evidence) -> float:
        facts = [hit.score * self._scale for hit in evidence.hits[:2]] or [0.0]
        outside = sum(evidence.outside.values())
        main = max(facts[0], outside) + 0.2 * min(facts[0], outside)
        return main + _FURTHER_FACT * sum(facts[1:]) + evidence.bonus

    def page(self, names: Sequence[str]) -> tuple[list[EntityHit], list[list[float]]]:
        """The hits for some of `self.names`, and the scores of their facts."""
        self._fetch_facts([name for name in names if not self._of(name).hits])
        reader, states = self._reader, self._query.where.states
        entities = {e.name: e for e in reader.scan(Where(Entity, entities=names))}
        facts = reader.tally(Where(Fact, entities=names, states=states), "entity")
        relations = reader.tally(Where(Relation, entities=names), "entity")
        shown = [self._facts_to_show(self._of(name)) for name in names]
        hits, fact_scores = [], []
        for name, best in zip(names, shown, strict=True):
            evidence = self._of(name)
            fact_scores.append([hit.score for hit in best])
            hits.append(
                EntityHit(
                    entity=entities[name],
                    score=self.scores.get(name, 0.0),
                    facts=tuple(hit.fact for hit in best),
                    complete=name in self.complete,
                    archived=self.archived,
                    relations=tuple(dict.fromkeys(evidence.relations)),
                    fact_count=facts.get(name, 0),
                    relation_count=relations.get(name, 0),
                )
            )
        return hits, fact_scores

    def _facts_to_show(self, evidence: _Evidence) -> list[Hit]:
        """An entity's best facts. Where only its name matches, its first says what it is."""
        best = evidence.hits[:FACTS_PER_HIT]
        if best and all(term.quality(name_words(evidence.name)) for term in self._query.terms):
            where = attrs.evolve(self._query.where, entities=(evidence.name,))
            about_name = [hit for hit in best if self._in_text(hit.fact)]
            opening = [Hit(fact=f, score=best[0].score) for f in self._reader.scan(where, limit=1)]
            return about_name or opening
        return [hit for hit in best if hit.score >= _FURTHER_SHOWN * best[0].score]

    def _in_text(self, fact: Fact) -> bool:
        return not self._query.terms or score(self._query, attrs.evolve(fact, entity="")).score > 0

    def _fetch_facts(self, names: Iterable[str]) -> None:
        """Read the matching facts of entities that the Searcher's candidates did not reach."""
        wanted = set(names)
        positions: dict[str, set[int]] = defaultdict(set)
        for term in self._query.terms if wanted else ():
            for position, name in term.matches.items():
                if name in wanted and len(positions[name]) < 8:
                    positions[name].add(position)
        where = attrs.evolve(self._query.where, positions=set().union(*positions.values()))
        found = [score(self._query, fact) for fact in self._reader.scan(where)] if positions else []
        for candidate in sorted(found, key=lambda candidate: -candidate.score):
            hit = Hit(fact=candidate.fact, score=candidate.score / self._scale)
            self._of(hit.fact.entity).hits.append(hit)


def totals(current: EntityRanking, found: Collection[str], archived: int) -> Totals:
    """`archived` is how many entities are listed for their archives, besides those `found`."""
    complete = len(current.complete.intersection(found))
    partial = len(found) - complete
    return Totals(complete=complete, partial=partial, archived=archived, exact=current.exact)
