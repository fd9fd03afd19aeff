// A fact's card, which turns into its editor.

import { fill, h, iconButton, when } from "../dom.js";
import { attempt } from "../edit.js";
import { icon } from "../icons.js";
import { linkFact } from "./dialogs.js";
import { factEditor } from "./fact-editor.js";
import { entityLink } from "./parts.js";

function details(fact) {
  const { state, pinned, kind, tags, scope, importance, source, occurred_at } = fact;
  const origin = Object.values(source ?? {})
    .filter(Boolean)
    .join(" · ");
  const marks = [
    state !== "current" && h("span.tag", state),
    pinned && h("span.tag.accent", icon("pin"), "pinned"),
    kind !== "fact" && h("span.tag", kind),
    importance !== 3 && h("span.tag", `importance ${importance}`),
    scope !== "global" && h("span.tag", { title: "Scope" }, scope),
    tags.map((tag) => h("span.tag", `#${tag}`)),
    occurred_at && h("span.faint", "happened ", when(occurred_at)),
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

export function factCard(fact, panel) {
  const card = h("li.fact", { "data-id": fact.id });
  const same = { id: fact.id, seen: fact.stamp };
  const act = (name, label, action, done) =>
    iconButton(name, label, () => attempt(action, same, done));

  function startEditing() {
    card.classList.add("editing");
    fill(card, factEditor(fact, panel, stopEditing))
      .querySelector("textarea")
      .focus();
  }

  function stopEditing() {
    card.classList.remove("editing");
    read().querySelector("button").focus();
    panel.load();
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
        fact.state === "archived" && act("undo", "Restore fact", "restore", "Fact restored."),
        act("trash", "Delete fact", "forget", "Fact deleted."),
      ),
      details(fact),
      fact.links.length > 0 &&
        h(
          "ul.links",
          fact.links.map((link) => linkRow(fact, link)),
        ),
    );
  }

  return read();
}
