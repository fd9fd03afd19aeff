"""A sentence-transformers model on ONNX Runtime, without torch."""

import hashlib
import json
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from leangraph._extras import require
from leangraph._search.model_config import POOLINGS, ModelConfig, read_config
from leangraph.errors import LeangraphError

_DEFAULT = "Xenova/all-MiniLM-L6-v2"
# Pinned, because cached vectors and the thresholds for similarity belong to these weights.
_REVISIONS = {_DEFAULT: "751bff37182d3f1213fa05d7196b954e230abad9"}
# Where publishers put a model's ONNX export, with the small int8 forms first.
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENS = 256
_POOLED = "sentence_embedding"


class LocalEmbedder:
    """Embeds text on this machine. It needs the extra `semantic`.

    Args:
        model: A Hugging Face repository, downloaded on first use, or a folder. Either holds
            `tokenizer.json`, and `model_quantized.onnx` or `model.onnx` beside it or in `onnx/`.
            The default, all-MiniLM-L6-v2, takes 23 MB and knows only English.
        download: Whether a model that is not on this machine may be downloaded when first used.

    Attributes:
        fingerprint: Once the model is loaded, this tells it from others that had its name.
    """

    def __init__(self, model: str | Path | None = None, *, download: bool = True) -> None:
        model = model or _DEFAULT
        # Cached vectors are filed under the name, so it must mean one folder from anywhere.
        folder = Path(os.path.expanduser(model))  # noqa: PTH111 (Path's raises for "~unknown")
        self.name = str(folder.resolve() if folder.is_dir() else model)
        self.fingerprint = ""
        self._config = ModelConfig()
        self._download = download
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None

    def fetch(self) -> None:
        """Download the model now, with a progress bar, unless it is here already."""
        self._download = True
        self._load()

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """The vectors of texts that are to be found."""
        self._load()
        # One at a time: in a batch, int8 scaling would make a vector depend on its companions.
        return [self._vector(self._config.document_prefix, text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        """The vector of a question, to which some models give another prefix."""
        self._load()
        if self._config.query_prefix == self._config.document_prefix:
            return self.embed([text])[0]
        return self._vector(self._config.query_prefix, text)

    def _vector(self, prefix: str, text: str) -> list[float]:
        tokenizer, session = self._load()
        import numpy as np

        def tokens(text: str) -> list[int]:
            return list(tokenizer.encode(text, padding=None, truncation=None).ids)

        ids = tokens(prefix + text[: 16 * _TOKENS])
        row = np.array([ids if len(ids) <= _TOKENS else ids[: _TOKENS - 1] + ids[-1:]], np.int64)
        given = {"input_ids": row, "attention_mask": row * 0 + 1, "token_type_ids": row * 0}
        inputs = {i.name: given[i.name] for i in session.get_inputs()}
        [states] = session.run([_output(session).name], inputs)[0]
        if states.ndim == 2:
            # The prefix's own tokens end with a separator, which the whole text has at its end.
            start = len(tokens(prefix)) - 1 if prefix and not self._config.pools_prefix else 0
            states = POOLINGS[self._config.pooling](states[start:])
        return list(states.tolist())

    def _load(self) -> tuple[Any, Any]:
        with self._lock:
            if self._loaded is None:
                require("semantic", "huggingface_hub", "numpy", "onnxruntime", "tokenizers")
                try:
                    self._loaded = self._read_model()
                except Exception as error:  # Each of the three libraries has errors of its own.
                    reason = str(error).strip().partition("\n")[0][:200]
                    raise LeangraphError(f"Cannot load the model {self.name}: {reason}") from error
            return self._loaded

    def _read_model(self) -> tuple[Any, Any]:
        # Both libraries read these as they are imported.
        os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        vocabulary, weights = Path(self._file("tokenizer.json")), Path(self._file(*_WEIGHTS))
        tokenizer = Tokenizer.from_file(str(vocabulary)).compile()
        session = onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
        if self.name not in _REVISIONS:
            folder, output = vocabulary.parent, _output(session)
            is_pooled = output.name == _POOLED or len(output.shape) == 2
            self._config = read_config(
                self.name, lambda name: self._json(folder, name), is_pooled=is_pooled
            )
            # A large export keeps its numbers in a second file, such as model.onnx_data.
            files = [vocabulary, *sorted(weights.parent.glob(f"{weights.name}*"))]
            parts = [self._config, *map(_content_id, files)]
            self.fingerprint = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
        return tokenizer, session

    def _json(self, folder: Path, name: str) -> Any:
        """The content of a file that a model need not have, or `None`."""
        path = folder / name
        # Hugging Face's cache notes the files that a revision lacks, so each is asked for once.
        absent = folder.parent.parent / ".no_exist" / folder.name / name
        if self._download and not (Path(self.name).is_dir() or path.exists() or absent.exists()):
            from huggingface_hub import hf_hub_download
            from huggingface_hub.errors import EntryNotFoundError

            with suppress(EntryNotFoundError):
                hf_hub_download(self.name, name, revision=folder.name)
        return json.loads(path.read_bytes()) if path.exists() else None

    def _file(self, *names: str) -> str:
        """The path of the first of these files that the model has."""
        missing = f"it has no {' or '.join(names)}."
        if (folder := Path(self.name)).is_dir():
            if path := next((folder / name for name in names if (folder / name).is_file()), None):
                return str(path)
            raise LeangraphError(missing)
        if folder.is_absolute() or self.name.startswith((".", "~")):
            raise LeangraphError("there is no such folder.")
        # Once the model is here, nothing goes to the network again.
        revision = _REVISIONS.get(self.name)
        for name in names:
            if kept := _downloaded(self.name, name, revision):
                return kept
        if not self._download:
            raise LeangraphError("it has not been downloaded. `leangraph setup` fetches it.")
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import RemoteEntryNotFoundError

        for name in names:
            with suppress(RemoteEntryNotFoundError):
                return hf_hub_download(self.name, name, revision=revision)
        raise LeangraphError(missing)


def _output(session: Any) -> Any:
    """Some exports have pooled the tokens already."""
    outputs = session.get_outputs()
    return next((output for output in outputs if output.name == _POOLED), outputs[0])


def _content_id(path: Path) -> str:
    # Hugging Face's cache names each file by its hash, which spares reading it.
    if (real := path.resolve()).parent.name == "blobs":
        return real.name
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _downloaded(model: str, name: str, revision: str | None) -> str | None:
    """A file in Hugging Face's cache, found by the cache's documented layout.

    The library's own look-up imports its HTTP client, which takes longer than loading the model.
    """
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{model.replace('/', '--')}")
    with suppress(OSError):
        path = folder / "snapshots" / (revision or (folder / "refs" / "main").read_text()) / name
        return str(path) if path.is_file() else None
    return None
