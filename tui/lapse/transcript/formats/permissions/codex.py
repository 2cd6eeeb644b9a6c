"""Codex's command rules."""

import json

from lapse.transcript.formats.permissions.base import Agent, Denial, Forbidden, Translation


def _deny(forbidden: Forbidden) -> list[Denial]:
    translation = Translation("Codex")
    rules = [
        f'prefix_rule(pattern = {json.dumps(prefix.split(), ensure_ascii=False)}, decision = "forbidden")'
        for prefix in translation.prefixes(forbidden.commands)
    ]
    if rules:
        translation.note("Codex loads the file only in a project that you trust.")
    others = [*forbidden.tools, *forbidden.paths, *forbidden.reads]
    translation.leave_out(others, "Codex's rules cover only commands")
    return translation.denials(".codex/rules/lapse.rules", "\n".join(rules))


AGENT = Agent("codex", "AGENTS.md", _deny)
