// The view of what an agent is told: the hook's answers, a tool's answer, and the hooks' log.

import { get, post } from "../api.js";
import { byId, counted, fill, h, number, show, when, withCode } from "../dom.js";
import { field } from "../panels/forms.js";
import { hint } from "../panels/parts.js";
import { toolText } from "../panels/tool-text.js";
import { state, update, watch } from "../state.js";
import { offer, projects, viewLoader, viewTitle } from "./parts.js";

const LOG_POLL_MS = 5000;
const MOMENTS = {
  start: "Gave the brief",
  prompt: "Added to a prompt",
  tool: "Gave the facts that cite a file",
  edit: "Gave the facts that cite a file",
  refusal: "Stopped a command or an edit",
  stop: "Reminded the agent to save",
};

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

/** Which folder and options the view's answers come from. */
function basis({ reads_hooks, is_sample, folder, client, semantic, brief_tokens }) {
  if (is_sample) return "This is a demo, with the hook's default options and a made-up log.";
  if (!reads_hooks) {
    return "No folder is known, so this uses the hook's default options. Run `leangraph ui` in the project's folder for the installed ones, and the log.";
  }
  const unknown =
    "No folder is known for this project, so its team's facts and last conversation are missing. Start an agent there, or run `leangraph ui` there.";
  const place = folder ? `In ${folder}.` : project() === "global" ? "" : unknown;
  const hook = client
    ? `As the hook for ${client} is installed:`
    : "No hook is installed for this store; `leangraph setup --write` installs it. Shown here:";
  const search = semantic ? "by words and meaning" : "by words";
  return `${place} ${hook} search ${search}, and a brief of up to ${number(brief_tokens)} tokens.`;
}

function logEntry({ moment, client, folder, time, tokens, facts }) {
  const texts = facts.map((text) => h("li", text ?? "(deleted, or another project's team fact)"));
  return h(
    "details",
    { open: moment === "refusal" },
    h(
      "summary",
      `${MOMENTS[moment]} `,
      h("span.faint", `${client} in ${folder} · ${counted(tokens, "token")} · `, when(time)),
    ),
    h("ul", texts),
  );
}

/** A field for one key of the state. */
function typed(key, placeholder) {
  const input = h("input", {
    placeholder,
    spellcheck: false,
    oninput: () => update({ [key]: input.value }),
  });
  return input;
}

function stopBlock() {
  const element = block(
    "Before a command or an edit",
    "A rule with a matching pattern stops the call once in a conversation.",
    "No rule stops this.",
    ["command", "path"],
    () => {
      const [command, path] = [state.command.trim(), state.path.trim()];
      return command || path ? post("stop", { command, path, project: project() }) : null;
    },
  );
  element
    .querySelector(".hint")
    .after(
      field("Command", typed("command", "git push --force")),
      field("Path to edit", typed("path", "api/generated/client.ts")),
    );
  return element;
}

export function mountAgent() {
  const [about, lately] = [h("p.hint.basis"), h(".lately")];
  let logged = [];
  function offerProjects() {
    const named = logged.map((scope) => [scope, scope.replace(/^project:/, "")]);
    offer(chooser, new Map([...projects(), ...named, ...projects()]), project());
  }
  const hooks = viewLoader("agent", ["project"], async () => {
    const found = await get("hooks", { project: project() });
    logged = found.projects;
    offerProjects();
    fill(about, withCode(basis(found)));
    const nothing = found.reads_hooks ? "No hook has answered lately." : "The log was not read.";
    show(lately, found.lately, () =>
      found.lately.length ? found.lately.map(logEntry) : hint(nothing),
    );
  });
  // A hook writes to its log without changing the store.
  setInterval(() => document.hidden || hooks.load(), LOG_POLL_MS);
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
    if (state.stats) offerProjects();
    tool.load();
  });
  fill(
    byId("agent-view"),
    h(
      ".column.wide",
      viewTitle("What the agent sees", "The exact text that an agent is given, and what it costs."),
      h(".asking", field("Project", chooser), field("Prompt", prompt)),
      about,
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
        stopBlock(),
        section("What the hooks did lately", null, hooks.problem, lately),
      ),
    ),
  );
}
