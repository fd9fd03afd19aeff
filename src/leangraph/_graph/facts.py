"""Writes to facts and their links."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs

from leangraph._graph import adding, checks
from leangraph._graph.adding import add_all, archive_overflow, plain_facts
from leangraph._graph.audience import is_visible
from leangraph._graph.citing import cite, cite_anew, doubt_note
from leangraph._graph.draft import Draft, entity_by_name, fact_by_id, stored, twin_of
from leangraph._graph.hints import hinted
from leangraph._graph.layering import file_problems
from leangraph._graph.lookup import need_entity, stored_spelling
from leangraph._graph.reading import get
from leangraph._graph.sharing import with_ids
from leangraph._graph.view import View
from leangraph._model import (
    GLOBAL,
    NOTES_PREFIX,
    REPOSITORY,
    SUPERSEDES,
    Fact,
    Link,
    is_notes,
    revival,
)
from leangraph._text.display import counted, label, listed, quoted
from leangraph.errors import ConflictError, InputError, NotFoundError
from leangraph.protocols import Where
from leangraph.protocols._terms import key_term
from leangraph.results import Outcome, Remembered
from leangraph.results._lines import record_line

if TYPE_CHECKING:
    from leangraph._stores.team.manifest import Problem


class Fields(NamedTuple):
    """A fact's optional fields as a caller gave them. `None` is one that was not given."""

    kind: str | None = None
    tags: Iterable[str] | None = None
    scope: str | None = None
    importance: int | None = None
    pinned: bool | None = None
    source: object = None
    occurred_at: object = None
    metadata: object = None
    key: str | None = None
    expires_at: object = None
    when: str | None = None
    before: Iterable[str] | None = None


def remember(
    view: View,
    text: str,
    entity: str | None,
    replaces: str | None,
    cites: Iterable[str],
    fields: Fields,
) -> Remembered:
    details = _details(view, fields)
    if not checks.string(text, "text").strip():
        raise InputError("The fact is empty.")
    cites = checks.strings(cites or (), "cites")
    details["cites"] = cite(view, text, cites)
    with view.writing("remember") as draft:
        old = _replaced(view, draft, replaces)
        entity, details["scope"] = _placement(view, draft, entity, old, details.get("scope"))
        fact = _checked(view, adding.new_fact(draft, entity, text, **details))
        if (earlier := twin_of(draft, fact) or old) and earlier.cites:
            fact = attrs.evolve(fact, cites=cite(view, text, cites, earlier))
        view.adopt(draft, entity)
        draft.ensure_entity(entity, () if fact.scope == GLOBAL else (fact.scope,))
        fact, created = adding.put(draft, fact)
        verb = "Remembered" if created else "Already known as"
        answer = _finish(view, draft, verb, fact, old, created=created)
    if cites and view.root is None:
        answer = attrs.evolve(answer, text=f"{answer} Nothing was cited: there is no root.")
    return hinted(view, answer) if created else answer


def add_facts(view: View, entity: str, texts: Iterable[str]) -> Outcome:
    with view.writing("add facts") as draft:
        view.adopt(draft, entity)
        name = need_entity(view.in_scope(draft), entity).name
        facts = plain_facts(view, draft, name, texts)
        answer = add_all(view, draft, f"{label(name)}: added {{}}.", facts)
    return hinted(view, answer)


def update(
    view: View,
    fact_id: str,
    text: str | None,
    replaces: str | None,
    cites: Iterable[str] | None,
    clear: Iterable[str],
    fields: Fields,
) -> Remembered:
    details = _details(view, fields)
    details |= checks.cleared(clear, details if cites is None else {**details, "cites": cites})
    with view.writing("update", *with_ids([fact_id])) as draft:
        fact, old = view.need_fact(draft, fact_id), _replaced(view, draft, replaces)
        if old and "scope" not in details:
            _check_replacing(old, fact.scope)
        details.setdefault("cites", cite_anew(view, fact, text, cites))
        fact = _rewrite(view, draft, fact, text, details)
        verb = "Updated" if draft.new_revision() or old else "Nothing to change in"
        answer = _finish(view, draft, verb, fact, old, note=adding.fold_note(draft.folded))
    if text is None and cites is None:
        return answer
    return attrs.evolve(answer, text=answer.text + doubt_note(view, fact))


