import json
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leangraph
from leangraph import LeangraphError, StoreError
from leangraph._stores.jsonl import parsing
from tests.support import DATA
from tests.support.files import entity, facts_of, files_in, read_records, write_records

ODD = DATA / "odd-files"
EXPECTED = json.loads((ODD / "expected.json").read_text("utf-8"))
A = '{"type":"entity","name":"a","entityType":"t","observations":["café"]}'
B = '{"type":"entity","name":"b","entityType":"t","observations":["上"]}'


@pytest.mark.parametrize("name", EXPECTED)
def test_an_odd_file_reads_right_before_and_after_a_write(name, tmp_path):
    expected, path = EXPECTED[name], Path(shutil.copyfile(ODD / name, tmp_path / name))
    original = files_in(tmp_path)
    with leangraph.open(path) as graph:
        assert (facts_of(graph), graph.stats().relations) == (
            expected["facts"],
            expected["relations"],
        )
        assert bool(graph.warnings()) == expected["warns"]
        graph.recall("charges")
        graph.doctor()
    assert files_in(tmp_path) == original

    leangraph.open(path).remember("new", entity="billing")
    graph = leangraph.open(path)
    wanted = {**expected["facts"], "billing": [*expected["facts"].get("billing", []), "new"]}
    assert (facts_of(graph), graph.stats().relations) == (wanted, expected["relations"])
    assert (graph.warnings(), graph.revision) == ((), 1)
    assert {r["name"] for r in read_records(path) if r.get("type") == "entity"} == wanted.keys()
    kept = b"".join(data for file, data in files_in(tmp_path).items() if file.parent == tmp_path)
    assert all(text.encode() in kept for text in expected["survives"])
    assert original[path] in files_in(f"{path}.leangraph/backups").values()


