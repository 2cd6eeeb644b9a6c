"""Gemini CLI's policy rules."""

import json

from lapse.agents.gemini import AGENT
from lapse.agents.gemini.dialect import DIALECT
from lapse.transcript.permissions import Denial, Forbidden, Translation, as_spelt

_HIGHEST_PRIORITY = 999


def deny(forbidden: Forbidden) -> list[Denial]:
    call = forbidden.call
    translation = Translation(AGENT.title, call)
    named = as_spelt(forbidden.tools, DIALECT.tools)
    rules = []
    if tools := [tool for tool in named if not set(tool) & set("*?[")]:
        rules.append(_rule(toolName=tools))
        translation.note("Give each tool its exact name, and for an MCP tool add its server as mcpName.")
    if prefixes := translation.prefixes(forbidden.commands):
        rules.append(_rule(toolName="run_shell_command", commandPrefix=prefixes))
    if rules:
        translation.note("The file applies to all your projects.")
    globs = [*(tool for tool in named if tool not in tools), *forbidden.paths, *forbidden.reads]
    translation.leave_out(globs, "a policy takes no globs")
    return translation.denials(
        "~/.gemini/policies/lapse.toml",
        "\n\n".join(rules),
        covered=call.tool in tools or call.runs(prefixes),
        unsure=bool(call.commands and prefixes),
    )


def _rule(**conditions: str | list[str]) -> str:
    pairs = {**conditions, "decision": "deny", "priority": _HIGHEST_PRIORITY}
    return "\n".join(["[[rule]]", *(f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in pairs.items())])
