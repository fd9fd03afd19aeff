// What the views beside the graph share.

import { loader } from "../api.js";
import { fill, h, when } from "../dom.js";
import { entityLink } from "../panels/parts.js";
import { state, watch } from "../state.js";

export const viewTitle = (title, text) => h("header.view-title", h("h2", title), h("p.hint", text));

/**
 * Run `task` whenever `view` is open and the store or one of these keys of the state has changed.
 * Returns the `load` that runs it, and the `problem` element that shows a failure.
 */
export function viewLoader(view, keys, task) {
  const problem = h("p.notice.error", { role: "alert", hidden: true });
  const load = loader(
    async () => {
      if (state.view !== view || !state.stats) return;
      await task();
      problem.hidden = true;
    },
    (error) => (fill(problem, error.message).hidden = false),
  );
  // The counts are fetched anew after each change to the store.
  watch(["view", "stats", ...keys], load);
  return { load, problem };
}

/** Where a fact is, and when it was written. */
export const factHeading = (fact) =>
  h(
    ".fact-heading",
    entityLink(fact.entity, { facts: [fact.id] }, h("span", fact.entity)),
    fact.created_at && h("span.faint", when(fact.created_at)),
  );

/** The entity that a fact's editor writes to, where the page has not read that entity. */
export const entityOf = (fact) => ({ name: fact.entity, notes: fact.notes });

/** Each known project's scope and name. The server's own project comes first. */
export function projects() {
  const { project, scopes, past } = state.stats;
  const named = [...Object.keys(scopes), ...past.scopes]
    .filter((scope) => !project.scopes.includes(scope))
    .map((scope) => [scope, scope.replace(/^project:/, "")]);
  const own = project.name ? [[project.scope, `${project.name} (this folder)`]] : [];
  return new Map([...own, ...named, ["global", "No project (global)"], ...own]);
}

/** Give a `select` these pairs of a value and a label. It keeps a value that is not among them. */
export function offer(select, options, value) {
  const all = new Map(options);
  if (!all.has(value)) all.set(value, value);
  const listed = JSON.stringify([...all]);
  // Rebuilding the options would close the list while the user chooses from it.
  if (select.listed !== listed) {
    fill(
      select,
      [...all].map(([value, label]) => h("option", { value }, label)),
    );
  }
  Object.assign(select, { listed, value });
}

/** The item that an arrow key, j or k leads to from the one that has the focus, if any. */
export function stepTo(event, items) {
  const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[event.key];
  if (!step || !isPlainKey(event)) return;
  event.preventDefault();
  const at = items.findIndex((item) => item.contains(document.activeElement));
  return items[Math.max(0, Math.min(at + step, items.length - 1))];
}

/** Whether a key is neither typed into a field nor part of the browser's own shortcuts. */
export const isPlainKey = (event) =>
  !(event.ctrlKey || event.metaKey || event.altKey) &&
  !event.target.closest("input:not([type=checkbox]), select, textarea, .editor");
