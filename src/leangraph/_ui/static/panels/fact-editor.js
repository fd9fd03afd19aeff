// The form for a new or existing fact. It only counts: whether a fact is allowed is the Graph's call.

import { button, fill, h, number, withCode } from "../dom.js";
import { keepDraft } from "../drafts.js";
import { edit } from "../edit.js";
import { refresh } from "../live.js";
import { state } from "../state.js";
import { BLANK, factFields } from "./fact-fields.js";
import { audienceLine, audienceText, confirmDiscard, globalBox } from "./forms.js";

// The form that holds each draft. A draft is in one form at a time.
const editors = new Map();

export const draftKey = (fact, entity) => (fact ? `fact ${fact.id}` : `new ${entity.id}`);
export const editorOf = (key) => (editors.get(key)?.form.isConnected ? editors.get(key) : null);

/** Whether a draft is waiting with no form of its own. */
export const isWaiting = (key) => key in state.drafts && !editorOf(key);

/**
 * `fact` is null for a new one. `entity()` gives the `name`, `id` and `notes` of the entity that
 * a new fact goes to. `close` is called once the form is no longer needed.
 */
export function factEditor({ fact, entity, close, text = "", key = draftKey(fact, entity()) }) {
  const draft = state.drafts[key];
  editorOf(key)?.close();
  // A draft goes on from the fact as it was then, so that a change since is still a conflict.
  if (draft) fact = draft.fact;
  const fields = factFields(fact ?? BLANK);
  let initial = fields.values();
  fields.type(draft?.typed ?? (text ? { text } : {}));
  const counter = h("output.counter", { ariaLabel: "Characters" });
  const problem = h(".problem", { role: "alert" });
  const save = h("button.primary", "Save");

  // Only what the user changed is sent, so settling a conflict keeps the other writer's fields.
  const changes = () =>
    Object.fromEntries(
      Object.entries(fields.values()).filter(
        ([name, value]) => JSON.stringify(value) !== JSON.stringify(initial[name]),
      ),
    );
  const isDirty = () => Object.keys(changes()).length > 0;

  function count() {
    const { text, kind } = fields.values();
    const loose = entity().notes || kind === "snippet";
    const most = state.stats?.limits[loose ? "note_chars" : "fact_chars"] ?? null;
    const length = [...text.trim()].length;
    counter.textContent = most === null ? number(length) : `${number(length)} / ${number(most)}`;
    counter.classList.toggle("over", most !== null && length > most);
  }

  const audience = h("");
  const usual = !fact && audienceLine({ entity: entity().name });
  function showAudience() {
    const place = { scopes: [scope()], layer: fact?.layer };
    fill(audience, scope() ? h("p.hint.audience", audienceText(place)) : usual);
  }

  function oninput() {
    count();
    showAudience();
    keepDraft(key, isDirty() ? { fact, entity: entity(), typed: fields.typed() } : null);
  }

  function done() {
    editors.delete(key);
    keepDraft(key, null);
    close();
  }

  const cancel = () => (isDirty() ? confirmDiscard(done) : done());
  const scope = () => fact?.scope ?? new FormData(form).get("scope");
  const add = (more) => () =>
    edit("add_fact", {
      entity: entity().name,
      scope: scope(),
      layer: fact?.layer,
      ...fields.values(),
      ...more,
    });
  const replace = (seen, more) => () =>
    edit("update_fact", { id: fact.id, seen, ...changes(), ...more }, "Fact saved.");

  async function submit(write) {
    if (save.disabled) return;
    save.disabled = true;
    try {
      const sent = fields.values();
      const saved = await write();
      // What was typed while the save waited becomes an edit of the saved fact.
      [fact, initial] = [saved.fact, sent];
      if (isDirty()) (fill(problem), global && global.remove(), oninput());
      else done();
      refresh();
    } catch (error) {
      fill(
        problem,
        h("p", withCode(error.message)),
        error.current !== undefined && choices(error.current),
      );
    } finally {
      save.disabled = false;
    }
  }

  function choices(current) {
    const choice = (label, write) => button(label, () => submit(write));
    // With the old fact's key, the new one would supersede whichever fact has that key now.
    const asNew = choice(
      "Save mine as a new fact",
      add({ entity: current?.entity ?? entity().name, ...(initial.key && !changes().key && { key: null }) }),
    );
    const offer = (caption, shown, marks, ...buttons) => [
      h("blockquote", h("small", caption), shown.text, h(".marks", marks)),
      h(".buttons", button("Keep theirs", done), buttons),
    ];
    if (!current) return h(".buttons", asNew);
    // Text that went into a retired fact would reach no agent.
    if (current.state !== "current" && current.state !== fact.state) {
      const { successor } = current;
      if (successor) {
        const instead = add({ entity: successor.entity, replaces: successor.id, scope: null });
        return offer(
          "It was replaced by",
          successor,
          [],
          asNew,
          choice("Replace it with mine", instead),
        );
      }
      const back = choice("Restore it with my edit", replace(current.stamp, { restore: true }));
      const caption = `It is ${current.state} now`;
      return offer(caption, current, [], current.state === "superseded" ? asNew : back);
    }
    const theirs = { ...factFields(current).values(), state: current.state };
    const others = Object.entries({ ...initial, state: fact.state })
      .filter(([name, value]) => name !== "text" && String(theirs[name]) !== String(value))
      .map(([name]) => h("span.tag", `${name}: ${String(theirs[name] ?? "") || "none"}`));
    return offer(
      "It now says",
      current,
      others,
      choice("Replace with mine", replace(current.stamp)),
    );
  }

  const global = !fact && !entity().notes && globalBox();
  const form = h(
    "form.editor",
    {
      oninput,
      onsubmit: (event) => {
        event.preventDefault();
        submit(fact ? replace(fact.stamp) : add({ entity_id: entity().id }));
      },
      onkeydown: (event) => {
        if (event.isComposing) return;
        const saves = event.key === "Enter" && event.target === fields.text && !event.shiftKey;
        if (!saves && event.key !== "Escape") return;
        event.preventDefault();
        if (saves) form.requestSubmit();
        else cancel();
      },
    },
    fields.elements,
    audience,
    problem,
    h(
      ".buttons",
      fields.pinned,
      global,
      counter,
      button("Cancel", cancel),
      save,
    ),
  );
  editors.set(key, { form, close });
  count();
  showAudience();
  return form;
}
