"""No edit is lost, and nothing is written that the user did not ask for."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.ui.driving import (
    answer_dialog,
    choose,
    editor,
    facts,
    on_fact,
    open_view,
    press,
    rows,
    texts,
)

MINE = "Listens on port 1111"


def start_editing(page):
    choose(page, "api")
    on_fact(page, "8080", "Edit fact")
    editor(page).fill(MINE)


def supersede_twice(graph, fact):
    middle = graph.remember("Listens on port 2222", replaces=fact.id).fact
    graph.remember("Listens on port 3333", replaces=middle.id)


def expire(graph, fact):
    graph.update(fact.id, expires_at=datetime.now(UTC) + timedelta(seconds=0.3))


@pytest.mark.parametrize(
    ("retire", "told", "choice"),
    [
        (supersede_twice, "port 3333", "Replace it with mine"),
        (lambda graph, fact: graph.archive(fact.id), "archived now", "Restore it with my edit"),
        (expire, "expired now", "Restore it with my edit"),
    ],
    ids=["superseded", "archived", "expired"],
)
def test_an_edit_to_a_fact_that_was_retired_meanwhile_ends_up_current(
    page, shop, retire, told, choice
):
    start_editing(page)
    fact = shop.find_fact("api", "port 8080")
    retire(shop, fact)
    while fact.text in texts(shop, "api"):
        page.wait_for_timeout(50)
    press(page, "Save")
    expect(page.locator(".problem")).to_contain_text(told)
    expect(editor(page)).to_have_value(MINE)
    assert shop.get(fact.id).text == fact.text
    press(page, choice)
    expect(facts(page)).to_have_text(["Serves the shop", MINE])
    assert texts(shop, "api") == ["Serves the shop", MINE]


def test_a_double_click_or_a_held_key_acts_once(page, shop):
    shop.add_facts("api", ["Has a health check", "Is written in Go"])
    choose(page, "api")
    expect(facts(page)).to_have_count(4)
    page.locator(".fact").first.hover()
    page.get_by_role("button", name="Delete fact").first.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(facts(page)).to_have_count(3)
    page.get_by_role("button", name="Pin fact").first.focus()
    for _ in range(2):
        page.keyboard.down("Enter")
        expect(page.get_by_role("button", name="Unpin fact")).to_be_focused()
    page.keyboard.up("Enter")
    on_fact(page, "in Go", "Archive fact")
    expect(facts(page)).to_have_count(2)
    actions = [change.action for change in shop.history(limit=3).changes]
    assert (actions, shop.revision) == (["archive", "update", "forget"], 5)


def test_an_undo_first_shows_what_it_reverses_beyond_the_entity(page, shop):
    choose(page, "worker")
    press(page.locator("#details"), "Undo change 1")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("9 edits, in 3 entities")
    expect(dialog).to_contain_text("Listens on port 8080")
    assert shop.revision == 1
    answer_dialog(page, "Undo all")
    expect(rows(page)).to_have_count(0)


def test_leaving_a_half_typed_edit_asks_first(page):
    start_editing(page)
    for leave in (lambda: page.keyboard.press("Escape"), lambda: press(page, "Cancel")):
        leave()
        press(page, "Keep editing")
        expect(editor(page)).to_have_value(MINE)
    press(page, "New entity")
    page.keyboard.type("half a na")
    for _ in range(3):
        page.keyboard.press("Escape")
    press(page, "Keep editing")
    expect(page.get_by_label("Name", exact=True)).to_have_value("half a na")


def test_a_draft_outlasts_a_reload_and_the_deletion_of_its_entity(page, shop):
    start_editing(page)
    page.on("dialog", lambda question: question.accept())
    page.reload()
    expect(editor(page)).to_have_value(MINE)
    choose(page, "db")
    open_view(page, "Activity")
    shop.delete_entity("api")
    expect(page.locator("#unsaved")).to_contain_text(MINE)
    press(page, "Continue editing")
    press(page, "Save")
    press(page, "Save mine as a new fact")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator("#unsaved")).to_have_text("")
    assert texts(shop, "api") == [MINE]


@pytest.mark.parametrize("link_is", ["opened", "pasted"])
def test_an_open_editor_saves_after_the_server_restarts(tab, start, shop, link_is):
    first = start(shop)
    tab.goto(first.link)
    start_editing(tab)
    first.stop()
    first.thread.join()
    press(tab, "Save")
    expect(tab.locator(".problem")).to_contain_text("does not answer")
    expect(tab.locator("#trouble")).to_contain_text("Is leangraph ui still running?")
    expect(rows(tab)).to_have_count(3)
    second = start(shop)
    expect(tab.locator("#connection")).to_have_text("Locked")
    if link_is == "opened":
        tab.context.new_page().goto(second.link)
    else:
        tab.get_by_label("The printed link").fill(second.link)
    expect(tab.locator("#connection")).to_have_text("Live")
    press(tab, "Save")
    expect(facts(tab).last).to_have_text(MINE)


def test_a_server_that_takes_requests_and_answers_none_is_reported(page):
    # Waiting out the page's own patience would add seconds.
    page.evaluate("{ const real = AbortSignal.timeout; AbortSignal.timeout = (t) => real(t / 8) }")
    held = []
    page.route("**/api/**", lambda route: held.append(route))
    expect(page.locator("#connection")).to_have_text("Offline")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute("**/api/**")
    expect(page.locator("#connection")).to_have_text("Live")


def test_a_read_that_fails_once_is_tried_again(page):
    for path in ("search", "answer", "entity", "facts"):
        page.route(f"**/api/{path}*", lambda route: route.abort(), times=1)
    page.get_by_role("searchbox").fill("receipts")
    expect(rows(page)).to_have_text(["worker"])
    expect(page.locator("#answer")).to_contain_text("Sends the receipts")
    choose(page, "worker")
    expect(facts(page)).to_have_text(["Sends the receipts"])
    expect(open_view(page, "Facts")).to_contain_text("4 facts")
