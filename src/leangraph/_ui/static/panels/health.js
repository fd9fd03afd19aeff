// Pending work, the most connected entities, and the doctor's findings with their fixes.

import { get, loader } from "../api.js";
import { typeHue } from "../colours.js";
import { button, byId, fill, h, number, show, withCode } from "../dom.js";
import { attempt } from "../edit.js";
import { select, state, update, watch } from "../state.js";
import { compactAll, eraseFact, mergeEntity, newEntity } from "./dialogs.js";
import { entityLink, heading, hint } from "./parts.js";

// The doctor reads every fact. Up to the first size it keeps the tab's badge current; up to the
// second it runs while the tab is open; beyond, only when asked.
export const [ALWAYS_UP_TO, WHILE_OPEN_UP_TO] = [3000, 50_000];

const open =
  (label, act, text) =>
  ({ entities, facts }) =>
    entities.length > 0 && button(label, () => select(entities[0], { facts, act, text }));
const tidy = () => button("Tidy the file", () => attempt("tidy", {}));
const today = () => new Date().toLocaleDateString("sv");

function mendRelation({ edge, entities }) {
  const { subject, type, object } = edge;
  const missing = [subject, object].find((name) => !entities.includes(name));
  return [
    button("Create the entity", () => newEntity(missing)),
    button("Delete the relation", () => attempt("unrelate", { subject, type, object })),
  ];
}

const CHECKS = {
  damaged: ["Damaged lines", tidy],
  conflict: [
    "Merge conflicts",
    ({ facts }) => facts.length > 0 && button("Review", () => update({ view: "review" })),
  ],
  credential: [
    "Stored credentials",
    (finding) => [
      open("Show")(finding),
      finding.facts.length > 0 && button("Erase", () => eraseFact(finding.facts[0])),
    ],
  ],
  "dangling-relation": ["Relations to nothing", mendRelation],
  "dangling-link": [
    "Links to nothing",
    ({ edge }) => button("Remove the link", () => attempt("unlink", edge)),
  ],
  duplicate: ["Duplicates", (finding) => open("Compare them")(finding) || tidy()],
  "over-budget": [
    "Too many facts",
    (finding) => [open("Review")(finding), button("Compact all", compactAll)],
  ],
  "long-fact": ["Long facts", open("Shorten", "edit")],
  "pending-unattached": ["Pending work that blocks nothing", open("Relate", "relate")],
  "pending-quiet": [
    "Pending work gone quiet",
    (finding) => open("Add news", "add-fact", `${today()} `)(finding),
  ],
  "no-identity": ["Nothing says what it is", open("Describe", "add-fact")],
  "similar-names": [
    "Similar names",
    ({ entities }) => button("Merge", () => mergeEntity(...entities)),
  ],
};

function flagged(health) {
  const findings = (health?.checks ?? []).flatMap((check) => check.findings);
  const serious = findings.filter(({ damage, check }) => damage || check === "over-budget");
  return new Map(serious.flatMap((finding) => finding.entities.map((name) => [name, finding])));
}

const unfolded = new Map();

function group({ check, total, findings }) {
  const [title, fix] = CHECKS[check] ?? [check, open("Show")];
  const { damage, remedy } = findings[0];
  const shared = findings.every((finding) => finding.remedy === remedy);
  const item = (finding) =>
    h(
      "li.finding",
      h("p", finding.message, !shared && hint(withCode(finding.remedy))),
      h(
        ".buttons",
        fix(finding),
        !finding.damage &&
          finding.entities.length > 0 &&
          button("Dismiss", () => attempt("dismiss", { message: finding.message })),
      ),
    );
  return h(
    damage ? "details.check.damage" : "details.check",
    {
      open: unfolded.get(check) ?? total <= 3,
      ontoggle: ({ target }) => unfolded.set(check, target.open),
    },
    h("summary", h("span", title), h("small.badge", number(total))),
    shared && hint(withCode(remedy)),
    h("ul", findings.map(item)),
    total > findings.length &&
      hint(`And ${number(total - findings.length)} more, once these are mended.`),
  );
}

function connected(entities) {
  const bar = ({ name, type, relations }) =>
    h(
      "li",
      entityLink(name),
      h("i.bar", { "--hue": typeHue(type), "--share": relations / entities[0].relations }),
      h("small", number(relations)),
    );
  return [
    heading("Most connected"),
    entities.length
      ? h("ul.ranking", { ariaLabel: "Most connected" }, entities.map(bar))
      : hint("There are no relations yet."),
  ];
}

function pendingWork({ pending, pending_total }) {
  const item = ({ name, latest }) => h("li", entityLink(name), h("p.clamped", latest));
  return [
    heading("Pending work", number(pending_total)),
    pending.length
      ? h("ul.pending", { ariaLabel: "Pending work" }, pending.map(item))
      : hint("None. An entity of the type “pending” is listed here."),
  ];
}

export function mountHealth() {
  const [status, findings, pending, ranking] = [h(""), h(""), h(""), h("")];
  let [checked, running, failure] = [null, false, null];

  const examine = loader(
    async () => {
      [checked, running] = [state.version, true];
      render();
      const health = await get("health");
      [running, failure] = [false, null];
      update({ health, flagged: flagged(health) });
      render();
    },
    (error) => {
      [running, failure] = [false, error.message];
      render();
    },
  );

  function render() {
    const { health, stats } = state;
    const manual = stats?.facts > WHILE_OPEN_UP_TO && checked !== state.version;
    show(
      status,
      [manual, running && (!health || stats.facts > WHILE_OPEN_UP_TO), failure],
      ([ask, busy]) => [
        failure && h("p.notice.error", failure),
        busy && hint("Checking…"),
        !busy &&
          (ask || failure) &&
          hint(
            "The check reads every fact, which takes a while in a large memory. ",
            button("Check now", examine, "link"),
          ),
      ],
    );
    const count = health?.checks.reduce((sum, check) => sum + check.total, 0);
    const badge = fill(byId("health-tab").lastChild, count > 0 && number(count));
    badge.classList.toggle(
      "damage",
      health?.checks.some((check) => check.findings[0].damage) ?? false,
    );
    if (!health) return;
    show(findings, health.checks, (checks) => [
      heading("Findings", number(count)),
      checks.length ? checks.map(group) : h("p.notice.good", "No problems found."),
    ]);
    show(pending, [health.pending, health.pending_total], () => pendingWork(health));
  }

  fill(byId("health"), status, findings, pending, ranking);
  watch(["stats", "tab"], () => {
    const most = state.tab === "health" ? WHILE_OPEN_UP_TO : ALWAYS_UP_TO;
    if (state.stats?.facts <= most && checked !== state.version) examine();
    else render();
  });
  watch(["graph"], () => {
    const related = state.graph.entities.filter((entity) => entity.relations > 0);
    show(ranking, related.sort((a, b) => b.relations - a.relations).slice(0, 8), connected);
  });
}
