"""The text of unranked answers: opened entities, the index, lists and history."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import TypeVar

from leangraph._model import Change, Fact, Relation
from leangraph._text.display import counted, label, one_line, quoted
from leangraph._text.tokens import clip, cost
from leangraph.results._lines import edit_line, entity_line, fact_text, relation_line
from leangraph.results._page import Page, more, paged
from leangraph.results._values import EntityView, History, Listing

T = TypeVar("T")


def listing(
    heading: str,
    items: Sequence[T],
    line: Callable[[T], str],
    *,
    total: int | None = None,
    offset: int = 0,
    max_tokens: int | None = None,
    fetch: str = "",
) -> Listing[T]:
    """A page of items. `fetch` names the argument that gets the rest, if that is not `offset`."""
    count = len(items) if total is None else total
    text, shown = paged(
        heading,
        [line(item) for item in items],
        lambda shown: more(count - offset - shown, fetch or f"offset={offset + shown}"),
        max_tokens,
    )
    return Listing(text=text, items=tuple(items[:shown]), total=count)


def no_entity(name: str, suggestions: Sequence[str]) -> str:
    hint = f" Did you mean: {', '.join(map(label, suggestions))}?" if suggestions else ""
    return f"No entity {quoted(name)}.{hint}"


def opened(
    views: Sequence[EntityView],
    notes: Sequence[str],
    related_rules: Mapping[Relation, tuple[Fact | None, int]],
    *,
    offset: int,
    max_tokens: int | None,
) -> str:
    """Entities, then relations. Related rules and pending work, if any, come before both."""
    rows: list[tuple[str, str]] = []
    for relation, (first, count) in related_rules.items():
        rest = f" (+{count - 1} more)" if count > 1 else ""
        lead = f"\n  › {clip(fact_text(first), 400)}{rest}" if first else ""
        rows.append(("## rules and pending work", f"- {relation_line(relation)}{lead}"))
    for view in views:
        archive = f" ({view.archived:,} archived)" if view.archived else ""
        heading = f"## {entity_line(view.entity)}{archive}"
        rows += [(heading, f"- {fact_text(fact)}") for fact in view.facts] or [(heading, "")]
    relations = dict.fromkeys(r for view in views for r in view.relations if r not in related_rules)
    rows += [("## relations", f"- {relation_line(relation)}") for relation in relations]

    lines, previous = [], None
    for heading, line in rows[offset:]:
        lines.append(line if heading == previous else f"{heading}\n{line}".rstrip("\n"))
        previous = heading
    if rows and not lines:
        notes = [*notes, f"There are only {counted(len(rows), 'line')}; lower offset."]

    def closing(shown: int) -> str:
        return more(len(lines) - shown, f"offset={offset + shown}, or narrow with query")

    return paged("\n".join(notes), lines, closing, max_tokens)[0]


def index(
    heading: str,
    types: Mapping[str, int],
    names: Callable[[str, int], Iterable[tuple[str, int]]],
    max_tokens: int | None,
) -> str:
    """Every type with its count, then as many names as fit, shared out evenly between types.

    `names(type, most)` gives a type's entities with their fact counts, the most useful first.
    """
    hint = "(+N: names left out; entityType lists one type)"
    page = Page(max_tokens, hint + more(len(types), "raise max_tokens to see these types"))
    page.add_start(heading)
    rows: dict[str, list[str]] = {}
    # Names tell a reader more than counts do, so two fifths of the page are kept for them.
    kept_for_names = page.room * 2 // 5
    for type_, count in sorted(types.items(), key=lambda item: (-item[1], item[0])):
        if page.room < kept_for_names or not page.take(f"[{label(type_)}] {count:,}: +{count:,}"):
            break
        rows[type_] = []
    supply = {type_: iter(names(type_, page.room // 5 + 1)) for type_ in rows}
    while supply:
        for type_, remaining in list(supply.items()):
            entry = next((f"{label(name)} ({n})" for name, n in islice(remaining, 1)), None)
            if entry is None or cost(", " + entry) > page.room:
                del supply[type_]
            else:
                page.room -= cost(", " + entry)
                rows[type_].append(entry)
    for type_, entries in rows.items():
        left = types[type_] - len(entries)
        shown = ", ".join([*entries, f"+{left:,}"] if left else entries)
        page.lines.append(f"[{label(type_)}] {types[type_]:,}" + (f": {shown}" if entries else ""))
    cut = any(len(entries) < types[type_] for type_, entries in rows.items())
    hidden = more(len(types) - len(rows), "raise max_tokens to see these types")
    return page.text(f"{hint if cut else ''} {hidden}".strip())


def history(
    changes: Sequence[Change], older: Sequence[Change], hint: str, max_tokens: int | None
) -> History:
    """`older` has the next Change of each store that has more."""

    def block(change: Change) -> str:
        who = label(change.agent) + (f" session {label(change.session)}" if change.session else "")
        action = one_line(change.action)
        lines = [f"#{change.revision} {change.time:%Y-%m-%d %H:%M}Z {who}: {action}"]
        lines += [f"  {edit_line(edit)}" for edit in change.edits[:6]]
        if (rest := change.size - len(change.edits[:6])) > 0:
            lines.append(f"  and {counted(rest, 'more edit')}")
        return "\n".join(lines)

    def closing(shown: int) -> str:
        if changes and not shown:
            return "(raise max_tokens)"
        # Each store has its own numbers, so each goes on from its own.
        last = {_store_of(change): change.revision for change in changes[:shown]}
        starts: dict[str, object] = {}
        for change in (*changes[shown:], *older):
            store = _store_of(change)
            above = f"{store}{int(str(change.revision).removeprefix(store)) + 1}"
            starts.setdefault(store, last.get(store, above))
        return (
            f"(older: {', or '.join(f'before={at}' for at in starts.values())})" if starts else ""
        )

    heading = "" if changes else f"No changes recorded.{hint}"
    text, shown = paged(heading, [block(change) for change in changes], closing, max_tokens)
    return History(
        text=text, changes=tuple(changes[:shown]), more=bool(older) or shown < len(changes)
    )


def _store_of(change: Change) -> str:
    return str(change.revision).rstrip("0123456789")
