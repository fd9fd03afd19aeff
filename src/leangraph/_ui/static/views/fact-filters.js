// The controls that narrow the list of facts, and the request that they stand for.

import { button, h } from "../dom.js";
import { field } from "../panels/forms.js";
import { state, update, watch } from "../state.js";
import { offer, projects } from "./parts.js";

const STATES = {
  "": "Current",
  expiring: "With an expiry",
  archived: "Archived",
  superseded: "Replaced or retired",
};
const TIMES = {
  "": "Any time",
  1: "Today",
  7: "Last 7 days",
  30: "Last 30 days",
  dates: "Between dates",
};
const MOST_OPTIONS = 300;

/** The kinds or tags in use, first those of the facts that the State filter shows. */
function named(field) {
  const [current, past] = [Object.keys(state.stats[field]), state.stats.past[field]];
  const isPast = ["archived", "superseded"].includes(state.filters.state);
  const names = new Set(isPast ? [...past, ...current] : [...current, ...past]);
  return [...names].slice(0, MOST_OPTIONS).map((name) => [name, name]);
}

/** A time with the browser's offset, from which the server can tell its day. */
function moment(date) {
  if (Number.isNaN(date.getTime())) return null;
  const east = -Math.round(date.getTimezoneOffset());
  const offset = new Date(Math.abs(east) * 60_000).toISOString().slice(11, 16);
  const local = new Date(date.getTime() + east * 60_000).toISOString();
  return local.replace("Z", (east < 0 ? "-" : "+") + offset);
}

const CHOICES = {
  scope: ["Project", () => [["", "All"], ...projects()]],
  layer: ["Layer", () => [["", "All"], ...state.stats.layers.map((name) => [name, name])]],
  kind: ["Kind", () => [["", "All"], ...named("kinds")]],
  tag: ["Tag", () => [["", "All"], ...named("tags")]],
  state: ["State", () => Object.entries(STATES)],
  time: ["Time", () => Object.entries(TIMES)],
};

/** Set some filters. An empty value removes one, and the list returns to its first page. */
export function filterBy(patch) {
  const all = Object.entries({ ...state.filters, page: "", ...patch });
  update({ filters: Object.fromEntries(all.filter(([, value]) => value)), picked: [] });
}

/** The filters as the server takes them. Days are the browser's. */
export function filterQuery() {
  const { text, scope, layer, kind, tag, time, from, to } = state.filters;
  const start = new Date();
  const end = new Date(new Date().setHours(23, 59, 59, 999));
  start.setHours(-24 * (time - 1), 0, 0, 0);
  const span =
    time === "dates"
      ? { since: moment(new Date(`${from}T00:00`)), until: moment(new Date(`${to}T23:59:59.999`)) }
      : { since: moment(start), until: time ? moment(end) : null };
  return { text, scope, layer, kind, tag, state: state.filters.state, ...span };
}

export function filterBar() {
  const control = (tag, name, properties) =>
    h(tag, { name, oninput: ({ target }) => filterBy({ [name]: target.value }), ...properties });
  const text = control("input", "text", { type: "search", placeholder: "Words in the fact" });
  const selects = Object.keys(CHOICES).map((name) => control("select", name));
  const days = ["from", "to"].map((name) =>
    control("input", name, { type: "date", max: "9999-12-31" }),
  );
  const dayFields = [field("From", days[0]), field("To", days[1])];
  const clear = button("Clear", () => (update({ filters: {}, picked: [] }), text.focus()), "link");
  watch(["stats", "filters"], () => {
    const { filters, stats } = state;
    if (!stats) return;
    for (const one of selects) offer(one, CHOICES[one.name][1](), filters[one.name] ?? "");
    for (const one of [text, ...days]) {
      if (one.value !== (filters[one.name] ?? "")) one.value = filters[one.name] ?? "";
    }
    const layer = selects.find((one) => one.name === "layer");
    layer.parentElement.hidden = !stats.layers.length && !filters.layer;
    for (const one of dayFields) one.hidden = filters.time !== "dates";
    clear.hidden = Object.keys(filters).every((name) => name === "page");
  });
  return h(
    ".filters",
    { role: "search" },
    field("Containing", text),
    selects.map((one) => field(CHOICES[one.name][0], one)),
    dayFields,
    clear,
  );
}
