"""Claude Code, whose session files are chains of rows."""

from lapse.registry import Agent

AGENT = Agent(
    name="claude-code",
    title="Claude Code",
    aliases=("claude",),
    recognises="lapse.agents.claude.reader:recognises",
    reader="lapse.agents.claude.reader:ClaudeReader",
    stream="lapse.agents.claude.stream:ClaudeStreamReader",
    repair="lapse.agents.claude.repair:ClaudeMender",
    dialect="lapse.agents.claude.dialect:DIALECT",
    storage="lapse.agents.claude.storage:STORAGE",
    steering="lapse.agents.claude.steering:STEERING",
    ask="lapse.agents.claude.ask:PLAIN_MODEL",
    permissions="lapse.agents.claude.permissions:deny",
    writer="lapse.agents.claude.writer:WRITER",
    replay="lapse.agents.claude.replay:ClaudeAdapter",
    hooks="lapse.agents.claude.hooks:HOOKS",
    proxy_setting="ANTHROPIC_BASE_URL={address}",
)
