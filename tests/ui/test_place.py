"""Finding things in the page, and finding it as it was left."""

from datetime import UTC, datetime, timedelta

import attrs
from playwright.sync_api import expect

from leangraph._settings import Settings
from leangraph._workspace import Workspace
from tests.support.git import git, new_repository
from tests.ui.driving import choose, listed, on_fact, open_view, places, press, rows, title

_CUT_FIELDS = """() => [...document.querySelectorAll("input, select")].filter((field) => {
  if (!field.checkVisibility() || !(field.placeholder || /date|select/.test(field.type))) return;
  const whole = field.cloneNode(true);
  Object.assign(whole.style, { position: "fixed", width: "auto", minWidth: 0 });
  if (field.placeholder) Object.assign(whole, { value: "" }).style.fieldSizing = "content";
  field.after(whole);
  const isCut = whole.offsetWidth > field.offsetWidth + 1;
  whole.remove();
  return isCut;
}).map((field) => field.placeholder || field.name || field.type)"""


def entries(page):
    return page.evaluate("history.length")


def test_a_day_is_the_same_day_in_every_zone_and_filters_offer_archived_names(visit, tab, shop):
    zone = {"timezoneId": "America/Los_Angeles"}
    tab.context.new_cdp_session(tab).send("Emulation.setTimezoneOverride", zone)
    shop.remember("Moved house", entity="api", occurred_at="2020-12-30")
    shop.remember("Lost power", entity="api", occurred_at="2020-12-31")
    shop.remember("Had a late deploy", entity="db", occurred_at="2020-12-31T03:00Z")
    shop.remember("Will close", entity="db", occurred_at=datetime.now(UTC) + timedelta(days=9))
    shop.remember("Was on tape", entity="db", kind="legend", tags=["tape"])
    shop.archive(shop.find_fact("db", "Was on tape").id)
    view = open_view(visit(shop), "Facts")
    expect(view.locator(".fact", has_text="Moved house")).to_contain_text("Dec 30, 2020")
    expect(view.locator(".fact", has_text="Will close").locator(".marks time")).to_contain_text(":")
    expect(view.locator("[name=kind]")).to_contain_text("legend")
    expect(view.locator("[name=tag]")).to_contain_text("tape")
    view.locator("[name=time]").select_option("dates")
    before = entries(tab)
    for name in ("from", "to"):
        view.locator(f"[name={name}]").press_sequentially("12302020")
    expect(listed(tab)).to_have_text(["Had a late deploy", "Moved house"])
    assert entries(tab) == before + 2


def test_this_folder_lists_its_notes_from_before_it_had_a_remote(visit, tmp_path):
    folder = new_repository(tmp_path / "shop")
    settings = attrs.evolve(Settings.from_environment(), store=str(tmp_path / "memory.jsonl"))
    with Workspace(settings, folder) as workspace:
        workspace.view.remember("Deploys on Fridays")
        git(folder, "remote", "add", "origin", "https://example.com/team/shop.git")
        workspace.view.remember("Uses tabs")
        page = visit(workspace)
        choice = open_view(page, "Facts").locator("[name=scope]")
        expect(choice.locator("option")).to_have_text(
            ["All", "shop (this folder)", "No project (global)"]
        )
        with page.expect_response("**/api/facts?*scope=*") as answer:
            choice.select_option(label="shop (this folder)")
        assert answer.value.json()["total"] == 2
        expect(listed(page)).to_have_text(["Uses tabs", "Deploys on Fridays"])


def test_reload_and_back_keep_the_hidden_types_zoom_scroll_and_focus(visit, shop):
    with shop.transaction() as tx:
        for n in range(11):
            tx.create_entity(f"job {n}", "job", [f"Step {n} {word}" for word in "abcdefghij"])
    page = visit(shop)
    choose(page, "job 0")
    before = entries(page)
    for _ in range(4):
        page.keyboard.press("ArrowDown")
    expect(title(page)).to_have_text("job 4")
    assert entries(page) == before + 1
    page.locator("#legend .chip", has_text="service").click()
    press(page, "Zoom in")
    zoomed = places(page)
    page.reload()
    expect(rows(page)).to_have_count(12)
    assert places(page) == zoomed

    view = open_view(page, "Facts")
    box = view.locator(".pick").nth(30)
    box.focus()
    top = view.evaluate("view => view.scrollTop")
    assert top > 0
    page.reload()
    expect(box).to_be_focused()
    expect(view).to_have_js_property("scrollTop", top)
    page.keyboard.press("g")
    page.go_back()
    expect(view).to_have_js_property("scrollTop", top)
    page.keyboard.press("j")
    expect(view.locator(".pick").nth(31)).to_be_focused()

    press(view, "Older")
    expect(view).to_contain_text("Page 2 of 3")
    expect(listed(page).first).to_be_in_viewport()
    page.evaluate("document.activeElement.blur()")
    page.keyboard.press("j")
    expect(view.locator(".pick").first).to_be_focused()
    page.go_back()
    expect(view.get_by_text("Page 1 of 3")).to_be_in_viewport()
    page.go_back()
    expect(rows(page).first).to_be_visible()
    assert places(page) == zoomed


def test_a_conversation_is_undone_only_when_all_its_changes_are(visit, shop):
    codex = shop.using(agent="codex", session="long")
    first, *rest = [codex.create_entity(f"job {n}", "job").revision for n in range(6)]
    for revision in reversed(rest):
        shop.undo(revision)
    card = open_view(visit(shop), "Activity").locator(".conversation", has_text="codex")
    expect(card.locator(".change.undone")).to_have_count(5)
    expect(card.get_by_role("button", name="Undo conversation")).to_be_visible()
    shop.undo(first)
    expect(card.locator("header").first).to_contain_text("undone")


def test_names_the_ring_fields_and_messages_have_room(visit, tab, shop):
    with shop.transaction() as tx:
        for end in ("EAST", "WEST"):
            tx.create_entity(f"WAREHOUSE MANAGEMENT {end}", "site")
            tx.create_entity(f"Payment gateway migration plan for the {end} region", "site")
        for n in range(40):
            tx.create_entity(f"job {n}", "job")
    tab.set_viewport_size({"width": 1000, "height": 800})
    page = visit(shop)
    page.locator("#legend .chip", has_text="site").click(modifiers=["Shift"])
    expect(rows(page)).to_have_count(4)
    is_cut = "e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight"
    assert not any(name.evaluate(is_cut) for name in rows(page).locator("> span").all())
    assert len(set(rows(page).all_inner_texts())) == 4
    press(page, "Radial")
    width, height = (max(axis) - min(axis) for axis in zip(*places(page).values(), strict=True))
    assert min(width, height) > 100
    press(page, "Show all")
    page.locator("#legend .chip", has_text="job").click()
    page.locator("#legend .chip", has_text="service").click()
    choose(page, "db")
    on_fact(page, "Holds the orders", "Edit fact")
    assert page.evaluate(_CUT_FIELDS) == []
    press(page, "Cancel")

    view = open_view(page, "Facts")
    view.locator("[name=time]").select_option("dates")
    assert page.evaluate(_CUT_FIELDS) == []
    page.set_viewport_size({"width": 375, "height": 700})
    on_fact(page, "Serves the shop", "Pin fact")
    message, room = page.locator(".toast").bounding_box(), view.bounding_box()
    assert message["y"] >= room["y"] + room["height"]
    on_fact(page, "Holds the orders", "Edit fact")
    assert page.evaluate(_CUT_FIELDS) == []
