// The top bar, the theme, the tabs and the page's shortcuts.

import { stored } from "../api.js";
import { button, byId, fill, h, iconButton, number } from "../dom.js";
import { icon } from "../icons.js";
import { select, state, update, watch } from "../state.js";
import { newEntity } from "./dialogs.js";

const TABS = { details: "Details", timeline: "Timeline", health: "Health" };

function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const flip = () => {
    const theme = state.theme === "dark" ? "light" : "dark";
    stored("theme", theme);
    update({ theme });
  };
  const element = iconButton("moon", "Switch between light and dark", flip);
  watch(["theme"], () => {
    document.documentElement.dataset.theme = state.theme;
    fill(element, icon(state.theme === "dark" ? "sun" : "moon"));
  });
  system.onchange = () => update({ theme: stored("theme") ?? (system.matches ? "dark" : "light") });
  system.onchange();
  return element;
}

function showStats() {
  const { location, entities, facts, relations } = state.stats;
  const name = location === ":memory:" ? "in memory" : location.split(/[\\/]/).at(-1);
  Object.assign(byId("store"), { textContent: name, title: location });
  document.title = `${name} · leangraph`;
  const count = (value, one, many) =>
    h("span", h("b", number(value)), ` ${value === 1 ? one : many}`);
  fill(
    byId("counts"),
    count(entities, "entity", "entities"),
    count(facts, "fact", "facts"),
    count(relations, "relation", "relations"),
  );
}

function mountTabs() {
  const names = Object.keys(TABS);
  const tab = (name) =>
    h(
      "button",
      {
        id: `${name}-tab`,
        role: "tab",
        "aria-controls": name,
        onclick: () => update({ tab: name }),
      },
      TABS[name],
      h("small.badge"),
    );
  const render = () => {
    for (const name of names) {
      const chosen = name === state.tab;
      Object.assign(byId(`${name}-tab`), { ariaSelected: chosen, tabIndex: chosen ? 0 : -1 });
      byId(name).hidden = !chosen;
    }
  };
  fill(byId("tabs"), names.map(tab)).onkeydown = ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step) return;
    update({ tab: names.at((names.indexOf(state.tab) + step) % names.length) });
    byId(`${state.tab}-tab`).focus();
  };
  watch(["tab"], render);
  render();
}

const showTab = (tab) => () => (update({ tab }), byId(`${tab}-tab`).focus());

export const SHORTCUTS = {
  "/": ["Search", () => (byId("search").focus(), byId("search").select())],
  n: ["New entity", () => newEntity()],
  g: ["Go to the graph", () => byId("canvas").focus()],
  d: ["Details", showTab("details")],
  t: ["Timeline", showTab("timeline")],
  h: ["Health", showTab("health")],
  Escape: ["Deselect", () => select(null)],
};

function shortcut(event) {
  const busy = event.target.closest("input, textarea, form, dialog");
  if (busy || event.ctrlKey || event.metaKey || event.altKey || !(event.key in SHORTCUTS)) return;
  event.preventDefault();
  SHORTCUTS[event.key][1]();
}

export function mountFrame() {
  const create = button([icon("plus"), "New entity"], () => newEntity(), "primary");
  fill(byId("actions"), themeButton(), create);
  mountTabs();
  watch(["stats"], showStats);
  document.addEventListener("keydown", shortcut);
  addEventListener("beforeunload", (event) => {
    if (document.querySelector("form.dirty")) event.preventDefault();
  });
}
