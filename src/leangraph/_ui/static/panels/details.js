// The Details tab: the selected entity, or an overview when there is none.

import { byId } from "../dom.js";
import { state, watch } from "../state.js";
import { EntityPanel } from "./entity.js";
import { overview } from "./overview.js";

// A panel with an open editor is kept, so that looking elsewhere loses nothing.
const kept = new Set();
let panel = null;

export function mountDetails() {
  const summary = overview();
  const place = (element) => {
    if (element.isConnected) return;
    byId("details").replaceChildren(element);
    byId("details").scrollTop = 0;
  };
  place(summary);
  watch(["selected", "graph", "intent"], () => {
    const { selected: name, graph } = state;
    const id = graph?.byName.get(name)?.id;
    const shows = (one) => one.name === name || (id !== undefined && one.id === id);
    if (panel && !shows(panel)) {
      if (panel.editing) kept.add(panel);
      panel = null;
    }
    if (name === null) return place(summary);
    panel ??= [...kept].find(shows) ?? new EntityPanel();
    kept.delete(panel);
    const loading = panel;
    loading.load(name).then(() => {
      if (loading !== panel) return;
      place(panel.element);
      const { intent } = state;
      state.intent = null;
      if (intent) panel.follow(intent);
    });
  });
}
