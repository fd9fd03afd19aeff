"""Records and Changes for the suites, and the plainest way to write and read them."""

import random
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import attrs

from leangraph._graph.draft import everything
from leangraph._model import ANY_STATE, Change, Edit, Entity, Fact, Link, Record, Relation, Source
from leangraph.protocols import Store
from leangraph.protocols._terms import index_terms
from leangraph.protocols._where import Where

START = datetime.now(UTC) - timedelta(days=1)
ENTITY = Entity(id="e1", name="shop", type="service", position=1)
FACT = Fact(id="f1", entity="shop", text="deploys on Fridays", position=2)
OTHER = Fact(id="f2", entity="shop", text="listens on port 8080", position=3)

# Each is syntax, a wildcard, or equal to another, in some database.
ODD_TEXTS = (
    *("shop", "Shop", "shop ", "café", "cafe\u0301", "1", "01", "1.0", "null", "NULL"),
    *("'; DROP TABLE records; --", '"quoted"', "100%", "a_c", "abc", "back\\slash", "%s ? $1"),
    *("{a,b}", "IN ?", "#hash", "=nshop", "日本語のメモ", "🙂 \U0010ffff", "two\nlines\u2028"),
    *("long " * 199 + "a", "long " * 199 + "b", "".join(map(chr, range(0x1F300, 0x1F300 + 1000)))),
)
WORDS = (
    *("deploy", "deployed", "redeploy", "port", "portal", "report", "a", "ab", "8080", "1.2.3"),
    *("getUser", "naïve", "Straße", "данные", "東京都", "2026-03-02", "z" * 70),
)


def change(revision: int, size: int = 0, **details: Any) -> Change:
    time = START + timedelta(minutes=revision)
    plain = Change(revision=revision, size=size, time=time, agent="kit", action="test")
    return attrs.evolve(plain, **details)


def commit(store: Store, edits: Sequence[Edit], **details: Any) -> Change:
    with store.write() as writer:
        made = change(writer.revision + 1, len(edits), **details)
        writer.apply(edits)
        writer.record(made)
    return made


def add(store: Store, *records: Record, **details: Any) -> Change:
    return commit(store, [Edit(None, record) for record in records], **details)


def stored(store: Store) -> list[Record]:
    with store.read() as reader:
        return in_order(everything(reader))


def in_order(records: Iterable[Record]) -> list[Record]:
    return sorted(records, key=lambda record: record.position)


def varied(seed: int, facts: int = 150) -> list[Record]:
    """A consistent graph that uses every field, with long gaps between some positions."""
    rng = random.Random(seed)
    names = list(ODD_TEXTS)
    few = [*names[:2], *names[-3:], "global", "fact"]
    records: list[Record] = [
        Entity(id=f"e{n}", name=name, type=rng.choice(few)) for n, name in enumerate(names)
    ]
    edges = ((rng.choice(names), rng.choice([*few, *WORDS]), rng.choice(names)) for _ in range(40))
    records += dict.fromkeys(
        Relation(subject=a, type=type_, object=b) for a, type_, b in [*edges, ("1", "is", "1")]
    )
    links: dict[Link, None] = {}
    texts: set[tuple[str, str]] = set()
    while (n := len(texts)) < facts:
        text = " ".join(rng.sample(WORDS, rng.randint(1, 4))) if n % 5 else rng.choice(names)
        if (entity := rng.choice(names[-8:] + names[:3]), text) in texts:
            continue
        texts.add((entity, text))
        earlier = f"f{rng.randrange(n)}" if n else None
        heir = earlier if rng.random() < 0.15 else None
        if earlier and (heir or rng.random() < 0.2):
            links[
                Link(source=earlier, type="supersedes" if heir else "related", target=f"f{n}")
            ] = None
        records.append(
            Fact(
                id=f"f{n}",
                entity=entity,
                text=text,
                kind=rng.choice(few),
                tags=tuple(rng.sample(few, rng.randint(0, 3))),
                scope=rng.choice(few),
                importance=rng.randint(1, 5),
                pinned=rng.random() < 0.1,
                source=rng.choice([None, Source(session="s1", file="a\\b.py")]),
                metadata=rng.choice([None, {"b": [1, 2.5, None], "a": "\0 \ud83d", "n": 2**70}]),
                occurred_at=rng.choice([None, datetime.fromisoformat("1999-12-31T23:30-08:00")]),
                created_at=rng.choice([None, START]),
                archived=rng.random() < 0.2,
                superseded_by=heir,
            )
        )
    placed, position = [], 0
    for record in [*records, *links]:
        position += rng.choice([1, 1, 1, 2, 1_500])
        placed.append(attrs.evolve(record, position=position))
    return placed


def conditions(records: Sequence[Record], seed: int, count: int) -> list[Where[Any]]:
    """Random conditions, most of which some of these records pass."""
    rng = random.Random(seed)
    found = []
    for _ in range(count):
        one = rng.choice(records)
        some = [one, *rng.sample(records, rng.choice([0, 1, 20]))]
        facts = [record for record in some if isinstance(record, Fact)]
        links = [record for record in some if isinstance(record, Link)]
        terms = sorted(index_terms(one)) or ["absent"]
        choices: dict[str, Any] = {
            "keys": [record.key for record in some],
            "positions": [record.position for record in some],
            "entities": sorted(set().union(*(Edit(None, record).about for record in some))),
            "types": [r.kind if isinstance(r, Fact) else r.type for r in some],
            "terms": [
                {rng.choice(terms), *rng.sample(WORDS, rng.randint(0, 2))}
                for _ in range(rng.randint(1, 3))
            ],
            "ends": [rng.choice([link.source, link.target]) for link in links],
            "texts": [fact.text for fact in facts],
            "scopes": [fact.scope for fact in facts],
            "tags": facts[0].tags[: rng.randint(1, 2)] if facts else (),
            "dated": rng.random() < 0.5,
            "sessions": ["s1"],
            "since": START - timedelta(days=rng.choice([0, 20_000])),
            "until": START - timedelta(days=rng.choice([0, 1])),
            "metadata": {"b": [1, 2.5, None]},
        }
        chosen = rng.sample(sorted(choices), rng.choice([0, 1, 1, 1, 2, 2, 3]))
        states = rng.sample(ANY_STATE, rng.randint(1, 3))
        found.append(Where(type(one), states=states, **{name: choices[name] for name in chosen}))
    return found
