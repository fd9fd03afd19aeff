"""Reads that do not rank."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import attrs

from leangraph._graph import checks, lookup, purged
from leangraph._graph.citing import follower, marker
from leangraph._graph.expiry import WITH_EXPIRY
from leangraph._graph.filters import Filters, where_of
from leangraph._graph.selecting import select
from leangraph._graph.view import View
from leangraph._model import ARCHIVED, CURRENT, SUPERSEDED, Entity, Fact, Link, Relation, State
from leangraph._search.analysis import analyse
from leangraph._search.lexical import score
from leangraph._text.display import counted, label, listed, quoted
from leangraph._text.roles import is_a
from leangraph.protocols import Reader
from leangraph.protocols._where import Where
from leangraph.results import EntityView, Listing, Opened, Stats
from leangraph.results import _browsing as browsing
from leangraph.results._lines import fact_details, fact_text
from leangraph.results._page import Page

_SUGGESTED = 10


def emptiness(view: View, reader: Reader) -> str:
    """An empty memory is usually a wrong path, so the answer names the path."""
    if reader.locate(Where(Fact), 1) or any(reader.scan(Where(Entity), limit=1)):
        return ""
    if view.scopes and reader.last_position:
        return f"The memory at {view.location} has nothing for {label(view.scope)}."
    return f"The memory at {view.location} is empty."


def get(view: View, fact_id: str) -> Fact:
    with view.reading_all() as reader:
        fact = lookup.need_fact(view.in_scope(reader), fact_id)
    return follower(view)(fact)


def find_fact(view: View, entity: str, text: str, archived: bool) -> Fact:
    with view.reading() as reader:
        name = lookup.need_entity(reader, entity).name
        state: State = "archived" if archived else "current"
        return lookup.fact_by_part(reader, name, checks.string(text, "text"), state, view.scope)


def entity(view: View, name: str) -> Entity | None:
    with view.reading() as reader:
        return lookup.forgiving_entity(reader, checks.string(name, "name"))


def links(view: View, fact_id: str) -> tuple[Link, ...]:
    with view.reading_all() as reader:
        fact = lookup.need_fact(view.in_scope(reader), fact_id)
        return tuple(reader.scan(Where(Link, ends=(fact.id,))))


def facts(
    view: View,
    containing: str | None,
    archived: bool,
    expiring: bool,
    limit: int | None,
    offset: int,
    max_tokens: int | None,
    ids: bool,
    filters: Filters,
) -> Listing[Fact]:
    checks.paging(max_tokens, 1 if limit is None else limit, offset)
    entity, end = filters.entity, None if limit is None else offset + limit
    with view.reading() as reader:
        where = where_of(view, reader, filters, "archived" if archived else "current")
        if expiring:
            where = attrs.evolve(where, terms=WITH_EXPIRY.terms)
        items, total, _ = select(reader, where, containing, offset, end)
        empty = "" if total else emptiness(view, reader)
    items = list(map(follower(view), items))

    def line(fact: Fact) -> str:
        text = fact_details(fact) if ids else fact_text(fact).removeprefix("(archived) ")
        return f"- {text}" if entity is not None else f"- {label(fact.entity)}: {text}"

    noun = counted(total, "archived fact" if archived else "fact")
    heading = f"{noun}{f' of {label(entity)}' if entity else ''}"
    heading = empty or heading + (", newest first:" if total else ".")
    return browsing.listing(heading, items, line, total=total, offset=offset, max_tokens=max_tokens)


def expired(view: View) -> tuple[Fact, ...]:
    with view.reading_all() as reader:
        found = view.in_scope(reader).scan(attrs.evolve(WITH_EXPIRY, states=CURRENT))
        return tuple(fact for fact in found if fact.has_expired(view.past_time))


def open_entities(
    view: View,
    names: Iterable[str],
    related: bool,
    query: str | None,
    offset: int,
    max_tokens: int | None,
) -> Opened:
    checks.paging(max_tokens, offset=offset)
    views: dict[str, EntityView] = {}
    missing: dict[str, tuple[str, ...]] = {}
    notes = []
    with view.reading() as reader:
        for name in dict.fromkeys(checks.strings(names, "names")):
            if entity := lookup.forgiving_entity(reader, name):
                views[entity.name] = _in_full(reader, entity, query)
            else:
                missing[name] = (
                    lookup.suggestions(reader, name) if len(missing) < _SUGGESTED else ()
                )
        if missing and (empty := emptiness(view, reader)):
            notes.append(empty)
        leads = _leads(reader, views) if related else {}
    notes += [browsing.no_entity(name, near) for name, near in missing.items()]
    if query and views:
        notes.append(f"Only facts matching {quoted(query, 60)}:")
    shown = list(views.values())
    if view.root:
        # No line costs under four tokens, so the text cannot reach the facts past these.
        reach = None if max_tokens is None else offset + max_tokens // 4
        marked, order = marker(view), (fact for one in shown for fact in one.facts)
        checked = {
            fact.id: marked(fact) for fact in islice(order, max(offset - len(shown), 0), reach)
        }
        shown = [attrs.evolve(v, facts=tuple(checked.get(f.id, f) for f in v.facts)) for v in shown]
        leads = {edge: (first and marked(first), n) for edge, (first, n) in leads.items()}
    text = browsing.opened(shown, notes, leads, offset=offset, max_tokens=max_tokens)
    return Opened(text=text, entities=tuple(shown), missing=missing)


def index(view: View, type: str | None, offset: int, max_tokens: int | None) -> Listing[Entity]:
    checks.paging(max_tokens, offset=offset)
    with view.reading() as reader:
        types = reader.tally(Where(Entity), "type")
        if type is not None and types:
            return _one_type(reader, dict(types), checks.string(type, "type"), offset, max_tokens)
        named: list[Entity] = []

        def names(type_: str, most: int) -> Iterator[tuple[str, int]]:
            # The best connected of a type's newest entities orient a reader best.
            where = Where(Entity, types=(type_,))
            pool = list(reader.scan(where, limit=max(most, 500), reverse=True))[::-1]
            wanted = [entity.name for entity in pool]
            facts = reader.tally(Where(Fact, entities=wanted), "entity")
            edges = reader.tally(Where(Relation, entities=wanted), "entity")
            pool.sort(key=lambda e: (-edges.get(e.name, 0), -facts.get(e.name, 0)))
            for entity in pool:
                yield entity.name, facts.get(entity.name, 0)
                named.append(entity)

        heading = emptiness(view, reader) or (
            f"{counted(sum(types.values()), 'entity', 'entities')}, "
            f"{counted(reader.count(Where(Relation)), 'relation')}, "
            f"{counted(reader.count(Where(Fact)), 'fact')}. [type] count: name (facts)"
        )
        text = browsing.index(heading, types, names, max_tokens)
    return Listing(text=text, items=tuple(named), total=sum(types.values()))


def stats(view: View, max_tokens: int | None) -> Stats:
    checks.paging(max_tokens)
    with view.reading() as reader:
        counts = {
            "entities": reader.count(Where(Entity)),
            "relations": reader.count(Where(Relation)),
            "facts": reader.count(Where(Fact)),
            "archived": reader.count(Where(Fact, states=ARCHIVED)),
            "superseded": reader.count(Where(Fact, states=SUPERSEDED)),
            "links": reader.count(Where(Link)) - reader.count(purged.MARKS),
        }
        tallies = {
            "kinds": reader.tally(Where(Fact), "type"),
            "scopes": reader.tally(Where(Fact), "scope"),
            "types": reader.tally(Where(Entity), "type"),
            "tags": reader.tally(Where(Fact), "tag"),
        }
        revision = reader.revision
    ranked = {
        name: dict(sorted(tally.items(), key=lambda item: (-item[1], item[0])))
        for name, tally in tallies.items()
    }
    page = Page(max_tokens)
    page.add_start(", ".join(f"{name} {count:,}" for name, count in counts.items()))
    search = (
        "by words and meaning"
        if view.searcher.meaning and not view.searcher.status()
        else "by words"
    )
    page.add_start(f"store: {view.location} (revision {revision}), searched {search}")
    for name, tally in ranked.items():
        if tally:
            page.add_start(f"{name}: {listed([f'{label(k)} {n:,}' for k, n in tally.items()], 20)}")
    fields: dict[str, Any] = {**counts, **ranked}
    return Stats(text=page.text(), location=view.location, revision=revision, **fields)


def _in_full(reader: Reader, entity: Entity, query: str | None) -> EntityView:
    name = (entity.name,)
    where = Where(Fact, entities=name, states=CURRENT)
    facts = list(reader.scan(where))
    if query:
        asked = analyse(reader, checks.query(query), where, fragments=True)
        # Every fact matches its entity's name, so only the text may count here.
        scores = {
            f.id: score(asked, Fact(id="", entity="", text=f.text, tags=f.tags)).score
            for f in facts
        }
        literal = query.casefold()
        facts = [fact for fact in facts if scores[fact.id] or literal in fact.text.casefold()]
        facts.sort(key=lambda fact: -scores[fact.id])
    return EntityView(
        entity=entity,
        facts=tuple(facts),
        relations=tuple(reader.scan(Where(Relation, entities=name))),
        archived=reader.count(Where(Fact, entities=name, states=ARCHIVED)),
    )


def _leads(reader: Reader, views: dict[str, EntityView]) -> dict[Relation, tuple[Fact | None, int]]:
    """The relations that lead to a rule or to pending work, with its first fact and fact count."""
    relations = [relation for view in views.values() for relation in view.relations]
    others = {end for r in relations for end in (r.subject, r.object)} - views.keys()
    entities = list(reader.scan(Where(Entity, entities=others)))
    leads = {}
    for word in ("rule", "pending"):
        names = {entity.name for entity in entities if is_a(entity, word)}
        for relation in relations:
            for name in names.intersection((relation.subject, relation.object)):
                where = Where(Fact, entities=(name,))
                leads[relation] = (
                    next(iter(reader.scan(where, limit=1)), None),
                    reader.count(where),
                )
    return leads


def _one_type(
    reader: Reader, types: dict[str, int], wanted: str, offset: int, max_tokens: int | None
) -> Listing[Entity]:
    chosen = (
        [wanted] if wanted in types else [t for t in types if t.casefold() == wanted.casefold()]
    )
    total = sum(types[type_] for type_ in chosen)
    # No name costs under a token, so more than this can never be shown.
    end = None if max_tokens is None else offset + max_tokens
    entities = list(islice(reader.scan(Where(Entity, types=chosen), limit=end), offset, None))
    facts = reader.tally(Where(Fact, entities=[entity.name for entity in entities]), "entity")
    heading = f"[{label(wanted)}] {total:,}: name (facts)"
    if not chosen:
        known = listed([label(t) for t in sorted(types, key=lambda t: (-types[t], t))], 20)
        heading = f"No entity has the type {quoted(wanted)}. Types: {known}."
    return browsing.listing(
        heading,
        entities,
        lambda entity: f"- {label(entity.name)} ({facts.get(entity.name, 0)})",
        total=total,
        offset=offset,
        max_tokens=max_tokens,
    )
