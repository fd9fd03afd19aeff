"""Keeps a conversation's own words, as facts of the kind `MESSAGE`."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from leangraph._graph import adding, checks, conversation, purged
from leangraph._graph.conversation import Turn
from leangraph._graph.draft import Draft, fact_by_id
from leangraph._graph.filters import Filters, where_of
from leangraph._graph.lookup import stored_spelling
from leangraph._graph.view import View
from leangraph._model import ANY_STATE, MESSAGE, Fact, Source, derived_id
from leangraph._text.credentials import MASK, masked
from leangraph._text.display import counted
from leangraph.protocols import Where
from leangraph.results import Outcome

# The length of a piece where facts have no limit. Longer ones cost tokens and embed badly.
_PIECE_CHARS = 300
_DATE_OF_A_REPEAT = re.compile(r" \(\d{4}-\d\d-\d\d(?:, \w+)?\)$")
_SENTENCE_END = r"[.!?…][\"')\]”’]* |[。！？؟।]"


def add_messages(view: View, messages: Iterable[Any], session: str | None) -> Outcome:
    session = session if session is None else checks.name(session, "session")
    said, secret = turns_of(view, messages)
    with view.writing("add messages") as draft:
        names = {name: stored_spelling(draft, name) for name in {t.speaker for t in said}}
        said = [turn._replace(speaker=names[turn.speaker]) for turn in said]
        fresh = _not_yet_kept(draft, said, (view.scope, session or ""))
        # The speakers come first, because ranking finds a reply by its position.
        for speaker in dict.fromkeys(turn.speaker for turn in fresh.values()):
            draft.ensure_entity(speaker, view.project)
        facts = [
            draft.add(adding.as_new_event(draft, fact))
            for first_id, turn in fresh.items()
            for fact in _pieces(view, draft, turn, first_id, session or view.session)
        ]
        text = f"Kept {counted(len(fresh), 'message')}."
        if known := len(said) - len(fresh):
            text += f" Skipped {known:,} already there."
        if secret:
            text += f" Masked secrets in {secret:,}."
        return draft.outcome(text, facts)


def turns_of(view: View, messages: Iterable[Any]) -> tuple[list[Turn], int]:
    """What was said, with its secrets masked, and how many messages had one."""
    turns = conversation.turns(messages, view.clock)
    if not view.limits.refuse_credentials:
        return turns, 0
    safe = [_without_secrets(turn) for turn in turns]
    return safe, sum(before != after for before, after in zip(turns, safe, strict=True))


def _without_secrets(turn: Turn) -> Turn:
    metadata = json.loads(turn.metadata or "{}")
    safe = _masked_json(metadata)
    return turn._replace(
        text=masked(turn.text),
        speaker=masked(turn.speaker),
        ref=turn.ref and masked(turn.ref),
        metadata=turn.metadata if safe == metadata else json.dumps(safe),
    )


def _masked_json(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {masked(key): _masked_json(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked_json(item, name) for item in value]
    if not isinstance(value, str):
        return value
    # A value such as "hunter2" is a secret only by its name.
    setting = f'{name}: "{masked(value)}"'
    return masked(value) if masked(setting) == setting else MASK


def _pieces(view: View, draft: Draft, turn: Turn, first_id: str, session: str) -> Iterator[Fact]:
    metadata = json.loads(turn.metadata or "{}")
    if turn.speaker != turn.role:
        metadata.setdefault("role", turn.role)
    for number, text in enumerate(_split(turn.text, _piece_chars(view))):
        yield Fact(
            id=derived_id(first_id, str(number)) if number else first_id,
            entity=turn.speaker,
            text=text,
            kind=MESSAGE,
            scope=view.scope,
            source=Source(session=session, ref=turn.ref),
            metadata=metadata,
            occurred_at=turn.time,
            created_at=draft.time,
            updated_at=draft.time,
        )


def words_of(message: Fact) -> str:
    """A kept message's text, without the date that tells it from an equal, earlier one."""
    return _DATE_OF_A_REPEAT.sub("", message.text)


