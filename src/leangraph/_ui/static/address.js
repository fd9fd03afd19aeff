// Keeps what the user is looking at in the URL's fragment, which the server never receives.

import { state, update, watch } from "./state.js";

// Each key of the state that the address holds, and its name there.
const NAMES = {
  view: "view",
  query: "q",
  selected: "entity",
  pointed: "fact",
  tab: "tab",
  layout: "layout",
  picked: "picked",
  project: "project",
  prompt: "prompt",
  toolset: "toolset",
  tool: "tool",
  filters: "by.",
};
const DEFAULTS = Object.fromEntries(Object.keys(NAMES).map((key) => [key, state[key]]));
const CHOICES = {
  view: ["graph", "facts", "activity", "review", "agent"],
  tab: ["details", "timeline", "health"],
  layout: ["grouped", "radial"],
};
// A run of changes to one of these is one step for the Back button.
const GRADUAL = ["q", "prompt", "picked", "by.text"];

function written() {
  const address = new URLSearchParams();
  for (const [key, name] of Object.entries(NAMES)) {
    const value = state[key];
    if (key === "filters") for (const by in value) address.set(name + by, value[by]);
    else if (Array.isArray(value)) for (const item of value) address.append(name, item);
    else if (value !== DEFAULTS[key]) address.set(name, value);
  }
  return address;
}

const current = () => new URLSearchParams(location.hash.slice(1));

function read() {
  const address = current();
  const valueOf = (key, name) => {
    if (key === "filters") {
      const given = [...address].filter(([by]) => by.startsWith(name));
      return Object.fromEntries(given.map(([by, value]) => [by.slice(name.length), value]));
    }
    if (Array.isArray(DEFAULTS[key])) return address.getAll(name);
    const value = address.get(name);
    return value === null || CHOICES[key]?.includes(value) === false ? DEFAULTS[key] : value;
  };
  return Object.fromEntries(Object.entries(NAMES).map(([key, name]) => [key, valueOf(key, name)]));
}

export function followAddress() {
  let shown = new URLSearchParams();
  let lastChanged = null;
  const load = () => {
    update(read());
    [shown, lastChanged] = [written(), null];
  };
  const save = () => {
    const next = written();
    const changed = [...new Set([...next.keys(), ...shown.keys()])]
      .filter((name) => String(next.getAll(name)) !== String(shown.getAll(name)))
      .join();
    if (!changed) return;
    const continues = changed === lastChanged && GRADUAL.includes(changed);
    const url = location.pathname + location.search + (next.size ? `#${next}` : "");
    history[continues ? "replaceState" : "pushState"](null, "", url);
    [shown, lastChanged] = [next, changed];
  };
  addEventListener("popstate", load);
  watch(Object.keys(NAMES), () => queueMicrotask(save));
  load();
}
