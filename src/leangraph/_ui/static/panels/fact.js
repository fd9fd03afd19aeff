// A fact's card, which turns into its editor.

import { fill, h, iconButton, moment, occurred } from "../dom.js";
import { attempt, isReadOnly } from "../edit.js";
import { icon } from "../icons.js";
import { linkFact } from "./dialogs.js";
import { draftKey, factEditor, isWaiting } from "./fact-editor.js";
import { placeOf } from "./fact-fields.js";
import { entityLink } from "./parts.js";

export function details(fact) {
  const { state, pinned, kind, tags, scope, importance, source, occurred_at } = fact;
  const origin = Object.values(source ?? {})
    .filter(Boolean)
    .join(" · ");
  const marks = [
    state !== "current" && h("span.tag", state),
    fact.doubt && h("span.tag.warning", fact.doubt),
    fact.moved && h("span.tag", fact.moved),
    fact.layer && h("span.tag", { title: "Layer" }, fact.layer),
    pinned && h("span.tag.accent", icon("pin"), "pinned"),
    kind !== "fact" && h("span.tag", kind),
    importance !== 3 && h("span.tag", `importance ${importance}`),
    scope !== "global" && h("span.tag", { title: "Scope" }, scope),
    tags.map((tag) => h("span.tag", `#${tag}`)),
    fact.fact_key && h("span.tag", `key: ${fact.fact_key}`),
    fact.cites.map((cite) => h("code.tag", { title: cite.text }, placeOf(cite))),
    fact.expires_at && h("span.tag.warning", `expires ${moment(fact.expires_at)}`),
    fact.when && h("span.faint", "matters when: ", h("bdi", fact.when)),
    fact.before.map((pattern) => h("code.tag", "before: ", h("bdi", pattern))),
    occurred_at && h("span.faint", "happened ", occurred(occurred_at)),
    origin && h("span.faint", { title: "Source" }, origin),
  ];
  return h(".marks", marks);
}

function linkRow(fact, { source, type, target, other }) {
  const verb = source === fact.id ? `${type} →` : `← ${type}`;
  return h(
    "li",
    h("span.verb", icon("link"), verb),
    other
      ? entityLink(other.entity, { facts: [other.id] })
      : h("span.faint", "a fact that is gone"),
    iconButton("close", "Remove link", () =>
      attempt("unlink", { source, type, target }, "Link removed."),
    ),
    other && h("p.clamped", other.text),
  );
}

/** `list` gives the fact's `entity()`, can `load()` anew, and may add a `heading(fact)`. */
export function factCard(fact, list) {
  const card = h("li.fact", { "data-id": fact.id });
  const same = { id: fact.id, seen: fact.stamp };
  const act = (name, label, action, done) =>
    iconButton(name, label, () => attempt(action, same, done));

  function openEditor() {
    const form = factEditor({ fact, entity: () => list.entity(fact), close: stopEditing });
    card.classList.add("editing");
    return fill(card, form);
  }

  const startEditing = () => isReadOnly() || openEditor().querySelector("textarea").focus();

  function stopEditing() {
    card.classList.remove("editing");
    read().querySelector(".tools button").focus();
    list.load();
  }

  function read() {
    const pin = () =>
      attempt(
        "update_fact",
        { ...same, pinned: !fact.pinned },
        fact.pinned ? "Unpinned." : "Pinned.",
      );
    return fill(
      card,
      list.heading?.(fact),
      h(
        fact.kind === "snippet" ? "pre.text" : "p.text",
        { dir: "auto", ondblclick: startEditing },
        fact.text,
      ),
      h(
        ".tools",
        iconButton("edit", "Edit fact", startEditing),
        fact.state === "current" && [
          iconButton("pin", fact.pinned ? "Unpin fact" : "Pin fact", pin),
          iconButton("link", "Link to another fact", () => linkFact(fact)),
          act("archive", "Archive fact", "archive", "Fact archived."),
        ],
        ["archived", "retired"].includes(fact.state) &&
          act("undo", "Restore fact", "restore", "Fact restored."),
        act("trash", "Delete fact", "forget", "Fact deleted."),
      ),
      details(fact),
      fact.links?.length > 0 &&
        h(
          "ul.links",
          fact.links.map((link) => linkRow(fact, link)),
        ),
    );
  }

  card.resumeDraft = () => isWaiting(draftKey(fact)) && openEditor();
  return read();
}
