// The Activity view: what each conversation saved or changed, with one undo for all of it.

import { get } from "../api.js";
import { button, byId, fill, h, sync, when } from "../dom.js";
import { icon } from "../icons.js";
import { hint } from "../panels/parts.js";
import { agentName, changeList } from "../panels/timeline.js";
import { undoSession } from "../panels/undoing.js";
import { viewLoader, viewTitle } from "./parts.js";

const [CONVERSATIONS, CHANGES] = [10, 30];

export function mountActivity() {
  const list = h("ul.cards", { ariaLabel: "Conversations" });
  const none = hint("No changes are recorded yet.");
  const older = button("Show older conversations", () => ((limit += CONVERSATIONS), load()));
  let limit = CONVERSATIONS;
  // For each conversation that the user asked to see more of, how many changes.
  const lengths = new Map();

  function card({ session, changes, more, undone, is_undone }) {
    const agents = [...new Set(changes.map((change) => change.agent))];
    const lines = changeList();
    lines.show(changes, null, new Set(undone));
    const earlier = () => (lengths.set(session, changes.length + CHANGES), load());
    return h(
      "li.card.conversation",
      h(
        "header",
        agents.map(agentName),
        session && h("code", { title: session }, session),
        h("span.faint", when(changes[0].time)),
        is_undone
          ? h("span.tag", "undone")
          : session && button([icon("undo"), "Undo conversation"], () => undoSession(session)),
      ),
      lines.element,
      more && button("Show earlier changes", earlier, "link"),
    );
  }

  const { load, problem } = viewLoader("activity", [], async () => {
    const found = await get("activity", { limit });
    const undone = new Set(found.undone);
    const items = [];
    for (const { session, is_undone, ...newest } of found.conversations) {
      const limit = lengths.get(session);
      const { changes, more } = limit ? await get("history", { session, limit }) : newest;
      const revisions = changes.map((change) => change.revision).filter((one) => undone.has(one));
      items.push({ session, changes, more, is_undone, undone: revisions });
    }
    sync(list, items, (item) => item.session ?? item.changes[0].revision, card);
    [none.hidden, older.hidden] = [items.length > 0, !found.more];
  });

  none.hidden = older.hidden = true;
  const title = viewTitle("Activity", "What each conversation saved or changed, the latest first.");
  fill(byId("activity-view"), h(".column", title, problem, none, list, older));
}
