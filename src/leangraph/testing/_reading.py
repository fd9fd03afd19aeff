"""A Reader's answers, compared with their definitions."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

import attrs
import pytest

from leangraph._model import ANY_STATE, Edit, Entity, Fact, Link, Record, Relation
from leangraph._stores.filtering import with_all_filters
from leangraph.protocols import Reader, Store, to_row
from leangraph.protocols._terms import index_terms
from leangraph.protocols._where import Facet, Where, all_classes, facet_values
from leangraph.testing._samples import (
    ENTITY,
    FACT,
    WORDS,
    add,
    commit,
    conditions,
    stored,
    varied,
)


def check_scans(reader: Reader, records: Sequence[Record], where: Where[Any]) -> None:
    reader = with_all_filters(reader)
    expected = [record for record in records if where.matches(record)]
    assert list(reader.scan(where)) == expected, where
    assert list(reader.scan(where, limit=2)) == expected[:2], where
    assert list(reader.scan(where, limit=5, reverse=True)) == expected[::-1][:5], where
    assert reader.count(where) == len(expected), where
    if where.of is Fact:
        newest = {f.position: f.entity for f in expected[-3:] if isinstance(f, Fact)}
        assert dict(reader.locate(where, 3)) == newest, where


def check_tallies(reader: Reader, records: Sequence[Record], where: Where[Any]) -> None:
    reader = with_all_filters(reader)
    passing = [record for record in records if where.matches(record)]
    for facet in get_args(Facet):
        values = [value for record in passing for value in facet_values(record, facet)]
        if facet == "entity" and where.entities is not None:
            values = [value for value in values if value in where.entities]
        assert dict(reader.tally(where, facet)) == Counter(values), (facet, where)


def check_vocabulary(reader: Reader, records: Sequence[Record]) -> None:
    counts = Counter(term for record in records for term in index_terms(record))
    asked = {*counts, *WORDS, "absent", "%", ""}
    assert dict(reader.frequencies(asked)) == counts
    ordered = sorted(counts, key=lambda term: (len(term), term))
    for prefix, part in (
        *((prefix, "") for prefix in ("", "dep", "=n", "да", "%", "_", "DEP")),
        *(("", part) for part in ("o", "or", "ort", "eploy", "京", "%", "_", "\\", "portion")),
        *(("p", "or"), ("re", "ploy")),
    ):
        expected = [term for term in ordered if term.startswith(prefix) and part in term]
        for limit in (2, 1_000):
            found = reader.terms(prefix=prefix, containing=part, limit=limit)
            assert list(found) == expected[:limit], (prefix, part)


def check_everything(reader: Reader, records: Sequence[Record], wheres: list[Where[Any]]) -> None:
    for where in [*all_classes(), *wheres]:
        check_scans(reader, records, where)
    for where in all_classes():
        check_tallies(reader, records, where)
    check_vocabulary(reader, records)


class ReadingTests:
    def test_a_new_store_is_empty(self, store: Store) -> None:
        with store.read() as reader:
            assert (reader.revision, reader.last_position) == (0, 0)
            assert not list(reader.changes())
            assert not list(reader.edits(1))
            assert not reader.uses(["f1"])
            assert not reader.warnings()
            check_everything(reader, [], [])
        assert store.location

    def test_records_come_back_as_they_were_written(self, store: Store) -> None:
        records = varied(1)
        add(store, *records)
        # Times in different zones can be equal, and so can 1 and True.
        assert [repr(to_row(r)) for r in stored(store)] == [repr(to_row(r)) for r in records]

    def test_scans_and_counts_follow_where_matches(self, store: Store) -> None:
        records = varied(2)
        add(store, *records)
        with store.read() as reader:
            for where in conditions(records, 2, 150):
                check_scans(reader, records, where)

    def test_tallies_follow_facet_values(self, store: Store) -> None:
        records = varied(3)
        add(store, *records)
        with store.read() as reader:
            for where in [*all_classes(), *conditions(records, 3, 30)]:
                check_tallies(reader, records, where)

    def test_the_vocabulary_follows_index_terms(self, store: Store) -> None:
        records = varied(4)
        add(store, *records)
        with store.read() as reader:
            check_vocabulary(reader, records)

    def test_every_answer_follows_edits_and_deletions(self, store: Store) -> None:
        records, rng = varied(5), random.Random(5)
        wheres = conditions(records, 5, 25)
        add(store, *records)
        with store.read() as reader:
            check_everything(reader, records, wheres)
        edits = []
        for n, record in enumerate(records):
            if isinstance(record, Fact) and (n % 3 == 0 or "port" in record.text):
                text = f"{rng.choice(WORDS[:3])} edit{n}"
                after = attrs.evolve(record, text=text, archived=n % 2 == 0, tags=("new",))
                edits.append(Edit(record, after))
            elif isinstance(record, Relation) and n % 2:
                edits.append(Edit(record, None))
        commit(store, edits)
        outcome = {edit.before: edit.after for edit in edits}
        left = [kept for record in records if (kept := outcome.get(record, record))]
        with store.read() as reader:
            check_everything(reader, left, wheres)
        commit(store, [Edit(record, None) for record in left])
        with store.read() as reader:
            check_everything(reader, [], wheres)

    def test_an_empty_collection_matches_nothing(self, store: Store) -> None:
        add(store, *varied(6, facts=30))
        fields = ("keys", "positions", "entities", "types", "states", "texts", "scopes")
        empty: list[dict[str, Any]] = [{"terms": [()]}, *({name: ()} for name in fields)]
        with store.read() as reader:
            check_scans(reader, [], Where(Link, ends=()))
            for where in (Where(Fact, **given) for given in empty):
                check_scans(reader, [], where)
                check_tallies(reader, [], where)

    @pytest.mark.parametrize("field", ["keys", "positions", "entities", "texts"])
    def test_a_condition_may_list_very_many_values(self, store: Store, field: str) -> None:
        add(store, ENTITY, FACT)
        strings = {FACT.id, FACT.entity, FACT.text, *map(str, range(70_000))}
        given: dict[str, Any] = {field: range(70_000) if field == "positions" else strings}
        with store.read() as reader:
            assert list(reader.scan(Where(Fact, **given))) == [FACT]

    def test_long_scans_can_be_interleaved(self, store: Store) -> None:
        facts = [attrs.evolve(FACT, id=f"f{n}", text=f"n{n}", position=n) for n in range(2, 2_600)]
        add(store, ENTITY, *facts)
        with store.read() as reader:
            where = Where(Fact, states=ANY_STATE)
            pairs = []
            for pair in zip(reader.scan(where), reader.scan(where, reverse=True), strict=True):
                pairs.append(pair)
                if len(pairs) % 500 == 0:
                    assert reader.count(Where(Entity)) == 1
            assert pairs == list(zip(facts, facts[::-1], strict=True))
            assert [edit.after for edit in reader.edits(1)] == [ENTITY, *facts]

    def test_reads_nest(self, store: Store) -> None:
        add(store, ENTITY, FACT)
        with store.read() as outer:
            assert stored(store) == [ENTITY, FACT]
            assert list(outer.scan(Where(Fact))) == [FACT]
