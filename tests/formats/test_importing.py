import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import leangraph
from tests.support import DATA

ODD = json.loads((DATA / "odd-files" / "expected.json").read_text())
SAMPLES = ["engram.jsonl", "reference.jsonl", "MEMORY.md"]
KEY = "AKIA" + "Q7ZP3MXV9TLW2KRD"


def entity(name, *texts):
    return {"type": "entity", "name": name, "entityType": "thing", "observations": list(texts)}


@pytest.mark.parametrize("name", ODD)
def test_an_odd_file_gives_what_a_store_reads_from_it(graph, texts, name):
    leangraph.import_from(graph, DATA / "odd-files" / name)
    assert texts() == ODD[name]["facts"]
    assert graph.stats().relations == ODD[name]["relations"]


@pytest.mark.parametrize("name", SAMPLES)
def test_an_import_is_one_change_that_can_be_repeated_and_undone(location, samples, name):
    with leangraph.open(location) as graph:
        assert leangraph.import_from(graph, samples / name).added["facts"] >= 3
        leangraph.import_from(graph, samples / name)
        assert graph.revision == 1
        graph.undo(1)
        assert list(graph.records()) == []


def test_a_dry_run_counts_and_writes_nothing(graph, samples):
    loaded = leangraph.import_from(graph, samples / "reference.jsonl", dry_run=True)
    assert str(loaded) == "Would add 2 entities, 1 relation, 3 facts, 0 links."
    assert list(graph.records()) == []


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same(graph, take, samples, name, encoding):
    text = (samples / name).read_text("utf-8")
    take(text.replace("\n", "\r\n").encode(encoding))
    assert graph.revision == 1
    assert take(text).revision is None


def test_json_pasted_with_a_fence_and_a_comment_is_json(take, texts):
    assert not take("# from the wiki", "```json", entity("a", "one"), "```").problems
    assert texts() == {"a": ["one"]}


def test_long_facts_and_full_entities_are_kept_whole(take, texts):
    facts = ["x" * 5_000, *(f"2026-01-{day:02}: released" for day in range(1, 30))]
    take(entity("a", *facts))
    assert texts() == {"a": facts}


def test_each_record_that_is_not_taken_is_named_by_its_line(take, texts):
    loaded = take(
        entity("a", "one", "two"),
        '{"type":"entity","name":"cut',
        {"type": "relation", "from": "a"},
        entity("b", "three", f"the key is {KEY}"),
        {"colour": "red"},
    )
    assert sorted(problem[:6] for problem in loaded.problems) == [f"Line {n}" for n in range(2, 6)]
    assert KEY not in str(loaded)
    assert texts() == {"a": ["one", "two"], "b": ["three"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_large_file_is_loaded_while_it_is_read(encoding):
    lines = [json.dumps(entity(f"e{n}", "上" * 350), ensure_ascii=False) for n in range(4_000)]
    lines[3_900] = "{broken"
    stream, read = io.BytesIO("\n".join(lines).encode(encoding)), []
    graph = leangraph.open(":memory:")
    loaded = leangraph.import_from(graph, stream, progress=lambda _: read.append(stream.tell()))
    assert read[0] < read[-1] * 0.7
    assert loaded.problems == ("Line 3901: it is not valid JSON.",)
    assert {fact.text for fact in graph.facts(limit=None)} == {"上" * 350}
    assert loaded.added["facts"] == 3_999


def test_memory_leans_archive_comes_along(graph, samples, tmp_path):
    (old := tmp_path / "old" / "archive").mkdir(parents=True)
    (old.parent / "memory.jsonl").write_bytes((samples / "reference.jsonl").read_bytes())
    (old / "billing.md").write_text(
        "## overflow 2026-01-05 10:00:00 from `billing`\n- 2025-01-01: on MySQL\n"
        "## overflow 2025-01-05 10:00:00 from `ledger` (deleted 2025-02-01 09:00:00)\n- gone\n"
    )
    for _ in range(2):
        leangraph.import_from(graph, old.parent / "memory.jsonl")
    assert [fact.text for fact in graph.facts(archived=True)] == ["2025-01-01: on MySQL"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"name,age\nZoe,3\n", "format is not known"),
        (b"%PDF-1.7", "a PDF"),
        (b"\x00\x01\x02\n- x" * 9, "format is not known"),
        (b'{"name": "shop", "version": "1.0"}', "no record in it can be read"),
        (b'{"leangraph": 99, "content": "export"}', "Upgrade leangraph"),
        (b'{"leangraph": 1, "generation": "a"}', "journal"),
        (b"SQLite format 3\0 and no more", "SQLite says"),
    ],
)
def test_a_file_of_another_kind_is_refused_with_the_cause(graph, samples, data, cause):
    with pytest.raises(leangraph.InputError, match=cause):
        leangraph.import_from(graph, samples / "engram.jsonl", io.BytesIO(data))
    assert graph.revision == 0


def test_a_missing_file_or_an_empty_folder_is_named(graph, tmp_path):
    with pytest.raises(leangraph.NotFoundError, match=r"nowhere\.jsonl"):
        leangraph.import_from(graph, tmp_path / "nowhere.jsonl")
    assert "no Markdown files" in str(leangraph.import_from(graph, tmp_path))


def test_an_empty_file_is_pointed_out(take):
    assert "no records" in str(take(""))


def test_importing_a_stores_own_file_says_how_to_get_the_rest(graph, tmp_path):
    with leangraph.open(tmp_path / "other.jsonl") as other:
        other.remember("tagged", tags=["a"], scope="project:shop")
    assert "leangraph export" in str(leangraph.import_from(graph, tmp_path / "other.jsonl"))
    assert [fact.scope for fact in graph.facts()] == ["project:shop"]


KEYS = st.sampled_from(
    [
        "id",
        "text",
        "kind",
        "tags",
        "scope",
        "importance",
        "createdAt",
        "supersededBy",
        "type",
        "name",
        "observations",
        "from",
        "to",
        "relationType",
        "entities",
        "memories",
        "pinned",
        "source",
        "metadata",
        "created_at",
        "archived",
    ]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
    | st.just("entity"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=8,
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=3)
LINES = (
    VALUES
    | OBJECTS.map(lambda rest: {"text": "a", **rest})
    | OBJECTS.map(lambda rest: {**entity("a", "b"), **rest})
    | OBJECTS.map(lambda details: ["f", 0, "id", "a", "text", details])
    | st.lists(VALUES, min_size=3, max_size=4).map(lambda rest: ["f", 0, *rest])
)


@given(st.binary() | st.lists(LINES).map(lambda vs: "\n".join(map(json.dumps, vs)).encode()))
def test_any_input_gives_a_usable_graph_or_a_clear_error(data):
    graph = leangraph.open(":memory:")
    try:
        loaded = leangraph.import_from(graph, io.BytesIO(data))
    except leangraph.InputError:
        assert graph.revision == 0
    else:
        leangraph.export_to(graph, exported := io.BytesIO())
        assert exported.getvalue().count(b"\n") == 1 + sum(loaded.added.values())


def test_an_archives_bullets_may_be_followed_by_any_space(graph, tmp_path):
    (tmp_path / "archive").mkdir()
    (tmp_path / "archive" / "shop.md").write_bytes("- one\n-\xa0two\n*\tthree\n".encode())
    (file := tmp_path / "lean.jsonl").write_text('{"type":"entity","name":"shop"}\n')
    leangraph.import_from(graph, file)
    assert {fact.text for fact in graph.facts(archived=True)} == {"one", "two", "three"}
