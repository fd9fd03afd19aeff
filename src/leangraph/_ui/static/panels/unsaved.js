// Says that an edit is unsaved while its editor is out of sight, and leads back to it.

import { button, byId, h, show } from "../dom.js";
import { clipped } from "../names.js";
import { state, watch } from "../state.js";
import { editorOf, factEditor } from "./fact-editor.js";

function resume(key) {
  const { fact, entity } = state.drafts[key];
  const dialog = h("dialog", { ariaLabel: "Unsaved edit", onclose: () => dialog.remove() });
  const form = factEditor({ key, fact, entity: () => entity, close: () => dialog.close() });
  dialog.append(h("h2", entity.name), form);
  document.body.appendChild(dialog).showModal();
}

function render() {
  const hidden = Object.entries(state.drafts)
    .filter(([key]) => !editorOf(key)?.form.checkVisibility())
    .map(([key, draft]) => [key, clipped(draft.typed.text, 60)]);
  show(byId("unsaved"), hidden, () =>
    hidden.map(([key, text]) =>
      h(
        "p.notice.warning",
        h("span", `Not saved yet: “${text}”`),
        button("Continue editing", () => resume(key), "link"),
      ),
    ),
  );
}

export function mountUnsaved() {
  // An editor leaves the screen in many ways, and each of them changes the document.
  const changes = { subtree: true, childList: true, attributeFilter: ["hidden", "open"] };
  new MutationObserver(render).observe(document.body, changes);
  watch(["drafts"], render);
  addEventListener("beforeunload", (event) => {
    const typed = Object.keys(state.drafts).length || document.querySelector("form.dirty");
    if (typed) event.preventDefault();
  });
}
