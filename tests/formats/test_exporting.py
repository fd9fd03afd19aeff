import io
import json
from datetime import UTC

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leangraph

TEXT = st.text(min_size=1, max_size=12).filter(str.strip)
NAME = TEXT.filter(lambda text: text.splitlines() == [text])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)
FACT = st.fixed_dictionaries(
    {"text": TEXT},
    optional={
        "entity": st.sampled_from(["a", "b"]) | NAME,
        "kind": NAME,
        "tags": st.lists(NAME, max_size=2),
        "scope": NAME,
        "importance": st.integers(1, 5),
        "pinned": st.booleans(),
        "source": st.builds(leangraph.Source, project=TEXT, session=st.none() | TEXT),
        "occurred_at": st.datetimes(timezones=st.just(UTC)),
        "metadata": st.dictionaries(TEXT, JSON, max_size=2),
    },
)
STEP = st.tuples(
    st.sampled_from(["supersedes", "supports", "archive", "relate"]),
    st.integers(0, 9),
    st.integers(0, 9),
)


def exported(graph, **options):
    leangraph.export_to(graph, stream := io.BytesIO(), **options)
    return stream.getvalue()


def content(graph):
    """Every record in order, except that the order of links means nothing."""
    records = [attrs.evolve(record, position=0) for record in graph.records()]
    return sorted(records, key=lambda r: r.key if isinstance(r, leangraph.Link) else "")


@given(st.lists(FACT, min_size=1, max_size=6), st.lists(STEP, max_size=6))
def test_a_lossless_export_round_trips(facts, steps):
    graph = leangraph.open(":memory:", limits=leangraph.Limits(fact_chars=None))
    stored = [graph.remember(**fact).fact for fact in facts]
    for action, *picks in steps:
        one, other = (stored[pick % len(stored)] for pick in picks)
        if action == "archive":
            graph.archive(one.id)
        elif action == "relate":
            graph.relate(one.entity, "knows", other.entity)
        elif one.position > other.position and (action != "supersedes" or one.scope == other.scope):
            graph.link(one.id, action, other.id)
    copy = leangraph.open(":memory:")
    assert not leangraph.import_from(copy, io.BytesIO(exported(graph))).problems
    assert content(copy) == content(graph)
    assert leangraph.import_from(graph, io.BytesIO(exported(graph))).revision is None


def test_an_export_of_the_first_format_can_be_read_as_lines_or_an_array(graph, take):
    rows = [
        {"leangraph": 1, "content": "export"},
        ["e", 0, "e1", "ledger", "database"],
        ["f", 0, "f1", "ledger", "append only", {"tags": ["core"], "importance": 5.0}],
    ]
    take(*rows)
    assert (graph.get("f1").tags, graph.get("f1").importance) == (("core",), 5)
    assert take(rows).present == 2
    assert json.loads(exported(graph).splitlines()[0]) == {**rows[0], "leangraph": 3}


def test_a_damaged_row_is_named(take):
    rows = [["f", 0, "f1", "a", "b", {"pinned": "yes"}], ["f", 0, "f2"], ["e", 0, "e", "a", "t"]]
    assert [problem[:6] for problem in take(*rows).problems] == ["Line 1", "Line 2"]


def test_a_reference_export_is_the_file_that_went_in(graph, samples):
    leangraph.import_from(graph, samples / "reference.jsonl")
    assert exported(graph, format="reference") == (samples / "reference.jsonl").read_bytes()


@pytest.mark.parametrize(("archived", "expected"), [(False, ["new"]), (True, ["new", "shelved"])])
def test_a_reference_export_holds_archived_facts_only_on_request(graph, archived, expected):
    graph.remember("new", replaces=graph.remember("old", entity="a").fact.id)
    graph.archive(graph.remember("shelved", entity="a").fact.id)
    line = json.loads(exported(graph, format="reference", archived=archived))
    assert line["observations"] == expected


def test_a_failed_export_leaves_the_earlier_file(graph, tmp_path):
    (folder := tmp_path / "exports").mkdir()
    (folder / "backup").write_text("earlier")
    graph.close()
    with pytest.raises(leangraph.StoreError):
        leangraph.export_to(graph, folder / "backup")
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", ["other.jsonl", "other.db"])
def test_an_export_never_replaces_a_store(graph, tmp_path, name):
    with leangraph.open(path := tmp_path / name) as other:
        other.remember("precious")
    with pytest.raises(leangraph.InputError, match="is a store"):
        leangraph.export_to(graph, path)
    with leangraph.open(path) as other:
        assert [fact.text for fact in other.facts()] == ["precious"]


def test_an_export_never_replaces_its_own_store_even_before_the_first_write(tmp_path, samples):
    (path := tmp_path / "memory.jsonl").write_bytes((samples / "reference.jsonl").read_bytes())
    with leangraph.open(path) as graph, pytest.raises(leangraph.InputError, match="is a store"):
        leangraph.export_to(graph, path)
