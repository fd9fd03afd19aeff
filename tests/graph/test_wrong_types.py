"""An argument of the wrong type is an InputError on every public method."""

import inspect
import io
from collections.abc import Iterator

import pytest

import leangraph
from leangraph import Graph, InputError
from leangraph.integrations import FunctionTools, Namespaces
from leangraph.tools import Toolbox

METHODS = [n for n, m in vars(Graph).items() if not n.startswith("_") and inspect.isfunction(m)]
# No argument takes the first two. The others may be right for some, and must never crash one.
ALWAYS_WRONG = [object(), 1.5j]
SOMETIMES_WRONG = [None, 3, True, "x", b"x", [], [3], [[]], {"a": object()}]


def wrong_calls(make, valid):
    """The calls with one wrong argument that are not refused in the right way."""
    function = make()
    for name, parameter in inspect.signature(function).parameters.items():
        for wrong in (*ALWAYS_WRONG, *SOMETIMES_WRONG):
            arguments = inspect.signature(function).bind_partial()
            for other, declared in arguments.signature.parameters.items():
                if other == name or declared.default is declared.empty:
                    value = wrong if other == name else valid[other]
                    is_rest = declared.kind is declared.VAR_POSITIONAL
                    arguments.arguments[other] = (value,) if is_rest else value
            try:
                answer = make()(*arguments.args, **arguments.kwargs)
                list(answer) if isinstance(answer, Iterator) else None
                refused = False
            except leangraph.LeangraphError as error:
                refused = isinstance(error, InputError)
            except Exception as error:
                yield f"{name}={wrong!r}: {error!r}"
                continue
            # Any value has a truth, and a flag has always been read that way.
            if wrong in ALWAYS_WRONG and not refused and parameter.annotation is not bool:
                yield f"{name}={wrong!r} is not an InputError"


@pytest.mark.parametrize("method", METHODS)
def test_a_graphs_methods_refuse_wrong_types(method, tmp_path):
    graph = leangraph.open(":memory:")
    one, two = (graph.remember(f"fact on {name}", entity=name).fact.id for name in "ab")

    def on_a_copy():
        copy = leangraph.open(":memory:", root=tmp_path)
        copy.load(graph.records())
        return getattr(copy, method)

    ends = ("a", "b") if "entit" in method else (one, two)
    valid = {
        **dict.fromkeys(("text", "texts", "query"), "fact on a"),
        **dict.fromkeys(("entity", "name", "names", "subject"), "a"),
        **dict.fromkeys(("object", "into"), "b"),
        **dict.fromkeys(("revision", "when", "days"), 1),
        "source": ends[0],
        "target": ends[1],
        "fact_id": one,
        "type": "t",
        "conflict": None,
        "keep": 0,
        "to": "personal",
        "fact_ids": [one, two] if method == "merge" else one,
        "session": graph.session,
        "records": [],
        "messages": [{"role": "user", "content": "hi"}],
        "model": lambda prompt: "{}",
    }
    assert list(wrong_calls(on_a_copy, valid)) == []


def functions():
    graph = leangraph.open(":memory:")
    tools, users = FunctionTools(graph), Namespaces(":memory:")
    return [
        *(leangraph.open, leangraph.copy, leangraph.export_to, leangraph.import_from),
        *(leangraph.estimate_tokens, leangraph.Limits, leangraph.HybridSearcher),
        *(Namespaces, users.export, users.erase),
        *(FunctionTools, tools.run, tools.prepare, Toolbox),
    ]


@pytest.mark.parametrize("function", functions(), ids=lambda function: function.__qualname__)
def test_the_other_public_functions_refuse_wrong_types(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with leangraph.open("source.jsonl") as graph:
        graph.remember("a fact")
        leangraph.export_to(graph, "export.jsonl")
        valid = {
            "location": ":memory:",
            "source": "source.jsonl",
            "target": ":memory:",
            "graph": graph,
            "memory": graph,
            "file": io.BytesIO(),
            "files": "export.jsonl",
            "text": "a",
            "namespace": "a",
            "messages": [],
            "call": {"name": "read_graph"},
            "embedder": lambda texts: [[1.0] for _ in texts],
        }
        assert list(wrong_calls(lambda: function, valid)) == []
