"""Claude Code's deny rules."""

import json
import re

from lapse.agents.claude import AGENT
from lapse.agents.claude.dialect import DIALECT
from lapse.transcript.permissions import Denial, Forbidden, Translation, as_spelt

# A rule for one does not hold for the other.
_SHELLS = ("Bash", "PowerShell")


def deny(forbidden: Forbidden) -> list[Denial]:
    call = forbidden.call
    translation = Translation(AGENT.title, call)
    tools = as_spelt(forbidden.tools, DIALECT.tools)
    prefixes = translation.prefixes(forbidden.commands)
    paths, reads = translation.globs(forbidden.paths), translation.globs(forbidden.reads)
    rules = [
        *tools,
        *(f"{shell}({prefix} *)" for shell in _SHELLS for prefix in prefixes),
        # Edit stands for every tool that changes a file; a path under Write would never be consulted.
        *(f"Edit({_path(glob)})" for glob in paths),
        *(f"Read({_path(glob)})" for glob in reads),
    ]
    if tools:
        translation.note("Give each tool its exact name, which for an MCP tool is mcp__SERVER__TOOL.")
    if paths or reads:
        translation.note("Commands like cat and cp are checked too, but a script can still reach the files.")
    if any(glob.startswith("/") for glob in (*paths, *reads)):
        translation.note("A leading / is the project's root; write // for the file system's.")
    text = ""
    if rules:
        text = json.dumps({"permissions": {"deny": rules}}, indent=2)
        translation.note(
            "The file holds only if Claude Code is started in this folder, and not in one below."
        )
    return translation.denials(
        ".claude/settings.json",
        text,
        covered=call.tool in tools or call.runs(prefixes) or call.touches(paths, reads),
        unsure=bool((call.commands and prefixes) or paths or reads),
    )


def _path(glob: str) -> str:
    """Spells out the anchoring that gitignore implies."""
    anchored = "/" in glob.rstrip("/")
    glob = re.sub("/$", "/**", glob.removeprefix("./"))
    if glob.startswith(("/", "~/", "**/")):
        return glob
    return f"/{glob}" if anchored else f"**/{glob}"
