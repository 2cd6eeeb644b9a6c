// The extension that pi loads for a replay. pi asks for no approval and has no turn limit, so this
// makes tools inert, keeps the file tools inside the workspace, counts turns and declines to compact.

import { lstatSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, resolve, sep } from "node:path";

const FILE_TOOLS = ["read", "grep", "find", "ls", "edit", "write"];

export default function (pi) {
  const briefing = JSON.parse(readFileSync(process.env.LAPSE_BRIEFING, "utf8"));
  const workspace = realpathSync(process.cwd());
  const inert = new Set(briefing.tools.map((tool) => tool.name));

  // A tool that is registered under a built-in name, such as bash, takes that tool's place.
  for (const { result, ...tool } of briefing.tools) {
    const execute = async () => ({ content: [{ type: "text", text: result }], details: {} });
    pi.registerTool({ ...tool, label: tool.name, promptSnippet: tool.description, execute });
  }

  pi.on("tool_call", ({ toolName, input }) => {
    if (inert.has(toolName)) return;
    if (FILE_TOOLS.includes(toolName)) {
      // pi expands ~, @ and file URLs, and evens out spaces. It is handed the path that was checked.
      const given = input.path ?? ".";
      const path = resolve(workspace, given.replace(/\p{Zs}/gu, " "));
      if (/^(~|@|file:)/.test(given) || !isInside(workspace, path)) {
        return { block: true, reason: "Only files in the working directory can be used." };
      }
      input.path = path;
    } else if (!briefing.allowShell) {
      return { block: true, reason: "This tool is not allowed." };
    }
  });

  let turns = 0;
  pi.on("turn_end", ({ toolResults }, context) => {
    if (toolResults.length > 0 && ++turns >= briefing.maxTurns) context.abort();
  });

  pi.on("session_before_compact", () => ({ cancel: true }));

  // The events that pi prints do not say which tools the model had.
  pi.on("agent_start", () => writeFileSync(briefing.offeredPath, pi.getActiveTools().join("\n")));
}

// Links are followed. One that dangles throws, and pi blocks a call whose handler throws.
function isInside(folder, path) {
  let existing = path;
  while (!lstatSync(existing, { throwIfNoEntry: false })) existing = dirname(existing);
  return (realpathSync(existing) + sep).startsWith(folder + sep);
}
