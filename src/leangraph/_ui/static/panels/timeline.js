// Who changed what, each with its undo.

import { get } from "../api.js";
import { agentHue } from "../colours.js";
import { button, byId, counted, fill, h, sync, when } from "../dom.js";
import { attempt, toast } from "../edit.js";
import { clipped, shortName } from "../names.js";
import { icon } from "../icons.js";
import { state, watch } from "../state.js";
import { entityLink, hint } from "./parts.js";

const WHO = {
  ui: "Written in this page",
  external: "An edit to the file by an editor or another program",
};

export const agentName = (agent) =>
  h("b.agent", { "--hue": agentHue(agent), title: WHO[agent] }, agent);

function describe({ record, ends }, value) {
  if (record === "fact") return value.text;
  if (record === "entity") return `${shortName(value.name)} (${value.type})`;
  if (record === "link") {
    return ends
      .map((fact) => (fact ? `“${clipped(fact.text, 32)}”` : "a deleted fact"))
      .join(` ${value.type} `);
  }
  return `${shortName(value.subject)} ${value.type} ${shortName(value.object)}`;
}

/** The new text, with the words that went and came marked. */
function difference(before, after) {
  const [old, now] = [before, after].map((text) => text.split(/(?<=\s)/));
  let [start, end] = [0, 0];
  const most = Math.min(old.length, now.length);
  while (start < most && old[start] === now[start]) start++;
  while (end < most - start && old.at(-1 - end) === now.at(-1 - end)) end++;
  const part = (tag, words) => {
    const text = words.slice(start, words.length - end).join("");
    return text && [h(tag, text.trimEnd()), " "];
  };
  return [
    now.slice(0, start).join(""),
    part("del", old),
    part("ins", now),
    now.slice(now.length - end).join(""),
  ];
}

function otherChanges(before, after) {
  const differs = (name) => String(before[name]) !== String(after[name]);
  return [
    differs("state") && (after.state === "current" ? "restored" : after.state),
    differs("pinned") && (after.pinned ? "pinned" : "unpinned"),
    differs("entity") && `moved to ${shortName(after.entity)}`,
    differs("tags") && (after.tags.map((tag) => `#${tag}`).join(" ") || "no tags"),
    ...["kind", "scope", "importance"].map((name) => differs(name) && `${name} ${after[name]}`),
  ].filter(Boolean);
}

function editLine(edit) {
  const { record, before, after } = edit;
  const line = (style, sign, label, ...content) =>
    h(`li.${style}`, h("i", { role: "img", ariaLabel: label }, sign), h("span.clamped", content));
  if (!before) return line("added", "+", "Added", describe(edit, after));
  if (!after) return line("removed", "−", "Removed", describe(edit, before));
  const marks = record === "fact" ? otherChanges(before, after) : [];
  const text = difference(describe(edit, before), describe(edit, after));
  return line(
    "changed",
    "~",
    "Changed",
    text,
    marks.map((mark) => [" ", h("span.tag", mark)]),
  );
}

function entry({ revision, time, agent, action, size, edits, entities, undone, within }) {
  const others = entities.filter((name) => name !== within);
  const shown = edits.slice(0, size > 4 ? 3 : 4);
  const undo = button([icon("undo"), "Undo"], () => attempt("undo", { revision }), "undo");
  undo.ariaLabel = `Undo change ${revision}`;
  return h(
    undone ? "li.change.undone" : "li.change",
    { "--hue": agentHue(agent) },
    h(
      "header",
      agentName(agent),
      h("span.action", { title: action }, action),
      h("span.faint", `#${revision} · `, when(time)),
      undone ? h("span.tag", "undone") : size > 0 && action !== "purge" && undo,
    ),
    !within &&
      others.length > 0 &&
      h(
        ".about",
        others.slice(0, 3).map((name) => entityLink(name)),
        others.length > 3 && "…",
      ),
    h(
      "ul.edits",
      shown.map(editLine),
      size > shown.length && h("li.faint", `and ${counted(size - shown.length, "more edit")}`),
    ),
  );
}

/** The revisions whose undo is still in force. `changes` are newest first. */
function undoneIn(changes) {
  const undone = new Set();
  for (const { revision, action } of changes) {
    const target = action.match(/^undo #(\d+)$/)?.[1];
    if (target && !undone.has(revision)) undone.add(Number(target));
  }
  return undone;
}

export function changeList() {
  const element = h("ol.changes", { ariaLabel: "Changes" });
  const show = (changes, within = null) => {
    const undone = undoneIn(changes);
    const items = changes.map((change) => ({
      ...change,
      undone: undone.has(change.revision),
      within,
    }));
    sync(element, items, (change) => change.revision, entry);
  };
  return { element, show };
}

export function mountTimeline() {
  const list = changeList();
  const none = hint(
    "No changes are recorded yet. From now on, each write appears here with who made it, and can be undone.",
  );
  const older = button("Show older changes", () => load(list.element.children.length + 30));
  let wanted = 0;

  // Older pages are fetched anew each time, since a purge rewrites history.
  async function load(limit = wanted) {
    wanted = limit;
    try {
      const { changes, more } = limit ? await get("history", { limit }) : state.history;
      list.show(changes);
      [none.hidden, older.hidden] = [changes.length > 0, !more];
    } catch (error) {
      toast(error.message, null, "error");
    }
  }

  older.hidden = true;
  fill(byId("timeline"), none, list.element, older);
  watch(["history"], () => load());
}
