// Small pieces that several panels show.

import { typeHue } from "../colours.js";
import { h } from "../dom.js";
import { clipped, parentOf, shortName } from "../names.js";
import { select, state, update } from "../state.js";

export const dot = (type) =>
  type === undefined ? h("i.dot.unknown") : h("i.dot", { "--hue": typeHue(type) });

/** A name as it is listed. `label` is what `toldApart` gave for it. */
export function nameOf(name, label = state.graph?.labels.get(name), decorate = (text) => text) {
  const short = shortName(name);
  // A list has more room than the canvas, so it takes only a cut that keeps a difference in sight.
  const end = label && label.end !== clipped(short) ? label.end : short;
  const qualifier = label?.qualifier || parentOf(name);
  const style = label?.qualifier ? "small.prefix.needed" : "small.prefix";
  return [h("span", decorate(end)), qualifier && h(style, ` ${qualifier}`)];
}

/** Handlers that light an entity up on the canvas. */
export const pointingAt = (name) => ({
  onpointerenter: () => update({ hovered: name }),
  onpointerleave: () => update({ hovered: null }),
});

export function entityLink(name, intent = {}, label = nameOf(name)) {
  const onclick = () => (update({ hovered: null }), select(name, intent));
  return h(
    "button.entity-link",
    { type: "button", title: name, onclick, ...pointingAt(name) },
    dot(state.graph?.byName.get(name)?.type),
    h("span.name", label),
  );
}

export const heading = (title, count, ...actions) =>
  h("header.heading", h("h3", title, count ? h("small", count) : null), actions);

export const hint = (...text) => h("p.hint", ...text);
