"""What follows from the declaration of a Fact's field."""

import inspect
import io
import json

import pytest

import leangraph
from leangraph import Graph, InputError, Source
from leangraph._model import DETAILS
from leangraph.protocols._rows import from_row, to_row
from leangraph.results._plain import plain

GIVEN = {
    "when": "adding a dependency",
    "before": ["git push"],
    "kind": "decision",
    "tags": ["ops"],
    "scope": "project:shop",
    "importance": 5,
    "pinned": True,
    "source": Source(file="a.py"),
    "metadata": {"port": 80},
    "occurred_at": "2026-03-02",
    "expires_at": "2999-01-01",
    "key": "city",
}


def details(fact):
    return {name.replace("fact_key", "key"): getattr(fact, name) for name in DETAILS}


@pytest.mark.parametrize("method", [Graph.remember, Graph.update])
def test_every_declared_field_is_an_argument_and_is_tested_here(method):
    arguments = {name.replace("fact_key", "key") for name in DETAILS}
    # Citations need a project, so test_citing.py has them.
    assert {*GIVEN, "cites"} == arguments <= inspect.signature(method).parameters.keys()


@pytest.mark.parametrize("name", sorted(GIVEN.keys() - {"scope"}))
def test_a_repeat_adds_a_field_and_a_plain_repeat_keeps_it(name):
    graph = leangraph.open(":memory:")
    wanted = details(graph.remember("other", entity="b", **{name: GIVEN[name]}).fact)
    assert details(graph.remember("twice", entity="a").fact) != wanted
    assert details(graph.remember("twice", entity="a", **{name: GIVEN[name]}).fact) == wanted
    assert details(graph.remember("twice", entity="a").fact) == wanted


def test_a_repeat_does_not_move_the_time_that_a_fact_has(graph):
    first = graph.remember("twice", occurred_at="2026-03-02").fact
    assert graph.remember("twice", occurred_at="2026-04-01").fact == first


def test_update_clears_the_named_fields_and_none_leaves_a_field(graph):
    wanted = details(graph.remember("plain", entity="a").fact)
    fact = graph.remember("full", entity="a", **GIVEN).fact
    assert graph.update(fact.id, **dict.fromkeys(GIVEN)).revision is None
    for name in GIVEN:
        expected = {**details(graph.get(fact.id)), name: wanted[name]}
        graph.update(fact.id, clear=[name])
        assert details(graph.get(fact.id)) == expected


def test_clearing_a_notes_scope_moves_it_to_the_global_notes(graph):
    note = graph.remember("a note", scope="project:shop").fact
    assert graph.update(note.id, clear="scope").fact.entity == "notes:global"


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"clear": ["text"]}, "clear takes kind"), ({"clear": ["kind"], "kind": "a"}, "both set")],
)
def test_a_bad_clear_is_refused(options, cause):
    graph = leangraph.open(":memory:")
    with pytest.raises(InputError, match=cause):
        graph.update(graph.remember("a").fact.id, **options)


def test_a_row_keeps_unknown_keys_through_edits_and_export(graph):
    later = {"mood": {"of": ["calm"]}, "source": {"file": "a.py", "line": 7}}
    row = ["f", 0, "f1", "a", "text", later]
    assert to_row(from_row(row)) == row
    leangraph.import_from(graph, io.BytesIO(json.dumps(row).encode()))
    graph.update("f1", text="new text", tags=["t"])
    graph.update_entity("a", new_name="b")
    keeper = graph.remember("other", entity="b").fact
    graph.merge([keeper.id, "f1"])
    leangraph.export_to(graph, stream := io.BytesIO())
    assert later.items() <= json.loads(stream.getvalue().splitlines()[-1])[5].items()
    assert "unknown_keys" not in plain(graph.get(keeper.id))
    cleared = graph.update(keeper.id, clear=["source"]).fact
    assert from_row(to_row(cleared)) == cleared


def test_the_rows_of_entities_and_edges_keep_unknown_keys_too(graph):
    later = {"colour": "red"}
    graph.load(
        from_row(row)
        for row in (
            ["e", 1, "e1", "shop", "service", {**later, "scopes": ["project:a"]}],
            ["r", 2, "shop", "calls", "shop", later],
            *(["f", n, f"f{n}", "shop", f"fact {n}", {}] for n in (3, 4)),
            ["l", 5, "f3", "related", "f4", later],
        )
    )
    graph.update_entity("shop", new_name="store")
    rows = [to_row(record) for record in graph.records()]
    assert [row[5] for row in rows if row[0] != "f"] == [
        {**later, "scopes": ["project:a"]},
        later,
        later,
    ]
