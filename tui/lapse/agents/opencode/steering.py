"""Which steering files opencode loads, and how it quotes them to the model."""

from collections.abc import Sequence

from lapse.transcript.steering import Loaded, Project, Steering


def _candidates(_: Project) -> Sequence[str]:
    return ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")


def _load(project: Project) -> Loaded:
    """Every file of the first name that any folder has."""
    for name in _candidates(project):
        if found := project.read(project.repository_folders(), [name]):
            return found
    return {}


STEERING = Steering(files=("AGENTS.md",), candidates=_candidates, load=_load, heading="Instructions from: ")
