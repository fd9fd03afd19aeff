"""Writes to entities and their relations."""

from collections.abc import Iterable

import attrs

from leangraph._graph import adding, checks
from leangraph._graph.base import Base
from leangraph._graph.draft import Draft, entity_by_name, fact_by_id, fact_by_text, stored
from leangraph._graph.lineage import merge_note
from leangraph._graph.lookup import need_entity
from leangraph._model import ANY_STATE, Edit, Entity, Fact, Relation, new_id
from leangraph._text.display import counted, label, quoted
from leangraph.errors import ConflictError, InputError, NotFoundError
from leangraph.protocols._where import Where
from leangraph.results import Outcome
from leangraph.results._lines import entity_line, relation_line


class EntityWrites(Base):
    def create_entity(self, name: str, type: str, facts: Iterable[str] = ()) -> Outcome:
        with self._writing("create entity") as draft:
            name = checks.string(name, "name")
            if entity_by_name(draft, name):
                texts = dict.fromkeys(checks.strings(facts, "facts"))
                lost = sum(not fact_by_text(draft, name, text, "current") for text in texts)
                advice = f"; {counted(lost, 'new fact')} not stored (use add_observations)"
                return draft.outcome(f"Skipped {label(name)}: it exists{advice if lost else ''}.")
            entity = Entity(
                id=new_id(),
                name=checks.name(name, "name", self._limits),
                type=checks.name(type, "The entity's type", self._limits),
            )
            checks.no_credential(entity, self._limits, "The entity's name or type")
            checked = adding.checked_facts(draft, name, facts, self._limits)
            draft.add(entity)
            opening = f"Created {entity_line(entity)} with {{}}."
            return adding.add_all(draft, opening, checked, self._limits)

    def update_entity(
        self, name: str, *, new_name: str | None = None, type: str | None = None
    ) -> Outcome:
        with self._writing("retype entity" if new_name is None else "rename entity") as draft:
            after = before = need_entity(draft, name)
            if type is not None:
                after = attrs.evolve(after, type=checks.name(type, "type", self._limits))
            if new_name is not None and new_name != before.name:
                after = attrs.evolve(
                    after, name=checks.name(new_name, "The new name", self._limits)
                )
                if entity_by_name(draft, after.name):
                    raise ConflictError(
                        f"An entity named {quoted(after.name)} exists. "
                        "Pick another name, or merge the two."
                    )
                _move(draft, before.name, after.name, loops=True)
            checks.no_credential(after, self._limits, "The entity's name or type")
            draft.apply([Edit(before, after)])
            return draft.outcome(f"{entity_line(before)} is now {entity_line(after)}.")

    def delete_entity(self, name: str) -> Outcome:
        with self._writing("delete entity") as draft:
            entity = need_entity(draft, name)
            facts = list(draft.scan(Where(Fact, entities=(entity.name,), states=ANY_STATE)))
            relations = list(draft.scan(Where(Relation, entities=(entity.name,))))
            for fact in facts:
                draft.drop_fact(fact.id)
            for relation in relations:
                draft.drop(relation)
            draft.drop(entity)
            parts = f"{counted(len(facts), 'fact')} and {counted(len(relations), 'relation')}"
            return draft.outcome(f"Deleted {label(entity.name)} with {parts}.", facts)

    def merge_entities(self, source: str, into: str) -> Outcome:
        with self._writing("") as draft:
            gone, kept = need_entity(draft, source), need_entity(draft, into)
            if gone == kept:
                raise InputError("An entity cannot be merged into itself.")
            draft.actions[f"merge entities{merge_note([gone.id], kept.id)}"] = None
            draft.merged.append((gone.id, kept.id))
            moved = _move(draft, gone.name, kept.name, loops=False)
            draft.drop(gone)
            archived = adding.overflow(draft, kept.name, self._limits)
            text = f"Merged {label(gone.name)} into {label(kept.name)}: {counted(moved, 'fact')}."
            return draft.outcome(text + adding.archive_note(archived), archived=archived)

    def relate(self, subject: str, type: str, object: str) -> Outcome:
        with self._writing("relate") as draft:
            relation = _relation(subject, checks.name(type, "The type", self._limits), object)
            checks.no_credential(relation, self._limits, "The relation")
            problems = []
            for end in dict.fromkeys((subject, object)):
                try:
                    need_entity(draft, end)
                except NotFoundError as error:
                    problems.append(str(error))
            if problems:
                raise NotFoundError(" ".join([*problems, "Both ends must exist."]))
            verb = "Added" if draft.ensure(relation) else "Already there:"
            return draft.outcome(f"{verb} {relation_line(relation)}.")

    def unrelate(self, subject: str, type: str, object: str) -> Outcome:
        wanted = _relation(subject, type, object)
        with self._writing("unrelate") as draft:
            if (relation := stored(draft, wanted)) is None:
                raise NotFoundError(f"No relation {relation_line(wanted)}.")
            draft.drop(relation)
            return draft.outcome(f"Deleted {relation_line(relation)}.")


def _relation(subject: str, type_: str, object_: str) -> Relation:
    subject, type_, object_ = checks.strings((subject, type_, object_), "the relation's parts")
    return Relation(subject=subject, type=type_, object=object_)


def _move(draft: Draft, old: str, new: str, *, loops: bool) -> int:
    """Give one name's facts and relations to another, and count the facts."""
    ids = [fact.id for fact in draft.scan(Where(Fact, entities=(old,), states=ANY_STATE))]
    for fact_id in ids:
        fact = fact_by_id(draft, fact_id)
        assert fact is not None
        if fact.state == "current" and (twin := fact_by_text(draft, new, fact.text, "current")):
            draft.fold(twin, fact)
        else:
            draft.apply([Edit(fact, attrs.evolve(fact, entity=new))])
    for relation in list(draft.scan(Where(Relation, entities=(old,)))):
        draft.drop(relation)
        subject, object_ = (new if e == old else e for e in (relation.subject, relation.object))
        if loops or subject != object_ or relation.subject == relation.object:
            draft.ensure(Relation(subject=subject, type=relation.type, object=object_))
    return len(ids)
