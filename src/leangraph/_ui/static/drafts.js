// Edits that are typed but not saved. They outlast their editors, and a reload of the page.

import { stored } from "./api.js";
import { state, update } from "./state.js";

// The tab's own storage, so that nothing typed here stays behind once the tab is closed.
const saved = (value) => stored("drafts", value, "sessionStorage");

export const loadDrafts = () => update({ drafts: JSON.parse(saved() ?? "{}") });

/** Keep a draft under this key. With null, drop it. */
export function keepDraft(key, draft) {
  const drafts = { ...state.drafts, [key]: draft };
  if (draft === null) delete drafts[key];
  saved(JSON.stringify(drafts));
  update({ drafts });
}
