// Written by `leangraph setup opencode`, which replaces or removes it. It passes opencode's events
// to `leangraph hook`, and adds the answers to what the model reads.
import { execFile } from "node:child_process";

const COMMAND = [];
const TOOLS = /^(read|edit|multiedit|write|patch|apply_patch|bash|shell)$/;

// Whatever goes wrong, the answer is an empty one, so the user's work goes on.
const asker = (directory) => (name, session, details) =>
  new Promise((resolve) => {
    const [program, ...args] = COMMAND;
    const child = execFile(program, args, { cwd: directory, timeout: 15000 }, (_, out) => resolve(out));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify({ hook_event_name: name, session_id: session, cwd: directory, ...details }));
  })
    .then(JSON.parse)
    .then((answer) => answer.hookSpecificOutput)
    .catch(() => undefined)
    .then((answer) => {
      // opencode skips a tool whose hook throws, and shows the model the message.
      if (answer?.permissionDecision === "deny") throw new Error(answer.permissionDecisionReason);
      return answer?.additionalContext ?? "";
    });

// One process serves a tool call: it runs before the tool, and its facts wait for the result.
const toolCalls = (ask) => {
  const waiting = new Map();
  return {
    before: async (session, id, tool_name, tool_input) => {
      if (!TOOLS.test(tool_name)) return;
      const text = await ask("PreToolUse", session, { tool_name, tool_input });
      if (text) waiting.set(`${session}/${id}`, text);
    },
    after: (session, id) => {
      const text = waiting.get(`${session}/${id}`);
      waiting.delete(`${session}/${id}`);
      return text;
    },
  };
};

// opencode 1 calls this.
const server = async ({ client, directory }) => {
  // The agent and model of each session's latest prompt, which the reminder must keep.
  const lastUsed = new Map();
  const subagents = new Set();
  const failed = new Set();

  const ask = asker(directory);
  const calls = toolCalls(ask);

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (!typed.length) return;
      const brief = lastUsed.has(sessionID) ? "" : await ask("SessionStart", sessionID);
      lastUsed.set(sessionID, { agent: message.agent, model: message.model });
      const prompt = typed.map((part) => part.text).join("\n");
      const text = [brief, await ask("UserPromptSubmit", sessionID, { prompt })].filter(Boolean).join("\n");
      // Parts are ordered by id, so this one comes last.
      const id = `${parts.at(-1).id}m`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    },

    "tool.execute.before": ({ sessionID, callID, tool }, { args }) => calls.before(sessionID, callID, tool, args),

    "tool.execute.after": async ({ sessionID, callID }, result) => {
      const text = calls.after(sessionID, callID);
      if (text && typeof result?.output === "string") result.output += `\n\n${text}`;
    },

    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID;
      if (type === "session.compacted") await ask("PreCompact", id);
      // A turn that failed or was cancelled gets no reminder, and neither does a subagent's.
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id);
      if (type === "session.error") failed.add(id);
      if (type === "session.idle" && !failed.delete(id) && !subagents.has(id)) {
        const text = await ask("Stop", id);
        const body = { ...lastUsed.get(id), parts: [{ type: "text", synthetic: true, text }] };
        if (text) await client.session.promptAsync({ path: { id }, body }).catch(() => {});
      }
    },
  };
};

// opencode 2 calls this. Nothing is added where there are no sessions to hook into.
const setup = async ({ location, session, tool }) => {
  if (!session?.hook) return;
  const ask = asker(location.directory);
  const calls = toolCalls(ask);

  await session.hook("prompt", async ({ sessionID, prompt }) => {
    const brief = await ask("SessionStart", sessionID);
    const facts = await ask("UserPromptSubmit", sessionID, { prompt: prompt.text });
    const text = [brief, facts].filter(Boolean).join("\n");
    if (text) await session.synthetic({ sessionID, text, resume: false }).catch(() => {});
  });

  await tool.hook("execute.before", (call) => calls.before(call.sessionID, call.id, call.tool, call.input));

  await tool.hook("execute.after", async (call) => {
    const text = calls.after(call.sessionID, call.id);
    const content = call.status === "completed" && call.result.content;
    if (!content) return;
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    if (text) call.result = { ...call.result, content: [...parts, { type: "text", text }] };
  });

  await session.hook("compaction", async ({ sessionID }) => void (await ask("PreCompact", sessionID)));

  await session.hook("experimental.idle", async ({ sessionID }) => {
    const isSubagent = await session.get({ sessionID }).then((info) => info.parentID, () => true);
    const text = isSubagent ? "" : await ask("Stop", sessionID);
    if (text) await session.synthetic({ sessionID, text }).catch(() => {});
  });
};

export default { id: "leangraph", server, setup };
