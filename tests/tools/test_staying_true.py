import re

import pytest

import leangraph
from leangraph.tools import Toolbox


@pytest.fixture
def graph(tmp_path):
    (tmp_path / "app.py").write_text("TIMEOUT = 30\n")
    graph = leangraph.open(":memory:", root=tmp_path)
    graph.create_entity("api", "service")
    return graph


def call(graph, toolset, tool, arguments):
    reply = Toolbox(toolset).call(graph, tool, arguments)
    assert not reply.is_error, reply.text
    return reply.text


def save(graph, toolset, text, **more):
    addition = {"entityName": "api", "contents": [text], **more}
    tool, arguments = {
        "graph": ("add_observations", {"observations": [addition]}),
        "notes": ("remember", {"content": text, **more}),
        "engram": ("memory_add", {"text": text, **more}),
    }[toolset]
    return call(graph, toolset, tool, arguments)


pytestmark = pytest.mark.parametrize("toolset", ["graph", "notes", "engram"])


def test_when_is_stored_and_changed(graph, toolset):
    save(graph, toolset, "Use pnpm", when="adding a dependency")
    (fact,) = graph.facts()
    assert fact.when == "adding a dependency"
    tool, arguments = {
        "graph": (
            "replace_observation",
            {"entityName": "api", "old": fact.text, "text": fact.text},
        ),
        "notes": ("update_memory", {"id": fact.id}),
        "engram": ("memory_update", {"id": fact.id}),
    }[toolset]
    for given in ("upgrading", ""):
        call(graph, toolset, tool, {**arguments, "when": given})
        assert graph.get(fact.id).when == "upgrading"


def test_a_citation_a_key_and_an_expiry_are_stored_and_cleared(graph, toolset):
    save(graph, toolset, "TIMEOUT is 30 seconds", cites=["app.py:1"], key="t", expires_at="7d")
    (fact,) = graph.facts()
    assert (fact.cites[0].text, fact.fact_key, bool(fact.expires_at)) == ("TIMEOUT = 30", "t", True)
    tool, arguments = {
        "graph": ("replace_observation", {"entityName": "api", "old": fact.text, "text": "Slow"}),
        "notes": ("update_memory", {"id": fact.id}),
        "engram": ("memory_update", {"id": fact.id}),
    }[toolset]
    call(graph, toolset, tool, {**arguments, "clear": ["cites", "key", "expires_at"]})
    fact = graph.get(fact.id)
    assert (fact.cites, fact.fact_key, fact.expires_at) == ((), None, None)


def test_a_key_supersedes(graph, toolset):
    for city in ("Lisbon", "Porto"):
        save(graph, toolset, f"Is hosted in {city}", key="city")
    assert [fact.text for fact in graph.facts()] == ["Is hosted in Porto"]


def test_a_hint_names_the_older_fact_once_and_changes_nothing(graph, toolset):
    old = 'The "billing" service listens on port 8080' + ", behind the proxy" * 8
    fact = graph.remember(old, entity="billing").fact
    answer = save(graph, toolset, new := old.replace("8080", "8443"))
    assert (answer.count("8080"), f"{fact.id} on billing" in answer) == (1, True)
    assert [fact.text for fact in graph.facts()] == [new, old]


def test_a_read_keeps_to_a_period(graph, toolset):
    for day in ("01", "10", "20"):
        graph.remember(f"Deployed build {day}", occurred_at=f"2025-03-{day}")
    tool = "memory_search" if toolset == "engram" else "recall"
    period = {"query": "deployed", "since": "2025-03-02", "until": "2025-03-10"}
    assert re.findall(r"build (\d+)", call(graph, toolset, tool, period)) == ["10"]
