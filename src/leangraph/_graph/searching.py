"""Reads that rank. They check their arguments, and hand the search to `_search`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from leangraph._graph import checks, lookup
from leangraph._graph.base import Base
from leangraph._graph.reading import emptiness
from leangraph._limits import QUERY_CHARS
from leangraph._search.pipeline import Search
from leangraph._search.selection import CUTOFF
from leangraph._text.display import counted
from leangraph.errors import InputError
from leangraph.results import EntityHit, Found, Hit, Listing
from leangraph.results import _browsing as browsing
from leangraph.results._lines import fact_details


class Searching(Base):
    def warnings(self) -> tuple[str, ...]:
        status = self._searcher.status()
        with self._reading() as reader:
            done = self._odd_files.take_notices() if self._odd_files else ()
            return (*reader.warnings(), *done, *filter(None, [status]))

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        max_tokens: int | None = None,
        offset: int = 0,
        entity: str | None = None,
        scope: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        include_superseded: bool = False,
        cutoff: float = CUTOFF,
        ids: bool = False,
        explain: bool = False,
    ) -> Found[Hit]:
        checks.paging(max_tokens, limit, offset)
        checks.number(cutoff, "cutoff", 0, 1)
        text = _question(query)
        with self._searching(text) as search:
            states = lookup.shown_states(include_superseded)
            where = lookup.fact_filter(
                search.reader, states, entity=entity, scope=scope, kind=kind, tag=tag
            )
            return search.recall(
                text,
                where,
                offset=offset,
                limit=limit,
                cutoff=cutoff,
                max_tokens=max_tokens,
                ids=ids,
                explain=explain,
            )

    def context(
        self,
        query: str,
        *,
        limit: int = 8,
        max_tokens: int | None = None,
        max_chars: int | None = None,
        scope: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        include_superseded: bool = False,
    ) -> Found[Hit]:
        checks.paging(max_tokens, limit)
        if max_chars is not None:
            checks.whole(max_chars, "max_chars", 1)
        text = checks.string(query, "query")
        if len(text) > QUERY_CHARS:
            # A long prompt is mostly pasted material; the request is at one of its ends.
            text = f"{text[-500:]} {text[:500]}"
        with self._searching(text) as search:
            states = lookup.shown_states(include_superseded)
            where = lookup.fact_filter(search.reader, states, scope=scope, kind=kind, tag=tag)
            return search.context(
                text, where, limit=limit, max_chars=max_chars, max_tokens=max_tokens
            )

    def search_entities(
        self, query: str, *, limit: int = 10, max_tokens: int | None = None, offset: int = 0
    ) -> Found[EntityHit]:
        checks.paging(max_tokens, limit, offset)
        text, fact_chars = _question(query), self._limits.fact_chars or 300
        with self._searching(text) as search:
            return search.entities(
                text, offset=offset, limit=limit, max_tokens=max_tokens, fact_chars=fact_chars
            )

    def similar(
        self, fact_id: str, *, limit: int = 5, threshold: float = 0.6, max_tokens: int | None = None
    ) -> Listing[Hit]:
        checks.paging(max_tokens, limit)
        checks.number(threshold, "threshold", 0, 1)
        with self._reading() as reader:
            fact = lookup.need_fact(reader, fact_id)
        with self._searching(facts=[fact.text]) as search:
            hits = search.similar(fact, limit=limit, threshold=threshold)[:limit]
        return browsing.listing(
            counted(len(hits), "similar fact") + (":" if hits else "."),
            hits,
            lambda hit: f"- {hit.score:.0%} {fact_details(hit.fact)}",
            max_tokens=max_tokens,
            fetch="raise max_tokens",
        )

    @contextmanager
    def _searching(self, query: str = "", facts: Sequence[str] = ()) -> Iterator[Search]:
        self._check_open()
        if not self._transaction:
            self._searcher.prepare(query, facts)
        with self._reading() as reader:
            yield Search(reader, self._searcher, lambda: emptiness(reader, self.location))


def _question(query: str) -> str:
    text = checks.query(query)
    if not text.strip():
        raise InputError("query is empty. Give a few words to look for.")
    return text
