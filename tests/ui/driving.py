"""What a user does in the page, and what they see on its canvas."""

from playwright.sync_api import expect

_DRAWN = """async () => {
  const { scene } = await import("/graph/stage.js");
  for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
  const { x, y } = document.getElementById("canvas").getBoundingClientRect();
  const seen = (node) => ({ x: x + node.at.x, y: y + node.at.y, dim: node.dim, hue: node.hue });
  return scene.nodes.filter((node) => node.shown).map((node) => [node.name, seen(node)]);
}"""
_LABELS = """async () => {
  const { scene } = await import("/graph/stage.js");
  const box = document.getElementById("canvas").getBoundingClientRect();
  return scene.labels.map(({ node, x, y }) => [node.name, [node.label, box.x + x, box.y + y]]);
}"""


def drawn(page):
    """The nodes of the last frame, by name."""
    return dict(page.evaluate(_DRAWN))


def places(page):
    return {name: (round(node["x"]), round(node["y"])) for name, node in drawn(page).items()}


def bright(page):
    return {name for name, node in drawn(page).items() if not node["dim"]}


def rows(page):
    return page.locator("#list .row .name")


def title(page):
    return page.locator("#details h2")


def choose(page, name):
    page.locator("#list").get_by_title(name, exact=True).click()
    expect(title(page)).to_have_text(name)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def facts(page):
    return page.get_by_role("list", name="Facts", exact=True).locator(".text")


def on_fact(page, text, action):
    card = page.locator(".fact:visible", has=page.locator(".text", has_text=text))
    card.hover()
    press(card, action)


def editor(page):
    return page.get_by_role("textbox", name="Fact", exact=True)


def answer_dialog(page, confirm, **values):
    dialog = page.get_by_role("dialog")
    for name, value in values.items():
        dialog.locator(f"[name={name}]").fill(value)
    press(dialog, confirm)
    return dialog


def texts(graph, entity):
    return [fact.text for fact in reversed(graph.facts(entity=entity).items)]


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel")


def open_view(page, name):
    page.get_by_role("link", name=name).click()
    return page.get_by_role("main", name=name)


def listed(page):
    return page.get_by_role("list", name="All facts").locator(".text")


def labels(page):
    """The labels of the last frame: each one's text and middle, by its node's name."""
    drawn(page)
    return dict(page.evaluate(_LABELS))
