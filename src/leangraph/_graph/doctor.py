"""What is damaged or untidy in a graph, and the remedy for each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta

import attrs

from leangraph._graph import checks
from leangraph._graph.adding import new_fact
from leangraph._graph.draft import everything, twin_of
from leangraph._graph.lookup import need_entity
from leangraph._graph.view import View
from leangraph._limits import Limits
from leangraph._model import (
    ANY_STATE,
    ARCHIVED,
    MESSAGE,
    PURGED,
    Entity,
    Fact,
    Link,
    Relation,
    entities_of,
    is_notes,
    now,
    scopes_of,
)
from leangraph._stores.team.manifest import Problem, warning_about
from leangraph._text.credentials import credential_in
from leangraph._text.display import counted, label, one_line, quoted
from leangraph._text.roles import is_a
from leangraph._text.words import fold_name
from leangraph.errors import InputError
from leangraph.protocols import Reader
from leangraph.protocols._terms import days_of
from leangraph.protocols._where import Where
from leangraph.results import Finding, Outcome, Report
from leangraph.results._lines import record_line, relation_line

QUIET_DAYS = 30
_SHOWN_PER_CHECK = 10
_DISMISSED = "dismissed"


def examine(
    reader: Reader,
    in_scope: Reader,
    limits: Limits,
    oddities: Sequence[str],
    problems: Sequence[Problem],
) -> Report:
    """Look for damage in all of `reader`, and for untidiness in the part that is `in_scope`."""
    entities = {entity.name: entity for entity in in_scope.scan(Where(Entity))}
    tidied = "The next write tidies this, after a backup; `leangraph compact` does it now."
    findings = [
        *(
            Finding(
                check="damaged",
                message=w,
                remedy="If you can, mend it first. " + tidied,
                damage=True,
            )
            for w in reader.warnings()
            if not (problems and w == warning_about(problems))
        ),
        *(
            Finding(check=check, message=message, remedy=remedy, damage=True, facts=tuple(ids))
            for check, message, remedy, ids, _ in problems
        ),
        *(Finding(check="duplicate", message=oddity, remedy=tidied) for oddity in oddities),
        *_credentials(reader),
        *_dangling(reader),
        *(
            finding
            for entity in entities.values()
            for finding in _of_entity(in_scope, entity, limits)
        ),
        *_similar_names(sorted(entities, key=fold_name)),
    ]
    dismissed = {f.text for f in reader.scan(Where(Fact, types=(_DISMISSED,), states=ARCHIVED))}
    findings = [f for f in findings if f.damage or _dismissal(f.message) not in dismissed]
    order = list(dict.fromkeys(finding.check for finding in findings))
    findings.sort(key=lambda finding: (not finding.damage, order.index(finding.check)))
    pending = tuple(name for name, entity in entities.items() if is_a(entity, "pending"))
    return Report(text=_text(findings), findings=tuple(findings), pending=pending)


def _dismissal(message: str) -> str:
    return f"Dismissed the finding: {message}"


def dismiss(view: View, finding: Finding) -> Outcome:
    """The dismissal is an archived fact, so every store keeps it and no answer shows it."""
    if not isinstance(finding, Finding) or finding.damage or not finding.entities:
        raise InputError("Only a suggestion about an entity can be dismissed. Mend a fault.")
    with view.writing("dismiss") as draft:
        view.adopt(draft, finding.entities[0])
        entity = need_entity(view.in_scope(draft), finding.entities[0])
        scope = view.scope if view.scopes else scopes_of(entity)[0]
        text = _dismissal(finding.message)
        fact = new_fact(draft, entity.name, text, kind=_DISMISSED, scope=scope)
        checks.no_credential(fact, view.limits)
        if not twin_of(draft, fact, "archived"):
            draft.add(attrs.evolve(fact, archived=True))
        return draft.outcome(f"{text} It is noted in the archive of {label(entity.name)}.")


def damaged_file(location: str, faults: Sequence[str]) -> Report:
    """The report on a file that fails its integrity check, whose records cannot be trusted."""
    remedy = (
        "Keep a copy of the file, and save what can be read with `leangraph export`. Then copy "
        "the newest backup over it; they are in the folder beside it whose name ends in .leangraph."
    )
    findings = tuple(
        Finding(check="damaged", message=f"{location}: {fault}.", remedy=remedy, damage=True)
        for fault in faults
    )
    return Report(text=_text(findings), findings=findings, pending=())


def _text(findings: Sequence[Finding]) -> str:
    damage = sum(finding.damage for finding in findings)
    lines = [f"{counted(damage, 'fault')}, {counted(len(findings) - damage, 'suggestion')}."]
    for check, count in Counter(finding.check for finding in findings).items():
        group = [finding for finding in findings if finding.check == check]
        lines.append(f"## {check} ({count:,}){' — fault' if group[0].damage else ''}")
        shared = len({finding.remedy for finding in group}) == 1
        for finding in group[:_SHOWN_PER_CHECK]:
            lines.append(one_line(f"- {finding.message}{'' if shared else ' ' + finding.remedy}"))
        if count > _SHOWN_PER_CHECK:
            lines.append(f"- and {count - _SHOWN_PER_CHECK:,} more")
        if shared:
            lines.append(f"Remedy: {group[0].remedy}")
    return "\n".join(lines) if findings else "No problems found."


def _credentials(reader: Reader) -> Iterator[Finding]:
    for record in everything(reader):
        if kind := credential_in("\n".join(checks.texts_of(record))):
            ids = (record.id,) if isinstance(record, Fact) else ()
            names = tuple(name for name in entities_of(record) if not credential_in(name))
            what = (
                f"Fact {label(ids[0])}"
                if ids
                else f"The name or type of some {type(record).__name__.lower()}"
            )
            what += f" of {label(names[0])}" if ids and names else ""
            target = label(ids[0]) if ids else "NAME"
            yield Finding(
                check="credential",
                message=f"{what} holds {kind}.",
                remedy=f"Revoke it, then run `leangraph purge {target} --yes`.",
                damage=True,
                entities=names,
                facts=ids,
            )


def _dangling(reader: Reader) -> Iterator[Finding]:
    entities = {entity.name for entity in reader.scan(Where(Entity))}
    for relation in reader.scan(Where(Relation)):
        if lost := [name for name in entities_of(relation) if name not in entities]:
            yield Finding(
                check="dangling-relation",
                message=f"{relation_line(relation)}: there is no entity {quoted(lost[0])}.",
                remedy="Create the missing entity, or delete the relation.",
                damage=True,
                entities=tuple(name for name in entities_of(relation) if name in entities),
                edge=relation,
            )
    for link in list(reader.scan(Where(Link))):
        ends = Where(Fact, keys=(link.source, link.target), states=ANY_STATE)
        if link.type != PURGED and len(present := list(reader.scan(ends))) < 2:
            yield Finding(
                check="dangling-link",
                message=f"The {record_line(link)} has lost a fact."
                + "".join(f" The other is on {label(fact.entity)}." for fact in present),
                remedy="Undo the change that removed the fact, or run `leangraph unlink` on it.",
                damage=True,
                entities=tuple(fact.entity for fact in present),
                facts=tuple(fact.id for fact in present),
                edge=link,
            )


def _said(fact: Fact) -> tuple[str | None, ...]:
    return fact.layer, fact.scope, *fact.text.casefold().split()


def _of_entity(reader: Reader, entity: Entity, limits: Limits) -> Iterator[Finding]:
    name, shown = (entity.name,), label(entity.name)
    facts = list(reader.scan(Where(Fact, entities=name)))
    if facts and not (facts := [fact for fact in facts if fact.kind != MESSAGE]):
        return

    def finding(check: str, message: str, remedy: str, about: Sequence[Fact] = ()) -> Finding:
        ids = tuple(fact.id for fact in about)
        return Finding(
            check=check, message=f"{shown} {message}.", remedy=remedy, entities=name, facts=ids
        )

    texts = Counter(map(_said, facts))
    if repeats := [fact for fact in facts if texts[_said(fact)] > 1]:
        message = f"has {len(repeats)} facts that differ only in case or spacing"
        yield finding("duplicate", message, "Run `leangraph dedupe --merge`.", repeats)
    if is_notes(entity.name):
        return
    count = max(Counter((fact.layer, fact.scope) for fact in facts).values(), default=0)
    if limits.facts_per_entity is not None and count > limits.facts_per_entity:
        message = f"has {count:,} facts; the cap is {limits.facts_per_entity}"
        remedy = "`leangraph compact` archives dated facts; archive or split the rest by hand."
        yield finding("over-budget", message, remedy)
    most = limits.fact_chars
    if most and (long := [f for f in facts if len(f.text) > most and f.kind != "snippet"]):
        message = f"has {counted(len(long), 'fact')} over {most} characters"
        yield finding("long-fact", message, "Shorten or split each with `leangraph update`.", long)
    if is_a(entity, "pending"):
        if not reader.count(Where(Relation, entities=name)):
            remedy = "Relate it to what it blocks, or delete it if it is done."
            yield finding("pending-unattached", "is pending work that blocks nothing", remedy)
        last = max((day for fact in facts for day in days_of(fact)), default=None)
        if last and last < (now() - timedelta(days=QUIET_DAYS)).date().isoformat():
            remedy = "Add a dated fact with its state, or delete it if it is done."
            yield finding("pending-quiet", f"is pending work with no news since {last}", remedy)
        return
    if all(fact.dated for fact in facts):
        remedy = "Add an undated fact that says what it is."
        yield finding("no-identity", "has no fact that says what it is", remedy)


def _similar_names(names: Sequence[str]) -> Iterator[Finding]:
    """To avoid comparing all pairs, compare each name with its neighbours in two sort orders."""
    from rapidfuzz.distance import OSA

    folded = {name: fold_name(name) for name in names}
    pairs: dict[tuple[str, ...], None] = {}
    for ordered in (names, sorted(names, key=lambda name: folded[name][::-1])):
        for at, name in enumerate(ordered):
            for other in ordered[at + 1 : at + 4]:
                a, b = folded[name], folded[other]
                # Task-1 and Task-2 are different things, as are Task-1.2 and Task-12.
                same_numbers = re.findall(r"\d+", name) == re.findall(r"\d+", other)
                typos = 1 if min(len(a), len(b)) > 6 else 0
                if (
                    same_numbers
                    and not is_notes(name)
                    and OSA.distance(a, b, score_cutoff=1) <= typos
                ):
                    pairs[tuple(sorted((name, other)))] = None
    for pair in pairs:
        yield Finding(
            check="similar-names",
            message=f"{label(pair[0])} and {label(pair[1])} may be the same thing.",
            remedy="If so, run `leangraph merge-entities ONE OTHER`.",
            entities=pair,
        )
