// What can be done to several facts at once. One undo reverses each.

import { button, counted } from "../dom.js";
import { attempt, edit } from "../edit.js";
import { itemsIn } from "../panels/fact-fields.js";
import { ask, textField } from "../panels/forms.js";
import { state, update } from "../state.js";
import { projects } from "./parts.js";

export const stampsOf = (facts) => Object.fromEntries(facts.map(({ id, stamp }) => [id, stamp]));

export function bulkActions(facts) {
  const [seen, these] = [stampsOf(facts), counted(facts.length, "fact")];
  const write = async (action, body, done) => {
    await edit(action, { seen, ...body }, done);
    update({ picked: [] });
  };
  const remove = () =>
    ask({
      title: `Delete ${these}?`,
      text: "Their links go with them. You can undo this.",
      confirm: "Delete",
      danger: true,
      submit: () => write("forget_facts", {}, `Deleted ${these}.`),
    });
  const retag = () =>
    ask({
      title: `Retag ${these}`,
      text: "Commas separate tags. Other tags stay as they are.",
      fields: [
        textField("Add tags", "add", "", () => Object.keys(state.stats.tags)),
        textField("Remove tags", "remove", "", () => facts.flatMap((fact) => fact.tags)),
      ],
      confirm: "Retag",
      submit: ({ add, remove }) =>
        write("retag_facts", { add: itemsIn(add), remove: itemsIn(remove) }),
    });
  const move = () => {
    ask({
      title: `Move ${these}`,
      text: "An agent sees its own project's facts, and the global ones.",
      fields: [
        textField("To the project, such as project:shop or global", "project", "", () =>
          projects().keys(),
        ),
      ],
      confirm: "Move",
      submit: ({ project }) => write("move_facts", { scope: project.trim() }),
    });
  };
  const toLayer = (layer, label) =>
    state.stats.layers.includes("repo") &&
    facts.some((fact) => (fact.layer ?? "personal") !== layer) &&
    button(label, () => attempt("move_to_layer", { seen, layer }));
  const all = (...wanted) => facts.every((fact) => wanted.includes(fact.state));
  return [
    all("current") &&
      button("Archive", () => attempt("archive_facts", { seen }, `Archived ${these}.`)),
    all("archived", "retired") &&
      button("Restore", () => attempt("restore_facts", { seen }, `Restored ${these}.`)),
    button("Retag", retag),
    button("Move", move),
    toLayer("repo", "Move to repo"),
    toLayer("personal", "Make personal"),
    button("Delete", remove),
  ];
}
