"""The views beside the graph."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

import leangraph
from leangraph._ui import demo_graph
from leangraph.tools import Toolbox
from tests.ui.driving import (
    answer_dialog,
    choose,
    editor,
    facts,
    listed,
    on_fact,
    open_view,
    press,
    texts,
    title,
)


def test_facts_and_notes_are_listed_and_filtered(page, shop):
    shop.remember("Prefers tabs", kind="preference")
    shop.remember("Uses pnpm", scope="project:web", tags=["tools"])
    shop.remember("Moved to Lyon", occurred_at="2020-05-04T12:00:00Z")
    shop.archive(shop.find_fact("db", "the orders").id)
    view = open_view(page, "Facts")
    expect(listed(page)).to_have_count(6)
    for label, option, text in [
        ("Project", "web", "Uses pnpm"),
        ("Kind", "preference", "Prefers tabs"),
        ("Tag", "tools", "Uses pnpm"),
        ("State", "Archived", "Holds the orders"),
    ]:
        view.get_by_label(label, exact=True).select_option(label=option)
        expect(listed(page)).to_have_text([text])
        press(view, "Clear")
    view.get_by_label("Time").select_option(label="Last 7 days")
    expect(listed(page)).to_have_count(5)
    view.get_by_label("Time").select_option(label="Between dates")
    view.get_by_label("To", exact=True).fill("2020-05-06")
    expect(listed(page)).to_have_text(["Moved to Lyon"])
    on_fact(page, "Lyon", "Edit fact")
    page.keyboard.type(" in May\n")
    expect(listed(page)).to_have_text(["Moved to Lyon in May"])


def test_many_facts_are_retagged_moved_archived_and_deleted_at_once(page, shop):
    with shop.transaction() as tx:
        for number in range(55):
            tx.remember(f"Draft {number}", kind="draft", tags=["old", "mine"])
        tx.remember("Uses vite", scope="project:web")
    view = open_view(page, "Facts")
    view.get_by_label("Kind").select_option("draft")
    expect(view).to_contain_text("55 facts")
    press(view, "Older")
    expect(listed(page)).to_have_count(5)

    def with_all(action):
        view.get_by_label("Select this page").check()
        press(view, "Select all 55")
        expect(view).to_contain_text("55 selected")
        press(view, action)

    with_all("Retag")
    answer_dialog(page, "Retag", add="new", remove="old")
    expect(view.locator(".fact").first).to_contain_text("#new")
    with_all("Move")
    page.get_by_label("To the project").select_option("project:web")
    answer_dialog(page, "Move")
    expect(view.locator(".fact").first).to_contain_text("project:web")
    drafts = shop.facts(kind="draft", limit=None)
    assert {(f.tags, f.scope) for f in drafts} == {(("mine", "new"), "project:web")}
    with_all("Archive")
    expect(view).to_contain_text("No fact passes")
    assert (shop.stats().archived, shop.revision) == (55, 5)
    view.get_by_label("State").select_option("archived")
    expect(listed(page)).to_have_count(50)
    view.focus()
    page.keyboard.type("j j ")
    press(view, "Delete")
    answer_dialog(page, "Delete")
    expect(view).to_contain_text("53 facts")
    press(page.locator(".toast"), "Undo")
    expect(view).to_contain_text("55 facts")


def test_a_conversation_is_shown_whole_and_undone_at_once(page, shop):
    codex = shop.using(agent="codex", session="refactor")
    codex.remember("Speaks gRPC", entity="api")
    shop.using(agent="cursor", session="other").remember("Runs at night", entity="worker")
    codex.forget(shop.find_fact("db", "the orders").id)
    card = open_view(page, "Activity").locator(".conversation", has_text="refactor")
    expect(card.locator(".edits .clamped")).to_have_text(["Holds the orders", "Speaks gRPC"])
    press(card, "Undo conversation")
    expect(page.get_by_role("dialog")).to_contain_text("2 edits from 2 changes")
    answer_dialog(page, "Undo all")
    expect(card.locator("header").first).to_contain_text("undone")
    assert "Speaks gRPC" not in texts(shop, "api")
    assert texts(shop, "db") == ["Holds the orders"]
    assert "Runs at night" in texts(shop, "worker")


def test_the_review_queue_is_settled_with_one_key_for_each_fact(page, shop, tmp_path):
    (code := tmp_path / "pool.py").write_text("POOL_SIZE = 10\n")
    shop.remember("The pool size is 10", entity="db", cites=["pool.py:1"])
    code.write_text("POOL_SIZE = 25\n")
    shop.remember("Listens on port 9090", entity="api")
    shop.remember("Sends the receipts twice", entity="worker")
    soon = shop.remember("Frozen for the sale", entity="db", expires_at="2d").fact
    shop.remember("The contract runs out", entity="db", expires_at="60d")
    expect(page.locator("#review-link .badge")).to_have_text("4")
    page.keyboard.press("r")
    cards = page.locator("#review-view .card")
    expect(cards.first.locator("pre")).to_have_text(["POOL_SIZE = 10", "POOL_SIZE = 25"])
    for left, (about, key) in enumerate(
        [("pool size", "1"), ("twice", "2"), ("9090", "1"), ("Frozen", "1")]
    ):
        expect(cards).to_have_count(4 - left)
        expect(cards.filter(has_text=about)).to_be_focused()
        page.keyboard.press(key)
    expect(page.get_by_text("Nothing needs review")).to_be_visible()
    expect(cards).to_have_count(0)
    assert shop.check().stale == ()
    assert texts(shop, "api") == ["Serves the shop", "Listens on port 9090"]
    assert len(texts(shop, "worker")) == 2
    assert shop.get(soon.id).expires_at is None


def test_the_editor_sets_and_clears_citations_the_key_and_the_expiry(page, shop, tmp_path):
    (tmp_path / "app.py").write_text("import os\nPORT = 8080\n")
    fact = shop.find_fact("api", "port 8080")
    choose(page, "api")

    def save(cites, key, expires):
        on_fact(page, "8080", "Edit fact")
        for label, value in {"Cites": cites, "Key": key, "Expires": expires}.items():
            page.get_by_label(label, exact=True).fill(value)
        press(page, "Save")

    save("app.py:2", "port", "2099-01-02T03:04")
    expect(page.locator(".fact").last).to_contain_text("app.py:2")
    saved = shop.get(fact.id)
    assert ([c.text for c in saved.cites], saved.fact_key) == (["PORT = 8080"], "port")
    assert abs(saved.expires_at - datetime(2099, 1, 2, 3, 4, tzinfo=UTC)) < timedelta(hours=15)
    save("", "", "")
    expect(facts(page)).to_have_count(2)
    saved = shop.get(fact.id)
    assert (saved.cites, saved.fact_key, saved.expires_at) == ((), None, None)


def test_the_editor_sets_shows_and_clears_when_a_fact_matters(page, shop):
    fact = shop.find_fact("api", "port 8080")
    choose(page, "api")
    for when in ("changing the <b>proxy</b>", ""):
        on_fact(page, "8080", "Edit fact")
        page.get_by_label("Matters when").fill(when)
        press(page, "Save")
        expect(page.locator(".fact.editing")).to_have_count(0)
        marks = page.locator(".fact .marks bdi")
        expect(marks).to_have_text([when] if when else [])
        assert shop.get(fact.id).when == (when or None)


def test_the_editor_sets_shows_refuses_and_clears_patterns(page, shop):
    fact = shop.find_fact("api", "port 8080")
    choose(page, "api")
    for patterns in (("echo '<b>'", "edit:api/**"), ()):
        on_fact(page, "8080", "Edit fact")
        page.get_by_label("Stop before").fill("*")
        press(page, "Save")
        expect(page.get_by_text("matches every command").first).to_be_visible()
        page.get_by_label("Stop before").fill(", ".join(patterns))
        press(page, "Save")
        expect(page.locator(".fact.editing")).to_have_count(0)
        expect(page.locator(".fact .marks bdi")).to_have_text(list(patterns))
        assert shop.get(fact.id).before == patterns


def test_the_agents_view_is_the_librarys_text_for_the_chosen_project(page, shop):
    lax = shop.using(limits=leangraph.Limits(facts_per_entity=None))
    lax.remember("Invoices are rendered by weasyprint", entity="pdf", scope="project:web")
    lax.remember("Invoices are rendered by LaTeX", entity="pdf", scope="project:other")
    lax.remember("Never force push", kind="rule", scope="project:web")
    lax.add_facts("db", [f"Table t{number} has {number * 7} columns" for number in range(80)])
    web, prompt = shop.using(scope="project:web"), "how are invoices rendered?"
    view = open_view(page, "What the agent sees")
    view.get_by_label("Project").select_option("project:web")
    view.get_by_role("textbox", name="Prompt").fill(prompt)
    view.get_by_label("Toolset").select_option("engram")
    told = {
        "The brief": web.brief(),
        "Added to the prompt": web.context(prompt, strict=True),
        "If the agent searches": Toolbox("engram", read_only=True).call(
            web, "memory_search", {"query": prompt}
        ),
    }
    assert "weasyprint" in str(told["Added to the prompt"])
    for name, answer in told.items():
        block = view.get_by_role("region", name=name)
        expect(block.locator("pre")).to_have_js_property("textContent", str(answer))
        expect(block).to_contain_text(f"{leangraph.estimate_tokens(str(answer))} tokens")
    expect(view).not_to_contain_text("LaTeX")
    view.get_by_role("textbox", name="Prompt").fill("do it")
    expect(view.get_by_text("The hook adds nothing")).to_be_visible()


def test_every_view_fits_a_phone(tab, visit):
    too_wide = """() => [...document.querySelectorAll("html, main, #top, #views")]
        .filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.id)"""
    tab.set_viewport_size({"width": 360, "height": 740})
    with demo_graph() as graph:
        page = visit(graph)
        choose(page, "payments")
        expect(title(page)).to_be_in_viewport()
        on_fact(page, "idempotency key", "Edit fact")
        expect(editor(page)).to_be_in_viewport()
        for name, content in [
            ("Graph", ".editor"),
            ("Facts", ".fact"),
            ("Activity", ".change"),
            ("Review", ".side"),
            ("What the agent sees", "pre"),
        ]:
            expect(open_view(page, name).locator(content).first).to_be_visible()
            assert page.evaluate(too_wide) == [], name
