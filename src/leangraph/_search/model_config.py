"""How a sentence-transformers model wants its texts prefixed and its tokens pooled."""

import re
from collections.abc import Callable
from typing import Any

import attrs

from leangraph.errors import LeangraphError

POOLINGS: dict[str, Callable[[Any], Any]] = {
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
    "max": lambda tokens: tokens.max(axis=0),
    "mean": lambda tokens: tokens.mean(axis=0),
}
# The E5 models give their prefixes only in their README, and ONNX copies of BGE lack its config.
_E5 = re.compile(r"\be5-(small|base|large)(?!.*instruct)[^/\\]*$", re.IGNORECASE)
_BGE = re.compile(r"\bbge-(small|base|large|m3)[^/\\]*$", re.IGNORECASE)


@attrs.frozen(kw_only=True)
class ModelConfig:
    pooling: str = "mean"
    pools_prefix: bool = True
    query_prefix: str = ""
    document_prefix: str = ""


def read_config(name: str, read: Callable[[str], Any], *, is_pooled: bool) -> ModelConfig:
    """`read` gives the content of one of the model's JSON files, or `None` if it lacks the file."""
    modules = {m["type"].rpartition(".")[2]: m["path"] for m in read("modules.json") or ()}
    pooling = read(f"{modules.get('Pooling', '1_Pooling')}/config.json") or {}
    stated = pooling.get("pooling_mode") or [
        re.sub(r"^pooling_mode_|_tokens?$", "", key)
        for key, is_on in pooling.items()
        if key.startswith("pooling_mode_") and is_on
    ]
    mode = stated if isinstance(stated, str) else "+".join(stated)
    mode = mode or ("cls" if _BGE.search(name) else "mean")
    unknown = {mode} - POOLINGS.keys() | modules.keys() - {"Transformer", "Pooling", "Normalize"}
    if unknown and not is_pooled:
        raise LeangraphError(
            f"it pools its tokens with {', '.join(sorted(unknown))}, which LocalEmbedder lacks. "
            "Use an ONNX export that has the output sentence_embedding."
        )
    settings = read("config_sentence_transformers.json") or {}
    prompts = {key: text for key, text in (settings.get("prompts") or {}).items() if text}
    if not prompts and _E5.search(name):
        prompts = {"query": "query: ", "passage": "passage: "}
    default = prompts.get(settings.get("default_prompt_name"), "")
    documents = (prompts[key] for key in ("document", "passage", "corpus") if key in prompts)
    return ModelConfig(
        pooling=mode,
        pools_prefix=pooling.get("include_prompt", True),
        query_prefix=prompts.get("query", default),
        document_prefix=next(documents, default),
    )
