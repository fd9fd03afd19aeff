// What a change did to each record, as a line of text.

import { counted, h } from "../dom.js";
import { clipped, shortName } from "../names.js";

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
  const differs = (name) => JSON.stringify(before[name]) !== JSON.stringify(after[name]);
  return [
    differs("state") && (after.state === "current" ? "restored" : after.state),
    differs("pinned") && (after.pinned ? "pinned" : "unpinned"),
    differs("entity") && `moved to ${shortName(after.entity)}`,
    differs("tags") && (after.tags.map((tag) => `#${tag}`).join(" ") || "no tags"),
    differs("when") && (after.when ? `matters when: ${after.when}` : "“matters when” cleared"),
    differs("before") && `stops before: ${after.before.join(", ") || "nothing"}`,
    differs("fact_key") && (after.fact_key ? `key ${after.fact_key}` : "no key"),
    differs("expires_at") && (after.expires_at ? "new expiry" : "no expiry"),
    differs("cites") && "citations",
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

/** `size` is the number of edits that these are the first of. */
export const editList = (edits, size) =>
  h(
    "ul.edits",
    edits.map(editLine),
    size > edits.length && h("li.faint", `and ${counted(size - edits.length, "more edit")}`),
  );