@pytest.mark.parametrize(
    "data",
    [
        f"{A}\r{B}\r".encode(),
        f"  {A}  \n\n\n\t{B},\n\x1a".encode(),
        f"\ufeff{A}\n\ufeff{B}".encode(),
        f"{A}\u00a0\n{B}".encode(),
        f"\ufeff{A}\n{B}".encode("utf-16-be"),
        f"{A}\n".encode("utf-16") + f"{B}\n".encode("utf-16"),
        f"[{A},{B}]".encode(),
        f"{A}\n{B}".replace('"entity"', '"t"').encode(),
        f"{A}\n{B}".replace('"entity"', '" ｅntity. "').encode(),
        f"[\n{A},\n{B},\n]".encode(),
        f"[\n{A},\n{B}".encode(),
        f'{{"entities":[{A}],"relations":[]}}\n{B}'.encode(),
        "\n".join(json.dumps(json.loads(line), indent=2) for line in (A, B)).encode(),
        f"{A}\n{B}".replace('"]', '",]').encode(),
        '{"name":"a","type":"t","observations":["café",null]}\n'
        '{"type":"Entity","name":"b","entity_type":"t","observations":"上"}'.encode(),
        '{"entities":{"a":{"observations":[{"content":"café"}]},"b":{"observations":["上"]}}}'.encode(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data, tmp_path):
    path = tmp_path / "memory.json"
    path.write_bytes(data)
    graph = leangraph.open(path)
    assert (facts_of(graph), graph.warnings()) == ({"a": ["café"], "b": ["上"]}, ())
    graph.remember("new", entity="c")
    assert [record["observations"] for record in read_records(path)] == [["café"], ["上"], ["new"]]


@pytest.mark.parametrize(
    "damage",
    [
        '{"type":"entity","name":"x","obs',
        "null",
        "\0\0\0\0",
        "# a note",
        '{"a":NaN}',
        "[" * 5_000 + "1",
        '{"a":' * 80 + "1" + "}" * 80,
    ],
)
def test_damage_is_reported_by_line_and_moved_aside(damage, tmp_path):
    path = tmp_path / "memory.jsonl"
    path.write_text(f"{A}\n\n{damage}\n{B}\n", "utf-8")
    graph = leangraph.open(path)
    assert list(facts_of(graph)) == ["a", "b"]
    assert "line 3" in graph.warnings()[0]
    graph.remember("new", entity="a")
    assert Path(f"{path}.unreadable").read_text("utf-8") == damage + "\n"
    assert len(read_records(path)) == 2


@pytest.mark.parametrize(
    ("encoding", "other"),
    [("utf-8", "cp1252"), ("utf-8", "utf-16-le"), ("utf-8", "utf-16"), ("utf-16", "utf-8")],
)
@pytest.mark.parametrize("padding", ["", " "])
def test_a_line_in_another_encoding_is_kept_byte_for_byte(encoding, other, padding, tmp_path):
    line = f"{A}{padding}\r\n".encode(other)
    (path := tmp_path / "memory.jsonl").write_bytes(f"{B}\n".encode(encoding) + line)
    graph = leangraph.open(path)
    assert facts_of(graph) == {"b": ["上"]}
    assert "damaged at line" in graph.warnings()[0]
    graph.remember("new", entity="b")
    assert line in Path(f"{path}.unreadable").read_bytes()


def test_one_bad_byte_in_a_document_costs_only_its_record(tmp_path):
    text = json.dumps([json.loads(A), entity("c", "fine")], indent=2, ensure_ascii=False)
    (path := tmp_path / "memory.json").write_bytes(text.encode("cp1252"))
    graph = leangraph.open(path)
    assert facts_of(graph) == {"c": ["fine"]}
    assert "not UTF-8" in graph.warnings()[0]


def test_a_record_glued_to_a_torn_one_is_recovered(tmp_path):
    (path := tmp_path / "memory.jsonl").write_text(A[:50] + B, "utf-8")
    assert facts_of(leangraph.open(path)) == {"b": ["上"]}


def test_untouched_lines_keep_their_bytes_and_unknown_keys_follow_a_rename(tmp_path):
    lines = [
        '{ "name": "a", "type": "entity", "entityType": "t", "observations": ["caf\\u00e9"] }',
        '{"type":"_marker"}',
        '{"type":"relation","from":"a","to":"b","relationType":"r","weight":2}',
        '{"type":"entity","name":"b","entityType":"t","observations":[],"v":7}',
    ]
    (path := tmp_path / "memory.jsonl").write_bytes(
        "".join(f"{line}\r\n" for line in lines).encode()
    )
    leangraph.open(path).update_entity("b", new_name="c")
    assert path.read_bytes().decode().split("\r\n") == [
        *(line.replace('"b"', '"c"') for line in lines),
        "",
    ]


@pytest.mark.parametrize(
    ("data", "looks_like"),
    [
        (
            b'{"id":"mv1","text":"use pnpm","kind":"decision","tags":[]}\n',
            "an engram store.*leangraph import",
        ),
        (b'[{"id":"mv1","text":"use pnpm"}]', "an engram store"),
        (b"name,type\nbilling,service\n", "a CSV table"),
        (b"# Memory\n- use pnpm\n", "Markdown notes"),
        (b'{\n "name": "my-app",\n "version": "1.0.0"\n}', "JSON of some other kind"),
        (b'{"type":"user","message":"hi"}\n', "JSON of some other kind"),
        (b"[1, 2, 3]", "Pick another path"),
        (b"PK\x03\x04rest", "a zip archive"),
        (None, "a SQLite database"),
    ],
)
def test_a_file_that_is_no_graph_is_never_written(data, looks_like, tmp_path):
    path = tmp_path / "memory.jsonl"
    if data is None:
        with closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TABLE memories (id)")
    else:
        path.write_bytes(data)
    before, graph = files_in(tmp_path), leangraph.open(path)
    with pytest.raises(StoreError, match=looks_like):
        graph.remember("x")
    assert "is not a memory graph" in graph.warnings()[0]
    assert files_in(tmp_path) == before


def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(parsing, "LINE_BYTES", 100)
    write_records(path := tmp_path / "memory.jsonl", [entity("a"), entity("b", "x" * 100)])
    with pytest.raises(StoreError, match="Line 2"):
        leangraph.open(path).stats()


@pytest.mark.parametrize("written_before", [False, True])
def test_memory_leans_archive_is_taken_in_once_and_left_alone(tmp_path, written_before):
    write_records(path := tmp_path / "memory.jsonl", [entity("api", "current"), entity("db")])
    if written_before:
        leangraph.open(path).remember("earlier")
    (tmp_path / "archive").mkdir()
    (tmp_path / "archive" / "api.md").write_bytes(
        b"## overflow 2026-01-02 03:04:05 from `api`\r\n- 2025-11-20: left MySQL\r\n- current\r\n"
        b"## overflow 2026-01-02 03:04:05 from `db` (deleted 2026-02-01 00:00:00)\r\n"
        b"- of an earlier db\r\n"
    )
    before, graph = files_in(tmp_path / "archive"), leangraph.open(path)
    (fact,) = graph.facts(archived=True)
    assert (fact.entity, fact.text) == ("api", "2025-11-20: left MySQL")
    graph.forget(fact.id)
    assert leangraph.open(path).stats().archived == 0
    assert files_in(tmp_path / "archive") == before


PIECES = [
    A,
    B,
    *'\n\r{}[],:"\\\0',
    "\\ud83d",
    '"type":"entity"',
    '"name":',
    '"entities":',
    "=======",
    "1e999",
]
SCRAPS = st.sampled_from(
    [piece.encode() for piece in PIECES] + [b"\xff\xfe", A.encode("utf-16-le")]
)
KEYS = st.sampled_from(
    ["type", "name", "entityType", "observations", "from", "to", "relationType", "text", "entities"]
)
VALUES = st.recursive(
    st.sampled_from(["entity", "relation", "a", "\ud83d", "\0", 1, None, True]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
)


@settings(max_examples=200)
@given(
    st.lists(
        SCRAPS | st.binary(max_size=12) | VALUES.map(lambda v: json.dumps(v).encode() + b"\n"),
        max_size=10,
    )
)
def test_any_bytes_give_a_result_or_our_own_error_and_a_write_loses_no_fact(scraps):
    no_wait = mock.patch("leangraph._stores.jsonl.file_cache._MID_SAVE_SECONDS", 0)
    with tempfile.TemporaryDirectory() as folder, no_wait, suppress(LeangraphError):
        (path := Path(folder) / "memory.jsonl").write_bytes(b"".join(scraps))
        graph = leangraph.open(path)
        before = facts_of(graph)
        graph.search_entities("a café")
        graph.remember("new", entity="added")
        for name in before:
            graph.remember("new", entity=name)
        assert facts_of(leangraph.open(path)) == {
            name: [*before.get(name, []), "new"] for name in (*before, "added")
        }
        assert all(isinstance(record, dict) for record in read_records(path))


@pytest.mark.parametrize("name", ["broken-line.jsonl", "duplicate-names.jsonl", "bom-crlf.jsonl"])
def test_compact_is_the_remedy_that_doctor_names(name, tmp_path):
    graph = leangraph.open(shutil.copyfile(ODD / name, tmp_path / name))
    graph.compact()
    for reader in (graph, leangraph.open(graph.location)):
        assert reader.doctor().findings == ()


@pytest.mark.parametrize("purge_between", [False, True])
def test_unknown_keys_survive_a_rewrite_and_an_undone_delete(tmp_path, purge_between):
    relation = '{"type":"relation","from":"a","to":"a","relationType":"r","weight":0.8}'
    (path := tmp_path / "memory.jsonl").write_bytes(f'{A[:-1]},"w":1e999}}\n{relation}\n'.encode())
    before = path.read_bytes()
    revision = leangraph.open(path).delete_entity("a").revision
    graph = leangraph.open(path)
    if purge_between:
        graph.remember("unrelated", entity="other")
        graph.purge("other")
    with graph.transaction() as tx:
        tx.create_entity("brief", "t")
        tx.delete_entity("brief")
        tx.undo(revision)
    assert path.read_bytes() == before


def test_archived_text_in_another_encoding_is_left_out_with_a_warning(tmp_path):
    (tmp_path / "memory.jsonl").write_text(
        '{"type":"entity","name":"shop","entityType":"app","observations":["opens"]}\n'
    )
    (tmp_path / "archive").mkdir()
    (tmp_path / "archive" / "shop.md").write_bytes("- plain\n- caf\xe9\n".encode("cp1252"))
    graph = leangraph.open(tmp_path / "memory.jsonl")
    assert [fact.text for fact in graph.facts(archived=True)] == ["plain"]
    assert "archive/shop.md were left out" in graph.warnings()[0]


def test_a_write_that_fails_while_it_reads_says_that_nothing_was_written(tmp_path):
    (tmp_path / "memory.jsonl").mkdir()
    with pytest.raises(leangraph.StoreError, match=r"Cannot read .*[a-z]\.$") as caught:
        leangraph.open(tmp_path / "memory.jsonl").find_fact("shop", "opens")
    assert caught.value.write_report().endswith("Nothing was written.")


def test_an_entity_with_a_line_for_each_of_many_facts_keeps_them_in_order(tmp_path):
    texts = [f"port {n}" for n in range(5_000)]
    lines = [{**json.loads(A), "observations": [text, texts[0]], "seen": text} for text in texts]
    (path := tmp_path / "m.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in lines))
    with leangraph.open(path) as graph:
        graph.add_facts("a", ["last"])
    assert read_records(path) == [{**lines[0], "observations": [*texts, "last"]}]
