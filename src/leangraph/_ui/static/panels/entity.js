// One entity: its facts, relations, archive and history.

import { get, serial } from "../api.js";
import { typeHue } from "../colours.js";
import { button, counted, fill, h, iconButton, number, show, sync } from "../dom.js";
import { attempt } from "../edit.js";
import { icon } from "../icons.js";
import { expand } from "../live.js";
import { select, state } from "../state.js";
import { deleteEntity, editEntity, editRelation, mergeEntity } from "./dialogs.js";
import { factCard } from "./fact.js";
import { factEditor } from "./fact-editor.js";
import { entityLink, heading, hint } from "./parts.js";
import { changeList } from "./timeline.js";

const PAGE = 100;

export class EntityPanel {
  name = null;
  view = null;
  #limit = PAGE;
  #parts = {
    title: h(""),
    problem: h("p.notice.error", { role: "alert", hidden: true }),
    factsHeading: h(""),
    facts: h("ul.facts", { ariaLabel: "Facts" }),
    adding: h(""),
    past: h("details.past", h("summary"), h("ul.facts", { ariaLabel: "Archive" })),
    relations: h(""),
    historyHeading: heading("History"),
  };
  #changes = changeList();
  element = h(".entity", Object.values(this.#parts), this.#changes.element);

  get id() {
    return this.view?.entity.id;
  }

  get editing() {
    return this.element.querySelector("form") !== null;
  }

  load(name = this.name) {
    this.name = name;
    return this.#fetch();
  }

  #fetch = serial(async () => {
    const { name } = this;
    const { problem, title } = this.#parts;
    try {
      this.view = await get("entity", { name, limit: this.#limit });
      problem.hidden = true;
      this.#render();
    } catch (error) {
      const gone = error.status === 404;
      fill(problem, gone ? "This entity is not in the memory now." : error.message).hidden = false;
      if (gone || !this.view) show(title, [name], () => h("header.title", h("h2", name), close()));
      if (gone) this.#clear();
    }
    this.#history(name);
  });

  // In a large store this is the slowest read, so the rest does not wait for it.
  #history = serial(async () => {
    const found = await get("history", { entity: this.name, limit: 5 }).catch(() => null);
    if (found) this.#changes.show(found.changes, this.name);
    this.#parts.historyHeading.hidden = !found?.changes.length;
  });

  #clear() {
    const { facts, past, factsHeading, relations } = this.#parts;
    for (const list of [facts, past.lastChild, factsHeading, relations]) sync(list, []);
    past.hidden = true;
  }

  #render() {
    const { view } = this;
    const { title, factsHeading, facts, past, relations } = this.#parts;
    const more = () => button("Show more", () => ((this.#limit += PAGE), this.load()), "link");
    const card = (fact) => factCard(fact, this);
    show(title, view.entity, () => this.#title());
    show(factsHeading, [view.totals.facts, view.facts.length], ([total, shown]) => [
      heading(
        "Facts",
        number(total),
        button([icon("plus"), "Add fact"], () => this.addFact(), "link"),
      ),
      total === 0 && hint("No facts yet. Start with one that says what this is."),
      total > shown && hint(`These are the newest ${shown}. `, more()),
    ]);
    sync(facts, view.facts, (fact) => fact.id, card);
    sync(past.lastChild, view.past, (fact) => fact.id, card);
    past.hidden = !past.lastChild.children.length;
    fill(
      past.firstChild,
      "Archive ",
      h("small", number(view.totals.past)),
      view.totals.past > view.past.length && more(),
    );
    const undrawn = state.graph.byName.get(this.name)?.undrawn;
    const types = view.relations.map((r) =>
      [r.subject, r.object].map((end) => state.graph.byName.get(end)?.type),
    );
    show(relations, [view.relations, view.totals.relations, undrawn, types], ([shown, total]) => [
      heading(
        "Relations",
        number(total),
        button([icon("plus"), "Add relation"], () => this.addRelation(), "link"),
      ),
      total === 0 && hint("Not related to anything yet."),
      undrawn > 0 &&
        hint(
          `${counted(undrawn, "relation")} not drawn. `,
          button("Expand", () => expand(this.name), "link"),
        ),
      h(
        "ul.relations",
        { ariaLabel: "Relations" },
        shown.map((relation) => this.#relation(relation)),
      ),
      total > shown.length && more(),
    ]);
  }

  #title() {
    const { name, type } = this.view.entity;
    return h(
      "header.title",
      h("span.type", { "--hue": typeHue(type) }, type || "no type"),
      h(
        ".tools",
        iconButton("edit", "Rename or change type", () => editEntity(this.view.entity)),
        iconButton("merge", "Merge into another entity", () => mergeEntity(name)),
        iconButton("trash", "Delete entity", () => deleteEntity(this.view)),
        close(),
      ),
      h(
        name.length > 40 ? "h2.long" : "h2",
        name.split(/(?<=[./_])/).map((part) => [part, h("wbr")]),
      ),
    );
  }

  #relation(relation) {
    const outgoing = relation.subject === this.view.entity.name;
    return h(
      "li",
      h(
        "span.verb",
        { title: relation.type },
        h("b", { ariaLabel: outgoing ? "to" : "from" }, outgoing ? "→" : "←"),
        relation.type,
      ),
      entityLink(outgoing ? relation.object : relation.subject),
      h(
        ".tools",
        iconButton("edit", "Edit relation", () => editRelation(relation, true)),
        iconButton("trash", "Delete relation", () => attempt("unrelate", relation)),
      ),
    );
  }

  addFact(text = "") {
    const { adding, factsHeading } = this.#parts;
    const done = () => (fill(adding), factsHeading.querySelector("button")?.focus());
    if (!adding.firstChild) adding.append(factEditor(null, this, done, text));
    adding.querySelector("textarea").focus();
  }

  addRelation() {
    editRelation({ subject: this.name, type: "", object: "" }, false);
  }

  /** Do what another panel sent the user here for. */
  follow({ facts = [], act, text }) {
    if (!this.view) return;
    const cards = [...this.element.querySelectorAll(".fact")].filter((c) =>
      facts.includes(c.dataset.id),
    );
    for (const card of cards) {
      card.classList.add("pointed");
      if (card.closest("details")) this.#parts.past.open = true;
    }
    cards[0]?.scrollIntoView({ block: "nearest" });
    if (act === "edit") cards[0]?.querySelector("[aria-label='Edit fact']")?.click();
    if (act === "add-fact") this.addFact(text);
    if (act === "relate") this.addRelation();
  }
}

const close = () => iconButton("close", "Close", () => select(null));
