"""Review and Health show all that a button accepts."""

from datetime import timedelta

import attrs
import pytest
from playwright.sync_api import expect

import leangraph
from leangraph._model import now
from leangraph._settings import Settings
from leangraph._stores.team import paths
from leangraph._workspace import Workspace
from tests.support.git import commit, git, new_repository
from tests.ui.driving import editor, open_tab, open_view, press, texts


@pytest.fixture
def repository(tmp_path):
    folder = new_repository(tmp_path / "shop")
    paths.create(folder / ".leangraph")
    return folder


@pytest.fixture
def both(repository):
    settings = attrs.evolve(Settings.from_environment(), store=str(repository) + ".jsonl")
    with Workspace(settings, repository) as workspace:
        yield workspace.graph


def card(view, text):
    return view.locator(".card", has_text=text)


def reword(page, about, text):
    press(card(page, about), "Edit")
    editor(page).fill(text)
    press(page, "Save")
    expect(editor(page)).to_have_count(0)


def test_only_the_code_that_a_card_shows_is_accepted(visit, shop, tmp_path):
    def write(size, wait, hosts, top=""):
        code = f"{top}POOL_SIZE = {size}\nWAIT_SECONDS = {wait}\nHOSTS = [\n{hosts}]\n"
        (tmp_path / "pool.py").write_text(code)

    write(10, 30, '    "alpha",\n    "beta",\n')
    text = "Teh pool size is 10 (pool.py:1), and it waits 30 seconds"
    fact = shop.remember(text, entity="db", cites=["pool.py:2"]).fact
    shop.remember("The hosts are alpha and beta", entity="api", cites=["pool.py:3"])
    write(25, 45, '    "alpha",\n', "import os\nimport re\n")
    page = visit(shop)
    view = open_view(page, "Review")
    expect(card(view, "hosts are")).to_contain_text("It no longer has beta")
    expect(card(view, "waits").locator(".sides")).to_have_count(2)

    reword(page, "waits", text := text.replace("Teh", "The"))
    assert len(shop.check().stale[0].others) == 1
    reword(page, "waits", text.replace("10", "25"))
    expect(card(view, "waits").locator("pre")).to_have_text(
        ["WAIT_SECONDS = 30", "WAIT_SECONDS = 45"]
    )
    assert "POOL_SIZE = 25" in [cite.text for cite in shop.get(fact.id).cites]

    [seen] = [stale.stamp for stale in shop.check().stale if stale.fact.id == fact.id]
    write(25, 60, '    "alpha",\n', "import os\nimport re\n")
    with pytest.raises(leangraph.ConflictError, match="changed again"):
        shop.confirm(fact.id, seen=[seen])
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(card(view, "waits")).to_contain_text("WAIT_SECONDS = 60")

    def change_the_code_first(route):
        write(25, 90, '    "alpha",\n', "import os\nimport re\n")
        route.continue_()

    # If it changed before the click, a refresh could draw the card again in between.
    page.route("**/confirm", change_the_code_first, times=1)
    press(card(view, "waits"), "Still true")
    expect(page.locator("#toasts")).to_contain_text("changed again")
    expect(card(view, "waits")).to_contain_text("WAIT_SECONDS = 90")
    press(card(view, "waits"), "Still true")
    expect(card(view, "waits")).to_have_count(0)


def merge(repository, ours, theirs):
    commit(repository)
    git(repository, "switch", "-qc", "other")
    theirs()
    commit(repository)
    git(repository, "switch", "-q", "main")
    ours()
    commit(repository)
    git(repository, "merge", "other", fails=True)


def test_every_kind_of_merge_conflict_is_listed_and_settled(visit, both, repository):
    team = both.using(share=True)
    port, tags, kept, gone = (
        team.remember(text, entity="api").fact.id
        for text in ("Port 80", "Has labels", "Runs nightly", "Uses cron")
    )
    team.link(port, "related", tags)

    def ours():
        team.update(port, text="Port 81")
        team.update(tags, tags=["ours"])
        team.forget(kept, gone)
        team.remember("Owned by Ada", entity="api", key="owner")

    def theirs():
        team.update(port, text="Port 82")
        team.update(tags, tags=["theirs"])
        team.update(kept, text="Runs hourly")
        team.update(gone, text="Uses timers")
        team.remember("Ben looks after it", entity="api", key="owner")

    merge(repository, ours, theirs)
    page = visit(both)
    view = open_view(page, "Review")
    for about, choice in [
        ("Port 82", "Keep version 2"),
        ("Has labels", "Keep version 2"),
        ("Runs hourly", "Keep version 1"),
        ("Uses timers", "Keep it deleted"),
    ]:
        press(card(view, about), choice)
        expect(card(view, about)).to_have_count(0)
        expect(page.locator("#toasts")).to_contain_text("git add")
    press(card(view, "same key"), "Keep version 1")
    expect(view.get_by_text("Nothing needs review")).to_be_visible()
    assert [both.get(id).text for id in (port, kept)] == ["Port 82", "Runs hourly"]
    assert (both.get(tags).tags, len(both.links(port))) == (("theirs",), 1)
    assert (len(texts(both, "api")), both.warnings()) == (4, ())


def test_deleting_the_first_version_of_a_conflict_keeps_the_links(both, repository):
    team = both.using(share=True)
    port, other = (team.remember(t, entity="api").fact.id for t in ("Port 80", "Has a proxy"))
    team.link(port, "related", other)
    merge(repository, *(lambda n=n: team.update(port, text=f"Port {n}") for n in (81, 82)))
    team.forget(port)
    assert [both.get(link.source).text for link in both.links(other)] == ["Port 82"]


def test_corrections_and_expired_facts_reach_the_queue_and_a_dismissal_lasts(visit, both):
    with both.using(share=True).transaction() as tx:
        for n in range(55):
            tx.remember(f"Shelf {n} is stocked", entity=f"shelf-{n}")
    both.using(share=True).remember("Listens on port 8080", entity="gateway")
    both.remember("Listens on port 9090", entity="gateway")
    both.remember("Is another thing", entity="gateways")
    frozen = both.remember("Frozen for the sale", entity="gateway", expires_at="2d").fact
    both.update(frozen.id, expires_at=now() - timedelta(hours=1))
    page = visit(both)
    finding = open_tab(page, "Health").locator(".finding", has_text="may be the same thing")
    press(finding, "Dismiss")
    expect(finding).to_have_count(0)
    with leangraph.open(both.location) as reopened:
        assert "similar-names" not in [finding.check for finding in reopened.doctor().findings]
    view = open_view(page, "Review")
    press(card(view, "9090"), "Keep the newer")
    expect(page.get_by_role("dialog")).to_contain_text("8080")
    press(page.get_by_role("dialog"), "Withdraw")
    expect(card(view, "9090")).to_have_count(0)
    press(card(view, "Frozen"), "Add 30 days")
    expect(card(view, "Frozen")).to_have_count(0)
    assert texts(both, "gateway") == ["Listens on port 9090", frozen.text]
