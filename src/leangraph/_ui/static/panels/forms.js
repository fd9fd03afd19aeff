// Fields and modal forms.

import { get, serial } from "../api.js";
import { button, fill, h, withCode } from "../dom.js";
import { isReadOnly } from "../edit.js";
import { refresh } from "../live.js";
import { state } from "../state.js";

let ids = 0;

export function field(label, control, ...extra) {
  control.id = `field-${++ids}`;
  return h(".field", h("label", { htmlFor: control.id }, label), control, extra);
}

/** A text field that suggests values. `suggest(text)` may be async. */
export function textField(label, name, value = "", suggest = null) {
  const options = h("datalist", { id: `options-${++ids}` });
  const input = h("input", {
    name,
    value,
    list: options.id,
    autocomplete: "off",
    spellcheck: false,
  });
  if (suggest) {
    input.oninput = input.onfocus = serial(async () => {
      const values = [...new Set(await suggest(input.value))].slice(0, 50);
      fill(
        options,
        values.map((option) => h("option", { value: option })),
      );
    });
  }
  return field(label, input, options);
}

/** Inside a project, a box that makes something new global. Its form then has a `scope`. */
export function globalBox() {
  const box = h("input", { type: "checkbox", name: "scope", value: "global" });
  const title = "Every project's agents will see it";
  return state.stats?.project.scope !== "global" && h("label.check", { title }, box, "Global");
}

/** Who reads a record with these scopes, and which memory holds it. */
export const audienceText = ({ scopes, layer }) =>
  `Scope: ${scopes.join(", ")}. Layer: ${layer ?? "personal"}.`;

/** The same for a relation or a new fact, as the server says it. */
export function audienceLine(query) {
  const line = h("p.hint.audience");
  get("placement", query).then(
    (place) => fill(line, audienceText(place)),
    (error) => fill(line, error.message),
  );
  return line;
}

export async function entityNames(text) {
  const drawn = [...state.graph.byName.keys()].filter((name) =>
    name.toLowerCase().includes(text.toLowerCase()),
  );
  if (!state.graph.partial || !text.trim()) return drawn;
  const found = await get("search", { query: text, limit: 10 }).catch(() => ({ hits: [] }));
  return [...found.hits.map((hit) => hit.entity.name), ...drawn];
}

/** Show a form. It closes once `submit(values)` succeeds, and shows its error otherwise. */
export function ask({ title, text, fields = [], confirm, decline = "Cancel", danger, submit }) {
  if (isReadOnly()) return;
  const problem = h(".problem", { role: "alert" });
  const ok = h(danger ? "button.danger" : "button.primary", confirm);
  const close = () => dialog.close();
  const leave = () => (form.classList.contains("dirty") ? confirmDiscard(close) : close());
  const cancel = button(decline, leave);
  const values = () => Object.fromEntries(new FormData(form));
  const oninput = () => form.classList.toggle("dirty", JSON.stringify(values()) !== initial);
  // The browser lets a page refuse a dialog's cancel event only once in a row.
  const onkeydown = (event) => {
    if (event.key !== "Escape" || event.isComposing) return;
    event.preventDefault();
    leave();
  };
  // What was typed during the write would go with the dialog.
  const wait = (isWaiting) => {
    ok.disabled = isWaiting;
    for (const input of form.querySelectorAll("input")) input.readOnly = isWaiting;
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    if (ok.disabled) return;
    wait(true);
    try {
      await submit(values());
      dialog.close();
    } catch (error) {
      const stale = error.current !== undefined && "Cancel to see it as it is now.";
      fill(problem, h("p", withCode(error.message)), stale);
    }
    wait(false);
    refresh();
  };
  const form = h(
    "form",
    { onsubmit, oninput },
    h("h2", title),
    text && h("p", text),
    fields,
    problem,
    h(".buttons", cancel, ok),
  );
  const initial = JSON.stringify(values());
  const dialog = h("dialog", { ariaLabel: title, onkeydown, onclose: () => dialog.remove() }, form);
  document.body.appendChild(dialog).showModal();
  [...form.querySelectorAll("input")].find((input) => !input.value)?.focus();
}

export function confirmDiscard(discard) {
  ask({
    title: "Discard what you typed?",
    confirm: "Discard",
    decline: "Keep editing",
    danger: true,
    // The focus can only move on once this dialog is closed.
    submit: () => void setTimeout(discard),
  });
}
