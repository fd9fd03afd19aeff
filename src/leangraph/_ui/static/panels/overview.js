// The memory at a glance.

import { button, h, number, show } from "../dom.js";
import { state, update, watch } from "../state.js";
import { SHORTCUTS } from "./frame.js";
import { heading, hint } from "./parts.js";
import { changeList } from "./timeline.js";

const TOTALS = ["entities", "facts", "relations", "links", "archived", "superseded"];

function breakdown(title, counts, prefix = "") {
  const entries = Object.entries(counts).sort((a, b) => b[1] - a[1]);
  const chip = ([name, count]) => h("span.tag", prefix + name, h("small", number(count)));
  const rest = entries.length > 8 && h("span.faint", `and ${number(entries.length - 8)} more`);
  return entries.length > 0 && [h("dt", title), h("dd", entries.slice(0, 8).map(chip), rest)];
}

function statistics(stats) {
  return [
    h(
      ".tiles",
      TOTALS.map((name) => h("", h("b", number(stats[name])), name)),
    ),
    h(
      "dl.breakdown",
      breakdown("Kinds", stats.kinds),
      breakdown("Scopes", stats.scopes),
      breakdown("Tags", stats.tags, "#"),
    ),
  ];
}

export function overview() {
  const [counts, changes, none] = [h(""), changeList(), hint("No changes are recorded yet.")];
  watch(["stats"], () => show(counts, state.stats, statistics));
  watch(["history"], () => {
    changes.show(state.history.changes.slice(0, 3));
    none.hidden = state.history.changes.length > 0;
  });
  const keys = Object.entries(SHORTCUTS).map(([key, [label]]) =>
    h("span", h("kbd", key.slice(0, 3)), label),
  );
  return h(
    ".overview",
    h("h2", "Overview"),
    hint("Select an entity to read and correct what is remembered about it."),
    counts,
    heading(
      "Latest changes",
      null,
      button("See all", () => update({ tab: "timeline" }), "link"),
    ),
    none,
    changes.element,
    heading("Keys"),
    h(".keys", keys),
  );
}
