"""Copilot CLI's denials, which are options of its command line."""

import re
import shlex

from lapse.agents.copilot import AGENT
from lapse.agents.copilot.dialect import DIALECT
from lapse.transcript.permissions import NO_SHELL_GUARD, Denial, Forbidden, Translation, as_spelt

_ONE_FILE = re.compile(r"[^*?\[]*[^*?\[/]")
_ONE_TOOL = re.compile(r"[\w-]+")
_TYPING = ("write_bash", "write_powershell")


def deny(forbidden: Forbidden) -> list[Denial]:
    call = forbidden.call
    translation = Translation(AGENT.title, call)
    prefixes = translation.prefixes(forbidden.commands)
    rules = [f"shell({prefix}:*)" for prefix in prefixes]
    globs = translation.globs(forbidden.paths)
    files = [glob for glob in globs if _ONE_FILE.fullmatch(glob)]
    rules += [f"write({file.removeprefix('./').removeprefix('/')})" for file in files]
    named = as_spelt(forbidden.tools, DIALECT.tools)
    tools = [tool for tool in named if _ONE_TOOL.fullmatch(tool)]
    wildcards = [each for each in (*globs, *named) if each not in (*files, *tools)]
    translation.leave_out(wildcards, "it denies only single files and tools")
    translation.leave_out(forbidden.reads, "it cannot deny a read")
    if files:
        translation.note(NO_SHELL_GUARD)
    options = [f"--deny-tool={rule}" for rule in rules] + [f"--excluded-tools={tool}" for tool in tools]
    return translation.denials(
        "its command line",
        shlex.join(options),
        covered=call.tool in tools
        or call.touches(files)
        or (call.tool not in _TYPING and call.runs(prefixes)),
        unsure=bool(call.commands and prefixes),
    )
