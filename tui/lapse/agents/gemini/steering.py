"""Which steering files Gemini CLI loads, and how it quotes them to the model."""

from collections.abc import Sequence

from lapse.agents.gemini.storage import home
from lapse.agents.settings_files import plain_file_names, settings_in
from lapse.transcript import fields
from lapse.transcript.steering import Loaded, Project, Steering


def _candidates(project: Project) -> Sequence[str]:
    for folder in (project.folder / ".gemini", home()):
        context = fields.mapping(settings_in(folder / "settings.json").get("context"))
        if names := plain_file_names(context.get("fileName")):
            return (*names, "GEMINI.md")
    return ("GEMINI.md",)


def _load(project: Project) -> Loaded:
    return project.with_imports(project.read(project.repository_folders(), _candidates(project)))


STEERING = Steering(
    files=("GEMINI.md",),
    candidates=_candidates,
    load=_load,
    heading="--- Context from: ",
    ending=r"\n--- End of ",
    exact_quotation=(
        r"^--- Context from: (?P<path>[^\n]+) ---\n(?P<text>.*?)(?=^--- End of Context from: |\Z)"
    ),
)
