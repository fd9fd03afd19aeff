// What the page says when there is nothing to draw, or something is wrong.

import { takeKey } from "../api.js";
import { button, byId, counted, fill, h, number, show, withCode } from "../dom.js";
import { toast } from "../edit.js";
import { state, update, watch } from "../state.js";
import { newEntity } from "./dialogs.js";
import { agentName } from "./timeline.js";

const STATUS = { live: "Live", offline: "Offline", locked: "Locked", failed: "Error" };

function keyField() {
  const oninput = ({ target }) => takeKey(target.value);
  return h("input", { ariaLabel: "The printed link", placeholder: "Paste the link", oninput });
}

function trouble({ status, message }) {
  const text = h("span", withCode(message));
  return h("p.notice.error", { role: "alert" }, text, status === "locked" && keyField());
}

function blank() {
  const { connection, graph, stats } = state;
  const card = (title, text, ...rest) => [h("h2", title), h("p", withCode(text)), rest];
  if (!graph && connection.status === "locked") return [h("h2", "This page needs its key")];
  if (!graph && connection.message) return card("The memory cannot be read", connection.message);
  if (!graph) return [h("p", "Opening the memory…")];
  if (graph.entities.length) return null;
  return card(
    "Nothing is remembered yet",
    "What your agents store appears here as they write it. To look around first, run `leangraph ui --demo`.",
    button("Create the first entity", () => newEntity(), "primary"),
    stats && h("p.faint", "If you expected more, check the store: ", h("code", stats.location)),
  );
}

function notices() {
  const { graph, stats } = state;
  const review = button("Review", () => update({ tab: "health" }), "link");
  return [
    stats?.warnings.map((warning) => h("p.notice.warning", h("span", warning), review)).slice(-1),
    graph?.partial &&
      h(
        "p.notice",
        `Showing ${number(graph.entities.length)}${stats ? ` of ${number(stats.entities)}` : ""} entities. `,
        "Double-click one to bring in its neighbours, or search.",
      ),
  ];
}

function render() {
  const { connection, graph, stats } = state;
  const isReadOnly = byId("app").classList.toggle("read-only", Boolean(stats?.read_only));
  byId("connection").textContent =
    isReadOnly && connection.status === "live" ? "Read-only" : (STATUS[connection.status] ?? "");
  byId("app").dataset.status = connection.status;
  const isTold =
    connection.message && (graph || connection.status === "locked" || state.view !== "graph");
  show(byId("trouble"), isTold ? connection : null, (told) => told && trouble(told));
  const data = [graph?.entities.length, stats?.warnings, graph?.partial && stats?.entities];
  show(byId("notices"), data, notices);
  const content = blank();
  fill(byId("empty"), content).hidden = !content;
  byId("app").classList.toggle("unopened", !graph);
}

function announce() {
  const others = state.touched.filter((change) => change.agent !== "ui");
  // The offer to undo one's own edit, or an error, matters more.
  const isShown = state.view === "activity" || (state.view === "graph" && state.tab === "timeline");
  if (!others.length || isShown || document.querySelector(".toast:not(.news)")) return;
  const [{ agent, entities }] = others;
  const what = entities.length === 1 ? entities[0] : counted(entities.length, "entity", "entities");
  const action = { label: "Activity", run: () => update({ view: "activity" }) };
  toast([agentName(agent), ` changed ${entities.length ? what : "a link"}`], action, "news");
}

export function mountNotices() {
  watch(["connection", "graph", "stats"], render);
  watch(["touched"], announce);
  render();
}
