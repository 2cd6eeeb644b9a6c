"""Codex's command rules."""

import json
import re

from msgspec.structs import replace

from lapse.agents.codex import AGENT
from lapse.transcript.permissions import Denial, Forbidden, Translation

# Codex splits only such a line into its commands. To its rules, any other is one call of the shell.
_PLAIN_LINE = re.compile(r"""(?:[\w\s./=:,@+%;|-]|&&|'[^']*'|"[^"$`\\]*")*+""")
_COMPOUND = re.compile(r"(?:^|[;|&\n])[ \t]*(?:\w+=|(?:if|for|while|until|case)\s)")
_TYPING = "write_stdin"


def deny(forbidden: Forbidden) -> list[Denial]:
    call = forbidden.call
    translation = Translation(AGENT.title, call)
    prefixes = translation.prefixes(forbidden.commands)
    rules = [
        f'prefix_rule(pattern = {json.dumps(prefix.split(), ensure_ascii=False)}, decision = "forbidden")'
        for prefix in prefixes
    ]
    if rules:
        translation.note(
            "Codex does not check a line that has a redirection such as 2>&1, a variable, a wildcard or a "
            "loop, nor text typed into a running shell. It loads the file only in a project that you trust."
        )
    others = [*forbidden.tools, *forbidden.paths, *forbidden.reads]
    translation.leave_out(others, "Codex's rules cover only commands")
    checked = [line for line in call.commands if call.tool != _TYPING and _is_plain(line)]
    return translation.denials(
        ".codex/rules/lapse.rules",
        "\n".join(rules),
        covered=replace(call, commands=checked).runs(prefixes),
        unsure=bool(checked),
    )


def _is_plain(line: str) -> bool:
    return bool(_PLAIN_LINE.fullmatch(line)) and not _COMPOUND.search(line)