def merge(view: View, fact_ids: Sequence[str], text: str | None) -> Remembered:
    ids = list(dict.fromkeys(checks.strings(fact_ids, "ids")))
    if len(ids) < 2:
        raise InputError("Merging takes the ids of two or more different facts.")
    with view.writing("merge", *with_ids(ids)) as draft:
        keeper = view.need_fact(draft, ids[0])
        facts = _need_facts(view, draft, ids)
        if view.scopes and len({fact.scope == GLOBAL for fact in facts}) > 1:
            raise InputError(
                "Some of these facts are global and some are not. Give them one scope first."
            )
        was_current = any(fact.state == "current" for fact in facts)
        for other in ids[1:]:
            keeper = draft.fold(keeper, view.need_fact(draft, other))
        if was_current and keeper.superseded_by is not None:
            raise ConflictError(
                f"Fact {label(keeper.id)} is superseded. Name a current fact first."
            )
        keeper = draft.alter(keeper, **revival(keeper)) if was_current else keeper
        keeper = _rewrite(view, draft, keeper, text, {})
        verb = f"Merged {len(ids)} facts into"
        return _finish(view, draft, verb, keeper, None)


def forget(view: View, fact_ids: Sequence[str]) -> Outcome:
    problems = file_problems(view)
    with view.writing("forget", *with_ids(fact_ids)) as draft:
        facts = _need_facts(view, draft, fact_ids)
        _pass_links_to_rivals(draft, problems, {fact.id for fact in facts})
        for fact in facts:
            draft.drop_fact(fact.id)
        return draft.outcome(f"Deleted {_described(facts)}", facts)


def _pass_links_to_rivals(draft: Draft, problems: "Sequence[Problem]", gone: set[str]) -> None:
    """The links of a fact in conflict are on its first version, and belong to all of them."""
    for first, *rivals in (p.facts for p in problems if p.facts and p.file):
        kept = next((i for i in rivals if i not in gone and fact_by_id(draft, i)), None)
        if kept and first in gone:
            for link in list(draft.scan(Where(Link, ends=(first,)))):
                source, target = (kept if e == first else e for e in (link.source, link.target))
                if source != target:
                    draft.add_link(Link(source=source, type=link.type, target=target))


def archive(view: View, fact_ids: Sequence[str]) -> Outcome:
    with view.writing("archive", *with_ids(fact_ids)) as draft:
        current = [fact for fact in _need_facts(view, draft, fact_ids) if fact.state == "current"]
        facts = [draft.alter(fact, archived=True) for fact in current]
        return draft.outcome(f"Archived {_described(facts)}", facts)


def restore(view: View, fact_ids: Sequence[str]) -> Outcome:
    with view.writing("restore", *with_ids(fact_ids)) as draft:
        facts = []
        for fact in _need_facts(view, draft, fact_ids):
            if fact.superseded_by is not None:
                raise ConflictError(
                    f"Fact {label(fact.id)} is superseded by {label(fact.superseded_by)}. "
                    "Unlink them first."
                )
            if fact.archived:
                twin, fact = twin_of(draft, fact), draft.alter(fact, **revival(fact))
                facts.append(draft.fold(twin, fact) if twin else fact)
        return draft.outcome(f"Restored {_described(facts)}{adding.fold_note(draft.folded)}", facts)


def link(view: View, source: str, type: str, target: str) -> Outcome:
    layers = {view.layer_for(where) for where in with_ids((source, target))}
    # A link between the two memories is personal. It changes neither fact.
    across = len(layers) > 1 and type != SUPERSEDES
    with view.writing("link", *(() if across else with_ids((source, target)))) as draft:
        ends = [get(view, e) if across else view.need_fact(draft, e) for e in (source, target)]
        link = Link(source=ends[0].id, type=checks.name(type, "type"), target=ends[1].id)
        checks.no_credential(link, view.limits)
        if link.type == SUPERSEDES:
            _check_replacing(ends[1], ends[0].scope)
        verb = "Added" if _add_link(draft, link) else "Already there:"
        return draft.outcome(f"{verb} {record_line(link)}.")


def unlink(view: View, source: str, type: str, target: str) -> Outcome:
    source, type, target = checks.strings((source, type, target), "the link's parts")
    wanted = Link(source=source, type=type, target=target)
    prefixed = [end for end in (source, target) if end.startswith(f"{REPOSITORY}:")]
    with view.writing("unlink", Where(Link, keys=(wanted.key, *prefixed))) as draft:
        wanted = Link(source=draft.own_id(source), type=type, target=draft.own_id(target))
        if (link := stored(draft, wanted)) is None or not is_visible(draft, link, view.scopes):
            raise NotFoundError(f"No {record_line(wanted)}.")
        draft.drop_link(link, revive=True)
        return draft.outcome(f"Removed {record_line(link)}.")


