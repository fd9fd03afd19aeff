// The view of what an agent is told: the brief, the hook's block for a prompt, and a tool's answer.

import { get, post } from "../api.js";
import { byId, counted, fill, h } from "../dom.js";
import { field } from "../panels/forms.js";
import { hint } from "../panels/parts.js";
import { toolText } from "../panels/tool-text.js";
import { state, update, watch } from "../state.js";
import { offer, projects, viewLoader, viewTitle } from "./parts.js";

const project = () => state.project ?? state.stats.project.scope;

const section = (title, tokens, ...content) =>
  h("section.card.told", { ariaLabel: title }, h("header", h("h3", title), tokens), content);

/** A block of an agent's text. `read` gives it, or null if there is nothing to ask yet. */
function block(title, about, nothing, keys, read) {
  const [text, tokens] = [h("pre.agent-text", { tabIndex: 0 }), h("span.tokens")];
  const empty = h("p.notice", { hidden: true }, nothing);
  const { problem } = viewLoader("agent", ["project", ...keys], async () => {
    const told = await read();
    text.textContent = told?.text ?? "";
    tokens.textContent = told ? counted(told.tokens, "token") : "";
    empty.hidden = told?.text !== "";
  });
  return section(title, tokens, hint(about), problem, empty, text);
}

export function mountAgent() {
  const chooser = h("select", { onchange: () => update({ project: chooser.value }) });
  const prompt = h("textarea", {
    rows: 2,
    placeholder: "Type what you would ask your agent",
    oninput: () => update({ prompt: prompt.value }),
  });
  const asked = () => state.view === "agent" && state.stats && state.prompt.trim();
  const tool = toolText(() => asked() && { query: state.prompt, project: project() });
  watch(["view", "stats", "project", "prompt"], () => {
    if (prompt.value !== state.prompt) prompt.value = state.prompt;
    if (state.stats) offer(chooser, projects(), project());
    tool.load();
  });
  fill(
    byId("agent-view"),
    h(
      ".column.wide",
      viewTitle("What the agent sees", "The exact text that an agent is given, and what it costs."),
      h(".asking", field("Project", chooser), field("Prompt", prompt)),
      h(
        ".told-blocks",
        block(
          "The brief",
          "It is given once, when a conversation starts.",
          "The brief is empty.",
          [],
          () => get("brief", { project: project() }),
        ),
        block(
          "Added to the prompt",
          "The hook adds this unasked. It leaves out what the brief has said.",
          "The hook adds nothing to this prompt.",
          ["prompt"],
          () => (asked() ? post("context", { prompt: state.prompt, project: project() }) : null),
        ),
        section(
          "If the agent searches",
          tool.tokens,
          hint("A tool's answer to the same words."),
          tool.element,
        ),
      ),
    ),
  );
}
