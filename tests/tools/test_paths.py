import json

import pytest

import leangraph
from leangraph.tools import Toolbox
from leangraph.tools._paths import hide_in_error, hide_in_message

SAMPLES = {"string": "deploy", "array": ["deploy"], "integer": 1}


@pytest.fixture
def toolbox():
    return Toolbox("graph,notes,engram,history", hide_paths=True)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "my private (folder)").mkdir()
    return folder


def everything_read(toolbox, graph, **extra):
    for tool in (tool for tool in toolbox.tools if tool.read_only):
        schema = tool.input_schema
        needed = {n: SAMPLES[schema["properties"][n]["type"]] for n in schema.get("required", ())}
        yield toolbox.call(graph, tool.name, {**needed, **extra}).text
    for resource in toolbox.resources:
        try:
            yield toolbox.read(graph, resource.uri)
        except leangraph.LeangraphError as error:
            yield str(error)


@pytest.mark.parametrize("name", ["memory.jsonl", "memory.db"])
@pytest.mark.parametrize("budget", [20, 30, 40, 400])
def test_no_answer_about_an_empty_memory_names_its_place(toolbox, folder, name, budget):
    with leangraph.open(folder / name) as graph:
        said = "\n".join(everything_read(toolbox, graph, max_tokens=budget))
        assert graph.location in Toolbox().call(graph, "read_graph").text
    assert "The memory at [hidden]" in said
    assert str(folder)[:6] not in said


@pytest.mark.parametrize("name", ["memory.jsonl", "memory.db"])
def test_no_error_names_the_place_but_the_log_does(toolbox, folder, name, caplog):
    with leangraph.open(folder / name, namespace="ann") as graph:
        folder.rmdir()
        folder.write_text("")
        failed = toolbox.call(graph, "memory_add", {"text": "deploys on Mondays"})
        said = "\n".join([failed.text, *everything_read(toolbox, graph)])
    assert failed.is_error
    assert failed.text.startswith("Cannot ")
    assert "private" not in said
    assert str(folder) in caplog.text


def test_a_warning_does_not_name_the_place(toolbox, folder):
    (folder / "memory.jsonl").write_bytes(b"SQLite format 3\0" + bytes(200))
    with leangraph.open(folder / "memory.jsonl") as graph:
        said = "\n".join(everything_read(toolbox, graph))
    assert "[hidden] is not a memory graph" in said
    assert "private" not in said


def test_stored_text_keeps_its_paths(toolbox, folder):
    with leangraph.open(folder / "memory.jsonl") as graph:
        graph.remember(text := f"Back up {graph.location} to /srv/backups", entity="ops")
        assert text in toolbox.call(graph, "open_nodes", {"names": ["ops"]}).text
        whole = json.loads(toolbox.read(graph, "memory://knowledge-graph"))
    assert whole["entities"][0]["observations"] == [text]


@pytest.mark.parametrize("path", ["/var/cache/m.onnx", r"C:\cache\m.onnx", "https://hub.example/m"])
def test_paths_outside_the_store_are_hidden_too(path):
    hidden = hide_in_message(f"Cannot load org/model: '{path}'.", ":memory:")
    assert hidden == "Cannot load org/model: '[hidden]'."


def test_a_database_drivers_words_are_not_passed_on():
    error = leangraph.StoreError('no route to "db.internal", port 5432', written=False)
    hidden = hide_in_error(error, "postgresql://app@db.internal/memory")
    assert "db.internal" not in hidden.write_report()
    assert hidden.written is False
