// What can be done to several facts at once. One undo reverses each.

import { post } from "../api.js";
import { button, counted, h } from "../dom.js";
import { attempt, edit, toast } from "../edit.js";
import { clipped } from "../names.js";
import { itemsIn } from "../panels/fact-fields.js";
import { ask, field, textField } from "../panels/forms.js";
import { state, update } from "../state.js";
import { offer, projects } from "./parts.js";

export const stampsOf = (facts) => Object.fromEntries(facts.map(({ id, stamp }) => [id, stamp]));

const LISTED = 8;

const preview = (label, lines) =>
  lines.length > 0 && [
    h("p", h("b", label)),
    h(
      "ul",
      { ariaLabel: label },
      lines.slice(0, LISTED).map((line) => h("li", line)),
      lines.length > LISTED && h("li.faint", `and ${counted(lines.length - LISTED, "more fact")}`),
    ),
  ];
const textOf = (fact) => clipped(fact.text, 90);

export function bulkActions(facts) {
  const [seen, these] = [stampsOf(facts), counted(facts.length, "fact")];
  const write = async (action, body) => {
    await edit(action, { seen, ...body });
    update({ picked: [] });
  };
  const remove = () =>
    ask({
      title: `Delete ${these}?`,
      text: "Their links go with them. You can undo this.",
      confirm: "Delete",
      danger: true,
      submit: () => write("forget_facts", {}),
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
    const choice = h("select", { name: "project" });
    offer(choice, projects(), state.stats.project.scope);
    ask({
      title: `Move ${these}`,
      text: "An agent sees its own project's facts, and the global ones.",
      fields: [field("To the project", choice)],
      confirm: "Move",
      submit: ({ project }) => write("move_facts", { scope: project }),
    });
  };
  const inLayer = (layer) => facts.filter((fact) => (fact.layer ?? "personal") === layer);
  const moveTo = (layer, some) => () => write("move_to_layer", { seen: stampsOf(some), layer });
  const share = async () => {
    const reasons = await post("unshareable", { seen });
    const fit = inLayer("personal").filter((fact) => !reasons[fact.id]);
    const left = facts.filter((fact) => reasons[fact.id]);
    const why = left.map((fact) => `“${textOf(fact)}” ${reasons[fact.id]}`);
    if (!fit.length) throw new Error(`None of these can be shared: ${why[0]}.`);
    ask({
      title: `Share ${counted(fit.length, "fact")} with the team?`,
      text: "They move to the repository's files, with their entities and the relations between those. Whoever can read the repository gets them once you commit.",
      fields: [preview("Shared", fit.map(textOf)), preview("Stays personal", why)],
      confirm: "Share",
      submit: moveTo("repo", fit),
    });
  };
  const withdraw = () =>
    ask({
      title: `Withdraw ${counted(inLayer("repo").length, "fact")} from the team?`,
      text: "They leave the repository's files. Once you commit, only your own agents have them.",
      fields: [preview("Withdrawn", inLayer("repo").map(textOf))],
      confirm: "Withdraw",
      danger: true,
      submit: moveTo("personal", inLayer("repo")),
    });
  const fromLayer = (layer, label, action) =>
    state.stats.layers.includes("repo") && inLayer(layer).length > 0 && button(label, action);
  const all = (...wanted) => facts.every((fact) => wanted.includes(fact.state));
  return [
    all("current") &&
      button("Archive", () => attempt("archive_facts", { seen })),
    all("archived", "retired") &&
      button("Restore", () => attempt("restore_facts", { seen })),
    button("Retag", retag),
    button("Move", move),
    fromLayer("personal", "Move to repo", () =>
      share().catch((error) => toast(error.message, null, "error")),
    ),
    fromLayer("repo", "Make personal", withdraw),
    button("Delete", remove),
  ];
}
