"""Which steering files Claude Code loads, and how it quotes them to the model."""

import re
from collections.abc import Sequence
from pathlib import Path

from lapse.agents.claude.storage import home
from lapse.transcript.steering import Loaded, Project, Steering, real_path

_RULES = ".claude/rules"
_PINS = f"{_RULES}/lapse.md"
_OWN_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_ONLY_FOR_SOME_PATHS = re.compile(rb"---\r?\n(?:(?!---).*\n)*?paths:")


def _candidates(_: Project) -> Sequence[str]:
    return (_PINS, *_OWN_FILES, "AGENTS.md")


def _load(project: Project) -> Loaded:
    """AGENTS.md counts only while no folder has a CLAUDE.md of any kind. Rules count in both cases."""
    folders = project.folders()
    found = project.read(folders, _OWN_FILES)
    users_own = real_path(home() / "CLAUDE.md")
    if not any(data.strip() for file, data in found.items() if file != users_own):
        found |= project.read(folders, ("AGENTS.md", ".claude/AGENTS.md"))
    for folder in folders:
        rules = project.markdown_below(folder / _RULES)
        found |= {file: data for file, data in rules.items() if not _ONLY_FOR_SOME_PATHS.match(data)}
    return project.with_imports(found)


def _project_of(file: Path) -> Path | None:
    """A file in `.claude` speaks for the folder above, unless it lies in a worktree."""
    for folder in file.parents:
        if folder.name == ".claude" and file.relative_to(folder).parts[0] != "worktrees":
            return folder.parent
    return None


STEERING = Steering(
    files=("CLAUDE.md", _PINS, ".claude/CLAUDE.md", "CLAUDE.local.md"),
    candidates=_candidates,
    load=_load,
    heading="Contents of ",
    ending=r"</system-reminder>|\n# currentDate\n|\n[ \t]*IMPORTANT: this context may",
    exact_quotation=(
        r"^Contents of (?P<path>[^\n]+?)(?: \([^\n]*\))?:\n\n(?P<text>.*?)"
        r"(?=^Contents of [^\n]+:$|^# currentDate$|^ +IMPORTANT: this context|^</system-reminder>|\Z)"
    ),
    rules_folder=_RULES,
    project_of=_project_of,
)
