// The top bar, the theme, the tabs and the page's shortcuts.

import { stored } from "../api.js";
import { button, byId, fill, h, iconButton, number } from "../dom.js";
import { icon } from "../icons.js";
import { select, state, update, watch } from "../state.js";
import { newEntity } from "./dialogs.js";

const VIEWS = {
  graph: "Graph",
  facts: "Facts",
  activity: "Activity",
  review: "Review",
  agent: "What the agent sees",
};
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

function mountViews() {
  const link = ([view, label]) => {
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      showView(view)();
    };
    const properties = { id: `${view}-link`, href: `#view=${view}`, onclick };
    return h("a", properties, h("span", label), h("small.badge"));
  };
  const render = () => {
    byId("app").dataset.view = state.view;
    for (const view in VIEWS) {
      byId(`${view}-link`).ariaCurrent = view === state.view ? "page" : null;
      byId(`${view}-view`).hidden = view !== state.view;
    }
  };
  fill(byId("views"), Object.entries(VIEWS).map(link));
  watch(["view"], render);
  render();
}

const inGraph = (id, patch) => () => (update({ view: "graph", ...patch }), byId(id).focus());
const showTab = (tab) => inGraph(`${tab}-tab`, { tab });

const showView = (view) => () => {
  update({ view });
  const page = byId(`${view}-view`);
  (page.querySelector(".card[tabindex]:not([hidden])") ?? page).focus();
};

function focusSearch() {
  const own = byId(`${state.view}-view`).querySelector("[type=search], .asking textarea");
  if (!own) update({ view: "graph" });
  (own ?? byId("search")).focus();
  (own ?? byId("search")).select();
}

export const SHORTCUTS = {
  "/": ["Search", focusSearch],
  n: ["New entity", () => newEntity()],
  g: [VIEWS.graph, inGraph("canvas")],
  f: [VIEWS.facts, showView("facts")],
  a: [VIEWS.activity, showView("activity")],
  r: [VIEWS.review, showView("review")],
  w: [VIEWS.agent, showView("agent")],
  d: ["Details", showTab("details")],
  t: ["Timeline", showTab("timeline")],
  h: ["Health", showTab("health")],
  Escape: ["Deselect", () => (state.view === "graph" ? select(null) : update({ picked: [] }))],
};

function shortcut(event) {
  const busy = event.target.closest("input:not([type=checkbox]), textarea, select, form, dialog");
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  // Escape leaves a search box, so that the other keys work again.
  if (
    event.key === "Escape" &&
    busy?.matches("[type=search], .asking *, .filters *") &&
    !busy.closest("dialog")
  ) {
    event.preventDefault();
    busy.parentElement.closest("[tabindex]").focus();
  }
  // A view's own keys work while the focus is in no view, as after a reload.
  if (!busy && !event.target.closest("main") && /^(j|k|ArrowUp|ArrowDown)$/.test(event.key)) {
    byId(`${state.view}-view`).onkeydown?.(event);
  }
  if (busy || !Object.hasOwn(SHORTCUTS, event.key)) return;
  event.preventDefault();
  SHORTCUTS[event.key][1]();
}

export function mountFrame() {
  const create = button([icon("plus"), h("span", "New entity")], () => newEntity(), "primary");
  create.ariaLabel = "New entity";
  fill(byId("actions"), themeButton(), create);
  mountViews();
  mountTabs();
  watch(["stats"], showStats);
  document.addEventListener("keydown", shortcut);
}
