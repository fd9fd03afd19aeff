"""Tells a writer which stored facts its new ones may outdate, and the call that retires them."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from leangraph._model import Fact
from leangraph._text.display import as_json, label, quoted
from leangraph.errors import LeangraphError
from leangraph.protocols import Graph
from leangraph.results import Correction, Remembered
from leangraph.tools._tool import Context

Hint = Callable[[Graph, Sequence[Correction]], str]

_FACTS_HINTED, _HINTS_SHOWN = 10, 6
_PART_CHARS = 120


def hinted(context: Context, answer: str, facts: Sequence[Fact], hint: Hint) -> str:
    """Call it after the write's transaction, so that no other writer waits for the search."""
    if ids := [fact.id for fact in facts[:_FACTS_HINTED]]:
        # The write is saved, so neither the store nor a caller's embedder may fail it now.
        with suppress(Exception):
            pairs = {pair.older.id: pair for pair in context.graph.corrections(*ids)}
            if shown := list(pairs.values())[:_HINTS_SHOWN]:
                return f"{answer}\n{hint(context.graph, shown)}"
    return answer


def remembered(context: Context, write: Callable[[Graph], Remembered], hint: Hint) -> str:
    """Write one fact. A transaction leaves out the library's hint, which names no tool."""
    with context.graph.transaction() as tx:
        outcome = write(tx)
    return hinted(context, context.did(outcome), [outcome.fact] if outcome.created else [], hint)


def by_deleting_observations(graph: Graph, pairs: Sequence[Correction]) -> str:
    texts: dict[str, list[str]] = {}
    for fact in (pair.older for pair in pairs):
        texts.setdefault(fact.entity, []).append(_unique_start(graph, fact))
    deletions = [{"entityName": name, "observations": own} for name, own in texts.items()]
    call = as_json({"deletions": deletions})
    return (
        f"Similar, and maybe still true. Delete only what is outdated: delete_observations({call})"
    )


def by_superseding(_: Graph, pairs: Sequence[Correction]) -> str:
    link = {"source_id": pairs[0].fact.id, "target_id": pairs[0].older.id}
    call = as_json({**link, "relation_type": "supersedes"})
    return f"{_similar(pairs)} If one is now outdated, retire it: relate({call})"


def by_deleting_memories(_: Graph, pairs: Sequence[Correction]) -> str:
    call = as_json({"id": pairs[0].older.id})
    return f"{_similar(pairs)} If one is now outdated, retire it: memory_delete({call})"


def _similar(pairs: Sequence[Correction]) -> str:
    named = (f"{label(pair.older.id)} {quoted(pair.older.text, _PART_CHARS)}" for pair in pairs)
    return f"Similar: {', '.join(named)}."


def _unique_start(graph: Graph, fact: Fact) -> str:
    if len(fact.text) <= _PART_CHARS:
        return fact.text
    with suppress(LeangraphError):
        if graph.find_fact(fact.entity, start := fact.text[:_PART_CHARS]).id == fact.id:
            return start
    return fact.text
