"""pi, with session files of versions 1 to 3."""

from lapse.registry import Agent

AGENT = Agent(
    name="pi",
    title="pi",
    recognises="lapse.agents.pi.reader:recognises",
    reader="lapse.agents.pi.reader:PiReader",
    stream="lapse.agents.pi.stream:PiStreamReader",
    repair="lapse.agents.pi.repair:PiMender",
    dialect="lapse.agents.pi.dialect:DIALECT",
    storage="lapse.agents.pi.storage:STORAGE",
    steering="lapse.agents.pi.steering:STEERING",
    ask="lapse.agents.pi.ask:PLAIN_MODEL",
    permissions="lapse.agents.pi.permissions:deny",
    hooks="lapse.agents.pi.hooks:HOOKS",
    writer="lapse.agents.pi.writer:WRITER",
    replay="lapse.agents.pi.replay:PiAdapter",
    proxy_setting="the provider's baseUrl in ~/.pi/agent/models.json",
)