def mark_used(view: View, fact_ids: Sequence[str]) -> None:
    view.check_open()
    if fact_ids and not view.rewind:
        for store in filter(None, (view.store, view.team)):
            store.touch(checks.strings(fact_ids, "ids"))


def _details(view: View, given: Fields) -> dict[str, Any]:
    """The optional fields of a write, checked, with its times read in this graph's zone."""
    key = (fields := given._asdict()).pop("key")
    if fields.get("expires_at") is not None:
        fields["expires_at"] = view.clock.expiry(fields["expires_at"])
    if fields.get("occurred_at") is not None:
        fields["occurred_at"] = view.clock.moment(fields["occurred_at"], "occurred_at")
    if given.before is not None:
        fields["before"] = checks.patterns(given.before)
    return checks.details(fact_key=key if key is None else checks.name(key, "key"), **fields)


def _need_facts(view: View, draft: Draft, fact_ids: Iterable[str]) -> list[Fact]:
    return [view.need_fact(draft, i) for i in dict.fromkeys(checks.strings(fact_ids, "ids"))]


def _replaced(view: View, draft: Draft, fact_id: str | None) -> Fact | None:
    """The fact that a write supersedes, which must be in the write's own store."""
    if fact_id is None:
        return None
    if view.team and (layer := get(view, fact_id).layer) != draft.layer:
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
    return view.need_fact(draft, fact_id)


def _placement(
    view: View, draft: Draft, entity: str | None, old: Fact | None, scope: str | None
) -> tuple[str, str]:
    """The entity and scope of a new fact, which may replace `old`."""
    if old and scope is None:
        _check_replacing(old, view.scope)
    # A correction belongs beside what it corrects.
    if old and entity is None and (scope is None or not is_notes(old.entity)):
        return old.entity, scope or old.scope
    scope = scope or (old.scope if old else view.scope)
    if entity is None:
        return NOTES_PREFIX + scope, scope
    known = entity_by_name(draft, stored_spelling(draft, checks.string(entity, "entity")))
    return known.name if known else checks.name(entity, "entity"), scope


def _checked(view: View, fact: Fact) -> Fact:
    text = checks.fact_text(fact.text, fact.entity, fact.kind, view.limits)
    checks.no_credential(fact := attrs.evolve(fact, text=text), view.limits)
    return fact


def _rewrite(
    view: View, draft: Draft, fact: Fact, text: str | None, details: dict[str, Any]
) -> Fact:
    # Only what is new is checked, so that an inherited long fact can still be tagged.
    entity = fact.entity
    if is_notes(entity):
        entity = draft.ensure_entity(NOTES_PREFIX + details.get("scope", fact.scope)).name
    fresh = dict(details)
    if text is not None and text != fact.text:
        if not checks.string(text, "text").strip():
            raise InputError("The fact is empty. To remove it, delete it.")
        kind = details.get("kind", fact.kind)
        fresh["text"] = checks.fact_text(text, entity, kind, view.limits)
    checks.no_credential(attrs.evolve(Fact(id="", entity="", text=""), **fresh), view.limits)
    twin = twin_of(draft, attrs.evolve(fact, entity=entity, **fresh))
    fact = draft.alter(fact, entity=entity, **fresh)
    if twin and twin.id != fact.id and fact.state == "current":
        return draft.fold(fact, twin)
    return fact


def _finish(
    view: View,
    draft: Draft,
    verb: str,
    fact: Fact,
    old: Fact | None,
    *,
    created: bool = False,
    note: str = "",
) -> Remembered:
    """Supersede the old fact and any with the same key, apply the count cap, and answer."""
    text = f"{verb} {label(fact.id)} on {label(fact.entity)}.{note}"
    replaced = dict.fromkeys(f.id for f in (old, *_with_same_key(draft, fact)) if f)
    for old_id in replaced:
        if old_id != fact.id and fact_by_id(draft, old_id):
            _add_link(draft, Link(source=fact.id, type=SUPERSEDES, target=old_id))
            text += f" It supersedes {label(old_id)}."
    archived = archive_overflow(view, draft, fact.entity, fact.scope, (fact.id,)) if created else []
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
