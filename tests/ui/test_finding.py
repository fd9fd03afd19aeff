"""Getting to a fact: from a search, a finding, a label or an address."""

import pytest
from playwright.sync_api import expect

import leangraph
from tests.ui.driving import (
    choose,
    editor,
    labels,
    listed,
    open_tab,
    open_view,
    press,
    rows,
    title,
)


@pytest.fixture
def crowded(shop):
    """The shop, with 120 facts on top of those that `db` began with."""
    lax = shop.using(limits=leangraph.Limits(fact_chars=None, facts_per_entity=None))
    lax.remember("A long story. " * 30, entity="db")
    lax.add_facts("db", [f"Table t{number} has {number * 7} columns" for number in range(120)])
    return shop


def test_a_search_hit_and_a_finding_lead_to_their_fact_however_old(visit, crowded):
    page = visit(crowded)
    page.get_by_role("searchbox").fill("orders")
    expect(rows(page)).to_have_text(["db"])
    choose(page, "db")
    expect(page.locator(".pointed .text")).to_have_text("Holds the orders")
    page.get_by_role("searchbox").fill("t100")
    expect(page.locator(".row")).to_contain_text("t100")
    choose(page, "db")
    expect(page.locator(".pointed .text")).to_have_text("Table t100 has 700 columns")
    expect(page.locator(".pointed")).to_be_in_viewport(ratio=1)
    press(open_tab(page, "Health"), "Shorten")
    expect(editor(page)).to_have_value("A long story. " * 30)


def test_enter_takes_the_first_hit_of_a_new_search(page, shop):
    shop.remember("Mentions the receipts once, among many other words", entity="api")
    first, second = (hit.entity.name for hit in shop.search_entities("receipts").hits)
    choose(page, second)
    page.keyboard.type("/receipts\n")
    expect(title(page)).to_have_text(first)
    for key in ("/", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(title(page)).to_have_text(second)


NAMES = [
    "engine::storage::backend::sqlite::Connection",
    "engine::storage::backend::postgres::Connection",
    "engine::network::backend::sqlite::Connection",
    "engine::storage::backend::ConnectionPoolManagerReader",
    "engine::storage::backend::ConnectionPoolManagerWriter",
    "Customer onboarding checklist for Europe",
    "Customer onboarding checklist for Asia",
    "Task-3.1-TicketController-Integration-Tests",
]
TELLING = ["storage", "postgres", "network", "Reader", "Writer", "Europe", "Asia", "Task-3.1"]


def test_labels_tell_long_names_apart_and_select_their_nodes(visit):
    with leangraph.open(":memory:") as graph:
        for number, name in enumerate(NAMES):
            graph.create_entity(name, f"type {number}")
        page = visit(graph)
        assert len(set(rows(page).all_text_contents())) == len(NAMES)
        for layout in ("By type", "Radial"):
            press(page, layout)
            shown = labels(page)
            assert len({text for text, _, _ in shown.values()}) == len(NAMES)
            for name, part in zip(NAMES, TELLING, strict=True):
                assert part in shown[name][0]
            for name in NAMES[-2:]:
                page.mouse.click(*labels(page)[name][1:])
                expect(title(page)).to_have_text(name)


def test_reload_back_and_a_copied_link_show_the_same_things(page):
    page.keyboard.type("/receipts\n")
    expect(page.locator(".pointed .text")).to_have_text("Sends the receipts")
    view = open_view(page, "Facts")
    view.get_by_label("Containing").fill("orders")
    expect(listed(page)).to_have_text(["Holds the orders"])
    view.get_by_label("Select", exact=True).check()
    assert "key" not in page.url
    copy = page.context.new_page()
    copy.goto(page.url)
    expect(listed(copy)).to_have_text(["Holds the orders"])
    expect(copy.get_by_label("Select", exact=True)).to_be_checked()
    copy.close()
    page.reload()
    for _ in range(3):
        page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("receipts")
    expect(page.locator(".pointed .text")).to_be_in_viewport()
    assert "worker" in labels(page)
    page.go_back()
    page.go_back()
    expect(rows(page)).to_have_count(3)
    expect(title(page)).to_have_text("Overview")
