"""Which steering files Codex loads, and how it quotes them to the model."""

from collections.abc import Sequence

from lapse.agents.codex.storage import home
from lapse.agents.settings_files import plain_file_names, settings_in
from lapse.transcript.steering import Loaded, Project, Steering

_USUAL_BYTES = 32 * 2**10


def _settings(project: Project) -> dict[str, object]:
    users = settings_in(home() / "config.toml")
    return users | settings_in(project.folder / ".codex/config.toml")


def _fallbacks(project: Project) -> list[str]:
    return plain_file_names(_settings(project).get("project_doc_fallback_filenames"))


def _candidates(project: Project) -> Sequence[str]:
    return ("AGENTS.md", "AGENTS.override.md", *_fallbacks(project))


def _load(project: Project) -> Loaded:
    """One file from each folder, until their bytes together reach a limit."""
    names = ("AGENTS.override.md", "AGENTS.md", *_fallbacks(project))
    limit = _settings(project).get("project_doc_max_bytes")
    left = limit if isinstance(limit, int) else _USUAL_BYTES
    found = {}
    for file, data in project.first_in_each(project.repository_folders(), names).items():
        found[file] = data[: max(left, 0)]
        left -= len(data)
    return found


STEERING = Steering(
    files=("AGENTS.md", "AGENTS.override.md"),
    candidates=_candidates,
    load=_load,
    heading="#+ ",
    ending=r"</INSTRUCTIONS>|\n## Skills\nA skill is ",
    exact_quotation=r"^<INSTRUCTIONS>\n(?P<path>)(?P<text>.*?)(?=^## Skills\nA skill is|^</INSTRUCTIONS>|\Z)",
    size_setting="project_doc_max_bytes in its config.toml",
)
