// The one value that every part of the page shows, and the way to change it.

export const state = {
  version: null,
  connection: { status: "connecting" },
  graph: null,
  stats: null,
  history: null,
  health: null,
  // For each entity that is marked on the canvas, the finding that says why.
  flagged: new Map(),
  selected: null,
  // What the entity panel should do once it shows `selected`, such as open an editor.
  intent: null,
  hovered: null,
  hiddenTypes: new Set(),
  found: null,
  touched: [],
  tab: "details",
  layout: "grouped",
  theme: "light",
};

const watchers = [];

export function watch(keys, listener) {
  watchers.push({ keys, listener });
}

export function update(patch) {
  const changed = Object.keys(patch).filter((key) => state[key] !== patch[key]);
  Object.assign(state, patch);
  for (const { keys, listener } of watchers) {
    if (keys.some((key) => changed.includes(key))) listener(changed);
  }
}

export function select(name, intent = null) {
  update(name === null ? { selected: null } : { selected: name, intent, tab: "details" });
}
