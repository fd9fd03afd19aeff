"""A write does what its button says, and its message names all that it did."""
# ruff: noqa: F811

import os

from playwright.sync_api import expect

from tests.ui.driving import answer_dialog, choose, editor, listed, on_fact, open_view, press, texts
from tests.ui.test_team import both, edit, repository, settings, stamps, workspace  # noqa: F401


def toast(page):
    return page.locator(".toast:not(.news)")


def test_a_write_names_what_it_superseded_or_merged_and_a_new_fact_replaces_none(page, shop):
    shop.remember("Runs on Python 3.11", entity="db", key="python")
    choose(page, "db")
    on_fact(page, "3.11", "Edit fact")
    editor(page).fill("Runs on Python 3.12")
    theirs = shop.remember("Runs on Python 3.13", entity="db", key="python")
    assert [fact.text for fact in theirs.superseded] == ["Runs on Python 3.11"]
    press(page, "Save")
    press(page, "Save mine as a new fact")
    expect(toast(page)).to_contain_text("Fact added.")
    assert texts(shop, "db")[1:] == ["Runs on Python 3.13", "Runs on Python 3.12"]

    on_fact(page, "3.12", "Edit fact")
    page.get_by_label("Key", exact=True).fill("python")
    press(page, "Save")
    expect(toast(page)).to_contain_text('Superseded "Runs on Python 3.13"')
    expect(page.get_by_role("list", name="Facts", exact=True)).to_contain_text("key: python")
    on_fact(page, "Holds", "Edit fact")
    editor(page).fill("Runs on Python 3.12")
    press(page, "Save")
    expect(toast(page)).to_contain_text("Merged 1 duplicate")


def test_a_new_fact_follows_its_entity_and_keeps_what_is_typed_during_the_save(page, shop):
    choose(page, "worker")
    press(page, "Add fact")
    editor(page).fill("Retries")
    held = []
    page.route("**/edit/add_fact", lambda route: held.append(route))
    with page.expect_request("**/edit/add_fact"):
        press(page, "Save")
    editor(page).fill("Retries twice")
    held[0].continue_()
    expect(toast(page)).to_contain_text("Fact added.")
    expect(editor(page)).to_have_value("Retries twice")
    press(page, "Save")
    expect(editor(page)).to_have_count(0)
    assert texts(shop, "worker") == ["Sends the receipts", "Retries twice"]

    page.unroute("**/edit/add_fact")
    press(page, "Add fact")
    editor(page).fill("Runs at night")
    shop.update_entity("worker", new_name="mailer")
    shop.merge_entities("mailer", "api")
    press(page, "Save")
    expect(page.get_by_role("textbox", name="Fact", exact=True)).to_have_count(0)
    assert "Runs at night" in texts(shop, "api")
    assert (shop.entity("worker"), shop.entity("mailer")) == (None, None)


def test_an_old_name_is_followed_and_an_unknown_project_is_refused(api, graph):
    graph.update_entity("worker", new_name="mailer")
    saved = edit(api, "add_fact", entity="worker", text="Retries", tags=["#mail"])
    assert '"worker" is now "mailer"' in saved["message"]
    assert graph.find_fact("mailer", "Retries").tags == ("mail",)
    assert "No project" in edit(api, "move_facts", 400, seen=stamps(api), scope="blog")["error"]


def test_a_selection_outlasts_an_agents_write_and_an_untick(page, shop):
    with shop.transaction() as tx:
        for number in range(56):
            tx.remember(f"Draft {number}", tags=["draft"])
    view = open_view(page, "Facts")
    expect(view).to_contain_text("60 facts")
    view.get_by_label("Select this page").check()
    press(view, "Select all 60")
    view.get_by_label("Select", exact=True).first.uncheck()
    expect(view).to_contain_text("59 selected")
    shop.remember("Arrived later", tags=["draft"])
    expect(listed(page).first).to_have_text("Arrived later")
    expect(view).to_contain_text("59 selected")
    press(view, "Retag")
    answer_dialog(page, "Retag", remove="#draft")
    expect(toast(page)).to_contain_text("Retagged 55 facts.")
    assert {fact.text for fact in shop.facts(tag="draft")} == {"Arrived later", "Draft 55"}


def test_the_page_shows_who_gets_a_fact_and_asks_before_that_changes(visit, workspace, both):
    web = both.using(scope="project:web")
    web.remember("Caches images", entity="cdn")
    web.relate("cdn", "serves", "cdn")
    both.remember("Likes dark themes", entity="ada", kind="preference")
    page = visit(workspace)
    choose(page, "cdn")
    press(page, "Add fact")
    expect(page.locator(".audience")).to_have_text("Scope: project:web. Layer: personal.")
    press(page, "Cancel")
    page.locator(".relations li").hover()
    press(page, "Edit relation")
    expect(page.locator(".audience")).to_have_text("Scope: project:web. Layer: personal.")
    press(page, "Cancel")

    view = open_view(page, "Facts")
    expect(listed(page)).to_have_count(4)
    view.get_by_label("Select this page").check()
    press(view, "Make personal")
    expect(page.get_by_role("list", name="Withdrawn")).to_have_text("Listens on port 80")
    press(page, "Cancel")
    press(view, "Move to repo")
    expect(page.get_by_role("list", name="Shared")).to_have_text("Prefers tabs")
    expect(page.get_by_role("list", name="Stays personal").locator("li")).to_have_count(2)
    press(page, "Share")
    expect(toast(page)).to_contain_text("Moved 1 fact")
    shared = {fact.text for fact in both.using(scope=()).facts() if fact.layer}
    assert shared == {"Listens on port 80", "Prefers tabs"}


def test_a_teams_fact_is_not_withdrawn_by_a_move_to_global_or_a_personal_fact(
    connect, workspace, both
):
    client = connect(workspace)
    edit(client, "move_facts", 400, seen=stamps(client, layer="repo"), scope="global")
    mine, theirs = (both.facts(entity=name).items[0].id for name in ("ada", "api"))
    edit(client, "supersede", 400, seen=stamps(client), newer=mine, older=theirs)
    assert both.find_fact("api", "Listens on").layer == "repo"


def test_a_read_only_store_says_so_and_offers_no_edit(visit, shop, monkeypatch):
    # A file's mode does not stop root, whom tests may run as.
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and access(path, mode))
    page = visit(shop)
    expect(page.locator("#connection")).to_have_text("Read-only")
    choose(page, "api")
    for name in ("Add fact", "Edit fact", "Delete entity", "New entity"):
        expect(page.get_by_role("button", name=name)).to_have_count(0)
