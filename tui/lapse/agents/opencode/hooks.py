"""opencode's plugins, for the guard."""

import os
from pathlib import Path

from lapse.agents.opencode.storage import home
from lapse.guard.module_hooks import FILE_NAME, ModuleHooks
from lapse.guard.protocol import Trust
from lapse.transcript.storage import folder_in


class OpencodeHooks(ModuleHooks):
    source = Path(__file__).with_name("guard_plugin.js")
    blind_spots = (
        "--pure turns plugins off.",
        "A later plugin can change a call after the guard saw it.",
        "A new rule is enforced at once, and enters the context with your next prompt. "
        "A lifted one stays there until a compaction.",
        "The rules are restored through hooks that opencode calls experimental.",
    )

    def file(self, project: Path | None) -> Path:
        folder = project / ".opencode" if project else folder_in("XDG_CONFIG_HOME", ".config") / "opencode"
        return folder / "plugins" / FILE_NAME

    def transcripts(self, sessions: list[str]) -> tuple[Path, ...]:
        database = home() / (os.environ.get("OPENCODE_DB") or "opencode.db")
        return tuple(Path(f"{database}#{session}") for session in sessions)

    def trust(self, file: Path, project: Path) -> Trust:
        """opencode asks for no approval. Only a file's place and the environment keep it from loading."""
        own, users = (self.file(owner).parent.parent.resolve() for owner in (project, None))
        folder = file.parent.parent.resolve()
        if folder not in (own, users) or file.parent.name not in ("plugin", "plugins"):
            return Trust(
                None, "If opencode does not look there, list the file under `plugin` in its settings."
            )
        if file.suffix not in (".js", ".ts"):
            return Trust(False, "opencode loads only files that end in .js or .ts.")
        switches = ["OPENCODE_PURE"]
        if folder == own:
            switches.append("OPENCODE_DISABLE_PROJECT_CONFIG")
        for switch in switches:
            if os.environ.get(switch, "").lower() in ("1", "true"):
                return Trust(False, f"{switch} is set in this environment.")
        return Trust(True, "Start opencode again.")


HOOKS = OpencodeHooks()
