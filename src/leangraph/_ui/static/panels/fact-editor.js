// The form for a new or existing fact. It only counts: whether a fact is allowed is the Graph's call.

import { button, fill, h, number } from "../dom.js";
import { edit } from "../edit.js";
import { refresh } from "../live.js";
import { state } from "../state.js";
import { field } from "./forms.js";

const BLANK = { text: "", kind: "fact", tags: [], importance: 3, pinned: false };

// A tag that holds a comma is shown, and read back, with a backslash before it.
const asTyped = (tag) => tag.replaceAll(",", "\\,");
const tagsIn = (text) =>
  text
    .split(/(?<!\\),/)
    .map((tag) => tag.trim().replaceAll("\\,", ","))
    .filter(Boolean);

function controlsFor(fact, text) {
  const level = (value) => h("option", { value, selected: value === fact.importance }, value);
  return {
    text: h("textarea", { ariaLabel: "Fact", dir: "auto", rows: 3, value: text || fact.text }),
    tags: h("input", { value: fact.tags.map(asTyped).join(", "), placeholder: "comma, separated" }),
    kind: h("input", { value: fact.kind }),
    importance: h("select", [1, 2, 3, 4, 5].map(level)),
    pinned: h("input", { type: "checkbox", checked: fact.pinned }),
  };
}

const valuesOf = (controls) => ({
  text: controls.text.value,
  tags: tagsIn(controls.tags.value),
  kind: controls.kind.value.trim(),
  importance: Number(controls.importance.value),
  pinned: controls.pinned.checked,
});

/** `fact` is null for a new one. `done` is called once it is saved or given up. */
export function factEditor(fact, panel, done, text = "") {
  const controls = controlsFor(fact ?? BLANK, text);
  const initial = valuesOf(controls);
  const counter = h("output.counter", { ariaLabel: "Characters" });
  const problem = h(".problem", { role: "alert" });
  const save = h("button.primary", "Save");
  const limit = () => {
    const loose = panel.view.notes || controls.kind.value === "snippet";
    return state.stats?.limits[loose ? "note_chars" : "fact_chars"] ?? null;
  };

  // Only what the user changed is sent, so settling a conflict keeps the other writer's fields.
  const changes = () =>
    Object.fromEntries(
      Object.entries(valuesOf(controls)).filter(
        ([name, value]) => JSON.stringify(value) !== JSON.stringify(initial[name]),
      ),
    );

  function count() {
    const [length, most] = [[...controls.text.value.trim()].length, limit()];
    counter.textContent = most === null ? number(length) : `${number(length)} / ${number(most)}`;
    counter.classList.toggle("over", most !== null && length > most);
    form.classList.toggle("dirty", Object.keys(changes()).length > 0);
  }

  const add = () => {
    const { name, id } = panel.view.entity;
    return edit("add_fact", { entity: name, entity_id: id, ...valuesOf(controls) }, "Fact added.");
  };
  const replace = (seen) => () =>
    edit("update_fact", { id: fact.id, seen, ...changes() }, "Fact saved.");

  async function submit(write) {
    if (save.disabled) return;
    save.disabled = true;
    try {
      await write();
      done();
      refresh();
    } catch (error) {
      fill(
        problem,
        h("p", error.message),
        fact && error.current !== undefined && choices(error.current),
      );
    } finally {
      save.disabled = false;
    }
  }

  function choices(current) {
    if (!current) return button("Save mine as a new fact", () => submit(add));
    const others = ["state", "kind", "tags", "importance", "pinned"]
      .filter((name) => String(current[name]) !== String(fact[name]))
      .map((name) => h("span.tag", `${name}: ${current[name]}`));
    return [
      h("blockquote", h("small", "It now says"), current.text, h(".marks", others)),
      h(
        ".buttons",
        button("Keep theirs", done),
        button("Replace with mine", () => submit(replace(current.stamp))),
      ),
    ];
  }

  const form = h(
    "form.editor",
    {
      oninput: count,
      onsubmit: (event) => (event.preventDefault(), submit(fact ? replace(fact.stamp) : add)),
      onkeydown: (event) => {
        if (event.isComposing) return;
        if (event.key === "Escape") done();
        if (event.key === "Enter" && event.target === controls.text && !event.shiftKey) {
          event.preventDefault();
          form.requestSubmit();
        }
      },
    },
    controls.text,
    h(
      ".fields",
      field("Tags", controls.tags),
      field("Kind", controls.kind),
      field("Importance", controls.importance),
    ),
    problem,
    h(
      ".buttons",
      h("label.check", controls.pinned, "Pinned"),
      counter,
      button("Cancel", done),
      save,
    ),
  );
  count();
  return form;
}
