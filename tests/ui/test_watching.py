import json
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

import leangraph
from tests.support import program
from tests.ui.driving import (
    answer_dialog,
    choose,
    editor,
    facts,
    on_fact,
    open_tab,
    places,
    press,
    rows,
    texts,
    title,
)


def append_line(graph, line):
    with Path(graph.location).open("a", encoding="utf-8") as file:
        file.write(f"\n{line if isinstance(line, str) else json.dumps(line)}\n")


@pytest.mark.parametrize("layout", ["By type", "Radial"])
def test_another_process_disturbs_neither_the_layout_nor_an_edit(page, shop, layout):
    press(page, layout)
    choose(page, "api")
    on_fact(page, "8080", "Edit fact")
    page.keyboard.type(" and 84")
    before = places(page)
    command = [program("leangraph"), "remember", "Has a health check", "--entity", "api"]
    subprocess.run([*command, "--store", shop.location], check=True, capture_output=True)
    shop.create_entity("mailer", "service")
    shop.update_entity("api", new_name="gateway")
    expect(title(page)).to_have_text("gateway")
    expect(facts(page)).to_have_text(["Serves the shop", "Has a health check"])
    after = places(page)
    assert [after[name] for name in ("gateway", "worker", "db")] == [
        before[name] for name in ("api", "worker", "db")
    ]
    assert len(set(after.values())) == 4
    page.keyboard.type("43\n")
    expect(editor(page)).to_have_count(0)
    assert "Listens on port 8080 and 8443" in texts(shop, "gateway")


def test_the_timeline_shows_who_changed_what_and_undoes_it(page, shop):
    fact = shop.find_fact("api", "port 8080")
    shop.using(agent="codex").update(fact.id, text="Listens on port 9090")
    timeline = open_tab(page, "Timeline")
    expect(timeline.locator(".agent")).to_have_text(["codex", "claude"])
    expect(timeline.locator("del, ins")).to_have_text(["8080", "9090"])
    press(timeline, "Undo change 1")
    expect(answer_dialog(page, "Undo all")).to_contain_text("see #2 by codex")
    press(page, "Cancel")
    press(timeline, "Undo change 2")
    expect(timeline.locator(".agent")).to_have_text(["ui", "codex", "claude"])
    expect(timeline.locator(".undone .agent")).to_have_text("codex")
    assert shop.get(fact.id).text == "Listens on port 8080"


def test_a_hand_edit_of_the_file_appears_and_can_be_undone(page, shop):
    append_line(shop, {"type": "entity", "name": "cdn", "entityType": "infra", "observations": []})
    timeline = open_tab(page, "Timeline")
    expect(timeline.locator(".agent").first).to_have_text("external")
    expect(rows(page)).to_have_count(4)
    press(timeline, "Undo change 2")
    expect(rows(page)).to_have_count(3)
    assert shop.entity("cdn") is None


def test_older_changes_are_a_click_away(visit):
    with leangraph.open(":memory:") as graph:
        for number in range(35):
            graph.create_entity(f"step-{number}", "task")
        timeline = open_tab(visit(graph), "Timeline")
        expect(timeline.locator(".change")).to_have_count(30)
        press(timeline, "Show older changes")
        expect(timeline.locator(".change")).to_have_count(35)


def test_a_store_that_cannot_be_read_is_reported_with_its_cause(tab, start, shop):
    shop.close()
    tab.goto(start(shop).link)
    expect(tab.locator("#empty")).to_contain_text("is closed")


def test_health_lists_pending_work_and_hubs_and_leads_to_fixes(page, shop):
    shop.create_entity("upgrade", "pending", ["Move to version 18"])
    shop.create_entity("Worker", "service", ["Runs at night"])
    health = open_tab(page, "Health")
    expect(health.get_by_role("list", name="Pending work")).to_contain_text("Move to version 18")
    expect(health.get_by_role("list", name="Most connected").locator("li").first).to_have_text(
        "db2"
    )
    press(health, "Merge")
    answer_dialog(page, "Merge")
    expect(facts(page)).to_have_count(2)
    press(open_tab(page, "Health").locator(".finding", has_text="upgrade"), "Relate")
    answer_dialog(page, "Save", type="blocks", object="db")
    expect(open_tab(page, "Health")).to_contain_text("No problems found.")


def test_damage_is_mended_from_the_health_tab(page, shop):
    lax = shop.using(limits=leangraph.Limits(fact_chars=None, refuse_credentials=False))
    lax.remember("The token is ghp_" + "a1B2" * 9, entity="api")
    lax.remember("A long story. " * 30, entity="db")
    append_line(shop, {"type": "relation", "from": "a", "to": "b", "relationType": "knows"})
    expect(page.locator("#health-tab .badge")).to_have_text("3")
    page.mouse.move(*places(page)["api"])
    expect(page.locator("#tooltip .flag")).to_contain_text("token")
    health = open_tab(page, "Health")
    press(health, "Delete the relation")
    expect(health).not_to_contain_text("to nothing")
    press(health, "Erase")
    answer_dialog(page, "Erase")
    expect(health).not_to_contain_text("credentials")
    press(health, "Shorten")
    editor(page).fill("A short story")
    press(page, "Save")
    expect(open_tab(page, "Health")).to_contain_text("No problems found.")
    assert shop.doctor().findings == ()
    assert "ghp_" not in page.content()


def test_a_damaged_line_is_announced_and_tidied_away_without_archiving(page, shop):
    lax = shop.using(limits=leangraph.Limits(facts_per_entity=None))
    lax.add_facts("db", [f"2020-01-{day:02} Vacuumed" for day in range(1, 21)])
    append_line(shop, '{"type": "entity", "name": "torn')
    expect(page.locator("#notices")).to_contain_text("damaged at line")
    press(page.locator("#notices"), "Review")
    press(page, "Tidy the file")
    expect(page.locator("#health")).not_to_contain_text("Damaged lines")
    assert "torn" in Path(f"{shop.location}.unreadable").read_text()
    assert shop.stats().archived == 0
    press(page, "Compact all")
    expect(page.get_by_role("dialog")).to_contain_text("archives the oldest")
    answer_dialog(page, "Compact")
    expect(page.locator(".toast")).to_contain_text("Archived 6 facts")
