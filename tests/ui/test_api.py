import shutil

import pytest

import leangraph
from leangraph._ui import outline
from leangraph.tools import Toolbox
from tests.support import DATA
from tests.ui.driving import texts


def read(api, path, **query):
    return api.get(f"/api/{path}", params=query).raise_for_status().json()


def edit(api, action, **body):
    return api.post(f"/api/edit/{action}", json=body)


def as_seen(api, entity="api"):
    fact = read(api, "entity", name=entity)["facts"][-1]
    return {"id": fact["id"], "seen": fact["stamp"]}


def test_the_graph_holds_only_what_is_in_force(api, graph):
    old = graph.find_fact("api", "port 8080")
    new = graph.remember("Listens on port 9090", replaces=old.id).fact
    graph.link(new.id, "supports", graph.find_fact("db", "Holds the orders").id)
    graph.archive(graph.find_fact("worker", "the receipts").id)
    drawing = read(api, "graph")
    counts = {e["name"]: (e["facts"], e["relations"]) for e in drawing["entities"]}
    assert counts == {"api": (2, 1), "worker": (0, 1), "db": (1, 2)}
    assert drawing["links"] == [{"subject": "api", "type": "supports", "object": "db"}]


def test_facts_are_counted_by_the_store_when_there_are_too_many_to_read(api, monkeypatch):
    whole = read(api, "graph")
    monkeypatch.setattr(outline, "_FACTS_STREAMED", 2)
    assert read(api, "graph") == whole


def test_a_large_graph_opens_on_its_hubs_and_expands_without_reading_facts(api, monkeypatch):
    monkeypatch.setattr(outline, "DRAWN", 2)
    monkeypatch.setattr(outline, "_OVERVIEW", 1)
    overview = read(api, "graph")
    assert overview["partial"]
    assert [(e["name"], e["facts"], e["relations"]) for e in overview["entities"]] == [("db", 1, 2)]
    monkeypatch.undo()
    part = api.post("/api/graph", json={"names": ["gone"], "expand": "api"}).json()
    assert {entity["name"] for entity in part["entities"]} == {"api", "db"}
    assert part["relations"] == [{"subject": "api", "type": "writes", "object": "db"}]


@pytest.mark.parametrize("tool", ["recall", "search_nodes"])
def test_the_preview_is_exactly_an_agents_text(api, graph, tool):
    for number in range(12):
        stops = " ".join(f"stop{number}x{stop}" for stop in range(20))
        graph.remember(f"Receipts go to {stops}", entity=f"depot-{number}")
    preview = read(api, "answer", query="receipts", tool=tool)
    text = Toolbox().call(graph, tool, {"query": "receipts"}).text
    assert "more" in text
    assert preview == {"text": text, "tokens": leangraph.estimate_tokens(text)}


def test_a_preview_does_not_change_the_ranking(api, graph):
    before = graph.recall("receipts").hits[0].signals.keys()
    read(api, "answer", query="receipts")
    assert graph.recall("receipts").hits[0].signals.keys() == before
    Toolbox().call(graph, "recall", {"query": "receipts"})
    assert graph.recall("receipts").hits[0].signals.keys() != before


def test_an_edit_is_one_change_by_ui(api, graph):
    outcome = edit(api, "update_fact", **as_seen(api), text="Listens on port 81").json()
    change = graph.history().changes[0]
    assert (change.revision, change.agent, change.action) == (outcome["revision"], "ui", "update")


def test_a_refusal_is_the_graphs_own_message(api, graph):
    fact = as_seen(api)
    with pytest.raises(leangraph.InputError) as refusal:
        graph.update(fact["id"], text="x" * 301)
    response = edit(api, "update_fact", **fact, text="x" * 301)
    assert (response.status_code, response.json()) == (400, {"error": str(refusal.value)})


@pytest.mark.parametrize("action", ["update_fact", "archive", "restore", "forget"])
def test_an_edit_to_a_fact_that_changed_meanwhile_is_a_conflict(api, graph, action):
    fact = as_seen(api)
    revision = graph.update(fact["id"], tags=["ports"]).revision
    response = edit(api, action, **fact)
    assert (response.status_code, response.json()["current"]["tags"]) == (409, ["ports"])
    assert graph.revision == revision


def test_a_new_fact_stops_a_delete_but_not_a_rename(api, graph):
    view = read(api, "entity", name="api")
    graph.remember("Has a health check", entity="api")
    assert edit(api, "delete_entity", name="api", seen=view["stamp"]).status_code == 409
    edit(api, "update_entity", name="api", seen=view["entity"]["stamp"], new_name="gateway")
    assert len(texts(graph, "gateway")) == 3


def test_a_retype_does_not_overwrite_an_agents(api, graph):
    seen = read(api, "entity", name="api")["entity"]["stamp"]
    graph.update_entity("api", type="gateway")
    assert edit(api, "update_entity", name="api", seen=seen, type="app").status_code == 409
    assert graph.entity("api").type == "gateway"


def test_a_new_fact_does_not_bring_back_a_deleted_entity(api, graph):
    entity = graph.entity("api")
    graph.delete_entity("api")
    assert edit(api, "add_fact", entity="api", entity_id=entity.id, text="Hi").status_code == 409
    assert graph.entity("api") is None


def test_a_relation_is_replaced_whole_or_not_at_all(api, graph):
    change = {"old": ["api", "writes", "db"], "subject": "api", "type": "reads"}
    assert edit(api, "replace_relation", **change, object="nowhere").status_code == 404
    assert edit(api, "replace_relation", **change, object="db").status_code == 200
    assert edit(api, "replace_relation", **change, object="db").status_code == 409
    assert [step.edge.type for step in graph.related("api")] == ["reads"]


