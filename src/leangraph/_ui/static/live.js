// Keeps the state in step with the store, whoever writes to it.

import { get, loader, post } from "./api.js";
import { typeHue } from "./colours.js";
import { toldApart } from "./names.js";
import { state, update, watch } from "./state.js";

const POLL_MS = 400;
const SILENCE_MS = 4000;

function indexed(graph, expanded) {
  const byName = new Map(graph.entities.map((entity) => [entity.name, entity]));
  const neighbours = new Map(graph.entities.map((entity) => [entity.name, new Set()]));
  const drawn = new Map();
  for (const { subject, object } of [...graph.relations, ...graph.links]) {
    neighbours.get(subject)?.add(object);
    neighbours.get(object)?.add(subject);
  }
  for (const { subject, object } of graph.relations) {
    for (const end of new Set([subject, object])) drawn.set(end, (drawn.get(end) ?? 0) + 1);
  }
  const counts = new Map();
  for (const entity of graph.entities) {
    counts.set(entity.type, (counts.get(entity.type) ?? 0) + 1);
    entity.undrawn = graph.partial ? entity.relations - (drawn.get(entity.name) ?? 0) : 0;
  }
  const types = new Map([...counts].sort((a, b) => b[1] - a[1]));
  // The commonest types get the most distinct hues.
  for (const type of types.keys()) typeHue(type);
  return { ...graph, byName, neighbours, types, expanded, labels: toldApart([...byName.keys()]) };
}

function take(graph, patch = {}, expanded = null) {
  const id = state.graph?.byName.get(state.selected)?.id;
  const renamed = graph.entities.find((entity) => entity.id === id);
  update({ graph: indexed(graph, expanded), selected: renamed?.name ?? state.selected, ...patch });
}

/** The changes in `history` that the page has not shown yet. */
function unseen(history) {
  const stamp = ({ revision, size, edits }) =>
    JSON.stringify([revision, size, edits.map((e) => e.after)]);
  const seen = new Set((state.history ?? history).changes.map(stamp));
  // Each store numbers its own changes, so only their times compare.
  const oldest = new Date(state.history?.changes.at(-1)?.time ?? 0);
  return history.changes.filter((c) => new Date(c.time) >= oldest && !seen.has(stamp(c)));
}

// The page does not wait for the counts.
const count = loader(async () => update({ stats: await get("stats") }));

// The poll and the reads fail apart from each other, and the page is live only if neither does.
const troubles = { poll: null, read: null };

function report(source, error) {
  troubles[source] = error;
  const trouble = troubles.poll ?? troubles.read;
  const status = trouble ? ({ 0: "offline", 401: "locked" }[trouble.status] ?? "failed") : "live";
  const { connection } = state;
  if (!trouble && !state.graph) return;
  if (connection.status !== status || connection.message !== trouble?.message) {
    update({ connection: { status, message: trouble?.message } });
  }
}

let toExpand = null;

/** Fetch what changed. The promise settles once the page shows it. */
export const refresh = loader(
  async () => {
    const { version } = await get("version");
    if (version !== state.version) {
      const history = await get("history");
      const touched = unseen(history);
      const names = state.graph?.partial && [
        ...state.graph.byName.keys(),
        ...touched.flatMap((change) => change.entities),
      ];
      take(await (names ? post("graph", { names }) : get("graph")), { version, history, touched });
      count();
    }
    if (toExpand !== null) {
      const request = { names: [...state.graph.byName.keys()], expand: toExpand };
      const graph = await post("graph", request);
      if (toExpand === request.expand) toExpand = null;
      take(graph, {}, request.expand);
    }
    report("read", null);
  },
  (error) => report("read", error),
);

/** Ask whether the server is there, and whether the store changed. It waits for no other read. */
async function poll() {
  try {
    const { version } = await get("version", {}, SILENCE_MS);
    const isBack = troubles.poll !== null;
    report("poll", null);
    if (isBack || (version !== state.version && !troubles.read)) refresh();
  } catch (error) {
    report("poll", error);
  }
}

/** In a graph too large to draw whole, bring in an entity and more of its neighbours. */
export function expand(name) {
  toExpand = name;
  return refresh();
}

export async function followStore() {
  watch(["selected", "version"], (changed) => {
    const { graph, selected } = state;
    const isMissing = graph?.partial && selected !== null && !graph.byName.has(selected);
    // An address can select an entity before there is a graph.
    if (isMissing && (changed.includes("selected") || state.stats === null)) expand(selected);
  });
  // A hidden tab's timers are slowed down.
  document.addEventListener("visibilitychange", poll);
  refresh();
  for (;;) {
    await new Promise((wake) => setTimeout(wake, troubles.poll ? 1000 : POLL_MS));
    await poll();
  }
}
