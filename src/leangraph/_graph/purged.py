"""Recognises a purged message when its conversation is sent again.

A message's id is a quick hash of its words, so keeping the id would let anyone test guesses at
them. A purge keeps a slow hash of the id instead, in a link, which every store can hold.
"""

from collections.abc import Collection, Iterable
from hashlib import scrypt

from leangraph._model import MESSAGE, PURGED, Fact, Link, Record, derived_id
from leangraph.protocols import Reader, Where

MARKS = Where(Link, types=(PURGED,))


def marks_for(erased: Iterable[Record]) -> list[Link]:
    messages = {(r.id, r.session) for r in erased if isinstance(r, Fact) and r.kind == MESSAGE}
    return [
        Link(source=derived_id(session or ""), type=PURGED, target=_digest(fact_id))
        for fact_id, session in messages
    ]


def among(reader: Reader, ids: Collection[str], session: str) -> set[str]:
    """Those of these message ids that were purged. Other sessions' marks cost no hashing."""
    where = Where(Link, types=(PURGED,), ends=(derived_id(session),)) if session else MARKS
    digests = {link.target for link in reader.scan(where)} if ids else ()
    return {fact_id for fact_id in ids if digests and _digest(fact_id) in digests}


def _digest(fact_id: str) -> str:
    return scrypt(fact_id.encode(), salt=PURGED.encode(), n=2**11, r=8, p=1, dklen=12).hex()
