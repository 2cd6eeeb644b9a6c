"""opencode's permissions."""

import json
import re
from collections.abc import Sequence

from lapse.agents.opencode import AGENT
from lapse.transcript.permissions import NO_SHELL_GUARD, Denial, Forbidden, Translation

# Its * crosses folders, so only a path, a folder or a name's ending means the same as in gitignore.
_SAME_AS_A_WILDCARD = re.compile(r"(?:\*\*/)?\*[^*?\[/]+|(?:\*\*/)?[^*?\[]+(?:(?<=/)\*\*)?")
_EDITING_TOOLS = ("edit", "write", "multiedit", "patch", "apply_patch")


def deny(forbidden: Forbidden) -> list[Denial]:
    call = forbidden.call
    translation = Translation(AGENT.title, call)
    prefixes = translation.prefixes(forbidden.commands)
    paths, reads = _translatable(forbidden.paths, translation), _translatable(forbidden.reads, translation)
    patterns = {
        "bash": [f"{prefix} *" for prefix in prefixes],
        "edit": [wildcard for glob in paths for wildcard in _wildcards(glob)],
        "read": [wildcard for glob in reads for wildcard in _wildcards(glob)],
    }
    permission: dict[str, object] = {key: dict.fromkeys(own, "deny") for key, own in patterns.items() if own}
    keys = [_key(tool) for tool in forbidden.tools]
    permission |= dict.fromkeys(keys, "deny")
    if keys:
        translation.note("Give each tool the name that opencode knows it by.")
    if "edit" in keys:
        translation.note("Its one key, edit, denies every tool that changes a file.")
    if paths or reads:
        translation.note(NO_SHELL_GUARD)
        translation.note(
            "Paths count from the git repository's root, and without one from the file system's."
        )
    if reads:
        translation.note("Its grep tool can still search them.")
    text = ""
    if permission:
        text = json.dumps({"permission": permission}, indent=2)
        translation.note("This is version 1's form. The last match wins, so put these after your own.")
    return translation.denials(
        "opencode.json",
        text,
        covered=_key(call.tool) in keys or call.runs(prefixes) or call.touches(paths, reads),
        unsure=bool(call.commands and prefixes),
    )


def _key(tool: str) -> str:
    if tool.lower() in _EDITING_TOOLS:
        return "edit"
    return tool.lower()


def _translatable(globs: Sequence[str], translation: Translation) -> list[str]:
    globs = translation.globs(globs)
    translation.leave_out([glob for glob in globs if not _wildcards(glob)], "no wildcard says the same")
    return [glob for glob in globs if _wildcards(glob)]


def _wildcards(glob: str) -> list[str]:
    if not _SAME_AS_A_WILDCARD.fullmatch(glob):
        return []
    at_any_depth = glob.startswith("**/") or "/" not in glob.rstrip("/")
    path = glob.removeprefix("**/").removeprefix("./").lstrip("/")
    if path.startswith("*"):
        return [path]
    forms = [f"{path.rstrip('*')}*"] if path.endswith(("/", "*")) else [path, f"{path}/*"]
    return [*forms, *(f"*/{form}" for form in forms)] if at_any_depth else forms
