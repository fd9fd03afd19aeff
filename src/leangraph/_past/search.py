"""Answers a question with the best sentences of earlier conversations that fit a budget."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from leangraph._past import excerpts
from leangraph._past.excerpts import Excerpt, Excerpts, Sentence
from leangraph._past.reading import around
from leangraph._past.scoring import Key, scored
from leangraph._text.display import quoted
from leangraph._text.tokens import cost

if TYPE_CHECKING:
    from leangraph._past.index import Index

__all__ = ["Excerpt", "Excerpts", "around", "search"]

# Each further message of a conversation keeps this share of its score, so that others get a turn.
_SAME_CONVERSATION = 0.25


def search(
    index: "Index", query: str, *, folder: Path | None, limit: int = 5, max_tokens: int = 600
) -> Excerpts:
    """Excerpts of up to `limit` messages, best first. `folder=None` searches every project."""
    with index.db:
        # Another process may erase a conversation between two of the reads.
        index.db.execute("BEGIN")
        scores = scored(index.db, query, folder)
    if not scores:
        return excerpts.nothing(f"No earlier conversation fits {quoted(query, 60)}.", max_tokens)
    hits = _fill(_best_messages(scores, limit), scores, excerpts.room(max_tokens))
    if not hits:
        return excerpts.nothing("Raise max_tokens to see what was found.", max_tokens)
    return excerpts.shown(hits)


def _best_messages(scores: Mapping[Sentence, float], limit: int) -> list[list[Sentence]]:
    messages: dict[Key, list[Sentence]] = defaultdict(list)
    for sentence, score in scores.items():
        if score:
            messages[sentence.message].append(sentence)
    worth = {key: sum(map(scores.__getitem__, said)) for key, said in messages.items()}
    kept: dict[int, float] = defaultdict(lambda: 1.0)
    seen = set()
    for key in sorted(worth, key=worth.__getitem__, reverse=True):
        text = "".join(sentence.text for sentence in messages[key])
        if text in seen:
            del worth[key]
        else:
            seen.add(text)
            worth[key] *= kept[key[0]]
            kept[key[0]] *= _SAME_CONVERSATION
    return [messages[key] for key in sorted(worth, key=worth.__getitem__, reverse=True)[:limit]]


def _fill(
    messages: list[list[Sentence]], scores: Mapping[Sentence, float], room: int
) -> list[Excerpt]:
    """Each message's best sentence, and then those that score most for their tokens."""
    chosen: dict[Key, list[Sentence]] = {said[0].message: [] for said in messages}
    best = [max(said, key=scores.__getitem__) for said in messages]
    rest = [sentence for said in messages for sentence in said if sentence not in best]
    for sentence in best + sorted(rest, key=lambda s: scores[s] / cost(s.text), reverse=True):
        before = chosen[sentence.message]
        after = sorted([*before, sentence])
        price = excerpts.price(after) - excerpts.price(before)
        if price <= room:
            room -= price
            chosen[sentence.message] = after
    return [excerpts.excerpt(said) for said in chosen.values() if said]
