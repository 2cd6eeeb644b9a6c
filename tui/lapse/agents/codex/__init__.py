"""Codex, whose session files are called rollouts."""

from lapse.registry import Agent

AGENT = Agent(
    name="codex",
    title="Codex",
    recognises="lapse.agents.codex.reader:recognises",
    reader="lapse.agents.codex.reader:CodexReader",
    stream="lapse.agents.codex.stream:CodexStreamReader",
    repair="lapse.agents.codex.repair:RolloutMender",
    dialect="lapse.agents.codex.dialect:DIALECT",
    storage="lapse.agents.codex.storage:STORAGE",
    steering="lapse.agents.codex.steering:STEERING",
    ask="lapse.agents.codex.ask:PLAIN_MODEL",
    permissions="lapse.agents.codex.permissions:deny",
    hooks="lapse.agents.codex.hooks:HOOKS",
    writer="lapse.agents.codex.writer:WRITER",
    replay="lapse.agents.codex.replay:CodexAdapter",
    proxy_setting="-c openai_base_url={versioned}",
)
