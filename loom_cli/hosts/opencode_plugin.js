// Tells loom what happens in OpenCode, and shows the agent the notes that loom answers with.
import { exec } from "node:child_process";

// If you start loom in another way, change this line. `loom connect` keeps that.
// prettier-ignore
const COMMAND = "";
const SHELL = process.platform === "win32" ? "powershell.exe" : "/bin/sh";

export const Loom = async ({ directory }) => {
  const parents = new Map();
  const created = new Set();
  const started = new Set();
  const summaries = new Set();

  // A subagent has a session of its own, and works in its parent's conversation.
  const conversationOf = (id) =>
    parents.has(id) ? conversationOf(parents.get(id)) : id;

  // Gives the text for the agent. Without loom, or after any failure, that is empty.
  const send = (name, id, fields = {}) =>
    new Promise((resolve) => {
      const options = { cwd: directory, shell: SHELL, timeout: 10_000 };
      const child = exec(COMMAND, options, (_, answer) => resolve(answer));
      child.stdin.on("error", () => {});
      child.stdin.end(
        JSON.stringify({
          hook_event_name: name,
          session_id: conversationOf(id),
          agent_id: parents.has(id) ? id : undefined,
          cwd: directory,
          ...fields,
        }),
      );
    })
      .then((answer) => JSON.parse(answer).hookSpecificOutput.additionalContext)
      .catch(() => "");

  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") {
        const { id, parentID } = properties.info;
        created.add(id);
        if (parentID) parents.set(id, parentID);
      } else if (type === "message.updated") {
        if (properties.info.summary === true) summaries.add(properties.info.id);
      } else if (type === "session.compacted") {
        if (started.has(properties.sessionID))
          await send(type, properties.sessionID);
      }
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter(
        (one) => one.type === "text" && !one.synthetic,
      );
      const prompt = typed.map((one) => one.text).join("\n");
      const texts = [];
      if (!started.has(sessionID) && !parents.has(sessionID)) {
        started.add(sessionID);
        const source = created.has(sessionID) ? "startup" : "resume";
        texts.push(await send("session.created", sessionID, { source }));
      }
      texts.push(await send("chat.message", sessionID, { prompt }));
      const text = texts.filter(Boolean).join("\n");
      // A synthetic part goes to the model, and is not shown as something that the user typed.
      if (text)
        parts.push({
          id: `prt_loom_${message.id}`,
          messageID: message.id,
          sessionID,
          type: "text",
          text,
          synthetic: true,
        });
    },

    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = conversationOf(sessionID);
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      if (!["bash", "read", "edit", "write", "apply_patch"].includes(tool))
        return;
      const text = await send("tool.execute.after", sessionID, {
        tool_name: tool,
        tool_use_id: callID,
        tool_input: args,
        tool_response: { output: result.output, metadata: result.metadata },
      });
      if (text) result.output += `\n\n${text}`;
    },

    "experimental.text.complete": async (
      { sessionID, messageID },
      { text },
    ) => {
      // The summary for a compaction may name any note, and is no reply.
      if (summaries.has(messageID)) return;
      await send("text.complete", sessionID, { last_assistant_message: text });
    },

    dispose: async () => {
      await Promise.all([...started].map((id) => send("dispose", id)));
    },
  };
};
