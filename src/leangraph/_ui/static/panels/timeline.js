// Who changed what, each with its undo.

import { get, loader } from "../api.js";
import { agentHue } from "../colours.js";
import { button, byId, fill, h, sync, when } from "../dom.js";
import { icon } from "../icons.js";
import { state, watch } from "../state.js";
import { editList } from "./edit-lines.js";
import { entityLink, hint } from "./parts.js";
import { undoChange } from "./undoing.js";

const WHO = {
  ui: "Written in this page",
  external: "An edit to the file by an editor or another program",
};

export const agentName = (agent) =>
  h("b.agent", { "--hue": agentHue(agent), title: WHO[agent] }, agent);

function entry({ revision, time, agent, action, size, edits, entities, undone, within }) {
  const others = entities.filter((name) => name !== within);
  const shown = edits.slice(0, size > 4 ? 3 : 4);
  const undo = button([icon("undo"), "Undo"], () => undoChange(revision, shown.length), "undo");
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
    editList(shown, size),
  );
}

/** The revisions whose undo is still in force. `changes` are newest first. */
function undoneIn(changes) {
  const undone = new Set();
  for (const { revision, undid } of changes) {
    if (!undone.has(revision)) for (const target of undid) undone.add(target);
  }
  return undone;
}

export function changeList() {
  const element = h("ol.changes", { ariaLabel: "Changes" });
  const show = (changes, within = null, undone = undoneIn(changes)) => {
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
  const problem = h("p.notice.error", { role: "alert", hidden: true });
  let limit = 0;
  const older = button("Show older changes", () => {
    limit = list.element.children.length + 30;
    load();
  });

  // Older pages are fetched anew each time, since a purge rewrites history.
  const load = loader(
    async () => {
      const { changes, more } = limit ? await get("history", { limit }) : state.history;
      list.show(changes);
      [none.hidden, older.hidden, problem.hidden] = [changes.length > 0, !more, true];
    },
    (error) => (fill(problem, error.message).hidden = false),
  );

  older.hidden = true;
  fill(byId("timeline"), none, list.element, problem, older);
  watch(["history"], load);
}
