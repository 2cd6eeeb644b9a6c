"""opencode, read from the export of one session or from the SQLite database of all."""

from lapse.registry import Agent

AGENT = Agent(
    name="opencode",
    title="opencode",
    recognises="lapse.agents.opencode.reader:recognises",
    reader="lapse.agents.opencode.reader:choose_reader",
    stream="lapse.agents.opencode.stream:OpencodeStreamReader",
    repair="lapse.agents.opencode.repair:ExportMender",
    dialect="lapse.agents.opencode.dialect:DIALECT",
    storage="lapse.agents.opencode.storage:STORAGE",
    steering="lapse.agents.opencode.steering:STEERING",
    ask="lapse.agents.opencode.ask:PLAIN_MODEL",
    permissions="lapse.agents.opencode.permissions:deny",
    hooks="lapse.agents.opencode.hooks:HOOKS",
)
