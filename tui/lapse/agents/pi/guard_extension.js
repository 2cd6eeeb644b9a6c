// The guard as an extension of pi. Installing puts `askLapse` above it.
export default function (pi) {
  // A section of the system prompt outlives a compaction, and pi logs it whenever it changes.
  pi.on("before_agent_start", async ({ systemPromptOptions: prompt }, context) => {
    const { rules } = await askLapse(() => ({ kind: "restore", cwd: context.cwd }), warnerOf(context));
    if (!rules) return;
    prompt.sections.lapse_guard = rules;
    // Once another extension has replaced the whole prompt, sections are logged but not sent.
    if (prompt.forceSystemPrompt?.includes(rules) === false) prompt.forceSystemPrompt += `\n\n${rules}`;
  });

  pi.on("tool_call", async (call, context) => {
    const describeCall = () => ({
      kind: "call",
      cwd: context.cwd,
      tool: call.toolName,
      arguments: call.input,
      callId: call.toolCallId,
      sessions: [context.sessionManager.getSessionFile()].filter(Boolean),
      isAttended: context.hasUI,
    });
    const { denial, question } = await askLapse(describeCall, warnerOf(context));
    if (question && (await context.ui.confirm("Run this call?", question))) return;
    if (denial) return { block: true, reason: denial };
  });
}

function warnerOf(context) {
  return (warning) => (context.hasUI ? context.ui.notify(warning, "warning") : console.error(warning));
}
