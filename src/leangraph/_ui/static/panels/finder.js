// The search box, the text that an agent would get, and the list of entities.

import { get, serial } from "../api.js";
import { byId, counted, h, number, segments, sync } from "../dom.js";
import { shortName } from "../names.js";
import { icon } from "../icons.js";
import { select, state, update, watch } from "../state.js";
import { dot, pointingAt, prefix } from "./parts.js";

const [input, list] = [byId("search"), byId("list")];
const collator = new Intl.Collator(undefined, { numeric: true });
let tool = "recall";
let limit = 50;
let failure = null;
let names = [];

const search = serial(async () => {
  const query = input.value.trim();
  let [found, answer] = [null, null];
  failure = null;
  try {
    if (query) {
      [found, answer] = await Promise.all([
        get("search", { query, limit }),
        get("answer", { query, tool }),
      ]);
    }
  } catch (error) {
    [failure, found] = [error.message, { hits: [] }];
  }
  if (query !== input.value.trim()) return;
  byId("answer").hidden = !answer;
  byId("answer-text").textContent = answer?.text ?? "";
  byId("tokens").textContent = answer ? counted(answer.tokens, "token") : "";
  update({ found });
});

/** Text with the query's words marked. This only decorates: the library did the matching. */
function marked(text, words) {
  if (!words.length) return text;
  const parts = text.split(new RegExp(`(${words.join("|")})`, "iu"));
  return parts.map((part, index) => (index % 2 ? h("mark", part) : part));
}

function row({ id, name, type, facts, snippet, words = [] }) {
  const properties = { id: `row-${id}`, role: "option", title: name, onclick: () => select(name) };
  return h(
    ".row",
    { ...properties, ...pointingAt(name) },
    dot(type),
    h("span.name", marked(shortName(name), words), prefix(name)),
    h("small", { title: counted(facts, "fact") }, snippet === undefined ? number(facts) : type),
    snippet && h("p.clamped", marked(snippet, words)),
  );
}

function items() {
  if (!state.found) {
    const rank = new Map([...state.graph.types.keys()].map((type, index) => [type, index]));
    return state.graph.entities
      .map(({ id, name, type, facts }) => ({ id, name, type, facts, order: shortName(name) }))
      .sort((a, b) => rank.get(a.type) - rank.get(b.type) || collator.compare(a.order, b.order));
  }
  const asked = [input.value, ...Object.values(state.found.corrected ?? {})].join(" ");
  const words = asked.match(/[\p{L}\p{N}]{4,}/gu) ?? [];
  return state.found.hits.map(({ entity, facts, fact_count, archived }) => {
    const snippet = (archived ? "(archived) " : "") + (facts[0]?.text.slice(0, 400) ?? "");
    return { ...entity, facts: fact_count, snippet, words };
  });
}

function summary(count, hidden) {
  const { found } = state;
  const filtered = hidden ? `, ${number(hidden)} filtered out` : "";
  if (!found) return counted(count, "entity", "entities") + filtered;
  if (failure) return failure;
  if (!found.hits.length) return "Nothing matches. Try fewer or other words.";
  const read = Object.entries(found.corrected).map(
    ([typo, word]) => `, “${typo}” read as “${word}”`,
  );
  return `${found.omitted ? "Best " : ""}${counted(count, "match", "matches")}${filtered}${read.join("")}`;
}

function render() {
  if (!state.graph) return;
  const all = items();
  const shown = all.filter((item) => !state.hiddenTypes.has(item.type));
  names = shown.map((item) => item.name);
  byId("list-heading").textContent = summary(shown.length, all.length - shown.length);
  const rows = shown.flatMap((item, index) =>
    state.found || item.type === shown[index - 1]?.type ? [item] : [{ type: item.type }, item],
  );
  const build = (item) =>
    item.id ? row(item) : h(".group", { ariaHidden: true }, item.type || "no type");
  sync(list, rows, (item) => item.id ?? ` ${item.type}`, build);
  markSelection();
}

function markSelection() {
  const chosen = list.querySelectorAll(".row")[names.indexOf(state.selected)];
  for (const element of list.querySelectorAll("[aria-selected]")) element.ariaSelected = null;
  if (chosen) chosen.ariaSelected = true;
  list.setAttribute("aria-activedescendant", chosen?.id ?? "");
  return chosen;
}

function move(event) {
  const at = names.indexOf(state.selected);
  const steps = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 12, PageUp: at - 12 };
  const to = { ...steps, ...(event.target === list && { Home: 0, End: Infinity }) }[event.key];
  if (to === undefined || !names.length) return;
  event.preventDefault();
  select(names[Math.max(0, Math.min(to, names.length - 1))]);
}

export function mountFinder() {
  byId("search-box").prepend(icon("search"));
  segments(byId("tools"), { recall: "recall", search_nodes: "search_nodes" }, tool, (chosen) => {
    tool = chosen;
    search();
  });
  input.oninput = () => {
    limit = 50;
    list.scrollTop = 0;
    search();
  };
  list.onscroll = () => {
    const atEnd = list.scrollTop + list.clientHeight > list.scrollHeight - 200;
    if (atEnd && state.found?.omitted && state.found.hits.length >= limit) {
      limit += 50;
      search();
    }
  };
  byId("finder").onkeydown = async (event) => {
    if (event.isComposing || ![input, list].includes(event.target)) return;
    if (event.key !== "Enter") return move(event);
    if (event.target === input) await search();
    if (!names.length) return;
    select(names.includes(state.selected) ? state.selected : names[0]);
    byId("details").focus();
  };
  watch(["graph", "found", "hiddenTypes"], render);
  watch(["selected"], () => markSelection()?.scrollIntoView({ block: "nearest" }));
  watch(["version"], () => state.found && search());
}
