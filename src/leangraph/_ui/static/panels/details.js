// The Details tab: the selected entity, or an overview when there is none.

import { byId } from "../dom.js";
import { state, watch } from "../state.js";
import { EntityPanel } from "./entity.js";
import { overview } from "./overview.js";

export function mountDetails() {
  const summary = overview();
  let panel = null;
  let followed = null;
  const place = (element) => {
    if (element.isConnected) return;
    byId("details").replaceChildren(element);
    byId("details").scrollTop = 0;
  };

  function loaded(loading) {
    if (loading !== panel) return;
    place(panel.element);
    panel.resumeDrafts();
    const { intent, pointed } = state;
    if (followed === pointed || !panel.shows(pointed)) return;
    [followed, state.intent] = [pointed, null];
    panel.follow(intent ?? {});
  }

  place(summary);
  watch(["selected", "graph", "pointed"], () => {
    const { selected: name, graph } = state;
    if (!graph) return;
    const id = graph.byName.get(name)?.id;
    if (panel && panel.name !== name && (id === undefined || panel.id !== id)) panel = null;
    if (name === null) return place(summary);
    panel ??= new EntityPanel(loaded);
    panel.load(name);
  });
}
