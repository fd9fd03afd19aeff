// The edits that need a few words from the user first.

import { get, loader } from "../api.js";
import { counted, fill, h } from "../dom.js";
import { edit } from "../edit.js";
import { refresh } from "../live.js";
import { select, state } from "../state.js";
import { ask, audienceLine, entityNames, field, globalBox, textField } from "./forms.js";
import { hint } from "./parts.js";

const LINK_TYPES = ["related", "supersedes", "caused_by", "contradicts", "supports", "depends_on"];

const types = () => state.graph.types.keys();
const relationTypes = () => state.graph.relations.map((relation) => relation.type);

async function goTo(name) {
  await refresh();
  select(name);
}

export function newEntity(name = "") {
  if (!state.graph) return;
  ask({
    title: "New entity",
    fields: [
      textField("Name", "name", name),
      textField("Type", "type", "", types),
      textField("What it is (optional)", "fact"),
      globalBox(),
    ],
    confirm: "Create",
    submit: async ({ name, type, fact, scope }) => {
      await edit("create_entity", {
        name: name.trim(),
        type: type.trim(),
        facts: fact.trim() ? [fact] : [],
        scope,
      });
      await goTo(name.trim());
    },
  });
}

export function editEntity({ name, type, stamp }) {
  // A stored value that the user left alone is not sent, so it is never judged as a new one.
  const changed = (value, old) => (value === old ? null : value.trim());
  ask({
    title: "Rename or change type",
    text: "Its facts, archive and relations follow it.",
    fields: [textField("Name", "name", name), textField("Type", "type", type, types)],
    confirm: "Save",
    submit: async (given) => {
      const new_name = changed(given.name, name);
      await edit("update_entity", { name, seen: stamp, new_name, type: changed(given.type, type) });
      await goTo(new_name ?? name);
    },
  });
}

export function deleteEntity({ entity, stamp, totals }) {
  const contents = `${counted(totals.facts + totals.past, "fact")} and ${counted(totals.relations, "relation")}`;
  ask({
    title: `Delete ${entity.name}?`,
    text: `Its ${contents} go with it. You can undo this.`,
    confirm: "Delete",
    danger: true,
    submit: async () => {
      await edit("delete_entity", { name: entity.name, seen: stamp });
      select(null);
    },
  });
}

export function mergeEntity(source, into = "") {
  ask({
    title: "Merge two entities",
    text: "The first one's facts and relations move to the second, and it is deleted. You can undo this.",
    fields: [
      textField("Merge", "source", source, entityNames),
      textField("Into", "into", into, entityNames),
    ],
    confirm: "Merge",
    submit: async (given) => {
      await edit("merge_entities", given);
      await goTo(given.into);
    },
  });
}

export function editRelation({ subject, type, object }, exists) {
  ask({
    title: exists ? "Edit relation" : "Add relation",
    fields: [
      textField("From", "subject", subject, entityNames),
      textField("Relation, such as depends_on", "type", type, relationTypes),
      textField("To", "object", object, entityNames),
      exists ? audienceLine({ relation: [subject, type, object] }) : globalBox(),
    ],
    confirm: "Save",
    submit: (given) =>
      exists
        ? edit("replace_relation", { old: [subject, type, object], ...given })
        : edit("relate", given),
  });
}

export function linkFact(fact) {
  const query = h("input", { type: "search", autocomplete: "off" });
  const results = h(".choices", { role: "radiogroup", ariaLabel: "Facts found" });
  const choice = ({ fact: { id, entity, text } }, index) =>
    h(
      "label",
      h("input", { type: "radio", name: "target", value: id, checked: !index }),
      h("span", h("b", entity), " ", text),
    );
  query.oninput = loader(
    async () => {
      const found = query.value.trim() ? await get("recall", { query: query.value }) : { hits: [] };
      const hits = found.hits.filter((hit) => hit.fact.id !== fact.id);
      fill(
        results,
        hits.map(choice),
        !hits.length && query.value && hint("No other fact matches."),
      );
    },
    (error) => fill(results, hint(error.message)),
  );
  ask({
    title: "Link to another fact",
    text: fact.text,
    fields: [
      textField("Link type", "type", "related", () => LINK_TYPES),
      field("Find the other fact", query),
      results,
    ],
    confirm: "Link",
    submit: ({ type, target }) => {
      if (!target) throw new Error("Search for the other fact, and choose it.");
      return edit("link", { source: fact.id, type, target }, "Facts linked.");
    },
  });
}

export function eraseFact(id) {
  ask({
    title: "Erase this fact for good?",
    text: "It is removed from the graph, its history and its backups. This cannot be undone. Revoke the credential as well.",
    confirm: "Erase",
    danger: true,
    submit: () => edit("purge", { target: id }),
  });
}

export function compactAll() {
  ask({
    title: "Compact the whole memory?",
    text: "This makes a backup and tidies the file. Then, in every entity that has too many facts, it archives the oldest dated ones that are not pinned. You can undo the archiving.",
    confirm: "Compact",
    submit: () => edit("compact", {}),
  });
}
