import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import leangraph
from leangraph._model import Change, now
from leangraph._stores.jsonl import JsonlStore, erasing
from tests.support.files import entity, facts_of, files_in, read_records, write_records

SECRET = "lives at 12 Quillfeather Lane"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.jsonl"


def files_with(text, path):
    files = files_in(path.parent).items()
    return [file.name for file, data in files if text.encode() in data.replace(b"\0", b"")]


def places_left_by_erasing(path, name, text):
    fact = leangraph.open(path).find_fact(name, text)
    with JsonlStore(path).write() as writer:
        places = writer.erase([fact])
        writer.record(Change(revision=writer.revision + 1, time=now(), agent="a", action="purge"))
    return places


@pytest.mark.parametrize("name", ["Dana", "Dana Reyes"])
@pytest.mark.parametrize("removed_by", ["hand", "forget"])
def test_text_that_was_stored_before_under_another_id_is_erased(path, name, removed_by):
    graph = leangraph.open(path)
    graph.create_entity("Dana", "person", ["prefers email", SECRET])
    graph.compact()
    if removed_by == "hand":
        write_records(path, [entity("Dana", "prefers email")])
    else:
        graph.forget(graph.find_fact("Dana", SECRET).id)
    graph.update_entity("Dana", new_name=name, type="customer")
    graph.prune_history(days=0)
    graph.remember(SECRET, entity=name)
    assert places_left_by_erasing(path, name, SECRET) == []
    assert files_with(SECRET, path) == []
    graph.restore_backup(graph.backups()[0])
    assert facts_of(graph) == {"Dana": ["prefers email"]}


def test_an_earlier_entity_of_the_same_name_is_erased_from_the_backups(path):
    graph = leangraph.open(path)
    graph.create_entity("Dana", "person", [SECRET])
    graph.compact()
    graph.delete_entity("Dana")
    graph.prune_history(days=0)
    graph.create_entity("Dana", "person", ["prefers email"])
    assert (graph.purge("Dana").remains, files_with("Dana", path)) == ((), [])


def test_another_entitys_copy_of_the_text_stays_in_the_backups(path):
    write_records(path, [entity("a", SECRET), entity("b", SECRET)])
    graph = leangraph.open(path)
    graph.compact()
    (place,) = graph.purge(graph.find_fact("a", SECRET).id).remains
    assert place.endswith("on b")
    graph.restore_backup(graph.backups()[0])
    assert facts_of(graph) == {"a": [], "b": [SECRET]}


def test_text_in_another_encoding_or_in_a_staged_file_is_erased(path):
    line = json.dumps(entity("a", SECRET)) + "\n"
    path.write_bytes(line.encode() + line.encode("utf-16-le"))
    graph = leangraph.open(path)
    graph.remember("other", entity="a")
    folder = Path(f"{path}.leangraph")
    (folder / "cache").mkdir(exist_ok=True)
    for name in ("staged-1", "cache/index", f"backups/{graph.backups()[0]}/staged-2"):
        (folder / name).write_text(SECRET)
    assert places_left_by_erasing(path, "a", SECRET) == []
    assert files_with(SECRET, path) == []


def test_text_that_belongs_to_another_program_is_named_and_left(path):
    write_records(path, [{**entity("a", SECRET), "summary": SECRET}])
    assert "memory.jsonl" in places_left_by_erasing(path, "a", SECRET)
    assert read_records(path) == [{**entity("a"), "summary": SECRET}]


def test_lines_that_cannot_be_searched_are_named(path):
    line = json.dumps(entity("a", "живёт в Москве"), ensure_ascii=False) + "\n"
    path.write_bytes(line.encode() + line.encode("cp1251"))
    places = places_left_by_erasing(path, "a", "живёт в Москве")
    assert any(place.startswith("memory.jsonl.unreadable (perhaps") for place in places)


@given(st.text("ab", max_size=12), st.lists(st.text("ab", min_size=3, max_size=6), max_size=6))
def test_many_texts_are_found_as_surely_as_a_few(data, texts):
    wanted = [text.encode() for text in (*texts, *(f"filler {n}" for n in range(200)))]
    assert erasing._contains_any(data.encode(), wanted) == any(text in data for text in texts)
