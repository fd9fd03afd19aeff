// The text that an agent gets from a search tool, in any toolset.

import { loader, post } from "../api.js";
import { counted, fill, h, segments } from "../dom.js";
import { state, update, watch } from "../state.js";

/** `request()` gives the query and project to show the answer for, or null for none. */
export function toolText(request) {
  const toolsets = h("select", { ariaLabel: "Toolset" });
  const tools = h(".segments", { role: "group", ariaLabel: "Tool" });
  const text = h("pre.agent-text", { tabIndex: 0, ariaLabel: "The agent's text" });
  const tokens = h("span.tokens");
  const put = (words, cost) => ([text.textContent, tokens.textContent] = [words, cost]);

  function chosen() {
    const offered = state.stats?.tools ?? { agent: ["recall"] };
    const toolset = Object.hasOwn(offered, state.toolset) ? state.toolset : "agent";
    const tool = offered[toolset].includes(state.tool) ? state.tool : offered[toolset][0];
    return { offered, toolset, tool };
  }

  const load = loader(
    async () => {
      const [asked, { toolset, tool }] = [request(), chosen()];
      if (!asked) return put("", "");
      const answer = await post("answer", { ...asked, toolset, tool });
      put(answer.text, counted(answer.tokens, "token"));
    },
    (error) => put(error.message, ""),
  );

  let drawn = null;
  watch(["stats", "toolset", "tool"], () => {
    const { offered, toolset, tool } = chosen();
    const choice = JSON.stringify([offered, toolset, tool]);
    if (choice === drawn) return;
    drawn = choice;
    const hadFocus = tools.contains(document.activeElement);
    const option = (name) => h("option", { value: name }, name);
    fill(toolsets, Object.keys(offered).map(option)).value = toolset;
    const names = Object.fromEntries(offered[toolset].map((name) => [name, name]));
    segments(tools, names, tool, (name) => update({ tool: name }));
    if (hadFocus) tools.querySelector("[aria-pressed=true]").focus();
    load();
  });
  toolsets.onchange = () => update({ toolset: toolsets.value });
  return { element: h("", h(".tool-choice", toolsets, tools), text), tokens, load };
}
