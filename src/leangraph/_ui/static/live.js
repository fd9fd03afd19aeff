// Keeps the state in step with the store, whoever writes to it.

import { get, post, serial } from "./api.js";
import { typeHue } from "./colours.js";
import { state, update, watch } from "./state.js";

const POLL_MS = 400;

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
  return { ...graph, byName, neighbours, types, expanded };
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
  const oldest = state.history?.changes.at(-1)?.revision ?? 0;
  return history.changes.filter((c) => c.revision >= oldest && !seen.has(stamp(c)));
}

// Counting a large store is slow, so nothing waits for it.
const count = serial(async () => update({ stats: await get("stats") }));

let toExpand = null;

/** Fetch what changed. The promise settles once the page shows it. */
export const refresh = serial(async () => {
  try {
    const { version } = await get("version");
    if (version !== state.version) {
      const history = await get("history");
      const touched = unseen(history);
      const names = state.graph?.partial && [
        ...state.graph.byName.keys(),
        ...touched.flatMap((change) => change.entities),
      ];
      take(await (names ? post("graph", { names }) : get("graph")), { version, history, touched });
      count().catch(() => update({ version: null }));
    }
    if (toExpand !== null) {
      const request = { names: [...state.graph.byName.keys()], expand: toExpand };
      toExpand = null;
      take(await post("graph", request), {}, request.expand);
    }
    if (state.connection.status !== "live") update({ connection: { status: "live" } });
  } catch (error) {
    const status = { 0: "offline", 401: "locked" }[error.status] ?? "failed";
    if (error.status === undefined) reportError(error);
    if (state.connection.message !== error.message) {
      update({ connection: { status, message: error.message } });
    }
  }
});

/** In a graph too large to draw whole, bring in an entity and more of its neighbours. */
export function expand(name) {
  toExpand = name;
  return refresh();
}

export async function followStore() {
  watch(["selected"], () => {
    const { graph, selected } = state;
    if (graph?.partial && selected !== null && !graph.byName.has(selected)) expand(selected);
  });
  // A hidden tab's timers are slowed down.
  document.addEventListener("visibilitychange", refresh);
  for (;;) {
    await refresh();
    await new Promise((wake) => setTimeout(wake, state.connection.message ? 1500 : POLL_MS));
  }
}