def kept_as(view: View, turns: Sequence[Turn]) -> list[list[str]]:
    """For each turn, the ids of the facts that hold it. A turn that was not kept has none."""
    kept: dict[tuple[str, str], list[Fact]] = {}
    with view.alone().reading() as reader:
        for fact in reader.scan(where_of(view, reader, Filters(kind=MESSAGE))):
            if fact.scope == view.scope:
                kept.setdefault((fact.entity.casefold(), words_of(fact)), []).append(fact)

    def holds(fact: Fact, turn: Turn) -> bool:
        if turn.ref:
            return fact.source is not None and fact.source.ref == turn.ref
        return turn.time in (None, fact.occurred_at)

    return [
        [
            fact.id
            for piece in _split(turn.text, _piece_chars(view))
            for fact in kept.get((turn.speaker.casefold(), _DATE_OF_A_REPEAT.sub("", piece)), ())
            if holds(fact, turn)
        ]
        for turn in turns
    ]


def _piece_chars(view: View) -> int:
    return min(view.limits.fact_chars or _PIECE_CHARS, _PIECE_CHARS)


def _split(text: str, most: int) -> Iterator[str]:
    """Pieces of at most `most` characters, cut after a sentence, or else between words."""
    start = 0
    while len(text) - start > most:
        found = re.compile(_SENTENCE_END).finditer(text, start, start + most)
        ends = [match.end() for match in found]
        end = ends[-1] if ends else text.rfind(" ", start, start + most + 1) + 1
        end = end if end > start else start + most
        if piece := text[start:end].strip():
            yield piece
        start = end
    if piece := text[start:].strip():
        yield piece


def _not_yet_kept(draft: Draft, turns: Sequence[Turn], chat: tuple[str, str]) -> dict[str, Turn]:
    """The new turns, each under the id that its first piece gets.

    The id follows from the message, so the same history always has the same ids. Equal messages
    with neither an id nor a time are told apart by counting them.
    """
    seen: Counter[tuple[str, ...]] = Counter()
    by_id: dict[str, Turn] = {}
    for turn in turns:
        # Frameworks give a message a new time when they reload it, but its id stays.
        mark = turn.ref or (str(turn.time.timestamp()) if turn.time else "")
        parts = (*chat, turn.speaker, mark, turn.text)
        seen[parts] += 1
        by_id[derived_id(*parts, "" if turn.ref else str(seen[parts]))] = turn
    kept = list(draft.scan(Where(Fact, keys=by_id, states=ANY_STATE)))
    if len(kept) == 1 and _said_again(draft, kept[0], by_id):
        today = derived_id(kept[0].id, draft.time.date().isoformat())
        by_id = {today if key == kept[0].id else key: turn for key, turn in by_id.items()}
        kept = [fact] if (fact := fact_by_id(draft, today)) else []
    elif len(turns) == len(kept) == 1 and not (turns[0].ref or turns[0].time):
        by_id, kept = {_next_turn(draft, kept[0], parts): turns[0]}, []
        kept += draft.scan(Where(Fact, keys=by_id, states=ANY_STATE))
    for fact in kept:
        del by_id[fact.id]
    for fact_id in _forgotten(draft, by_id) | purged.among(draft, by_id, chat[1]):
        del by_id[fact_id]
    return by_id


def _said_again(draft: Draft, kept: Fact, by_id: dict[str, Turn]) -> bool:
    """Whether the only known message of a list is a new event, not the start of a history."""
    turn = by_id[kept.id]
    if turn.ref or turn.time or not kept.created_at or kept.created_at.date() == draft.time.date():
        return False
    chat = Where(Fact, types=(MESSAGE,), sessions=(kept.session or "",), states=ANY_STATE)
    answered = any(
        last.created_at != kept.created_at or last.entity != kept.entity
        for last in draft.scan(chat, limit=1, reverse=True)
    )
    return len(by_id) == 1 or answered


def _next_turn(draft: Draft, kept: Fact, parts: tuple[str, ...]) -> str:
    """The id for a known message that is sent alone: a new one if its speaker spoke in between."""
    number = 2
    while again := fact_by_id(draft, derived_id(*parts, str(number))):
        kept, number = again, number + 1
    own = Where(Fact, entities=(kept.entity,), types=(MESSAGE,), sessions=(kept.session or "",))
    since = (
        last for last in draft.scan(own, limit=1, reverse=True) if last.position > kept.position
    )
    is_new = any(last.created_at != kept.created_at for last in since)
    return derived_id(*parts, str(number)) if is_new else kept.id


def _forgotten(draft: Draft, ids: Iterable[str]) -> set[str]:
    """Those of these absent facts that someone deleted. A history sent again must not undo that."""
    undecided, deleted = set(ids), set()
    for change in list(draft.changes(about=undecided)) if undecided else ():
        touched = {edit.record.key for edit in draft.edits(change.revision, about=undecided)}
        if not change.effects.reverses:
            deleted |= touched & undecided
        undecided -= touched
    return deleted
