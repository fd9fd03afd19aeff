// Small pieces that several panels show.

import { typeHue } from "../colours.js";
import { h } from "../dom.js";
import { parentOf, shortName } from "../names.js";
import { select, state, update } from "../state.js";

export const dot = (type) =>
  type === undefined ? h("i.dot.unknown") : h("i.dot", { "--hue": typeHue(type) });

/** A name as it is listed. `labels` holds those that `toldApart` gave. */
export function nameOf(name, labels = state.graph?.labels, decorate = (text) => text) {
  if (labels?.has(name)) return decorate(labels.get(name));
  return [decorate(shortName(name)), parentOf(name) && h("small.prefix", ` ${parentOf(name)}`)];
}

/** Handlers that light an entity up on the canvas. */
export const pointingAt = (name) => ({
  onpointerenter: () => update({ hovered: name }),
  onpointerleave: () => update({ hovered: null }),
});

export function entityLink(name, intent = {}) {
  const onclick = () => (update({ hovered: null }), select(name, intent));
  return h(
    "button.entity-link",
    { type: "button", title: name, onclick, ...pointingAt(name) },
    dot(state.graph?.byName.get(name)?.type),
    h("span", nameOf(name)),
  );
}

export const heading = (title, count, ...actions) =>
  h("header.heading", h("h3", title, count ? h("small", count) : null), actions);

export const hint = (...text) => h("p.hint", ...text);
