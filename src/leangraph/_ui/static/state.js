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
  view: "graph",
  query: "",
  selected: null,
  // The ids of the selected entity's facts that are marked.
  pointed: [],
  // What the entity panel should do once it shows `selected`, such as open an editor.
  intent: null,
  hovered: null,
  hiddenTypes: new Set(),
  found: null,
  touched: [],
  tab: "details",
  layout: "grouped",
  theme: "light",
  // The facts view's filters by name, and the ids of the facts that are ticked in it.
  filters: {},
  picked: [],
  // What the agent view shows an agent's text for. A null project is the server's own.
  project: null,
  prompt: "",
  command: "",
  path: "",
  toolset: "agent",
  tool: "recall",
  drafts: {},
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

export function select(name, { facts = [], ...intent } = {}) {
  const shown = name !== null && { view: "graph", tab: "details" };
  update({ selected: name, pointed: [...facts], intent, ...shown });
}
