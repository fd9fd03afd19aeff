"""How likely each sentence of the earlier conversations is to answer a question.

An answer seldom repeats the words that it answers. So a sentence scores by the question's words
near it, in its message, in the prompt that it answers and in its conversation.
"""

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from heapq import nlargest
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from leangraph._past.excerpts import SELECT_PASSAGES, Passage, Sentence, sentences
from leangraph._past.projects import in_project
from leangraph._past.terms import Term, holders, look_up, rarity

# A conversation's id, and the number of a passage in it. A message goes by its first passage.
Key = tuple[int, int]


class Weights(NamedTuple):
    """What each signal, from 0 to 1, adds to the logarithm of a sentence's score.

    Attributes:
        last_answer: For an assistant's last message before the next prompt, which has the result.
        opening: How fast the score falls further into a message. Results come first.
    """

    nearby: float = 6.5
    message: float = 7.0
    conversation: float = 4.5
    prompt: float = 3.0
    last_answer: float = 2.5
    opening: float = 1.5


WEIGHTS = Weights()
_PASSAGES_READ = 40
_PASSAGES_AROUND = 5
_PASSAGE_CHARS = 600
# A word counts half this many characters after its sentence, and half this many before it.
_HALF_AFTER, _HALF_BEFORE = 600, 300
# The share of the question's weight at the best place, times the share that is found anywhere.
_LEAST_SHARE = 0.2
_USUAL_SENTENCE = 100


class _Turn(NamedTuple):
    """The prompt before a passage, and the last answer to that prompt, if there are such."""

    prompt: int | None
    last_answer: int | None


def scored(db: sqlite3.Connection, query: str, folder: Path | None) -> dict[Sentence, float]:
    """The sentences that may answer a question, in reading order."""
    condition, values = in_project(folder)
    sizes = dict(
        db.execute(
            "SELECT id, (SELECT coalesce(max(number), 0) + 1 FROM passages"
            f" WHERE conversation = conversations.id) FROM conversations WHERE {condition}",
            values,
        )
    )
    terms = look_up(db, query, condition, values, sum(sizes.values()))
    if not any(term.matches for term in terms):
        return {}
    conversations = _conversation_scores(terms, sizes)
    turns = _read(db, _best_passages(terms, conversations))
    matching = {match[:2] for term in terms for match in term.matches}
    # Dozens of commands can lie between a prompt and its answer.
    said = list(sentences(p for p in sorted(turns) if p.role != "command" or p[:2] in matching))
    held = holders(terms, [sentence.text for sentence in said])
    nearby = _nearby_scores(said, turns, terms, held)
    known = sum(term.weight for term in terms if term.matches)
    if max(nearby, default=0) * known < _LEAST_SHARE:
        return {}
    messages, prompts = _message_scores(said, terms, held), _shares(terms)
    scores = {}
    for sentence, near in zip(said, nearby, strict=True):
        conversation, message = sentence.message
        turn = turns[sentence.passage]
        depth = sentence.passage.part + sentence.start / _PASSAGE_CHARS
        scores[sentence] = _length(sentence) ** 2 * math.exp(
            WEIGHTS.nearby * near
            + WEIGHTS.message * messages[conversation, message]
            + WEIGHTS.conversation * conversations[conversation]
            + WEIGHTS.prompt * prompts.get((conversation, turn.prompt), 0)
            + WEIGHTS.last_answer * (message == turn.last_answer)
            - WEIGHTS.opening * math.log(0.5 + depth)
        )
    return scores


def _length(sentence: Sentence) -> int:
    """A heading or a scrap of code says little, but a short message is complete."""
    length = len(sentence.text.strip())
    passage = sentence.passage
    is_whole = not passage.part and not passage.continues and sentence.text == passage.text
    return max(length, _USUAL_SENTENCE) if length and is_whole else length


def _saturated(count: int, relative_length: float, k: float = 1.2) -> float:
    """BM25's term frequency, from 0 to 1."""
    return count / (count + k * (0.25 + 0.75 * relative_length))


def _conversation_scores(terms: Iterable[Term], sizes: Mapping[int, int]) -> dict[int, float]:
    """BM25 over whole conversations, as a share of the best."""
    usual = sum(sizes.values()) / len(sizes)
    scores: dict[int, float] = defaultdict(float)
    for term in terms:
        counts = Counter(match.conversation for match in term.matches)
        for conversation, count in counts.items():
            often = _saturated(count, sizes[conversation] / usual, k=3)
            scores[conversation] += rarity(len(counts), len(sizes)) * often
    best = max(scores.values())
    return {conversation: score / best for conversation, score in scores.items()}


