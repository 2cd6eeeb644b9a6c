"""Claude Code's deny rules."""

import json
import re

from lapse.transcript.formats.permissions.base import NO_SHELL_GUARD, Agent, Denial, Forbidden, Translation


def _deny(forbidden: Forbidden) -> list[Denial]:
    translation = Translation("Claude Code")
    rules = [
        *forbidden.tools,
        *(f"Bash({prefix} *)" for prefix in translation.prefixes(forbidden.commands)),
        # Edit stands for every tool that changes a file; a path under Write would never be consulted.
        *(f"Edit({_path(glob)})" for glob in translation.globs(forbidden.paths)),
        *(f"Read({_path(glob)})" for glob in translation.globs(forbidden.reads)),
    ]
    if forbidden.tools:
        translation.note("Give each tool its exact name, which for an MCP tool is mcp__SERVER__TOOL.")
    if forbidden.paths or forbidden.reads:
        translation.note(NO_SHELL_GUARD)
    if any(glob.startswith("/") for glob in (*forbidden.paths, *forbidden.reads)):
        translation.note("A leading / is the project's root; write // for the file system's.")
    text = json.dumps({"permissions": {"deny": rules}}, indent=2) if rules else ""
    return translation.denials(".claude/settings.json", text)


def _path(glob: str) -> str:
    """Spells out the anchoring that gitignore implies."""
    anchored = "/" in glob.rstrip("/")
    glob = re.sub("/$", "/**", glob.removeprefix("./"))
    return glob if glob.startswith(("/", "~/", "**/")) else f"/{glob}" if anchored else f"**/{glob}"


AGENT = Agent("claude-code", "CLAUDE.md", _deny)
