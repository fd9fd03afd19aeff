// Written by `leangraph setup opencode`, which replaces or removes it. It passes opencode's events
// to `leangraph hook`, and adds the answers to what the model reads.
import { execFile } from "node:child_process";

const COMMAND = [];

export const Leangraph = async ({ client, directory }) => {
  // The agent and model of each session's latest prompt, which the reminder must keep.
  const lastUsed = new Map();
  const subagents = new Set();
  const failed = new Set();

  // Whatever goes wrong, the answer is an empty one, so the user's work goes on.
  const ask = (name, session, details) =>
    new Promise((resolve) => {
      const [program, ...args] = COMMAND;
      const child = execFile(program, args, { cwd: directory, timeout: 15000 }, (_, out) => resolve(out));
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify({ hook_event_name: name, session_id: session, cwd: directory, ...details }));
    })
      .then(JSON.parse)
      .then((answer) => answer.reason ?? answer.hookSpecificOutput.additionalContext)
      .catch(() => "");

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

    "tool.execute.after": async ({ sessionID, args }, result) => {
      if (typeof result?.output !== "string") return;
      const text = await ask("PostToolUse", sessionID, { tool_input: args });
      if (text) result.output += `\n\n${text}`;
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
