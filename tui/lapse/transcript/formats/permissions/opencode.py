"""opencode's permissions."""

import json
import re

from lapse.transcript.formats.permissions.base import NO_SHELL_GUARD, Agent, Denial, Forbidden, Translation

# Its * crosses folders, so only a path, a folder or a name's ending means the same as in gitignore.
_SAME_AS_A_WILDCARD = re.compile(r"(?:\*\*/)?\*[^*?\[/]+|(?:\*\*/)?[^*?\[]+(?:(?<=/)\*\*)?")


def _deny(forbidden: Forbidden) -> list[Denial]:
    translation = Translation("opencode")
    patterns = {"bash": [f"{prefix} *" for prefix in translation.prefixes(forbidden.commands)]}
    for tool, listed in (("edit", forbidden.paths), ("read", forbidden.reads)):
        globs = translation.globs(listed)
        translation.leave_out([glob for glob in globs if not _wildcards(glob)], "no wildcard says the same")
        patterns[tool] = [wildcard for glob in globs for wildcard in _wildcards(glob)]
    permission: dict[str, object] = {
        tool: dict.fromkeys(own, "deny") for tool, own in patterns.items() if own
    }
    permission |= dict.fromkeys((tool.lower() for tool in forbidden.tools), "deny")
    if forbidden.tools:
        translation.note("Give each tool the name that opencode knows it by.")
    if patterns["edit"] or patterns["read"]:
        translation.note(NO_SHELL_GUARD)
    if permission:
        translation.note("This is version 1's form. The last match wins, so put these after your own.")
    text = json.dumps({"permission": permission}, indent=2) if permission else ""
    return translation.denials("opencode.json", text)


def _wildcards(glob: str) -> list[str]:
    if not _SAME_AS_A_WILDCARD.fullmatch(glob):
        return []
    at_any_depth = glob.startswith("**/") or "/" not in glob.rstrip("/")
    path = glob.removeprefix("**/").removeprefix("./").lstrip("/")
    if path.startswith("*"):
        return [path]
    forms = [f"{path.rstrip('*')}*"] if path.endswith(("/", "*")) else [path, f"{path}/*"]
    return [*forms, *(f"*/{form}" for form in forms)] if at_any_depth else forms


AGENT = Agent("opencode", "AGENTS.md", _deny)
