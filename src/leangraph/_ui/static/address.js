// Keeps what the user is looking at in the URL's fragment, which the server never receives.

import { enter, followPlace, returnTo } from "./place.js";
import { state, update, watch } from "./state.js";

// Each key of the state that the address holds, and its name there.
const NAMES = {
  view: "view",
  query: "q",
  selected: "entity",
  pointed: "fact",
  tab: "tab",
  layout: "layout",
  hiddenTypes: "hide",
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
const GRADUAL = ["q", "prompt", "picked", "hide", "by.text", "by.from", "by.to"];
// A change of filter resets these, which is no step of its own.
const RESET = ["picked", "by.page"];
const MOVING_KEY = /^(Arrow|Page|Home|End)/;

function written() {
  const address = new URLSearchParams();
  for (const [key, name] of Object.entries(NAMES)) {
    const value = state[key];
    if (key === "filters") for (const by in value) address.set(name + by, value[by]);
    else if (value instanceof Object) for (const item of value) address.append(name, item);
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
    if (DEFAULTS[key] instanceof Set) return new Set(address.getAll(name));
    if (Array.isArray(DEFAULTS[key])) return address.getAll(name);
    const value = address.get(name);
    return value === null || CHOICES[key]?.includes(value) === false ? DEFAULTS[key] : value;
  };
  return Object.fromEntries(Object.entries(NAMES).map(([key, name]) => [key, valueOf(key, name)]));
}

export function followAddress() {
  let shown = new URLSearchParams();
  let lastChanged = null;
  // Whether the last input was a key that moves through a list. A run of those is one step too.
  let isMoving = false;
  for (const type of ["keydown", "pointerdown"]) {
    addEventListener(type, ({ key = "" }) => (isMoving = MOVING_KEY.test(key)), true);
  }
  const load = () => {
    returnTo(() => update(read()));
    [shown, lastChanged] = [written(), null];
  };
  const save = () => {
    const next = written();
    const names = [...new Set([...next.keys(), ...shown.keys()])].filter(
      (name) => JSON.stringify(next.getAll(name)) !== JSON.stringify(shown.getAll(name)),
    );
    if (!names.length) return;
    const named = names.filter((name) => !RESET.includes(name)).join() || names.join();
    const changed = isMoving ? MOVING_KEY : named;
    const continues = changed === lastChanged && (isMoving || GRADUAL.includes(changed));
    const url = location.pathname + location.search + (next.size ? `#${next}` : "");
    if (continues) history.replaceState(history.state, "", url);
    else history.pushState(null, "", url);
    enter();
    [shown, lastChanged] = [next, changed];
  };
  followPlace();
  addEventListener("popstate", load);
  watch(Object.keys(NAMES), () => queueMicrotask(save));
  load();
}
