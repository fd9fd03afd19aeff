// One entity: its facts, relations, archive and history.

import { get, loader } from "../api.js";
import { typeHue } from "../colours.js";
import { button, counted, fill, h, iconButton, number, show, sync } from "../dom.js";
import { attempt, isReadOnly } from "../edit.js";
import { icon } from "../icons.js";
import { expand } from "../live.js";
import { select, state } from "../state.js";
import { deleteEntity, editEntity, editRelation, mergeEntity } from "./dialogs.js";
import { factCard } from "./fact.js";
import { draftKey, factEditor, isWaiting } from "./fact-editor.js";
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

  #loaded;
  #pointed = null;

  /** `loaded` is called with the panel after each read, whatever came of it. */
  constructor(loaded) {
    this.#loaded = loaded;
  }

  entity() {
    return { name: this.view.entity.name, id: this.id, notes: this.view.notes };
  }

  load(name = this.name) {
    this.name = name;
    return this.#fetch();
  }

  #fetch = loader(
    async () => {
      const { pointed } = state;
      this.view = await get("entity", { name: this.name, limit: this.#limit, fact: pointed });
      this.#pointed = pointed;
      this.#parts.problem.hidden = true;
      this.#render();
      this.#history();
      this.#loaded(this);
    },
    (error) => {
      const { name } = this;
      const { problem, title } = this.#parts;
      const gone = error.status === 404;
      fill(problem, gone ? "This entity is not in the memory now." : error.message).hidden = false;
      if (gone || !this.view) show(title, [name], () => h("header.title", h("h2", name), close()));
      if (gone) this.#clear();
      this.#history();
      this.#loaded(this);
    },
  );

  // In a large store this is the slowest read, so the rest does not wait for it.
  #history = loader(async () => {
    const found = await get("history", { entity: this.name, limit: 5 });
    this.#changes.show(found.changes, this.name);
    this.#parts.historyHeading.hidden = !found.changes.length;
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
        button([icon("plus"), "Add fact"], () => this.addFact(), "link.writes"),
      ),
      total === 0 && hint("No facts yet. Start with one that says what this is."),
      total > shown && hint(`Showing ${number(shown)} of them. `, more()),
    ]);
    sync(facts, view.facts, (fact) => fact.id, card);
    sync(past.lastChild, view.past, (fact) => fact.id, card);
    for (const one of this.#cards()) one.classList.toggle("pointed", this.#isPointed(one));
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
        button([icon("plus"), "Add relation"], () => this.addRelation(), "link.writes"),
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

  #cards = () => [...this.element.querySelectorAll(".fact")];
  #isPointed = (card) => this.#pointed.includes(card.dataset.id);

  #openAdding(text = "") {
    const { adding, factsHeading } = this.#parts;
    const close = () => (fill(adding), factsHeading.querySelector("button")?.focus());
    const entity = () => this.entity();
    if (!adding.firstChild) adding.append(factEditor({ fact: null, entity, close, text }));
    return adding;
  }

  addFact(text = "") {
    if (isReadOnly()) return;
    this.#openAdding(text).querySelector("textarea").focus();
  }

  resumeDrafts() {
    for (const card of this.#cards()) card.resumeDraft();
    if (this.view && isWaiting(draftKey(null, this))) this.#openAdding();
  }

  addRelation() {
    editRelation({ subject: this.name, type: "", object: "" }, false);
  }

  /** Whether the last read took in these facts, which may be older than the rest. */
  shows(pointed) {
    return this.#pointed === pointed;
  }

  /** Bring the marked facts into view, and do what another panel sent the user here for. */
  follow({ act, text }) {
    const cards = this.#cards().filter(this.#isPointed);
    if (cards.some((card) => card.closest("details"))) this.#parts.past.open = true;
    // On a narrow screen the panel is below the fold.
    if (cards.length) cards[0].scrollIntoView({ block: "center" });
    else this.#parts.title.scrollIntoView({ block: "nearest" });
    if (act === "edit") cards[0]?.querySelector("[aria-label='Edit fact']")?.click();
    if (act === "add-fact") this.addFact(text);
    if (act === "relate") this.addRelation();
  }
}

const close = () => iconButton("close", "Close", () => select(null));
