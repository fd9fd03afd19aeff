"""Finds purged text in other records, which a purge must name but has no right to erase."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from leangraph._graph.audience import is_visible
from leangraph._graph.checks import texts_of
from leangraph._graph.draft import everything
from leangraph._model import Fact, Record
from leangraph._text.display import label
from leangraph.protocols import Reader
from leangraph.results._lines import record_line

# Other letters count one by one, because some scripts put no space between words.
_WORD = re.compile(r"[0-9A-Za-z]+|\S")


def places_holding(reader: Reader, texts: Collection[str], scopes: Collection[str]) -> list[str]:
    """The stored records that hold any of the texts, then those that do only in the history."""

    def named(record: Record) -> str:
        return _named(record) if is_visible(reader, record, scopes) else "a record of another scope"

    wanted = _Texts(texts)
    places = {record.key: named(record) for record in everything(reader) if wanted.are_in(record)}
    for change in list(reader.changes()):
        for edit in reader.edits(change.revision):
            if edit.record.key not in places and any(map(wanted.are_in, edit.versions)):
                places[edit.record.key] = f"the history of {named(edit.record)}"
    return list(places.values())


class _Texts:
    """Each text is filed under its rarest word, so that a record is compared with few of them."""

    def __init__(self, texts: Collection[str]) -> None:
        words = {text: _WORD.findall(text) for text in texts if text.strip()}
        counts = Counter(word for group in words.values() for word in group)
        self._by_word: dict[str, list[str]] = defaultdict(list)
        for text, group in words.items():
            self._by_word[min(group, key=counts.__getitem__)].append(text)

    def are_in(self, record: Record) -> bool:
        metadata = _strings(record.metadata) if isinstance(record, Fact) else ()
        content = "\n".join((*texts_of(record), *metadata))
        shared = self._by_word.keys() & set(_WORD.findall(content))
        return any(text in content for word in shared for text in self._by_word[word])


def _strings(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in (*data, *data.values()) if isinstance(data, dict) else data:
            yield from _strings(item)


def _named(record: Record) -> str:
    if isinstance(record, Fact):
        return f"fact {label(record.id)} on {label(record.entity)}"
    return record_line(record)
