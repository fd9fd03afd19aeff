// Undo, which first shows whatever it would reverse beyond what the user is looking at.

import { get } from "../api.js";
import { counted, h, number } from "../dom.js";
import { attempt, edit, toast } from "../edit.js";
import { editList } from "./edit-lines.js";
import { ask } from "./forms.js";

async function reversal(query) {
  try {
    return await get("reversal", query);
  } catch (error) {
    toast(error.message, null, "error");
    return null;
  }
}

function warn(title, { size, changes, entities, edits }, submit) {
  const cut = size > edits.length;
  const about = `${cut ? "at least " : ""}${counted(entities, "entity", "entities")}`;
  const made = changes > 1 ? ` from ${number(changes)} changes` : "";
  ask({
    title,
    text: `This reverses ${counted(size, "edit")}${made}${entities ? `, in ${about}` : ""}. What was added is removed, and what was changed or removed comes back. You can undo this in turn.`,
    fields: [h(".scrolling", { tabIndex: 0, ariaLabel: "Edits" }, editList(edits, size))],
    confirm: "Undo all",
    danger: true,
    submit,
  });
}

/** `shown` is the number of the change's edits that the user can see. */
export async function undoChange(revision, shown) {
  const whole = await reversal({ revision });
  if (!whole) return;
  if (whole.size <= shown) return attempt("undo", { revision });
  warn(`Undo the whole of change #${revision}?`, whole, () => edit("undo", { revision }));
}

export async function undoSession(session) {
  const whole = await reversal({ session });
  if (!whole) return;
  warn("Undo this conversation?", whole, () =>
    edit("undo_session", { session, seen: whole.revision }),
  );
}
