// The controls of a fact's editor, and the values that they stand for.

import { h } from "../dom.js";
import { field } from "./forms.js";

export const BLANK = { text: "", kind: "fact", tags: [], importance: 3, pinned: false, cites: [] };

// An item that holds a comma is shown, and read back, with a backslash before it.
const asTyped = (items) => items.map((item) => item.replaceAll(",", "\\,")).join(", ");
export const itemsIn = (text) =>
  text
    .split(/(?<!\\),/)
    .map((item) => item.trim().replaceAll("\\,", ","))
    .filter(Boolean);

export const placeOf = ({ path, line }) => (line ? `${path}:${line}` : path);

/** A time as a `datetime-local` control holds it. */
const local = (time) => (time ? new Date(time).toLocaleString("sv").slice(0, 16) : "");

export function factFields(fact) {
  const level = (value) => h("option", { value, selected: value === fact.importance }, value);
  const controls = {
    text: h("textarea", { ariaLabel: "Fact", dir: "auto", rows: 3, value: fact.text }),
    when: h("input", { value: fact.when ?? "", dir: "auto", placeholder: "adding a dependency" }),
    before: h("input", {
      value: asTyped(fact.before ?? []),
      placeholder: "git push, edit:api/gen/**",
      spellcheck: false,
    }),
    tags: h("input", { value: asTyped(fact.tags), placeholder: "comma, separated" }),
    kind: h("input", { value: fact.kind }),
    importance: h("select", [1, 2, 3, 4, 5].map(level)),
    pinned: h("input", { type: "checkbox", checked: fact.pinned }),
    cites: h("input", {
      value: asTyped(fact.cites.map(placeOf)),
      placeholder: "src/app.py:41",
      spellcheck: false,
    }),
    key: h("input", { value: fact.fact_key ?? "", placeholder: "such as port" }),
    expires_at: h("input", { type: "datetime-local", value: local(fact.expires_at) }),
  };
  const property = (name) => (name === "pinned" ? "checked" : "value");
  return {
    text: controls.text,
    pinned: h("label.check", controls.pinned, "Pinned"),
    elements: [
      controls.text,
      h(".fields.more", field("Matters when", controls.when)),
      h(".fields.more", field("Stop before", controls.before)),
      h(
        ".fields",
        field("Tags", controls.tags),
        field("Kind", controls.kind),
        field("Importance", controls.importance),
      ),
      h(
        ".fields.more",
        field("Cites", controls.cites),
        field("Key", controls.key),
        field("Expires", controls.expires_at),
      ),
    ],
    /** What the controls hold, in the form that `type` takes. */
    typed: () =>
      Object.fromEntries(
        Object.entries(controls).map(([name, control]) => [name, control[property(name)]]),
      ),
    type(typed) {
      for (const name in typed) controls[name][property(name)] = typed[name];
    },
    values: () => ({
      text: controls.text.value,
      when: controls.when.value.trim() || null,
      before: itemsIn(controls.before.value),
      tags: itemsIn(controls.tags.value),
      kind: controls.kind.value.trim(),
      importance: Number(controls.importance.value),
      pinned: controls.pinned.checked,
      cites: itemsIn(controls.cites.value),
      key: controls.key.value.trim() || null,
      expires_at: controls.expires_at.value
        ? new Date(controls.expires_at.value).toISOString()
        : null,
    }),
  };
}