def test_creating_a_taken_name_is_a_conflict(api):
    response = edit(api, "create_entity", name="api", type="app", facts=["Another"])
    assert (response.status_code, "exists" in response.json()["error"]) == (409, True)


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("edit/undo", b"{", "JSON object"),
        ("edit/undo", b"[]", "JSON object"),
        ("edit/undo", b"{}", "revision"),
        ("edit/undo", b'{"revision": "one"}', "whole number"),
        ("edit/relate", b'{"subject": 1, "type": "a", "object": null}', "must be text"),
        ("edit/create_entity", b'{"name": "a", "type": "b", "colour": 1}', "colour"),
        ("edit/create_entity", b'{"name": "a", "type": "b", "\\ud83d": 1}', "unexpected"),
        ("graph", b'{"names": "api"}', "list"),
        ("entity?name=api&limit=many", None, "limit"),
        ("entity?name=api&limit=0", None, "limit"),
        ("answer?query=a&tool=forget", None, "recall or search_nodes"),
    ],
)
def test_a_malformed_request_gets_its_cause(connect, shop, path, body, cause):
    response = connect(shop).request("POST" if body else "GET", f"/api/{path}", content=body)
    assert response.status_code == 400
    assert cause in response.json()["error"]
    assert shop.revision == 1


@pytest.mark.parametrize("path", sorted(DATA.glob("odd-files/*.jsonl")), ids=lambda path: path.stem)
def test_an_odd_file_can_be_shown_in_full(connect, tmp_path, path):
    with leangraph.open(shutil.copy(path, tmp_path)) as graph:
        api = connect(graph)
        views = [read(api, "entity", name=e["name"]) for e in read(api, "graph")["entities"]]
        assert sum(len(view["facts"]) for view in views) == graph.stats().facts
        checks = read(api, "health")["checks"]
        assert sum(check["total"] for check in checks) == len(graph.doctor().findings)


def test_a_programs_record_can_be_pinned_but_not_reworded(api, graph):
    graph.remember("food: pizza", entity="api", metadata={"item": {"food": "pizza"}})
    refused = edit(api, "update_fact", **as_seen(api), text="food: sushi")
    assert (refused.status_code, "program" in refused.text) == (400, True)
    edit(api, "update_fact", **as_seen(api), text="food: pizza", pinned=True).raise_for_status()
    assert graph.find_fact("api", "food: pizza").pinned


@pytest.mark.parametrize("toolset", ["agent", "graph", "reference", "notes", "engram"])
def test_every_toolsets_searches_can_be_previewed(api, graph, toolset):
    for tool in read(api, "stats")["tools"][toolset]:
        text = read(api, "answer", query="receipts", toolset=toolset, tool=tool)["text"]
        assert "Sends the receipts" in text
        assert text == Toolbox(toolset).call(graph, tool, {"query": "receipts"}).text


def test_the_list_pages_through_exactly_the_project_and_state_asked_for(api, graph):
    with graph.transaction() as tx:
        for number in range(12):
            scope = "project:web" if number < 5 else "global"
            old = tx.remember(f"Old {number}", scope=scope).fact
            tx.remember(f"New {number}", scope=scope, replaces=old.id)
    for query, expected, total in [
        ({"scope": "project:web"}, ["New 3", "New 2"], 5),
        ({"state": "superseded"}, ["Old 10", "Old 9"], 12),
        ({"scope": "project:web", "state": "superseded"}, ["Old 3", "Old 2"], 5),
        ({"scope": "project:web", "text": "new"}, ["New 3", "New 2"], 5),
        ({"scope": "project:none"}, [], 0),
    ]:
        page = read(api, "facts", offset=1, limit=2, **query)
        assert ([fact["text"] for fact in page["facts"]], page["total"]) == (expected, total)


def test_an_edit_of_many_facts_writes_nothing_if_one_changed_meanwhile(api, graph):
    seen = {fact["id"]: fact["stamp"] for fact in read(api, "facts")["facts"]}
    revision = graph.update(next(iter(seen)), pinned=True).revision
    assert edit(api, "forget_facts", seen=seen).status_code == 409
    assert graph.revision == revision


def test_a_conversation_that_went_on_since_the_warning_is_not_undone(api, graph):
    agent = graph.using(session="chat")
    agent.remember("First")
    seen = read(api, "reversal", session="chat")["revision"]
    revision = agent.remember("Second").revision
    assert edit(api, "undo_session", session="chat", seen=seen).status_code == 409
    assert graph.revision == revision


def test_the_pages_edits_are_not_part_of_an_agents_session(api, graph):
    edit(api, "archive", **as_seen(api))
    assert graph.history().changes[0].session != graph.session


def test_a_citation_that_cannot_be_kept_is_refused(api, graph):
    response = edit(api, "update_fact", **as_seen(api), cites=["app.py:1"])
    assert (response.status_code, "project's folder" in response.text) == (400, True)
    assert read(api, "review/stale")["checked"] is False


def test_opening_a_very_large_graph_does_not_read_all_its_entities(api, graph, monkeypatch):
    monkeypatch.setattr(outline, "DRAWN", 2)
    monkeypatch.setattr(outline, "_RANKED", 4)
    asked, records = [], outline._records
    monkeypatch.setattr(outline, "_records", lambda g, name: asked.append(name) or records(g, name))
    overview = read(api, "graph")
    assert overview["partial"]
    assert {entity["name"] for entity in overview["entities"]} >= set(asked) != set()
