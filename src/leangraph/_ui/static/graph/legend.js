// The types and their colours. Each entry is also a filter.

import { button, byId, h, number, show } from "../dom.js";
import { dot } from "../panels/parts.js";
import { state, update, watch } from "../state.js";

const SHOWN = 9;
let unfolded = false;

function toggle(type, alone) {
  const hiddenTypes = new Set(alone ? state.graph.types.keys() : state.hiddenTypes);
  if (!hiddenTypes.delete(type)) hiddenTypes.add(type);
  update({ hiddenTypes });
}

function entry([type, count]) {
  const properties = {
    type: "button",
    title: "Click to hide or show. Shift-click to show only this type.",
    ariaPressed: !state.hiddenTypes.has(type),
    onclick: (event) => toggle(type, event.shiftKey),
  };
  return h(
    "button.chip",
    properties,
    dot(type),
    h("span", type || "no type"),
    h("small", number(count)),
  );
}

function render() {
  if (!state.graph) return;
  const types = [...state.graph.types];
  const fold = () => ((unfolded = !unfolded), render());
  show(byId("legend"), [types, [...state.hiddenTypes], unfolded], () => [
    types.slice(0, unfolded ? undefined : SHOWN).map(entry),
    types.length > SHOWN &&
      button(unfolded ? "Fewer" : `${types.length - SHOWN} more`, fold, "chip"),
    state.hiddenTypes.size > 0 &&
      button("Show all", () => update({ hiddenTypes: new Set() }), "chip.accent"),
  ]);
}

export function mountLegend() {
  watch(["graph", "hiddenTypes"], render);
  // Whatever is chosen from another panel has to be visible.
  watch(["selected"], () => {
    const type = state.graph?.byName.get(state.selected)?.type;
    if (state.hiddenTypes.has(type)) toggle(type, false);
  });
}
