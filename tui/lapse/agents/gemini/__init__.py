"""Gemini CLI, whose session is one JSON document up to 0.38, and a journal since."""

from lapse.registry import Agent

AGENT = Agent(
    name="gemini",
    title="Gemini CLI",
    recognises="lapse.agents.gemini.reader:recognises",
    reader="lapse.agents.gemini.reader:choose_reader",
    stream="lapse.agents.gemini.stream:GeminiStreamReader",
    repair="lapse.agents.gemini.repair:SessionMender",
    dialect="lapse.agents.gemini.dialect:DIALECT",
    storage="lapse.agents.gemini.storage:STORAGE",
    steering="lapse.agents.gemini.steering:STEERING",
    ask="lapse.agents.gemini.ask:PLAIN_MODEL",
    permissions="lapse.agents.gemini.permissions:deny",
    hooks="lapse.agents.gemini.hooks:HOOKS",
    writer="lapse.agents.gemini.writer:WRITER",
    replay="lapse.agents.gemini.replay:GeminiAdapter",
    proxy_setting="GOOGLE_GEMINI_BASE_URL={address}",
)