def _best_passages(terms: Iterable[Term], conversations: Mapping[int, float]) -> list[Key]:
    scores: dict[Key, float] = defaultdict(float)
    for term in terms:
        for match in term.matches:
            scores[match.conversation, match.number] += match.strength
    return nlargest(_PASSAGES_READ, scores, lambda key: scores[key] * (1 + conversations[key[0]]))


def _read(db: sqlite3.Connection, keys: Iterable[Key]) -> dict[Passage, _Turn]:
    """Each passage with those around it in its turn, and the start of the turn's last answer."""

    def nearest(conversation: int, role: str, side: str, number: float) -> int | None:
        rows = db.execute(
            "SELECT number - part FROM passages WHERE conversation = ? AND role = ?"
            f" AND number {side} ? ORDER BY number {'DESC' if '<' in side else ''} LIMIT 1",
            (conversation, role, number),
        )
        return next((message for (message,) in rows), None)

    turns = {}
    for conversation, number in keys:
        prompt = nearest(conversation, "user", "<=", number)
        end = nearest(conversation, "user", ">", number)
        if end is not None and end == prompt:  # The passage is in the middle of a long prompt.
            after = nearest(conversation, "assistant", ">", number)
            end = nearest(conversation, "user", ">", math.inf if after is None else after)
        answer = nearest(conversation, "assistant", "<", math.inf if end is None else end)
        turn = _Turn(prompt, answer if answer is not None and answer >= (prompt or 0) else None)
        for middle in {number, number if turn.last_answer is None else turn.last_answer}:
            rows = db.execute(
                f"{SELECT_PASSAGES} WHERE conversation = ? AND number >= ? AND number < ?",
                (
                    conversation,
                    max(middle - _PASSAGES_AROUND, prompt or 0),
                    min(middle + _PASSAGES_AROUND + 1, end or math.inf),
                ),
            )
            turns.update(dict.fromkeys(map(Passage._make, rows), turn))
    return turns


def _nearby_scores(
    said: Sequence[Sentence],
    turns: Mapping[Passage, _Turn],
    terms: Sequence[Term],
    held: Sequence[set[int]],
) -> list[float]:
    """The share of the question's weight at each sentence. A word fades with its distance."""
    gaps = [0.0]
    for one, following in pairwise(said):
        unread = max(following.passage.number - one.passage.number - 1, 0)
        if turns[one.passage] == turns[following.passage]:
            unread = min(unread, 1)
        together = one.passage.conversation == following.passage.conversation
        gaps.append(len(one.text) + unread * _PASSAGE_CHARS if together else math.inf)
    forwards = [0.5 ** (gap / _HALF_AFTER) for gap in gaps]
    backwards = [0.5 ** (gap / _HALF_BEFORE) for gap in gaps[1:]] + [0.0]
    scores = [0.0] * len(said)
    for term, places in zip(terms, held, strict=True):
        after = _fading(range(len(said)), places, forwards)
        before = _fading(range(len(said) - 1, -1, -1), places, backwards)[::-1]
        scores = [
            s + term.weight * max(a, b) for s, a, b in zip(scores, after, before, strict=True)
        ]
    return scores


def _fading(order: range, places: set[int], kept: Sequence[float]) -> list[float]:
    levels = accumulate(order, lambda was, at: 1.0 if at in places else was * kept[at], initial=0.0)
    return list(levels)[1:]


def _message_scores(
    said: Sequence[Sentence], terms: Sequence[Term], held: Sequence[set[int]]
) -> dict[Key, float]:
    lengths: Counter[Key] = Counter()
    for sentence in said:
        lengths[sentence.message] += len(sentence.text)
    scores = dict.fromkeys(lengths, 0.0)
    for term, places in zip(terms, held, strict=True):
        for message, count in Counter(said[at].message for at in places).items():
            scores[message] += term.weight * _saturated(count, lengths[message] / _PASSAGE_CHARS)
    return scores


def _shares(terms: Iterable[Term]) -> dict[tuple[int, int | None], float]:
    """The share of the question's weight that each message has."""
    shares: dict[tuple[int, int | None], float] = defaultdict(float)
    for term in terms:
        for message in {(match.conversation, match.message) for match in term.matches}:
            shares[message] += term.weight
    return shares
