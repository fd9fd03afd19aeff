"""`help` on a real graph explains each method."""

import inspect
import pydoc

import pytest

import leangraph
from leangraph import Graph
from leangraph.integrations import AsyncGraph

MEMBERS = [name for name in vars(Graph) if not name.startswith("_")]


def test_help_shows_the_arguments_and_errors():
    graph = leangraph.open(":memory:")
    for method in (graph.remember, AsyncGraph(graph).remember):
        shown = pydoc.render_doc(method, renderer=pydoc.plaintext)
        assert all(part in shown for part in ("importance: int = 3", "From 1 to 5", "InputError"))


@pytest.mark.parametrize("name", MEMBERS)
def test_every_member_is_documented_with_all_its_arguments(name):
    member = getattr(type(leangraph.open(":memory:")), name)
    assert (doc := inspect.getdoc(member))
    assert getattr(AsyncGraph, name).__doc__
    arguments = list(inspect.signature(member).parameters)[1:] if callable(member) else []
    assert [argument for argument in arguments if f"{argument}: " not in doc] == []


@pytest.mark.parametrize("method", ["remember", "recall", "context"])
def test_a_wrong_arguments_error_names_the_method_that_was_called(method):
    with pytest.raises(
        TypeError, match=rf"\.{method}\(\) got an unexpected keyword argument 'tpye'"
    ):
        getattr(leangraph.open(":memory:"), method)("text", tpye="x")
