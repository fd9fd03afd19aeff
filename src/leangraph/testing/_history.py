"""The history: reading it, pruning it, erasing from it and copying it."""

from datetime import timedelta
from typing import Any

import attrs

from leangraph._model import Change, Edit, Effects, Entity, Fact, Link, Relation
from leangraph.protocols import Store
from leangraph.protocols._where import Where
from leangraph.testing._reading import check_everything
from leangraph.testing._samples import (
    ENTITY,
    FACT,
    ODD_TEXTS,
    OTHER,
    START,
    add,
    change,
    commit,
    conditions,
    stored,
    varied,
)

_APP = Entity(id="e2", name="app", type="client", position=4)
_RELATION = Relation(subject="app", type="calls", object="shop", position=5)
_LINK = Link(source=FACT.id, type="related", target=OTHER.id, position=6)
_EDITED = attrs.evolve(FACT, text="deploys on Mondays")


def _story(store: Store) -> list[Change]:
    return [
        add(store, ENTITY, FACT, OTHER, session="one"),
        add(store, _APP, session=ODD_TEXTS[-1], agent="ägent", action="create"),
        add(store, _RELATION, session="one"),
        add(store, _LINK, effects=Effects(merged=(("f8", "f9"),), undone=(1,), reverses=True)),
        commit(store, [Edit(FACT, _EDITED)], session="One"),
    ]


def _revisions(store: Store, **given: Any) -> list[int]:
    with store.read() as reader:
        return [found.revision for found in reader.changes(**given)]


class HistoryTests:
    def test_changes_come_newest_first_without_their_edits(self, store: Store) -> None:
        story = _story(store)
        with store.read() as reader:
            assert list(reader.changes()) == story[::-1]
            assert reader.revision == 5

    def test_edits_come_in_order_with_both_values(self, store: Store) -> None:
        _story(store)
        with store.read() as reader:
            assert list(reader.edits(1)) == [Edit(None, r) for r in (ENTITY, FACT, OTHER)]
            assert list(reader.edits(5)) == [Edit(FACT, _EDITED)]
            assert not list(reader.edits(6))
            about = reader.edits(1, about=[OTHER.id, ENTITY.id, "absent"])
            assert list(about) == [Edit(None, ENTITY), Edit(None, OTHER)]
            assert len(list(reader.edits(1, about=["shop", FACT.id]))) == 3
            assert not list(reader.edits(1, about=[]))

    def test_changes_are_filtered_before_they_are_limited(self, store: Store) -> None:
        _story(store)
        assert _revisions(store, after=1, before=5) == [4, 3, 2]
        assert _revisions(store, before=99, limit=2) == [5, 4]
        assert _revisions(store, session="one") == [3, 1]
        assert _revisions(store, session=ODD_TEXTS[-1]) == [2]
        assert _revisions(store, about=["app"]) == [3, 2]
        assert _revisions(store, about=[OTHER.id, _APP.id]) == [4, 2, 1]
        assert _revisions(store, about=["shop"], session="one", limit=1) == [3]
        assert _revisions(store, about=[]) == []

    def test_forgetting_history_keeps_the_records_and_the_revision(self, store: Store) -> None:
        story = _story(store)
        records = stored(store)
        for cutoff, left in ((story[2].time, [5, 4, 3]), (START + timedelta(days=9), [])):
            with store.write() as writer:
                writer.forget_history(cutoff)
            assert _revisions(store) == left
            with store.read() as reader:
                assert not list(reader.edits(2))
        assert stored(store) == records
        assert commit(store, [Edit(_LINK, None)]).revision == 6

    def test_forgetting_leaves_no_gap_when_clocks_disagreed(self, store: Store) -> None:
        for record, minutes in ((ENTITY, 1), (FACT, 9), (OTHER, 2)):
            add(store, record, time=START + timedelta(minutes=minutes))
        with store.write() as writer:
            writer.forget_history(START + timedelta(minutes=5))
        assert _revisions(store) == [3, 2]

    def test_erasing_takes_records_with_their_edits_and_uses(self, store: Store) -> None:
        _story(store)
        store.touch([FACT.id, OTHER.id])
        pinned = attrs.evolve(OTHER, pinned=True)
        with store.write() as writer:
            writer.erase([FACT, _EDITED, _LINK, _RELATION])
            writer.apply([Edit(OTHER, pinned)])
            writer.record(change(6, 1))
        with store.read() as reader:
            check_everything(reader, [ENTITY, pinned, _APP], [Where(Fact, terms=[["deploys"]])])
            assert reader.uses([FACT.id, OTHER.id]).keys() == {OTHER.id}
            assert [found.size for found in reader.changes()] == [1, 0, 0, 0, 1, 2]
            keys = {edit.record.key for n in range(1, 7) for edit in reader.edits(n)}
            assert keys == {ENTITY.id, OTHER.id, _APP.id}
        assert _revisions(store, about=[FACT.id]) == []

    def test_a_record_that_was_deleted_can_still_be_erased(self, store: Store) -> None:
        add(store, ENTITY, FACT)
        commit(store, [Edit(FACT, None)])
        with store.write() as writer:
            writer.erase([FACT])
            writer.record(change(3, 0))
        with store.read() as reader:
            assert [edit for n in (1, 2, 3) for edit in reader.edits(n)] == [Edit(None, ENTITY)]
            assert (reader.revision, reader.last_position) == (3, FACT.position)

    def test_seeding_gives_records_and_a_history_that_need_not_start_at_one(
        self, store: Store
    ) -> None:
        records = varied(8, facts=40)
        gone = attrs.evolve(FACT, id="gone", position=records[-1].position + 9)
        history = [(change(7, 1), [Edit(None, gone)]), (change(8, 1), [Edit(gone, None)])]
        with store.write() as writer:
            streams = ((made, iter(edits)) for made, edits in history)
            writer.seed(iter(records), streams, iter([("f3", 4, START)]))
        with store.read() as reader:
            assert dict(reader.uses(["f2", "f3"])) == {"f3": (4, START)}
            assert (reader.revision, reader.last_position) == (8, gone.position)
            assert [(c, list(reader.edits(c.revision))) for c in reader.changes()] == history[::-1]
            check_everything(reader, records, conditions(records, 8, 30))
        assert _revisions(store, about=["gone"]) == [8, 7]
        assert commit(store, [Edit(None, gone)]).revision == 9
