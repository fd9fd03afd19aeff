"""Keeping a graph tidy: the health check, compaction, duplicates and pruning."""

from collections import defaultdict
from datetime import timedelta
from itertools import filterfalse

from leangraph._graph import checks
from leangraph._graph.adding import archive_overflow, saved_facts
from leangraph._graph.expiry import WITH_EXPIRY
from leangraph._graph.layering import file_problems
from leangraph._graph.view import View
from leangraph._model import SUPERSEDED, SUPERSEDES, Fact, Link, is_for, is_notes, is_structured
from leangraph._search.similarity import clusters, may_differ, text_similarity
from leangraph._text.display import counted, label
from leangraph.protocols import ChecksIntegrity, KeepsBackups, Reader
from leangraph.protocols._where import Where
from leangraph.results import Cluster, Listing, Outcome, Report
from leangraph.results import _browsing as browsing
from leangraph.results._lines import fact_details


def doctor(view: View) -> Report:
    from leangraph._graph.doctor import damaged_file, examine

    if isinstance(store := view.store, ChecksIntegrity):
        view.check_open()
        if faults := store.integrity_faults():
            return damaged_file(view.location, faults)
    oddities = view.odd_files.oddities() if view.odd_files else ()
    problems = file_problems(view)
    with (view if view.team else view.alone()).reading_all() as reader:
        return examine(reader, view.in_scope(reader), view.limits, oddities, problems)


def compact(view: View) -> Outcome:
    with view.writing_to(None, "compact") as draft:
        backed_up = ""
        if isinstance(store := view.store, KeepsBackups):
            backed_up = f"Backed up as {store.back_up()}. "
        if view.odd_files and (draft.warnings() or view.odd_files.oddities()):
            draft.commit_if_empty, backed_up = True, f"{backed_up}Tidied the file. "
        cap = view.limits.facts_per_entity
        saved = saved_facts(draft, Where(Fact))
        counts = draft.tally(saved, "entity")
        over = [n for n in counts if cap is not None and counts[n] > cap and not is_notes(n)]
        archived = [
            fact
            for name in over
            for scope in view.in_scope(draft).tally(Where(Fact, entities=(name,)), "scope")
            for fact in archive_overflow(view, draft, name, scope)
        ]
        text = f"{backed_up}Archived {counted(len(archived), 'fact')}."
        counts = draft.tally(saved, "entity") if archived else counts
        if left := sum(counts.get(name, 0) > (cap or 0) for name in over):
            text += f" Still over the cap, with undated, recent or pinned facts: {left:,}."
        return draft.outcome(text, archived=archived)


def duplicates(
    view: View, threshold: float, cross_scope: bool, max_tokens: int | None
) -> Listing[Cluster]:
    checks.paging(max_tokens)
    with view.reading_store(view.layer_for()) as reader:
        found = _duplicates(view.visible(reader), threshold, cross_scope)

    def block(cluster: Cluster) -> str:
        heading = f"## {cluster.similarity:.0%} alike, on {label(cluster.facts[0].entity)}"
        return "\n".join([heading, *(f"- {fact_details(fact)}" for fact in cluster.facts)])

    heading = f"{counted(len(found), 'group')} of near-duplicates."
    return browsing.listing(heading, found, block, max_tokens=max_tokens, fetch="raise max_tokens")


def dedupe(view: View, threshold: float, cross_scope: bool) -> Outcome:
    with view.writing("dedupe") as draft:
        superseded = []
        for cluster in _duplicates(view.visible(draft), threshold, cross_scope):
            *older, newest = cluster.facts
            # A group can hold two facts that are each like a third, but not like each other.
            for fact in older:
                alike = text_similarity(fact.text, newest.text) >= threshold
                # The older fact's readers must be able to see the one that replaces it.
                if not alike or may_differ(fact, newest) or not is_for(newest, (fact.scope,)):
                    continue
                if fact.scope == newest.scope:
                    newest = draft.absorb(newest, fact)
                draft.add_link(Link(source=newest.id, type=SUPERSEDES, target=fact.id))
                superseded.append(fact)
        return draft.outcome(f"Superseded {counted(len(superseded), 'older fact')}.", superseded)


def prune(view: View, days: float) -> Outcome:
    checks.number(days, "days", 0, 36_500)
    with view.writing("prune") as draft:
        cutoff = draft.time - timedelta(days=days)
        shown = view.in_scope(draft)
        superseded = shown.scan(Where(Fact, states=SUPERSEDED))
        old = [fact for fact in superseded if not fact.updated_at or fact.updated_at <= cutoff]
        expired = [f for f in shown.scan(WITH_EXPIRY) if f.has_expired(cutoff)]
        text = f"Deleted {counted(len(old), 'superseded fact')}"
        gone = {fact.id: fact for fact in (*old, *expired)}
        if len(gone) > len(old):
            text += f" and {counted(len(gone) - len(old), 'expired fact')}"
        for fact_id in gone:
            draft.drop_fact(fact_id)
        return draft.outcome(f"{text}.", gone.values())


def _duplicates(reader: Reader, threshold: float, cross_scope: bool) -> list[Cluster]:
    checks.number(threshold, "threshold", 0, 1)
    # The same sentence about two entities is two facts.
    groups: dict[tuple[str, str], list[Fact]] = defaultdict(list)
    for fact in filterfalse(is_structured, reader.scan(saved_facts(reader, Where(Fact)))):
        entity = "" if is_notes(fact.entity) else fact.entity
        groups[entity, "" if cross_scope else fact.scope].append(fact)
    found = [cluster for facts in groups.values() for cluster in clusters(facts, threshold)]
    return sorted(found, key=lambda cluster: -cluster.similarity)
