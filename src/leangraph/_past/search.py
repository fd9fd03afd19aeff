"""Finds the sentences of earlier conversations that answer a question."""

from pathlib import Path
from typing import TYPE_CHECKING

from leangraph._past import excerpts
from leangraph._past.excerpts import SELECT_PASSAGES, Excerpt, Excerpts, Passage
from leangraph._past.projects import in_project
from leangraph._past.reading import around
from leangraph._text.display import quoted
from leangraph._text.english import is_grammar
from leangraph._text.words import query_tokens

if TYPE_CHECKING:
    from leangraph._past.index import Index

__all__ = ["Excerpt", "Excerpts", "around", "search"]


def search(
    index: "Index", query: str, *, folder: Path | None, limit: int = 5, max_tokens: int = 600
) -> Excerpts:
    """The best excerpts of a folder's project, or of every project if `folder` is None."""
    words = [token.whole for token in query_tokens(query) if not is_grammar(token.whole)]
    condition, values = in_project(folder) if folder else ("1", [])
    rows = index.db.execute(
        f"{SELECT_PASSAGES} JOIN (SELECT rowid AS found, rank FROM passages_fts(?))"
        f" ON found = passages.id WHERE {condition} ORDER BY rank LIMIT ?",
        (" OR ".join(f'"{word}"' for word in words[:32]) or '""', *values, limit),
    )
    hits, room = [], excerpts.room(max_tokens)
    for row in rows:
        chosen = list(excerpts.sentences([Passage(*row)]))
        if chosen and excerpts.price(chosen) <= room:
            room -= excerpts.price(chosen)
            hits.append(excerpts.excerpt(chosen))
    if not hits:
        return excerpts.nothing(f"No earlier conversation fits {quoted(query, 60)}.", max_tokens)
    return excerpts.shown(hits)
