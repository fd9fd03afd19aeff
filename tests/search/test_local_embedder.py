from pathlib import Path

import pytest

from leangraph import LeangraphError, LocalEmbedder
from tests.support import unavailable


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
