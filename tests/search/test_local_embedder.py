import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import leangraph
from leangraph import LeangraphError, LocalEmbedder
from leangraph._search.embedders import AnyEmbedder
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


def configured(folder, files, pooling, prompts=None):
    (lay_out(folder, files) / "1_Pooling").mkdir(exist_ok=True)
    (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": prompts}))
    return LocalEmbedder(folder)


def test_a_models_pooling_is_followed_or_refused(files, tmp_path):
    tokenizer, session = LocalEmbedder()._load()
    ids = list(tokenizer.encode("lunch", padding=None, truncation=None).ids)
    given = {"input_ids": [ids], "attention_mask": [[1] * 3], "token_type_ids": [[0] * 3]}
    [tokens] = session.run(None, given)[0]
    for pooling, wanted in (
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, tokens[0]),
        ({"pooling_mode_max_tokens": True}, tokens.max(axis=0)),
        ({"pooling_mode": "lasttoken"}, tokens[-1]),
    ):
        assert configured(tmp_path, files, pooling).embed(["lunch"]) == [wanted.tolist()]
    with pytest.raises(LeangraphError, match="pools its tokens with weightedmean"):
        configured(tmp_path, files, {"pooling_mode_weightedmean_tokens": True}).fetch()


@pytest.mark.parametrize(
    ("name", "prompts"),
    [("e5-small-v2", {}), ("own", {"query": "query: ", "document": "passage: "})],
)
def test_questions_and_facts_get_the_models_prefixes(files, tmp_path, name, prompts):
    embedder, plain = AnyEmbedder(configured(tmp_path / name, files, {}, prompts)), LocalEmbedder()
    found = [embedder.query("lunch"), *embedder.documents(["lunch"])]
    assert found == AnyEmbedder(plain).documents(["query: lunch", "passage: lunch"])


def test_a_model_that_changes_in_its_folder_gets_vectors_of_its_own(files, tmp_path):
    def identity():
        return AnyEmbedder(LocalEmbedder(tmp_path)).identify()

    lay_out(tmp_path, files)
    first, again = identity(), identity()
    weights = bytearray(files[1].read_bytes())
    weights[len(weights) // 2] ^= 1
    (tmp_path / "onnx/model.onnx").write_bytes(weights)
    retrained = identity()
    configured(tmp_path, files, {"pooling_mode": "cls"})
    assert first == again
    assert len({first, retrained, identity()}) == 3


def test_telemetry_is_off_before_the_libraries_are_imported(files, tmp_path):
    script = """
import os, sys, leangraph
variables = {"onnxruntime": "ORT_DISABLE_TELEMETRY", "huggingface_hub": "HF_HUB_DISABLE_TELEMETRY"}
for variable in variables.values():
    os.environ.pop(variable, None)
def check(event, arguments):
    if event == "import" and (variable := variables.get(arguments[0].partition(".")[0])):
        assert os.environ.get(variable) == "1", variable
sys.addaudithook(check)
leangraph.LocalEmbedder().fetch()
print(sys.modules["huggingface_hub.constants"].HF_HUB_DISABLE_TELEMETRY)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "True"
