// The search box, the text that an agent would get, and the list of entities.

import { get, loader } from "../api.js";
import { byId, counted, h, number, sync } from "../dom.js";
import { shortName, toldApart } from "../names.js";
import { icon } from "../icons.js";
import { select, state, update, watch } from "../state.js";
import { dot, nameOf, pointingAt } from "./parts.js";
import { toolText } from "./tool-text.js";

const [input, list] = [byId("search"), byId("list")];
const collator = new Intl.Collator(undefined, { numeric: true });
let limit = 50;
let failure = null;
let shown = [];
// Whether the user has chosen a row since the query last changed.
let hasChosen = false;

const answer = toolText(() => (state.query.trim() ? { query: state.query } : null));

const search = loader(
  async () => {
    const { query } = state;
    const found = query.trim() ? await get("search", { query, limit }) : null;
    failure = null;
    if (query === state.query) update({ found });
  },
  (error) => {
    failure = error.message;
    update({ found: { hits: [] } });
  },
);

function choose({ name, fact }) {
  hasChosen = true;
  select(name, { facts: fact ? [fact] : [] });
}

/** Text with the query's words marked. This only decorates: the library did the matching. */
function marked(text, words) {
  if (!words.length) return text;
  const parts = text.split(new RegExp(`(${words.join("|")})`, "iu"));
  return parts.map((part, index) => (index % 2 ? h("mark", part) : part));
}

function row({ id, name, label, type, facts, fact, snippet, words = [] }) {
  const onclick = () => choose({ name, fact });
  const properties = { id: `row-${id}`, role: "option", title: name, onclick };
  return h(
    ".row",
    { ...properties, ...pointingAt(name) },
    dot(type),
    h(
      "span.name",
      nameOf(name, label, (text) => marked(text, words)),
    ),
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
  const asked = [state.query, ...Object.values(state.found.corrected ?? {})].join(" ");
  const words = asked.match(/[\p{L}\p{N}]{4,}/gu) ?? [];
  return state.found.hits.map(({ entity, facts, fact_count, archived }) => {
    const snippet = (archived ? "(archived) " : "") + (facts[0]?.text.slice(0, 400) ?? "");
    return { ...entity, facts: fact_count, fact: facts[0]?.id, snippet, words };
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
  const labels = state.found ? toldApart(all.map((item) => item.name)) : state.graph.labels;
  shown = all
    .filter((item) => !state.hiddenTypes.has(item.type))
    .map((item) => ({ ...item, label: labels.get(item.name) }));
  byId("list-heading").textContent = summary(shown.length, all.length - shown.length);
  const rows = shown.flatMap((item, index) =>
    state.found || item.type === shown[index - 1]?.type ? [item] : [{ type: item.type }, item],
  );
  const build = (item) =>
    item.id ? row(item) : h(".group", { ariaHidden: true }, item.type || "no type");
  sync(list, rows, (item) => item.id ?? ` ${item.type}`, build);
  markSelection();
}

const selectedAt = () => shown.findIndex((item) => item.name === state.selected);

function markSelection() {
  const chosen = list.querySelectorAll(".row")[selectedAt()];
  for (const element of list.querySelectorAll("[aria-selected]")) element.ariaSelected = null;
  if (chosen) chosen.ariaSelected = true;
  list.setAttribute("aria-activedescendant", chosen?.id ?? "");
  return chosen;
}

function move(event) {
  const at = state.found && !hasChosen ? -1 : selectedAt();
  const steps = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + 12, PageUp: at - 12 };
  const to = { ...steps, ...(event.target === list && { Home: 0, End: Infinity }) }[event.key];
  if (to === undefined || !shown.length) return;
  event.preventDefault();
  choose(shown[Math.max(0, Math.min(to, shown.length - 1))]);
}

export function mountFinder() {
  byId("search-box").prepend(icon("search"));
  byId("answer").firstElementChild.append(answer.tokens);
  byId("answer").append(answer.element);
  input.oninput = () => update({ query: input.value });
  watch(["query"], () => {
    if (input.value !== state.query) input.value = state.query;
    [limit, hasChosen, list.scrollTop] = [50, false, 0];
    byId("answer").hidden = !state.query.trim();
    search();
    answer.load();
  });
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
    if (!shown.length) return;
    choose(((hasChosen || !state.found) && shown[selectedAt()]) || shown[0]);
    byId("details").focus({ preventScroll: true });
  };
  watch(["graph", "found", "hiddenTypes"], render);
  watch(["selected"], () => markSelection()?.scrollIntoView({ block: "nearest" }));
  watch(["version"], () => state.found && (search(), answer.load()));
}
