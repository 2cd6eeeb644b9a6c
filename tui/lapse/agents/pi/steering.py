"""Which steering files pi loads, and how it quotes them to the model."""

from collections.abc import Sequence

from lapse.transcript.steering import Loaded, Project, Steering

BY_PRECEDENCE = ("AGENTS.override.md", "AGENTS.md", "CLAUDE.md")
"""Of these, pi loads only the first that a folder has."""


def _candidates(_: Project) -> Sequence[str]:
    return ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md")


def _load(project: Project) -> Loaded:
    return project.first_in_each(project.folders(), BY_PRECEDENCE)


STEERING = Steering(
    files=("AGENTS.md", "AGENTS.override.md"),
    candidates=_candidates,
    load=_load,
    heading='<project_instructions path="|#+ ',
    ending="</project_instructions>",
    exact_quotation=(
        r'^<project_instructions path="(?P<path>[^"\n]+)">\n' r"(?P<text>.*?)(?=^</project_instructions>|\Z)"
    ),
)
