"""Writes to facts and their links."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from leangraph._graph import adding, checks
from leangraph._graph.base import Base
from leangraph._graph.draft import Draft, entity_by_name, fact_by_id, fact_by_text, stored
from leangraph._graph.lineage import merge_note
from leangraph._graph.lookup import need_entity, need_fact
from leangraph._model import GLOBAL, NOTES_PREFIX, SUPERSEDES, Fact, Link, is_notes
from leangraph._text.display import counted, label, listed, quoted
from leangraph.errors import ConflictError, InputError, NotFoundError
from leangraph.results import Outcome, Remembered
from leangraph.results._lines import record_line


class FactWrites(Base):
    def remember(
        self, text: str, *, entity: str | None = None, replaces: str | None = None, **fields: Any
    ) -> Remembered:
        details = checks.details(**fields)
        if not checks.string(text, "text").strip():
            raise InputError("The fact is empty.")
        with self._writing("remember") as draft:
            old = None if replaces is None else need_fact(draft, replaces)
            entity, details["scope"] = _placement(draft, entity, old, details.get("scope"))
            fact = self._checked(adding.new_fact(draft, entity, text, **details))
            draft.ensure_entity(entity)
            fact, created = adding.put(draft, fact)
            verb = "Remembered" if created else "Already known as"
            return self._finish(draft, verb, fact, old, created=created)

    def add_facts(self, entity: str, texts: Iterable[str]) -> Outcome:
        with self._writing("add facts") as draft:
            name = need_entity(draft, entity).name
            facts = adding.checked_facts(draft, name, texts, self._limits)
            return adding.add_all(draft, f"{label(name)}: added {{}}.", facts, self._limits)

    def update(
        self,
        fact_id: str,
        *,
        text: str | None = None,
        replaces: str | None = None,
        clear: Iterable[str] = (),
        **fields: Any,
    ) -> Remembered:
        details = checks.details(**fields)
        details |= checks.cleared(clear, details)
        with self._writing("update") as draft:
            fact = need_fact(draft, fact_id)
            old = None if replaces is None else need_fact(draft, replaces)
            fact = self._rewrite(draft, fact, text, details)
            verb = "Updated" if draft.new_revision() or old else "Nothing to change in"
            return self._finish(draft, verb, fact, old)

    def merge(self, fact_ids: Sequence[str], *, text: str | None = None) -> Remembered:
        ids = list(dict.fromkeys(checks.strings(fact_ids, "ids")))
        if len(ids) < 2:
            raise InputError("Merging takes the ids of two or more different facts.")
        with self._writing(f"merge{merge_note(ids[1:], ids[0])}") as draft:
            keeper = need_fact(draft, ids[0])
            was_current = any(fact.state == "current" for fact in _need_facts(draft, ids))
            for other in ids[1:]:
                keeper = draft.fold(keeper, need_fact(draft, other))
            if was_current and keeper.superseded_by is not None:
                raise ConflictError(
                    f"Fact {label(keeper.id)} is superseded. Name a current fact first."
                )
            keeper = self._rewrite(draft, keeper, text, {"archived": False} if was_current else {})
            verb = f"Merged {len(ids)} facts into"
            return self._finish(draft, verb, keeper, None)

    def forget(self, *fact_ids: str) -> Outcome:
        with self._writing("forget") as draft:
            facts = _need_facts(draft, fact_ids)
            for fact in facts:
                draft.drop_fact(fact.id)
            return draft.outcome(f"Deleted {_described(facts)}", facts)

    def archive(self, *fact_ids: str) -> Outcome:
        with self._writing("archive") as draft:
            current = [fact for fact in _need_facts(draft, fact_ids) if fact.state == "current"]
            facts = [draft.alter(fact, archived=True) for fact in current]
            return draft.outcome(f"Archived {_described(facts)}", facts)

    def restore(self, *fact_ids: str) -> Outcome:
        with self._writing("restore") as draft:
            facts = []
            for fact in _need_facts(draft, fact_ids):
                if fact.superseded_by is not None:
                    raise ConflictError(
                        f"Fact {label(fact.id)} is superseded by {label(fact.superseded_by)}. "
                        "Unlink them first."
                    )
                if fact.archived:
                    twin = fact_by_text(draft, fact.entity, fact.text, "current")
                    facts.append(
                        draft.fold(twin, fact) if twin else draft.alter(fact, archived=False)
                    )
            return draft.outcome(f"Restored {_described(facts)}", facts)

    def link(self, source: str, type: str, target: str) -> Outcome:
        with self._writing("link") as draft:
            ends = need_fact(draft, source), need_fact(draft, target)
            link = Link(source=ends[0].id, type=checks.name(type, "type"), target=ends[1].id)
            checks.no_credential(link, self._limits)
            verb = "Added" if _add_link(draft, link) else "Already there:"
            return draft.outcome(f"{verb} {record_line(link)}.")

    def unlink(self, source: str, type: str, target: str) -> Outcome:
        source, type, target = checks.strings((source, type, target), "the link's parts")
        with self._writing("unlink") as draft:
            wanted = Link(source=source, type=type, target=target)
            if (link := stored(draft, wanted)) is None:
                raise NotFoundError(f"No {record_line(wanted)}.")
            draft.drop_link(link, revive=True)
            return draft.outcome(f"Removed {record_line(link)}.")

    def mark_used(self, *fact_ids: str) -> None:
        self._check_open()
        if fact_ids and not self._rewind:
            self._store.touch(checks.strings(fact_ids, "ids"))

    def _checked(self, fact: Fact) -> Fact:
        text = checks.fact_text(fact.text, fact.entity, fact.kind, self._limits)
        checks.no_credential(fact := attrs.evolve(fact, text=text), self._limits)
        return fact

    def _rewrite(self, draft: Draft, fact: Fact, text: str | None, details: dict[str, Any]) -> Fact:
        # Only what is new is checked, so that an inherited long fact can still be tagged.
        entity = fact.entity
        if is_notes(entity):
            entity = draft.ensure_entity(NOTES_PREFIX + details.get("scope", fact.scope)).name
        fresh = dict(details)
        if text is not None and text != fact.text:
            if not checks.string(text, "text").strip():
                raise InputError("The fact is empty. To remove it, delete it.")
            kind = details.get("kind", fact.kind)
            fresh["text"] = checks.fact_text(text, entity, kind, self._limits)
        checks.no_credential(attrs.evolve(Fact(id="", entity="", text=""), **fresh), self._limits)
        twin = fact_by_text(draft, entity, fresh.get("text", fact.text), "current")
        fact = draft.alter(fact, entity=entity, **fresh)
        if twin and twin.id != fact.id and fact.state == "current":
            return draft.fold(fact, twin)
        return fact

    def _finish(
        self, draft: Draft, verb: str, fact: Fact, old: Fact | None, *, created: bool = False
    ) -> Remembered:
        """Supersede the old fact, apply the count cap, look for near-duplicates, and answer."""
        text = f"{verb} {label(fact.id)} on {label(fact.entity)}."
        if old and old.id != fact.id and fact_by_id(draft, old.id):
            _add_link(draft, Link(source=fact.id, type=SUPERSEDES, target=old.id))
            text += f" It supersedes {label(old.id)}."
        archived = adding.overflow(draft, fact.entity, self._limits, (fact.id,)) if created else []
        similar = adding.near_duplicates(draft, fact) if created else []
        text += adding.archive_note(archived)
        if similar:
            named = [f"{label(f.id)} {quoted(f.text, 80)}" for f in similar]
            text += f" Similar: {listed(named)}."
        return Remembered(
            text=text,
            revision=draft.new_revision(),
            facts=(fact,),
            archived=tuple(archived),
            fact=fact,
            created=created,
            similar=tuple(similar),
        )


def _placement(
    draft: Draft, entity: str | None, old: Fact | None, scope: str | None
) -> tuple[str, str]:
    """The entity and scope of a new fact, which may replace `old`."""
    if entity is not None:
        known = entity_by_name(draft, checks.string(entity, "entity"))
        return known.name if known else checks.name(entity, "entity"), scope or GLOBAL
    if old and (scope is None or not is_notes(old.entity)):
        # A correction belongs beside what it corrects.
        return old.entity, scope or old.scope
    return NOTES_PREFIX + (scope or GLOBAL), scope or GLOBAL


def _need_facts(draft: Draft, fact_ids: Iterable[str]) -> list[Fact]:
    return [need_fact(draft, i) for i in dict.fromkeys(checks.strings(fact_ids, "ids"))]


def _described(facts: Sequence[Fact]) -> str:
    texts = listed([quoted(fact.text, 60) for fact in facts], 3)
    return counted(len(facts), "fact") + (f": {texts}." if facts else ".")


def _add_link(draft: Draft, link: Link) -> bool:
    if link.source == link.target:
        raise InputError("A fact cannot be linked to itself.")
    if draft.loops(link):
        raise ConflictError(
            f"{label(link.target)} already supersedes {label(link.source)}; "
            "neither would be current."
        )
    return draft.add_link(link)
