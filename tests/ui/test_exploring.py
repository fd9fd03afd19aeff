import json
import math

import pytest
from playwright.sync_api import expect

import leangraph
from leangraph._ui import demo_graph
from leangraph._ui.outline import DRAWN
from leangraph.tools import Toolbox
from tests.support import shared_copy
from tests.ui.driving import (
    bright,
    choose,
    drawn,
    editor,
    facts,
    open_view,
    places,
    press,
    rows,
    title,
)

HTML = '<img src=x onerror="document.title=1"><script>document.title=1</script><b>bold</b>'


def test_clicking_a_node_selects_it_and_highlights_its_neighbours(page):
    page.mouse.click(*places(page)["api"])
    expect(facts(page)).to_have_text(["Serves the shop", "Listens on port 8080"])
    expect(page.get_by_role("option", selected=True)).to_contain_text("api")
    assert bright(page) == {"api", "db"}
    page.keyboard.press("Escape")
    assert bright(page) == {"api", "db", "worker"}


def test_a_node_can_be_hovered_and_dragged_and_the_view_zoomed(page):
    before = places(page)
    page.mouse.move(*before["db"])
    expect(page.get_by_role("tooltip")).to_contain_text("Holds the orders")
    page.mouse.down()
    page.mouse.move(500, 200, steps=3)
    page.mouse.up()
    assert places(page) == {**before, "db": (500, 200)}
    page.mouse.wheel(0, 300)
    page.mouse.move(500, 201)
    after = places(page)
    assert after["db"] == (500, 200)
    assert math.dist(after["api"], after["worker"]) < math.dist(before["api"], before["worker"])


def test_the_legend_filters_the_graph_and_the_list(page):
    hues = {name: node["hue"] for name, node in drawn(page).items()}
    assert hues["api"] == hues["worker"] != hues["db"]
    page.get_by_role("group", name="Types").get_by_role("button", name="service").click()
    expect(rows(page)).to_have_text(["db"])
    assert drawn(page).keys() == {"db"}
    press(page, "Show all")
    expect(rows(page)).to_have_count(3)


def test_the_demo_is_drawn_with_every_label_in_both_layouts(tab, visit):
    tab.add_init_script("""{
      const fillText = CanvasRenderingContext2D.prototype.fillText;
      window.written = new Set();
      CanvasRenderingContext2D.prototype.fillText = function (text, ...at) {
        written.add(text);
        fillText.call(this, text, ...at);
      };
    }""")
    tab.set_viewport_size({"width": 1600, "height": 1000})
    with demo_graph() as graph:
        page = visit(graph)
        for layout in ("By type", "Radial"):
            page.evaluate("written.clear()")
            press(page, layout)
            spots = places(page)
            assert len(set(spots.values())) == graph.stats().entities
            assert spots.keys() <= set(page.evaluate("[...written]"))
        across = [max(math.dist(a, b) for b in spots.values()) for a in spots.values()]
        assert max(across) / min(across) < 1.02


def test_search_follows_the_librarys_ranking_and_shows_an_agents_text(visit, tmp_path):
    with leangraph.open(shared_copy("graphs/logreport.jsonl", tmp_path)) as graph:
        page, query = visit(graph), "context menu filter"
        page.get_by_role("searchbox").fill(query)
        ranked = [hit.entity.name for hit in graph.search_entities(query, limit=50).hits]
        expect(rows(page)).to_have_count(len(ranked))
        assert page.locator(".row").evaluate_all("rows => rows.map(row => row.title)") == ranked
        assert bright(page) == set(ranked)
        page.locator("#answer").get_by_label("Toolset").select_option("graph")
        press(page, "search_nodes")
        text = Toolbox().call(graph, "search_nodes", {"query": query}).text
        expect(page.locator("#answer .agent-text")).to_have_js_property("textContent", text)
        expect(page.locator("#answer .tokens")).to_have_text(
            f"{leangraph.estimate_tokens(text)} tokens"
        )
        page.get_by_role("searchbox").fill("zzzzqqqq")
        expect(page.locator("#list-heading")).to_contain_text("Nothing matches")


