// The Facts view: every fact, a page at a time, with filters and edits to many at once.

import { get } from "../api.js";
import { button, byId, counted, fill, h, number, show, sync } from "../dom.js";
import { toast } from "../edit.js";
import { factCard } from "../panels/fact.js";
import { hint } from "../panels/parts.js";
import { state, update, watch } from "../state.js";
import { bulkActions } from "./fact-actions.js";
import { filterBar, filterBy, filterQuery } from "./fact-filters.js";
import { entityOf, factHeading, stepTo, viewLoader, viewTitle } from "./parts.js";

const PAGE = 50;
const MOST_PICKED = 5000;

const pageNumber = () => Math.max(1, Number.parseInt(state.filters.page) || 1);

export function mountFacts() {
  const list = h("ul.facts", { ariaLabel: "All facts" });
  const [summary, pages] = [h(".summary"), h(".pages")];
  const all = h("input", { type: "checkbox", ariaLabel: "Select this page" });
  let found = { facts: [], total: 0 };
  // After "Select all": the `ids` that are chosen on any page, the `facts` that pass the filters,
  // and the `picked` that it goes with. The address holds only `picked`.
  let everything = null;

  const isWide = () => everything?.picked === state.picked;
  const isPicked = (id) => (isWide() ? everything.ids.has(id) : state.picked.includes(id));
  const onPage = () => found.facts.filter((fact) => isPicked(fact.id));
  const picked = () => (isWide() ? everything.facts.filter((fact) => isPicked(fact.id)) : onPage());
  const allPassing = async () => (await get("facts", { ...filterQuery(), limit: MOST_PICKED })).facts;

  function tick(id, checked) {
    const picked = [...state.picked.filter((other) => other !== id), ...(checked ? [id] : [])];
    if (isWide()) {
      everything.ids[checked ? "add" : "delete"](id);
      everything.picked = picked;
    }
    update({ picked });
  }
  all.onchange = () => update({ picked: all.checked ? found.facts.map((fact) => fact.id) : [] });

  async function pickEverything() {
    const { picked } = state;
    try {
      const facts = await allPassing();
      everything = { picked, facts, ids: new Set(facts.map((fact) => fact.id)) };
      showPicked();
    } catch (error) {
      toast(error.message, null, "error");
    }
  }

  const cards = {
    entity: entityOf,
    load: () => load(),
    heading: (fact) => [
      h("input.pick", {
        type: "checkbox",
        ariaLabel: "Select",
        value: fact.id,
        checked: isPicked(fact.id),
        onchange: ({ target }) => tick(fact.id, target.checked),
      }),
      factHeading(fact),
    ],
  };

  function showPicked() {
    const [facts, { total, more }] = [picked(), found];
    for (const box of list.querySelectorAll(".pick"))
      box.checked = isPicked(box.value);
    all.checked = facts.length > 0 && onPage().length === found.facts.length;
    all.indeterminate = facts.length > 0 && !all.checked;
    const most = more ? MOST_PICKED : Math.min(total, MOST_PICKED);
    const counts = more ? `${number(total)}+ facts` : counted(total, "fact");
    const rest = `Select ${more ? "up to" : most < total ? "the newest" : "all"} ${number(most)}`;
    show(summary, [counts, all.checked, facts.map((fact) => [fact.stamp, fact.layer])], () => [
      h(
        "b",
        { role: "status" },
        facts.length ? `${number(facts.length)} selected` : counts,
      ),
      all.checked && facts.length < most && button(rest, pickEverything, "link"),
      facts.length > 0 && h(".buttons", bulkActions(facts)),
    ]);
  }

  function showPages(page, last) {
    const turn = (label, to) => {
      const onclick = () => {
        filterBy({ page: to > 1 && String(to) });
        // Left on this button, the focus would pull the next page down to it.
        view.focus();
        view.scrollTo(0, 0);
      };
      return h("button.repeats", { onclick, disabled: to < 1 || to > last }, label);
    };
    show(pages, [page, last, found.total, found.more], () => [
      found.total === 0 && hint("No fact passes these filters."),
      last > 1 && [
        turn("Newer", page - 1),
        h("span.faint", `Page ${number(page)} of ${number(last)}${found.more ? "+" : ""}`),
        turn("Older", page + 1),
      ],
    ]);
  }

  // Until the list follows the filters, an edit to all of it would reach the wrong facts.
  function wait(isWaiting) {
    list.ariaBusy = isWaiting;
    all.disabled = isWaiting;
  }

  const { load, problem } = viewLoader("facts", ["filters"], async () => {
    const [{ filters }, page] = [state, pageNumber()];
    const answer = await get("facts", { ...filterQuery(), offset: (page - 1) * PAGE, limit: PAGE });
    const passing = isWide() && (await allPassing());
    if (filters !== state.filters) return;
    const last = Math.max(1, Math.ceil((answer.total + answer.more) / PAGE));
    if (page > last) return filterBy({ page: last > 1 && String(last) });
    found = answer;
    if (passing) everything.facts = passing;
    wait(false);
    sync(
      list,
      found.facts,
      (fact) => fact.id,
      (fact) => factCard(fact, cards),
    );
    for (const card of list.children) card.resumeDraft();
    showPicked();
    showPages(page, last);
  });

  watch(["filters"], () => wait(true));
  watch(["picked"], showPicked);
  const view = fill(
    byId("facts-view"),
    h(
      ".column",
      viewTitle("Facts", "Everything that is remembered, newest first, notes included."),
      filterBar(),
      problem,
      h(".bulk", all, summary),
      list,
      pages,
    ),
  );
  view.onkeydown = (event) =>
    stepTo(event, [...list.children])
      ?.querySelector(".pick")
      ?.focus();
}
