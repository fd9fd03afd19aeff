"""Writes: all or nothing, one at a time, and unseen until they commit."""

import time
from concurrent.futures import ThreadPoolExecutor, wait

import attrs
import pytest

from leangraph._model import Edit, Entity, Fact, Record, net_edits
from leangraph.protocols import Store
from leangraph.protocols._where import Where
from leangraph.testing._reading import check_everything
from leangraph.testing._samples import (
    ENTITY,
    FACT,
    OTHER,
    add,
    change,
    commit,
    conditions,
    stored,
    varied,
)

_PATIENCE = 30


class WritingTests:
    def test_a_writer_sees_what_it_applied(self, store: Store) -> None:
        records = varied(7, facts=60)
        add(store, *records[:100])
        with store.write() as writer:
            writer.apply([Edit(None, record) for record in records[100:]])
            check_everything(writer, records, conditions(records, 7, 20))
            assert writer.last_position == records[-1].position
            writer.record(change(2, len(records) - 100))
            assert writer.revision == 1
        assert stored(store) == records

    def test_an_exception_undoes_the_whole_write(self, store: Store) -> None:
        def fail() -> None:
            with store.write() as writer:
                writer.apply([Edit(FACT, None), Edit(None, OTHER)])
                writer.record(change(2, 2))
                raise KeyError("the caller's own")

        first = add(store, ENTITY, FACT)
        with pytest.raises(KeyError, match="the caller's own"):
            fail()
        with store.read() as reader:
            assert (reader.revision, list(reader.changes())) == (1, [first])
            check_everything(reader, [ENTITY, FACT], [])
        assert add(store, OTHER).revision == 2

    def test_a_write_that_records_nothing_takes_no_revision(self, store: Store) -> None:
        with store.write():
            pass
        assert add(store, ENTITY).revision == 1

    def test_several_calls_of_apply_make_one_change(self, store: Store) -> None:
        edited = attrs.evolve(FACT, text="deploys on Mondays")
        with store.write() as writer:
            writer.apply([Edit(None, ENTITY), Edit(None, FACT), Edit(None, OTHER)])
            writer.apply([Edit(FACT, edited), Edit(OTHER, None)])
            writer.record(change(1, 5))
        with store.read() as reader:
            edits = list(reader.edits(1))
            assert net_edits(edits) == [Edit(None, ENTITY), Edit(None, edited)]
            assert [found.size for found in reader.changes()] == [len(edits)]
            check_everything(reader, [ENTITY, edited], [])

    def test_two_records_can_swap_their_names_or_texts(self, store: Store) -> None:
        app = Entity(id="e2", name="app", type="client", position=4)
        before: list[Record] = [ENTITY, FACT, OTHER, app]
        add(store, *before)
        after: list[Record] = [
            attrs.evolve(ENTITY, name=app.name),
            attrs.evolve(FACT, text=OTHER.text),
            attrs.evolve(OTHER, text=FACT.text),
            attrs.evolve(app, name=ENTITY.name),
        ]
        commit(store, list(map(Edit, before, after)))
        with store.read() as reader:
            check_everything(
                reader, after, [Where(Entity, entities=["app"]), Where(Fact, texts=[FACT.text])]
            )

    def test_an_edit_can_move_a_record(self, store: Store) -> None:
        add(store, ENTITY, FACT, OTHER)
        moved = attrs.evolve(FACT, position=5_000)
        commit(store, [Edit(FACT, moved)])
        with store.read() as reader:
            check_everything(reader, [ENTITY, OTHER, moved], [Where(Fact, terms=[["deploys"]])])

    def test_the_last_position_outlives_its_record(self, store: Store) -> None:
        add(store, ENTITY, FACT, OTHER)
        commit(store, [Edit(OTHER, None)])
        with store.read() as reader:
            assert reader.last_position == OTHER.position

    def test_a_reader_neither_waits_for_an_open_write_nor_sees_it(self, store: Store) -> None:
        add(store, ENTITY)
        with ThreadPoolExecutor(1) as thread, store.write() as writer:
            writer.apply([Edit(None, FACT)])
            assert thread.submit(stored, store).result(_PATIENCE) == [ENTITY]
            assert stored(store) == [ENTITY]
            writer.record(change(2, 1))

    def test_a_snapshot_does_not_move(self, store: Store) -> None:
        add(store, ENTITY, FACT)
        with ThreadPoolExecutor(1) as thread:
            with store.read() as reader:
                writing = thread.submit(commit, store, [Edit(FACT, None), Edit(None, OTHER)])
                wait([writing], 0.3)  # A store may hold the commit back until the read ends.
                assert reader.revision == len(list(reader.changes())) == 1
                check_everything(reader, [ENTITY, FACT], [])
            writing.result(_PATIENCE)
        assert stored(store) == [ENTITY, OTHER]

    def test_writers_take_turns(self, store: Store) -> None:
        def count_up(_: int) -> None:
            with store.write() as writer:
                [fact] = writer.scan(Where(Fact))
                writer.apply([Edit(fact, attrs.evolve(fact, text=str(int(fact.text) + 1)))])
                time.sleep(0.002)  # Gives the others a chance to barge in.
                writer.record(change(writer.revision + 1, 1))

        add(store, ENTITY, attrs.evolve(FACT, text="0"))
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(count_up, range(24)))
        with store.read() as reader:
            assert [fact.text for fact in reader.scan(Where(Fact))] == ["24"]
            assert [found.revision for found in reader.changes()] == list(range(25, 0, -1))

    def test_uses_are_counted_outside_the_history(self, store: Store) -> None:
        made = add(store, ENTITY, FACT, OTHER)
        for ids in ([FACT.id], [], [FACT.id]):
            store.touch(ids)
        with store.read() as reader:
            [(fact_id, (count, last))] = reader.uses([FACT.id, OTHER.id]).items()
            assert (fact_id, count, reader.revision) == (FACT.id, 2, 1)
            assert last > made.time

    def test_touch_does_not_wait_for_a_writer(self, store: Store) -> None:
        add(store, ENTITY, FACT)
        with ThreadPoolExecutor(1) as thread, store.write():
            touching = thread.submit(store.touch, [FACT.id])
            assert touching.exception(_PATIENCE) is None
