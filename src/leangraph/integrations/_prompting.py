"""What every adapter tells the model unasked: the brief, and the facts for this turn."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from leangraph._graph import checks, conversation
from leangraph._graph.clock import Clock
from leangraph._graph.messages import words_of
from leangraph._model import MESSAGE, Fact, is_notes
from leangraph._text.credentials import masked
from leangraph._text.display import label, without_tags
from leangraph.protocols import Graph
from leangraph.results import Found, Hit
from leangraph.results._lines import fact_text

# How many of the newest facts are compared with the conversation that the model can see.
_NEWEST = 200
_RESPONSES_PARTS = ("input_text", "input_image", "input_file")


@attrs.frozen(kw_only=True)
class Prompting:
    """An adapter's settings. `max_tokens` covers the brief and the turn's block together."""

    max_tokens: int
    limit: int
    scope: str | None

    def __attrs_post_init__(self) -> None:
        checks.whole(self.max_tokens, "max_tokens", 1)
        checks.whole(self.limit, "limit", 1)
        if self.scope is not None:
            checks.name(self.scope, "scope")

    def brief(self, graph: Graph) -> Found[Hit]:
        """The whole memory if it fits. Otherwise half the budget is left for the turn."""
        whole = graph.brief(scope=self.scope, max_tokens=self.max_tokens)
        if not whole.omitted and not graph.facts(kind=MESSAGE, scope=self.scope, limit=1):
            return whole
        half = graph.brief(scope=self.scope, max_tokens=max(self.max_tokens // 2, 1))
        return half if half.hits else Found(text="", hits=())

    def blocks(self, graph: Graph, messages: Iterable[Any]) -> tuple[str, str]:
        """The brief and the turn's block, for the conversation that the model is about to see."""
        graph = graph.using(scope=self.scope)
        brief, turns = self.brief(graph), conversation.turns(messages, Clock())
        room = self.max_tokens - graph.count_tokens(brief.text)
        newest = graph.facts(scope=self.scope, limit=_NEWEST)
        seen = "\n".join(masked(turn.text) for turn in turns)
        given = {hit.fact.id for hit in brief.hits}
        given.update(fact.id for fact in newest if _is_in(fact, seen))
        if newest.total <= _NEWEST:
            rest = _block([fact for fact in reversed(newest.items) if fact.id not in given])
            if graph.count_tokens(rest) <= room:
                return brief.text, rest
        asked = next((turn.text for turn in reversed(turns) if turn.role == "user"), "")
        found = graph.context(
            asked, limit=self.limit, max_tokens=max(room, 1), scope=self.scope, exclude=given
        )
        return brief.text, found.text

    def keep(self, graph: Graph, messages: Iterable[Any], session: str | None) -> None:
        graph.using(scope=self.scope).add_messages(messages, session=session)


def _is_in(fact: Fact, conversation: str) -> bool:
    return fact.kind == MESSAGE and masked(words_of(fact)) in conversation


def _block(facts: Sequence[Fact]) -> str:
    def line(fact: Fact) -> str:
        about = "" if is_notes(fact.entity) else f"{label(masked(fact.entity))}: "
        return without_tags(f"- [{label(fact.kind)}] {about}{fact_text(fact, masked(fact.text))}")

    return "\n".join(["<memory>", *map(line, facts), "</memory>"]) if facts else ""


def joined(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))


def before_content(block: str, content: Any) -> Any:
    """A message's content, which is text or a list of parts, with a block in front."""
    if isinstance(content, str):
        return joined(block, content)
    # OpenAI's Responses API has its own names for parts.
    responses = any(conversation.field(part, "type") in _RESPONSES_PARTS for part in content)
    return [{"type": "input_text" if responses else "text", "text": block}, *content]


def _is_from_user(message: object) -> bool:
    """Anthropic's API sends tool results as the user too."""
    content = conversation.field(message, "content") or ""
    types = (conversation.field(part, "type") for part in content)
    return conversation.field(message, "role") == "user" and (
        isinstance(content, str) or "tool_result" not in types
    )


def informed(brief: str, block: str, messages: Sequence[Any]) -> tuple[str, list[Any]]:
    """The brief, and a copy of the messages with the block in front of the user's last words.

    The block follows the brief instead if those words are not the content of a dict.
    """
    copy = list(messages)
    at = next((at for at in reversed(range(len(copy))) if _is_from_user(copy[at])), None)
    if not block or at is None or not (isinstance(copy[at], Mapping) and "content" in copy[at]):
        return joined(brief, block), copy
    copy[at] = {**copy[at], "content": before_content(block, copy[at]["content"] or "")}
    return brief, copy
