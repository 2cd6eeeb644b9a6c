"""Which steering files Copilot CLI loads, and how it quotes them to the model."""

from collections.abc import Sequence
from pathlib import Path

from lapse.transcript.steering import Loaded, Project, Steering

_OWN_FILE = ".github/copilot-instructions.md"
_FILES = ("AGENTS.md", _OWN_FILE, "CLAUDE.md", "GEMINI.md")


def _candidates(_: Project) -> Sequence[str]:
    return _FILES


def _load(project: Project) -> Loaded:
    """It loads every one of them, so none hides another."""
    return project.with_imports(project.read(project.repository_folders(), _FILES))


def _project_of(file: Path) -> Path | None:
    return file.parent.parent if file.match(_OWN_FILE) else None


STEERING = Steering(
    files=("AGENTS.md", _OWN_FILE),
    candidates=_candidates,
    load=_load,
    ending="</custom_instruction>",
    project_of=_project_of,
)
