"""Finds the namespace of a LangChain or LangGraph run."""

from contextlib import suppress

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.runtime import get_runtime

from leangraph.errors import InputError
from leangraph.integrations._access import Access, Memory


def access_to(memory: Memory, *, items: bool = False) -> Access:
    return Access(
        memory,
        'Invoke with config={"configurable": {"{key}": …}}, or with a context that has {key}.',
        items=items,
    )


def namespace_of(access: Access, config: RunnableConfig | None = None) -> object:
    """From the config or the runtime context. The model can write to neither."""
    if (key := access.key) is None:
        return None
    configured = ensure_config(config).get("configurable", {}).get(key)
    context: object = None
    # Outside a graph's run there is no runtime, and LangGraph has several ways to say so.
    with suppress(RuntimeError, KeyError):
        context = getattr(get_runtime(), "context", None)
    given = access.named_by(context)
    if None not in (configured, given) and str(configured) != str(given):
        raise InputError(f"The run's config and its context differ on {key}. Set it in one.")
    return configured if given is None else given
