from playwright.sync_api import expect

import leangraph
from tests.ui.driving import (
    answer_dialog,
    choose,
    editor,
    facts,
    on_fact,
    press,
    rows,
    texts,
    title,
)


def test_an_empty_memory_says_what_to_do_and_takes_a_first_entity(visit, tmp_path):
    with leangraph.open(tmp_path / "new.jsonl") as graph:
        page = visit(graph)
        expect(page.locator("#empty")).to_contain_text(str(tmp_path / "new.jsonl"))
        press(page, "Create the first entity")
        answer_dialog(page, "Create", name="cache", type="datastore", fact="Holds the carts")
        expect(facts(page)).to_have_text(["Holds the carts"])
        expect(page.locator("#empty")).to_be_hidden()
        assert graph.entity("cache").type == "datastore"


def test_a_fact_is_added_with_its_tags_importance_and_pin(page, shop):
    choose(page, "db")
    press(page, "Add fact")
    editor(page).fill("Backed up nightly 🌙")
    expect(page.get_by_label("Characters")).to_have_text("19 / 300")
    page.get_by_label("Tags").fill("ops, backups")
    page.get_by_label("Importance").select_option("5")
    page.get_by_label("Pinned").check()
    press(page, "Save")
    expect(facts(page)).to_have_count(2)
    fact = shop.find_fact("db", "Backed up nightly 🌙")
    assert (fact.tags, fact.importance, fact.pinned) == (("ops", "backups"), 5, True)
    on_fact(page, "nightly", "Unpin fact")
    expect(page.locator(".fact .tag", has_text="pinned")).to_have_count(0)
    assert not shop.get(fact.id).pinned


def test_an_edit_keeps_a_tag_that_holds_a_comma(page, shop):
    fact = shop.remember("Hosted in Europe", entity="db", tags=["paris, france", "ops"]).fact
    choose(page, "db")
    on_fact(page, "Europe", "Edit fact")
    editor(page).fill("Hosted in the EU")
    press(page, "Save")
    expect(facts(page).last).to_have_text("Hosted in the EU")
    assert shop.get(fact.id).tags == ("paris, france", "ops")


def test_a_refused_edit_shows_the_graphs_message_and_keeps_the_text(page, shop):
    choose(page, "db")
    on_fact(page, "orders", "Edit fact")
    editor(page).fill("x" * 301)
    expect(page.get_by_label("Characters")).to_contain_class("over")
    press(page, "Save")
    expect(page.locator(".problem")).to_contain_text("has 301 characters; the limit is 300")
    expect(editor(page)).to_have_value("x" * 301)
    editor(page).press("Escape")
    answer_dialog(page, "Discard")
    expect(facts(page)).to_have_text(texts(shop, "db"))


def test_a_fact_is_archived_restored_deleted_and_brought_back(page, shop):
    choose(page, "db")
    on_fact(page, "orders", "Archive fact")
    page.get_by_text("Archive 1").click()
    assert texts(shop, "db") == []
    on_fact(page, "orders", "Restore fact")
    expect(facts(page)).to_have_count(1)
    on_fact(page, "orders", "Delete fact")
    expect(page.locator(".fact")).to_have_count(0)
    press(page.locator(".toast"), "Undo")
    expect(facts(page)).to_have_count(1)
    assert texts(shop, "db") == ["Holds the orders"]


def test_facts_are_linked_followed_and_unlinked(page, shop):
    choose(page, "worker")
    on_fact(page, "receipts", "Link to another fact")
    page.get_by_label("Find the other fact").fill("orders")
    page.get_by_role("radio", name="Holds the orders").check()
    answer_dialog(page, "Link", type="depends_on")
    press(page.locator(".links"), "db")
    expect(page.locator(".fact.pointed .text")).to_have_text("Holds the orders")
    fact = shop.find_fact("db", "Holds the orders")
    assert [link.type for link in shop.links(fact.id)] == ["depends_on"]
    press(page, "Remove link")
    expect(page.locator(".links")).to_have_count(0)
    assert shop.links(fact.id) == ()


def test_an_entity_is_renamed_retyped_and_deleted(page, shop):
    choose(page, "api")
    press(page, "Rename or change type")
    expect(answer_dialog(page, "Save", name="db")).to_contain_text('named "db" exists')
    answer_dialog(page, "Save", name="gateway", type="proxy")
    expect(title(page)).to_have_text("gateway")
    assert shop.entity("gateway").type == "proxy"
    press(page, "Delete entity")
    expect(page.get_by_role("dialog")).to_contain_text("2 facts and 1 relation")
    answer_dialog(page, "Delete")
    expect(rows(page)).to_have_count(2)
    assert shop.entity("gateway") is None


def test_a_relation_is_added_changed_and_deleted(page, shop):
    choose(page, "api")
    relations = page.get_by_role("list", name="Relations").get_by_role("listitem")
    press(page, "Add relation")
    dialog = answer_dialog(page, "Save", type="calls", object="workr")
    expect(dialog).to_contain_text("Did you mean: worker")
    answer_dialog(page, "Save", object="worker")
    press(relations.filter(has_text="calls"), "Edit relation")
    answer_dialog(page, "Save", type="wakes")
    expect(relations.last).to_contain_text("wakes")
    press(relations.filter(has_text="writes"), "Delete relation")
    expect(relations).to_have_count(1)
    assert [(step.edge.type, step.node.name) for step in shop.related("api")] == [
        ("wakes", "worker")
    ]


def test_a_conflict_shows_the_agents_text_and_lets_the_user_choose(page, shop):
    fact = shop.find_fact("api", "port 8080")
    choose(page, "api")
    on_fact(page, "8080", "Edit fact")
    editor(page).fill("Listens on port 1111")
    shop.update(fact.id, text="Listens on port 2222", tags=["ports"])
    expect(page.locator("#details .changes")).to_contain_text("2222")
    press(page, "Save")
    expect(page.locator(".problem")).to_contain_text("Listens on port 2222")
    assert shop.get(fact.id).text == "Listens on port 2222"
    press(page, "Replace with mine")
    expect(facts(page).last).to_have_text("Listens on port 1111")
    assert shop.get(fact.id).tags == ("ports",)


def test_an_edit_survives_the_deletion_of_its_fact(page, shop):
    choose(page, "api")
    on_fact(page, "Serves", "Edit fact")
    editor(page).fill("Serves the shop and the app")
    shop.forget(shop.find_fact("api", "Serves the shop").id)
    expect(page.locator("#details .changes")).to_contain_text("forget")
    expect(editor(page)).to_be_focused()
    press(page, "Save")
    press(page, "Save mine as a new fact")
    expect(facts(page)).to_have_text(["Listens on port 8080", "Serves the shop and the app"])


def test_a_half_typed_fact_waits_while_the_user_looks_elsewhere(page):
    choose(page, "api")
    press(page, "Add fact")
    editor(page).fill("Half a thou")
    choose(page, "db")
    expect(editor(page)).to_have_count(0)
    choose(page, "api")
    expect(editor(page)).to_have_value("Half a thou")
