"""Reads that rank. They check their arguments, and hand the search to `_search`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from leangraph._graph import checks, lookup
from leangraph._graph.citing import Citing
from leangraph._graph.filters import Filtering
from leangraph._graph.reading import emptiness
from leangraph._search import prompts
from leangraph._search.brief import brief
from leangraph._search.pipeline import Search
from leangraph._search.rendering import explanation
from leangraph._search.selection import CUTOFF
from leangraph._text.display import counted, quoted
from leangraph.errors import InputError
from leangraph.protocols import Reader
from leangraph.results import EntityHit, Found, Hit, Listing
from leangraph.results import _browsing as browsing
from leangraph.results._lines import fact_details, record_line

_BRIEF_TOKENS = 400
# Of a longer query, only this many characters are read, from its two ends.
_LONGEST_QUERY = 1_000_000


class Searching(Citing, Filtering):
    def warnings(self) -> tuple[str, ...]:
        self._check_open()
        status = tuple(filter(None, [self._searcher.status()]))
        # Every tool call asks, so a database is spared a transaction that could find nothing.
        # By its class, because a wrapper with warnings of its own may hand attributes on.
        if getattr(type(self._store), "never_warns", False) and not self._layered:
            return status
        with self._reading_all() as reader:
            done = self._odd_files.take_notices() if self._odd_files else ()
            return (*reader.warnings(), *done, *status)

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        max_tokens: int | None = None,
        offset: int = 0,
        cutoff: float = CUTOFF,
        ids: bool = False,
        explain: bool = False,
        **filters: Any,
    ) -> Found[Hit]:
        checks.paging(max_tokens, limit, offset)
        checks.number(cutoff, "cutoff", 0, 1)
        text = _question(query)
        if prompts.asks_to_resume(text):
            found = self.brief(scope=filters.get("scope"), max_tokens=max_tokens or _BRIEF_TOKENS)
            if found.hits:
                return found
        with self._searching(text) as search:
            found = search.recall(
                text,
                self._where(search.reader, **filters),
                offset=offset,
                limit=limit,
                cutoff=cutoff,
                max_tokens=max_tokens,
                ids=ids,
                explain=explain,
            )
        return _logged(f"recall {quoted(text, 80)}", found)

    def brief(
        self, *, scope: str | None = None, max_tokens: int | None = _BRIEF_TOKENS
    ) -> Found[Hit]:
        checks.paging(max_tokens)
        with self.using(scope=scope)._reading() as reader:
            return _logged("brief", brief(reader, self._marker(), max_tokens))

    def context(
        self,
        query: str,
        *,
        limit: int = 8,
        max_tokens: int | None = None,
        max_chars: int | None = None,
        strict: bool = False,
        exclude: Iterable[str] = (),
        citing: Iterable[str] = (),
        **filters: Any,
    ) -> Found[Hit]:
        checks.paging(max_tokens, limit)
        if max_chars is not None:
            checks.whole(max_chars, "max_chars", 1)
        text = prompts.both_ends(checks.string(query, "query"), _LONGEST_QUERY)
        text = prompts.typed_by_user(text) if strict else text
        text = text if prompts.has_subject(text) else ""
        given, paths = set(checks.strings(exclude, "exclude")), checks.strings(citing, "citing")
        if paths and (checkout := self._checkout()):
            paths = [path for path in map(checkout.relative, paths) if path]
        with self._searching(text, prepare=bool(text)) as search:
            found = search.context(
                text,
                self._where(search.reader, **filters),
                strict=strict,
                exclude=given,
                citing=paths,
                limit=limit,
                max_chars=max_chars,
                max_tokens=max_tokens,
            )
        return _logged(f"context {quoted(text, 80)}", found)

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
        with self._reading_all() as reader:
            fact = lookup.need_fact(self._in_scope(reader), fact_id)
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
    def _searching(
        self, query: str = "", facts: Sequence[str] = (), *, prepare: bool = True
    ) -> Iterator[Search]:
        self._check_open()
        if prepare and not self._transaction:
            self._searcher.prepare(query, facts)
        with self._reading() as reader:
            yield self._search_of(reader)

    def _search_of(self, reader: Reader) -> Search:
        return Search(
            reader=reader,
            searcher=self._searcher,
            today=self._clock.today(),
            marked=self._marker(),
            emptiness=lambda: emptiness(reader, self.location),
        )


def _logged(asked: str, found: Found[Hit]) -> Found[Hit]:
    # Logging is slow to import, and a program that has not imported it cannot have turned it on.
    logging = sys.modules.get("logging")
    if logging and (logger := logging.getLogger("leangraph")).isEnabledFor(logging.DEBUG):
        lines = (f"\n- {record_line(hit.fact)}\n{explanation(hit)}" for hit in found.hits)
        shown = f"{len(found.hits)} shown, {found.omitted} left out"
        logger.debug("%s: %s%s", asked, shown, "".join(lines))
    return found


def _question(query: str) -> str:
    text = prompts.both_ends(checks.string(query, "query"), _LONGEST_QUERY)
    if not text.strip():
        raise InputError("query is empty. Give a few words to look for.")
    return text
