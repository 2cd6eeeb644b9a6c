"""pi's extensions, for the guard."""

import os
from fnmatch import fnmatch
from pathlib import Path

from lapse.agents.pi.storage import home
from lapse.agents.settings_files import settings_in
from lapse.guard.module_hooks import FILE_NAME, ModuleHooks
from lapse.guard.protocol import Event, Trust
from lapse.transcript import fields
from lapse.transcript.jsonl import Record


class PiHooks(ModuleHooks):
    source = Path(__file__).with_name("guard_extension.js")
    can_ask = True
    blind_spots = (
        "pi loads a project's guard only when it starts in the project's own folder. "
        "For subfolders, install with --user.",
        "--no-extensions turns the guard off, and --no-approve a project's guard.",
        "With --no-session there is no log, so nothing counts as approved and `require` passes.",
        "A later extension can change a call after the guard saw it, or replace the system prompt "
        "and the rules in it.",
        "A codemode script's calls are checked, but pi logs none as a call, so they meet no `require`.",
        "pi has no subagents. If an extension starts another pi, that one's task counts as your message.",
        "A new rule is enforced at once, and enters the context with your next prompt.",
    )

    def file(self, project: Path | None) -> Path:
        return (project / ".pi" if project else home()) / "extensions" / FILE_NAME

    def transcripts(self, sessions: list[str]) -> tuple[Path, ...]:
        return tuple(map(Path, sessions))

    def event(self, payload: Record, name: str) -> Event:
        arguments = fields.mapping(payload.get("arguments"))
        path = fields.text(arguments.get("path"))
        if path.startswith("@"):  # pi's file tools drop it.
            payload = payload | {"arguments": arguments | {"path": path[1:]}}
        return super().event(payload, name)

    def trust(self, file: Path, project: Path) -> Trust:
        folder = file.parent.resolve()
        is_projects = folder == self.file(project).parent.resolve()
        if not is_projects and folder != self.file(None).parent.resolve():
            return Trust(None, "pi does not look there. Name the file with -e, or in pi's settings.")
        if file.suffix not in (".js", ".ts"):
            return Trust(False, "pi loads only files that end in .js or .ts.")
        settings = file.parent.with_name("settings.json")
        if _is_switched_off(file, settings):
            return Trust(False, f"It is switched off in {settings}. Switch it on with `pi config`.")
        if is_projects and not _is_trusted(project):
            return Trust(False, "Start pi in the project and trust it for good, or pass --approve each time.")
        return Trust(True, "Start pi again, or run /reload in it.")


def _is_trusted(project: Path) -> bool:
    """The nearest saved decision counts. With none, pi asks, and a headless pi takes that for a no."""
    decisions, real = settings_in(home() / "trust.json"), project.resolve()
    for folder in (real, *real.parents):
        decision = decisions.get(str(folder))
        if isinstance(decision, bool):
            return decision
    return settings_in(home() / "settings.json").get("defaultProjectTrust") == "always"


def _is_switched_off(file: Path, settings: Path) -> bool:
    """`-PATH` outranks `+PATH`, which outranks `!GLOB`."""
    entries = fields.texts(settings_in(settings).get("extensions"))
    paths = (str(file), str(file.relative_to(settings.parent)))
    signs = {entry[0] for entry in entries if os.path.normpath(entry[1:]) in paths}
    if "-" in signs or "+" in signs:
        return "-" in signs
    globs = [entry[1:] for entry in entries if entry.startswith("!")]
    return any(fnmatch(name, glob) for glob in globs for name in (*paths, file.name))


HOOKS = PiHooks()
