from datetime import UTC, datetime

import pytest

import leangraph
from leangraph._graph import selecting
from leangraph._project.identity import Project
from leangraph._ui import listing

TEXTS = [
    "Deploys with parseHTTPResponse on v1.20.3",
    "Die Straße heißt Großc++",
    "Café ﬁles in C# and İstanbul",
    f"The digest is {'a' * 70}needle",
    "東京のserver room",
    "Launched on 1999-05-05",
]


@pytest.fixture
def memory(graph, monkeypatch):
    monkeypatch.setattr(selecting, "_FEW", 1)
    return graph


def listed(graph, here=None, **query):
    page = listing.facts(graph, here or Project(), **query)
    return [fact["text"] for fact in page["facts"]], page["total"], page["more"]


def test_any_part_of_a_text_finds_every_fact_that_has_it(memory):
    for text in TEXTS:
        memory.remember(text)
    folded = [text.casefold() for text in TEXTS]
    for query in {t[at : at + n] for t in folded for at in range(len(t)) for n in (2, 6)}:
        expected = [t for t in TEXTS[::-1] if all(p in t.casefold() for p in query.split())]
        assert [fact.text for fact in memory.facts(containing=query)] == expected, query


def test_a_time_finds_facts_of_other_zones_and_facts_that_name_another_day(memory):
    memory.remember("East", occurred_at=datetime.fromisoformat("2020-03-03T00:30+14:00"))
    memory.remember("Launched on 1999-05-05")
    memory.remember("Plain")
    memory.remember("Old", occurred_at=datetime(2001, 1, 1, 12, tzinfo=UTC))
    assert listed(memory, since="2021-01-01")[0] == ["Plain", "Launched on 1999-05-05"]
    assert listed(memory, until="2020-03-01T23:00-12:00")[0] == ["Old", "East"]
    assert listed(memory, since="2002-01-01", text="as")[0] == ["East"]


def test_the_page_stops_counting_and_the_library_does_not(memory, monkeypatch):
    monkeypatch.setattr(listing, "_COUNTED", 2)
    for text in ("x-ray 1", "x-ray 2", "x-ray 3", *(f"ray {n}" for n in range(5))):
        memory.remember(text)
    assert listed(memory, text="x-ray", limit=1) == (["x-ray 3"], 2, True)
    assert listed(memory, text="x-ray", limit=1, offset=2) == (["x-ray 1"], 3, False)
    assert memory.facts(containing="ray", limit=1).total == 8


def test_the_pages_own_project_covers_its_earlier_scopes(memory):
    for scope in ("project:old", "project:new", "project:other", "global"):
        memory.remember(f"In {scope}", scope=scope)
    here = Project(scopes=("project:new", "project:old"))
    assert listed(memory, here, scope="project:new")[0] == ["In project:new", "In project:old"]
    assert listed(memory, here, scope="project:other")[0] == ["In project:other"]
    assert listed(memory, here, layer="repository") == ([], 0, False)


def test_a_layers_list_has_only_its_own_facts(tmp_path):
    with leangraph.open(tmp_path / "b.db") as other:
        other.remember("Theirs")
        with leangraph.open(tmp_path / "a.db", also=[other]) as both:
            both.remember("Mine")
            (name,) = {fact.layer for fact in both.facts()} - {None}
            assert listed(both, layer="personal") == (["Mine"], 1, False)
            assert listed(both, layer=name, text="e") == (["Theirs"], 1, False)


def test_a_count_that_stopped_says_so_and_the_next_page_opens(visit, shop, monkeypatch):
    monkeypatch.setattr(listing, "_COUNTED", 50)
    shop.load(leangraph.Fact(id=f"z{n}", entity="api", text=f"zebra {n}") for n in range(60))
    page = visit(shop)
    page.evaluate(
        "import('./state.js').then(m => m.update({view: 'facts', filters: {text: 'zebra'}}))"
    )
    page.get_by_text("50+ facts").wait_for()
    page.get_by_role("button", name="Older").click()
    page.get_by_text("60 facts", exact=True).wait_for()
    assert page.get_by_text("Page 2 of 2", exact=True).is_visible()
