// The Review view: a queue of the facts that may no longer be true.

import { get, loader } from "../api.js";
import { button, byId, fill, h, number, show, sync, withCode } from "../dom.js";
import { factEditor } from "../panels/fact-editor.js";
import { ALWAYS_UP_TO, WHILE_OPEN_UP_TO } from "../panels/health.js";
import { heading, hint } from "../panels/parts.js";
import { state, watch } from "../state.js";
import { entityOf, isPlainKey, stepTo, viewTitle } from "./parts.js";
import { KINDS } from "./review-kinds.js";

// While the view is closed only its badge needs the queue, so that waits for writes to pause.
const BADGE_DELAY_MS = 2000;

const view = byId("review-view");
const cards = () => [...view.querySelectorAll(".card:not([hidden])")];

function card(kind, item, load) {
  const element = h("li.card", { tabIndex: -1 });
  const choice = ([label, act], index) =>
    h(
      "button",
      { onclick: act === "edit" ? startEditing : () => settle(act), ariaKeyShortcuts: index + 1 },
      h("kbd", { ariaHidden: true }, index + 1),
      label,
    );
  const read = () =>
    fill(element, kind.content(item), h(".buttons.settle", kind.choices(item).map(choice)));

  // Working out the queue anew can take seconds, and the user is ready for the next fact.
  async function settle(act) {
    if (!(await act())) return load();
    const at = cards().indexOf(element);
    element.hidden = true;
    if (at >= 0) (cards()[at] ?? cards().at(-1) ?? view).focus();
    load();
  }

  function startEditing() {
    const close = () => (read().classList.remove("editing"), element.focus(), load());
    const form = factEditor({ fact: item.fact, entity: () => entityOf(item.fact), close });
    element.classList.add("editing");
    element.lastChild.replaceWith(form);
    form.querySelector("textarea").focus();
  }

  return read();
}

function queue(name, kind, changed) {
  const [top, list] = [h(""), h("ul.cards", { ariaLabel: kind.title })];
  const self = { element: h("section", top, list), total: null, refresh };
  let [wasAsked, found] = [false, null];

  function showTop(note) {
    const title = (note || self.total > 0) && heading(kind.title, self.total && number(self.total));
    show(top, [self.total, note?.textContent], () => [title, note]);
    changed();
  }

  const load = loader(
    async () => {
      if (!found) showTop(hint("Checking…"));
      const settled = list.querySelectorAll(".card[hidden]");
      found = await get(`review/${name}`);
      const at = cards().findIndex((one) => one.contains(document.activeElement));
      const key = (item) => `${item.fact.id} ${item.older?.id}`;
      sync(list, found.items, key, (item) => card(kind, item, load));
      for (const one of settled) one.hidden = false;
      // The next in the queue takes the place of the one that was settled.
      if (at >= 0 && document.activeElement === view) (cards()[at] ?? cards().at(-1))?.focus();
      self.total = found.total;
      const unchecked =
        "To check facts against a project's code, start `leangraph ui` in its folder.";
      showTop(found.checked === false ? hint(withCode(unchecked)) : null);
    },
    (error) => showTop(h("p.notice.error", { role: "alert" }, error.message)),
  );

  function refresh() {
    const [{ facts }, isOpen] = [state.stats, state.view === "review"];
    if (!isOpen) return facts <= ALWAYS_UP_TO && load();
    if (wasAsked || !kind.costly || facts <= WHILE_OPEN_UP_TO) return load();
    const ask = button("Check now", () => ((wasAsked = true), load()), "link");
    showTop(hint("The check reads every fact, which takes a while in a large memory. ", ask));
  }

  return self;
}

export function mountReview() {
  const none = h("p.notice.good", { hidden: true }, "Nothing needs review.");
  const queues = Object.entries(KINDS).map(([name, kind]) => queue(name, kind, count));

  function count() {
    const total = queues.reduce((sum, one) => sum + one.total, 0);
    fill(byId("review-link").lastChild, total > 0 && number(total));
    none.hidden = queues.some((one) => one.total !== 0);
  }

  const refresh = () => state.stats && queues.forEach((one) => one.refresh());
  let timer;
  watch(["stats"], () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, state.view === "review" ? 0 : BADGE_DELAY_MS);
  });
  watch(["view"], () => state.view === "review" && refresh());
  // Code changes without a write to the store, most often while the user is in their editor.
  addEventListener("focus", () => state.view === "review" && refresh());

  const about =
    "Facts that may no longer be true. Move with ↑ and ↓, and settle one with 1, 2 or 3.";
  const sections = queues.map((one) => one.element);
  fill(view, h(".column", viewTitle("Review", about), none, sections));
  view.onkeydown = (event) => {
    stepTo(event, cards())?.focus();
    if (!/^[1-9]$/.test(event.key) || event.repeat || !isPlainKey(event)) return;
    event.preventDefault();
    const chosen = event.target.closest(".card");
    // A key never settles a fact that was not marked as the one in hand.
    if (!chosen) return cards()[0]?.focus();
    chosen.querySelectorAll(".settle button")[event.key - 1]?.click();
  };
}
