import asyncio
import json
import os
import subprocess
from pathlib import Path

import pytest

import leangraph
from leangraph import LeangraphError, LocalEmbedder
from tests.support import program, unavailable
from tests.support.mcp import call, connect


@pytest.fixture(scope="module")
def files():
    """The default model's tokenizer and weights, to lay out as other models are."""
    try:
        (embedder := LocalEmbedder()).fetch()
    except LeangraphError as error:
        unavailable(f"needs the embedding model: {error}")
    return [Path(embedder._file(name)) for name in ("tokenizer.json", "onnx/model_quantized.onnx")]


def lay_out(folder, files, weights="onnx/model.onnx"):
    for name, source in zip(("tokenizer.json", weights), files, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source.read_bytes())
    return folder


@pytest.mark.parametrize("weights", ["onnx/model.onnx", "model.onnx"])
def test_a_folder_may_hold_any_usual_export(files, tmp_path, weights):
    embedder = LocalEmbedder(lay_out(tmp_path, files, weights))
    assert embedder.embed(["lunch"]) == LocalEmbedder().embed(["lunch"])


def test_a_relative_folder_is_named_in_full_so_that_two_do_not_share_vectors(tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    monkeypatch.chdir(tmp_path)
    assert LocalEmbedder("model").name == str((tmp_path / "model").resolve())


def test_the_error_names_what_a_model_lacks(files, tmp_path):
    with pytest.raises(LeangraphError, match="no such folder"):
        LocalEmbedder(tmp_path / "absent").fetch()
    with pytest.raises(LeangraphError, match=r"it has no .*model\.onnx"):
        LocalEmbedder(lay_out(tmp_path, files, "model.safetensors")).fetch()


def test_the_command_line_and_the_hook_use_the_model_that_they_are_given(files, tmp_path):
    fact, store = "Lunch is served at noon", tmp_path / "memory.jsonl"
    with leangraph.open(store) as graph:
        graph.remember(fact)
    model = str(lay_out(tmp_path / "model", files))

    def run(*arguments, event=None, **variables):
        # The default model is not under this home, so only the given one can find the fact.
        homes = dict.fromkeys(("HOME", "USERPROFILE", "HF_HOME", "XDG_STATE_HOME"), str(tmp_path))
        return subprocess.run(
            [program("leangraph"), *arguments, "--store", store],
            env={**os.environ, **homes, "HF_HUB_OFFLINE": "1", **variables},
            input=json.dumps(event),
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
        ).stdout

    prompt = "when do we eat our midday meal?"
    assert fact in run("recall", prompt, "--embedding-model", model)
    event = {"hook_event_name": "UserPromptSubmit", "prompt": prompt}
    assert fact not in run("hook", "codex", "--semantic", event=event)
    assert fact in run("hook", "codex", "--semantic", event=event, LEANGRAPH_EMBEDDING_MODEL=model)


async def test_the_server_says_when_the_model_that_it_was_given_cannot_be_loaded(tmp_path):
    options = ("--embedding-model", str(tmp_path / "absent"))
    async with connect(tmp_path / "memory.jsonl", *options) as client, asyncio.timeout(60):
        while "no such folder" not in await call(client, "search_nodes", query="lunch"):
            await asyncio.sleep(0.05)
