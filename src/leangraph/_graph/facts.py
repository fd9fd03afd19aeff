"""Writes to facts and their links."""

from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from leangraph._graph import adding, checks
from leangraph._graph.adding import Adding
from leangraph._graph.audience import is_visible
from leangraph._graph.draft import Draft, entity_by_name, fact_by_id, stored, twin_of
from leangraph._graph.hints import Hinting
from leangraph._graph.lineage import merge_note
from leangraph._graph.lookup import need_entity, stored_spelling
from leangraph._graph.sharing import with_ids
from leangraph._model import GLOBAL, NOTES_PREFIX, REPOSITORY, SUPERSEDES, Fact, Link, is_notes
from leangraph._text.display import counted, label, listed, quoted
from leangraph.errors import ConflictError, InputError, NotFoundError
from leangraph.protocols import Where
from leangraph.protocols._terms import key_term
from leangraph.results import Outcome, Remembered
from leangraph.results._lines import record_line


class FactWrites(Adding, Hinting):
    def remember(
        self,
        text: str,
        *,
        entity: str | None = None,
        replaces: str | None = None,
        cites: Iterable[str] = (),
        **fields: Any,
    ) -> Remembered:
        details = self._details(**fields)
        if not checks.string(text, "text").strip():
            raise InputError("The fact is empty.")
        details["cites"] = self._cite(text, cites)
        with self._writing("remember") as draft:
            old = self._replaced(draft, replaces)
            entity, details["scope"] = self._placement(draft, entity, old, details.get("scope"))
            fact = self._checked(adding.new_fact(draft, entity, text, **details))
            self._adopt(draft, entity)
            draft.ensure_entity(entity, () if fact.scope == GLOBAL else (fact.scope,))
            fact, created = adding.put(draft, fact)
            verb = "Remembered" if created else "Already known as"
            answer = self._finish(draft, verb, fact, old, created=created)
        if cites and self._root is None:
            answer = attrs.evolve(answer, text=f"{answer} Nothing was cited: there is no root.")
        return self._with_hints(answer) if created else answer

    def add_facts(self, entity: str, texts: Iterable[str]) -> Outcome:
        with self._writing("add facts") as draft:
            self._adopt(draft, entity)
            name = need_entity(self._in_scope(draft), entity).name
            facts = self._plain_facts(draft, name, texts)
            answer = self._add_all(draft, f"{label(name)}: added {{}}.", facts)
        return self._with_hints(answer)

    def update(
        self,
        fact_id: str,
        *,
        text: str | None = None,
        replaces: str | None = None,
        cites: Iterable[str] | None = None,
        clear: Iterable[str] = (),
        **fields: Any,
    ) -> Remembered:
        details = self._details(**fields)
        details |= checks.cleared(clear, details if cites is None else {**details, "cites": cites})
        with self._writing("update", *with_ids([fact_id])) as draft:
            fact, old = self._need_fact(draft, fact_id), self._replaced(draft, replaces)
            if old and "scope" not in details:
                _check_replacing(old, fact.scope)
            details.setdefault("cites", self._cite_anew(fact, text, cites))
            fact = self._rewrite(draft, fact, text, details)
            verb = "Updated" if draft.new_revision() or old else "Nothing to change in"
            return self._finish(draft, verb, fact, old)

    def merge(self, fact_ids: Sequence[str], *, text: str | None = None) -> Remembered:
        ids = list(dict.fromkeys(checks.strings(fact_ids, "ids")))
        if len(ids) < 2:
            raise InputError("Merging takes the ids of two or more different facts.")
        with self._writing(f"merge{merge_note(ids[1:], ids[0])}", *with_ids(ids)) as draft:
            keeper = self._need_fact(draft, ids[0])
            facts = self._need_facts(draft, ids)
            if self._scopes and len({fact.scope == GLOBAL for fact in facts}) > 1:
                raise InputError(
                    "Some of these facts are global and some are not. Give them one scope first."
                )
            was_current = any(fact.state == "current" for fact in facts)
            for other in ids[1:]:
                keeper = draft.fold(keeper, self._need_fact(draft, other))
            if was_current and keeper.superseded_by is not None:
                raise ConflictError(
                    f"Fact {label(keeper.id)} is superseded. Name a current fact first."
                )
            keeper = self._rewrite(draft, keeper, text, {"archived": False} if was_current else {})
            verb = f"Merged {len(ids)} facts into"
            return self._finish(draft, verb, keeper, None)

    def forget(self, *fact_ids: str) -> Outcome:
        with self._writing("forget", *with_ids(fact_ids)) as draft:
            facts = self._need_facts(draft, fact_ids)
            for fact in facts:
                draft.drop_fact(fact.id)
            return draft.outcome(f"Deleted {_described(facts)}", facts)

    def archive(self, *fact_ids: str) -> Outcome:
        with self._writing("archive", *with_ids(fact_ids)) as draft:
            current = [
                fact for fact in self._need_facts(draft, fact_ids) if fact.state == "current"
            ]
            facts = [draft.alter(fact, archived=True) for fact in current]
            return draft.outcome(f"Archived {_described(facts)}", facts)

    def restore(self, *fact_ids: str) -> Outcome:
        with self._writing("restore", *with_ids(fact_ids)) as draft:
            facts = []
            for fact in self._need_facts(draft, fact_ids):
                if fact.superseded_by is not None:
                    raise ConflictError(
                        f"Fact {label(fact.id)} is superseded by {label(fact.superseded_by)}. "
                        "Unlink them first."
                    )
                if fact.archived:
                    twin = twin_of(draft, fact)
                    facts.append(
                        draft.fold(twin, fact) if twin else draft.alter(fact, archived=False)
                    )
            return draft.outcome(f"Restored {_described(facts)}", facts)

    def link(self, source: str, type: str, target: str) -> Outcome:
        layers = {self._layer_for(where) for where in with_ids((source, target))}
        # A link between the two memories is personal. It changes neither fact.
        across = len(layers) > 1 and type != SUPERSEDES
        with self._writing("link", *(() if across else with_ids((source, target)))) as draft:
            ends = [self.get(e) if across else self._need_fact(draft, e) for e in (source, target)]
            link = Link(source=ends[0].id, type=checks.name(type, "type"), target=ends[1].id)
            checks.no_credential(link, self._limits)
            if link.type == SUPERSEDES:
                _check_replacing(ends[1], ends[0].scope)
            verb = "Added" if _add_link(draft, link) else "Already there:"
            return draft.outcome(f"{verb} {record_line(link)}.")

    def unlink(self, source: str, type: str, target: str) -> Outcome:
        source, type, target = checks.strings((source, type, target), "the link's parts")
        wanted = Link(source=source, type=type, target=target)
        prefixed = [end for end in (source, target) if end.startswith(f"{REPOSITORY}:")]
        with self._writing("unlink", Where(Link, keys=(wanted.key, *prefixed))) as draft:
            wanted = Link(source=draft.own_id(source), type=type, target=draft.own_id(target))
            if (link := stored(draft, wanted)) is None or not is_visible(draft, link, self._scopes):
                raise NotFoundError(f"No {record_line(wanted)}.")
            draft.drop_link(link, revive=True)
            return draft.outcome(f"Removed {record_line(link)}.")

    def mark_used(self, *fact_ids: str) -> None:
        self._check_open()
        if fact_ids and not self._rewind:
            for store in filter(None, (self._store, self._team)):
                store.touch(checks.strings(fact_ids, "ids"))

    def _details(self, *, key: str | None = None, **fields: Any) -> dict[str, Any]:
        """The optional fields of a write, checked, with its times read in this graph's zone."""
        if fields.get("expires_at") is not None:
            fields["expires_at"] = self._clock.expiry(fields["expires_at"])
        if fields.get("occurred_at") is not None:
            fields["occurred_at"] = self._clock.moment(fields["occurred_at"], "occurred_at")
        return checks.details(fact_key=key if key is None else checks.name(key, "key"), **fields)

    def _need_facts(self, draft: Draft, fact_ids: Iterable[str]) -> list[Fact]:
        return [self._need_fact(draft, i) for i in dict.fromkeys(checks.strings(fact_ids, "ids"))]

    def _replaced(self, draft: Draft, fact_id: str | None) -> Fact | None:
        """The fact that a write supersedes, which must be in the write's own store."""
        if fact_id is None:
            return None
        if self._team and (layer := self.get(fact_id).layer) != draft.layer:
            if layer == REPOSITORY:
                raise InputError(
                    f"Fact {label(fact_id)} is the repository's. To replace it for the whole team, "
                    "say share."
                )
            if layer is None:
                raise InputError(
                    f"Fact {label(fact_id)} is personal, so a shared fact cannot replace it. "
                    "Move it to the repository first, or delete it."
                )
        return self._need_fact(draft, fact_id)

    def _placement(
        self, draft: Draft, entity: str | None, old: Fact | None, scope: str | None
    ) -> tuple[str, str]:
        """The entity and scope of a new fact, which may replace `old`."""
        if old and scope is None:
            _check_replacing(old, self.scope)
        # A correction belongs beside what it corrects.
        if old and entity is None and (scope is None or not is_notes(old.entity)):
            return old.entity, scope or old.scope
        scope = scope or (old.scope if old else self.scope)
        if entity is None:
            return NOTES_PREFIX + scope, scope
        known = entity_by_name(draft, stored_spelling(draft, checks.string(entity, "entity")))
        return known.name if known else checks.name(entity, "entity"), scope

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
        twin = twin_of(draft, attrs.evolve(fact, entity=entity, **fresh))
        fact = draft.alter(fact, entity=entity, **fresh)
        if twin and twin.id != fact.id and fact.state == "current":
            return draft.fold(fact, twin)
        return fact

    def _finish(
        self, draft: Draft, verb: str, fact: Fact, old: Fact | None, *, created: bool = False
    ) -> Remembered:
        """Supersede the old fact and any with the same key, apply the count cap, and answer."""
        text = f"{verb} {label(fact.id)} on {label(fact.entity)}."
        replaced = dict.fromkeys(f.id for f in (old, *_with_same_key(draft, fact)) if f)
        for old_id in replaced:
            if old_id != fact.id and fact_by_id(draft, old_id):
                _add_link(draft, Link(source=fact.id, type=SUPERSEDES, target=old_id))
                text += f" It supersedes {label(old_id)}."
        archived = self._overflow(draft, fact.entity, fact.scope, (fact.id,)) if created else []
        done = draft.outcome(text + adding.archive_note(archived), [fact], archived)
        return Remembered(**attrs.asdict(done, recurse=False), fact=done.facts[0], created=created)


def _check_replacing(old: Fact, scope: str) -> None:
    if old.scope == GLOBAL != scope:
        raise InputError(
            f"Fact {label(old.id)} is global. To replace it in every project, give the scope "
            '"global". For this project alone, save the new fact without replacing it.'
        )


def _with_same_key(draft: Draft, fact: Fact) -> list[Fact]:
    if fact.fact_key is None or fact.state != "current":
        return []
    same = Where(
        Fact,
        terms=[(key_term(fact.fact_key),)],
        entities=(fact.entity,),
        scopes=(fact.scope,),
        states=("current", "archived"),
    )
    return list(draft.scan(same))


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
