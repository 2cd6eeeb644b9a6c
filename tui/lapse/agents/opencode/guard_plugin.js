// The guard as a plugin of opencode. Installing puts `askLapse` above it.
import { isMainThread } from "node:worker_threads";

export const LapseGuard = async ({ client, directory }) => {
  const beingSummarised = new Set();

  async function warn(message) {
    // The interface runs plugins in a worker, and would be garbled by a print. `opencode run` shows no toast.
    if (isMainThread) console.error(message);
    await client.tui.showToast({ body: { message, variant: "warning" } });
  }

  // The user's own session comes first, and a subagent's last.
  async function sessionsDownTo(id) {
    const { data } = await client.session.get({ path: { id } });
    return data?.parentID ? [...(await sessionsDownTo(data.parentID)), id] : [id];
  }

  // opencode logs no system prompt, so the rules go into a message that no request has carried yet.
  async function restore(messages) {
    const newest = messages.at(-1);
    if (!newest) return beingSummarised.clear(); // Only a summariser is ever handed no messages.
    if (beingSummarised.delete(newest.info.sessionID) || newest.info.role !== "user") return;
    const { rules } = await askLapse(() => ({ kind: "restore", cwd: directory }), warn);
    if (!rules || messages.some(({ parts }) => parts.some((part) => part.text === rules))) return;
    const { id: messageID, sessionID } = newest.info;
    const id = `${newest.parts.at(-1).id}g`; // Parts are kept in the order of their ids.
    const part = { id, messageID, sessionID, type: "text", text: rules, synthetic: true };
    newest.parts.push(part);
    // The client that plugins get has no method for this route.
    const url = `/session/${sessionID}/message/${messageID}/part/${id}`;
    await client._client.patch({ url, body: part, throwOnError: true });
  }

  return {
    "experimental.session.compacting": async ({ sessionID }) => {
      beingSummarised.add(sessionID);
    },

    "experimental.chat.messages.transform": (_, { messages }) =>
      restore(messages)
        .catch(() => warn("The Lapse guard could not keep the rules in this session."))
        .catch(() => {}),

    "tool.execute.before": async (call, output) => {
      const describeCall = async () => ({
        kind: "call",
        cwd: directory,
        tool: call.tool,
        arguments: output.args,
        callId: call.callID,
        sessions: await sessionsDownTo(call.sessionID),
      });
      const { denial } = await askLapse(describeCall, warn);
      if (denial) throw new Error(denial);
    },
  };
};
