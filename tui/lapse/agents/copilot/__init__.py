"""GitHub's Copilot CLI, with its `events.jsonl`."""

from lapse.registry import Agent

AGENT = Agent(
    name="copilot",
    title="Copilot CLI",
    aliases=("copilot-cli",),
    recognises="lapse.agents.copilot.reader:recognises",
    reader="lapse.agents.copilot.reader:CopilotReader",
    repair="lapse.agents.copilot.repair:CopilotMender",
    dialect="lapse.agents.copilot.dialect:DIALECT",
    storage="lapse.agents.copilot.storage:STORAGE",
    steering="lapse.agents.copilot.steering:STEERING",
    ask="lapse.agents.copilot.ask:PLAIN_MODEL",
    permissions="lapse.agents.copilot.permissions:deny",
    hooks="lapse.agents.copilot.hooks:HOOKS",
    writer="lapse.agents.copilot.writer:WRITER",
    replay="lapse.agents.copilot.replay:CopilotAdapter",
    proxy_setting="COPILOT_PROVIDER_BASE_URL={versioned}",
)