def test_a_fact_can_be_found_and_corrected_by_keyboard_alone(page, shop):
    page.keyboard.type("/receipts\n")
    expect(facts(page)).to_have_text(["Sends the receipts"])
    for _ in range(6):
        page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Edit fact")).to_be_focused()
    page.keyboard.type("\n daily\n")
    expect(facts(page)).to_have_text(["Sends the receipts daily"])
    expect(page.get_by_role("button", name="Edit fact")).to_be_focused()
    before = places(page)["db"]
    page.keyboard.press("g")
    page.keyboard.press("ArrowLeft")
    assert places(page)["db"][0] > before[0]


def test_arrow_keys_walk_the_list(page):
    page.get_by_role("listbox").focus()
    for key, name in [("ArrowDown", "api"), ("ArrowDown", "worker"), ("End", "db")]:
        page.keyboard.press(key)
        expect(title(page)).to_have_text(name)


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    def is_dark():
        drawn(page)
        return page.evaluate("canvas.getContext('2d').getImageData(2, 2, 1, 1).data[0]") < 64

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    assert is_dark()
    press(page, "Switch between light and dark")
    page.reload()
    expect(rows(page)).to_have_count(3)
    assert not is_dark()


def test_html_in_stored_text_is_shown_as_text_and_nothing_leaves_the_machine(tab, visit, shop):
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    with shop.using(agent=HTML).transaction() as tx:
        tx.create_entity(HTML, HTML)
        tx.remember(HTML, entity=HTML, kind=HTML, tags=[HTML], scope=HTML, source=HTML)
        tx.relate(HTML, HTML, "api")
    page = visit(shop)
    page.mouse.move(*places(page)[HTML])
    expect(page.locator("#tooltip .clamped")).to_have_text(HTML)
    page.get_by_role("searchbox").fill("bold")
    expect(page.locator("#answer .agent-text")).to_contain_text(HTML)
    page.keyboard.press("Enter")
    expect(facts(page)).to_have_text([HTML])
    facts(page).dblclick()
    expect(editor(page)).to_have_value(HTML)
    expect(page.locator("#timeline")).to_contain_text(HTML)
    for view in ("Facts", "Activity", "What the agent sees"):
        expect(open_view(page, view)).to_contain_text("<img src=x")
    expect(page.locator("body script, img[src=x], b:text-is('bold')")).to_have_count(0)
    assert page.title() == "memory.jsonl · leangraph"
    assert all(url.startswith(page.url.partition("#")[0]) for url in asked)


@pytest.mark.parametrize("query", ["", "?key=stale"])
def test_without_the_key_the_page_says_where_to_get_it(tab, start, shop, query):
    tab.goto(start(shop).link.partition("?")[0] + query)
    expect(tab.get_by_role("heading", name="This page needs its key")).to_be_visible()
    assert "worker" not in tab.content()


def test_a_larger_graph_opens_on_an_overview_and_expands(visit, tmp_path):
    def entity(number):
        return {"type": "entity", "name": f"n{number}", "entityType": "t", "observations": []}

    def relation(number):
        ends = {"from": f"n{number}", "to": f"n{number // 10}"}
        return {"type": "relation", **ends, "relationType": "in"}

    lines = [*map(entity, range(DRAWN + 1)), *map(relation, range(1, DRAWN + 1))]
    (path := tmp_path / "large.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with leangraph.open(path) as graph:
        page = visit(graph)
        expect(page.locator("#notices")).to_contain_text("Showing 60 of 2,501 entities")
        choose(page, "n50")
        expect(page.locator("#details")).to_contain_text("10 relations not drawn")
        page.mouse.dblclick(*places(page)["n50"])
        expect(page.locator("#details")).not_to_contain_text("not drawn")
        expect(rows(page)).to_have_count(70)
        assert {f"n{number}" for number in range(500, 510)} < drawn(page).keys()
        page.get_by_role("searchbox").fill("n2222")
        choose(page, "n2222")
        expect(page.locator("#notices")).to_contain_text("Showing 72 of")
        graph.create_entity("newcomer", "t")
        expect(page.locator("#notices")).to_contain_text("Showing 73 of 2,502")
