// Sends edits, and says what came of them.

import { post } from "./api.js";
import { button, byId, h, iconButton, withCode } from "./dom.js";
import { refresh } from "./live.js";
import { state } from "./state.js";

const TOAST_MS = 7000;

export function toast(content, action = null, style = "") {
  const close = () => element.remove();
  const element = h(
    `.toast${style && "."}${style}`,
    h("span", content),
    action && button(action.label, () => (close(), action.run()), "link"),
    iconButton("close", "Dismiss", close),
  );
  byId("toasts").replaceChildren(element);
  const expire = () => (element.matches(":hover, :focus-within") ? later() : close());
  const later = () => setTimeout(expire, TOAST_MS);
  if (style !== "error") later();
}

/** Make an edit, and offer to undo it. A refusal is thrown, for the caller's form to show. */
export async function edit(action, body, done = null) {
  const outcome = await post(`edit/${action}`, body);
  // `done` stands only for the write itself. The server says what else came of it.
  const notes = [
    done && outcome.revision !== null ? done + outcome.also : outcome.message,
    outcome.similar.length && `It is much like “${outcome.similar[0].text}”.`,
  ];
  const undoable = outcome.revision !== null && action !== "purge";
  const run = () => attempt("undo", { revision: outcome.revision, arrival: outcome.arrival });
  const offer = undoable && { label: action.startsWith("undo") ? "Redo" : "Undo", run };
  toast(notes.filter(Boolean).join(" "), offer);
  return outcome;
}

/** Say so if nothing can be saved, before the user types anything. */
export function isReadOnly() {
  if (state.stats?.read_only) toast("This memory is read-only.", null, "error");
  return state.stats?.read_only;
}

const underWay = new Set();

/** An edit from a lone button, whose refusal has no form to appear in. Says if it was made. */
export async function attempt(action, body, done = null) {
  const request = JSON.stringify([action, body]);
  if (underWay.has(request)) return false;
  underWay.add(request);
  let isMade = true;
  try {
    await edit(action, body, done);
  } catch (error) {
    isMade = false;
    toast(withCode(error.message), null, "error");
  }
  await refresh();
  underWay.delete(request);
  return isMade;
}

/**
 * The first click of a double click can put another button under the pointer, and a held key can
 * move the focus to one. So a button acts on neither, unless it is of class `repeats`.
 */
export function ignoreRepeats() {
  let firstOnButton = false;
  const onButton = (event) => event.target.closest("button:not(.repeats)") !== null;
  const drop = (event) => (event.preventDefault(), event.stopPropagation());
  const click = (event) => {
    if (event.detail <= 1) firstOnButton = onButton(event);
    else if (firstOnButton || onButton(event)) drop(event);
  };
  const keydown = (event) =>
    event.repeat && event.key === "Enter" && !event.shiftKey && drop(event);
  addEventListener("click", click, true);
  addEventListener("dblclick", (event) => firstOnButton && drop(event), true);
  addEventListener("keydown", keydown, true);
}
