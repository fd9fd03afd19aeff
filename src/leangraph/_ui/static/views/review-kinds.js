// Each reason for which a fact needs review: what to show, and the ways to settle it.

import { h, withCode } from "../dom.js";
import { attempt, edit } from "../edit.js";
import { details } from "../panels/fact.js";
import { ask } from "../panels/forms.js";
import { stampsOf } from "./fact-actions.js";
import { factHeading } from "./parts.js";

const onFact = (action, fact, done, body) => () =>
  attempt(action, { id: fact.id, seen: fact.stamp, ...body }, done);
const archive = (fact) => ["Archive", onFact("archive", fact, "Fact archived.")];

const statement = (fact) => [
  factHeading(fact),
  h("p.text", { dir: "auto" }, fact.text),
  details(fact),
];
const side = (label, style, ...content) => h(`.side.${style}`, h("small", label), content);

const change = ({ reason, path, was, now }) =>
  was && was !== now
    ? h(
        ".sides",
        side(`${path} said`, "old", h("pre", was)),
        side("It says now", "new", now === null ? h("p", withCode(reason)) : h("pre", now)),
      )
    : h("p.notice.warning", withCode(reason));

/**
 * `choices` are pairs of a label and an action, which the keys 1, 2 and 3 choose too. The action
 * "edit" opens the fact's editor. A kind that is `costly` reads every fact.
 */
export const KINDS = {
  stale: {
    title: "The cited code changed",
    costly: true,
    content: ({ fact, changes }) => [statement(fact), changes.map(change)],
    choices: ({ fact, code }) => [
      ["Still true", onFact("confirm", fact, "Confirmed against the code shown.", { code })],
      archive(fact),
      ["Edit", "edit"],
    ],
  },
  conflicts: {
    title: "The sides of a merge disagree",
    content: ({ versions, file, deleted }) => [
      h(
        ".sides",
        versions.map((fact, at) => side(`Version ${at + 1}`, "rival", statement(fact))),
        deleted && side("The other side", "rival", h("p", "Deleted this fact.")),
      ),
      h(
        "p.notice",
        file ? `They are in ${file}. ` : "They set the same key. ",
        withCode("Once you have chosen, run `git add .leangraph`."),
      ),
    ],
    choices: ({ versions, file, stamp, deleted }) => {
      const keepSide = (keep) => () => attempt("keep_side", { file, seen: stamp, keep });
      const keepFact = (id) => () => attempt("keep_version", { seen: stampsOf(versions), id });
      return [
        ...versions.map(({ id }, at) => [
          `Keep version ${at + 1}`,
          file ? keepSide(at) : keepFact(id),
        ]),
        ...(deleted ? [["Keep it deleted", keepSide(null)]] : []),
      ];
    },
  },
  corrections: {
    title: "A newer fact may correct an older one",
    content: ({ fact, older }) =>
      h(".sides", side("Older", "old", statement(older)), side("Newer", "new", statement(fact))),
    choices: ({ fact, older }) => {
      const seen = stampsOf([fact, older]);
      const keep = (label, kept, other) => {
        // A fact of one memory cannot supersede one of the other.
        const request =
          kept.layer === other.layer
            ? ["supersede", { seen, newer: kept.id, older: other.id }]
            : ["archive", { id: other.id, seen: other.stamp }];
        const askFirst = () =>
          ask({
            title: "Withdraw this fact for the whole team?",
            text: other.text,
            confirm: "Withdraw",
            danger: true,
            submit: () => edit(...request),
          });
        return [label, other.layer === "repo" ? askFirst : () => attempt(...request)];
      };
      const related = { source: fact.id, type: "related", target: older.id };
      return [
        keep("Keep the newer", fact, older),
        ["Both are true", () => attempt("link", related, "Both are kept, and linked as related.")],
        keep("Keep the older", older, fact),
      ];
    },
  },
  expiring: {
    title: "Expires within a week, or has just expired",
    content: ({ fact }) => statement(fact),
    choices: ({ fact }) => {
      const extend = (days, done) => onFact("extend", fact, done, { seen: fact.expires_at, days });
      return [
        ["Keep for good", extend(null, "It no longer expires.")],
        ["Add 30 days", extend(30, "It is kept for 30 more days.")],
        archive(fact),
      ];
    },
  },
};
