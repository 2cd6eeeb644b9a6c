"""What the commands that look through many sessions say alike."""

from pathlib import Path

from lapse.catalog.finding import usual_folders
from lapse.cli.output import note


def say_where_it_looked(folder: Path | None) -> None:
    if folder is None:
        note("No sessions were found. Lapse looked in:")
        for agent, path in usual_folders():
            note(f"  {agent:<12} {shown(path)}")
    else:
        note(f"No sessions were found in {folder}.")
    note("Name a folder that holds transcripts, or try `lapse demo`.")


def shown(path: Path) -> str:
    """The shortest spelling that a shell takes: from the working folder, or from the home folder."""
    for prefix, folder in (("", Path.cwd), ("~/", Path.home)):
        try:
            return prefix + str(path.relative_to(folder()))
        except (ValueError, OSError, RuntimeError):
            continue
    return str(path)
