// Each reason for which a fact needs review: what to show, and the ways to settle it.

import { h } from "../dom.js";
import { attempt } from "../edit.js";
import { details } from "../panels/fact.js";
import { stampsOf } from "./fact-actions.js";
import { factHeading } from "./parts.js";

const EXTENSION_MS = 30 * 24 * 3600 * 1000;

const onFact = (action, fact, done, body) => () =>
  attempt(action, { id: fact.id, seen: fact.stamp, ...body }, done);
const archive = (fact) => ["Archive", onFact("archive", fact, "Fact archived.")];

const statement = (fact) => [
  factHeading(fact),
  h("p.text", { dir: "auto" }, fact.text),
  details(fact),
];
const side = (label, style, ...content) => h(`.side.${style}`, h("small", label), content);

/**
 * `choices` are pairs of a label and an action, which the keys 1, 2 and 3 choose too. The action
 * "edit" opens the fact's editor. A kind that is `costly` reads every fact.
 */
export const KINDS = {
  stale: {
    title: "The cited code changed",
    costly: true,
    content: ({ fact, reason, path, was, now }) => [
      statement(fact),
      was
        ? h(
            ".sides",
            side(`${path} said`, "old", h("pre", was)),
            side("It says now", "new", now === null ? h("p", reason) : h("pre", now)),
          )
        : h("p.notice.warning", reason),
    ],
    choices: ({ fact }) => [
      ["Still true", onFact("confirm", fact, "Confirmed against the code as it is now.")],
      archive(fact),
      ["Edit", "edit"],
    ],
  },
  conflicts: {
    title: "Both sides of a merge edited it",
    content: ({ versions }) => [
      h(
        ".sides",
        versions.map((fact, at) => side(`Version ${at + 1}`, "rival", statement(fact))),
      ),
      versions.length === 1 &&
        h(
          "p.notice",
          "Both sides have this text, and their details are joined. Save any change to settle it.",
        ),
    ],
    choices: ({ versions }) => {
      const keep = ({ id }, at) => [
        `Keep version ${at + 1}`,
        () => attempt("keep_version", { seen: stampsOf(versions), id }, "The conflict is settled."),
      ];
      return versions.length > 1 ? versions.map(keep) : [["Edit", "edit"]];
    },
  },
  corrections: {
    title: "A newer fact may correct an older one",
    content: ({ fact, older }) =>
      h(".sides", side("Older", "old", statement(older)), side("Newer", "new", statement(fact))),
    choices: ({ fact, older }) => {
      const seen = stampsOf([fact, older]);
      const keep = (kept, other) => () =>
        attempt(
          "supersede",
          { seen, newer: kept.id, older: other.id },
          "The other fact is replaced.",
        );
      const related = { source: fact.id, type: "related", target: older.id };
      return [
        ["Keep the newer", keep(fact, older)],
        ["Both are true", () => attempt("link", related, "Both are kept, and linked as related.")],
        ["Keep the older", keep(older, fact)],
      ];
    },
  },
  expiring: {
    title: "Expires within a week",
    content: ({ fact }) => statement(fact),
    choices: ({ fact }) => {
      const later = new Date(Date.parse(fact.expires_at) + EXTENSION_MS).toISOString();
      return [
        [
          "Keep for good",
          onFact("update_fact", fact, "It no longer expires.", { expires_at: null }),
        ],
        [
          "Add 30 days",
          onFact("update_fact", fact, "It expires 30 days later.", { expires_at: later }),
        ],
        archive(fact),
      ];
    },
  },
};
