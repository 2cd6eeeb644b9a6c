"""Finds the ledger that belongs to a transcript or a folder, or the place for a first one."""

import os
from pathlib import Path

from lapse.errors import LapseError
from lapse.rules.ledger.loading import load_ledger, rules_in
from lapse.rules.rule import Ledger
from lapse.transcript.steering import steering_file_names
from lapse.transcript.storage import is_in_agent_folder

_USUAL_NAME = "lapse.yaml"
_YAML_NAMES = (_USUAL_NAME, "lapse.yml")


def find_ledger(
    transcript: Path, project: str, named: Path | None = None, *, or_here: bool = False
) -> Ledger:
    """The named ledger, else the first beside the transcript or in its project, else an empty one.

    With `or_here`, the current folder's serves a transcript that can have no ledger of its own.
    """
    if named is not None:
        return load_ledger(named)
    own = ledger_beside(transcript)
    if _is_file(own):
        return load_ledger(own)
    ledger = ledger_in(transcript.parent)
    # A project from another system, such as C:\work, is no absolute path here.
    if ledger.path is None and Path(project).is_absolute():
        ledger = ledger_in(Path(project))
    here = Path(_USUAL_NAME)
    if or_here and ledger.path is None and _is_file(here) and not _own_places(transcript, project):
        return load_ledger(here)
    return ledger


def ledger_in(folder: Path) -> Ledger:
    """The folder's YAML ledger, or its first Markdown file that holds markers. Else an empty ledger."""
    for name in _ledger_names():
        path = folder / name
        if not _is_file(path):
            continue
        rules = rules_in(path)
        if rules or name in _YAML_NAMES:
            return Ledger(path, rules)
    return Ledger()


def nearest_ledger_file(folder: Path) -> Path | None:
    """Returns the ledger in this folder or the nearest above it. One in YAML is not read here."""
    for each in (folder, *folder.parents):
        found = (
            next((each / name for name in _YAML_NAMES if _is_file(each / name)), None) or ledger_in(each).path
        )
        if found:
            return found
    return None


def ledger_places(transcript: Path, project: str) -> list[Path]:
    """Every file that `find_ledger` may look for, whether it is there or not."""
    folders = [transcript.parent]
    if Path(project).is_absolute():
        folders.append(Path(project))
    names = _ledger_names()
    return [ledger_beside(transcript), *(folder / name for folder in folders for name in names)]


def ledger_beside(transcript: Path) -> Path:
    return transcript.parent / f"{transcript.stem}.{_USUAL_NAME}"


def default_ledger(transcript: Path | None, project: str) -> Path:
    """Where a first ledger goes: in the project, else beside the transcript, else in the current folder."""
    places = _own_places(transcript, project)
    if places:
        return places[0]
    here = Path(_USUAL_NAME)
    if is_in_agent_folder(here):
        raise LapseError("this is an agent's own folder, which Lapse leaves alone; name a file with --ledger")
    return here


def _ledger_names() -> list[str]:
    return [*_YAML_NAMES, "DECISIONS.md", *steering_file_names()]


def _own_places(transcript: Path | None, project: str) -> list[Path]:
    """Returns where a ledger for this transcript could be written, the best place first."""
    places = []
    if Path(project).is_absolute() and os.path.isdir(project):  # noqa: PTH112 (see _is_file)
        places.append(Path(project, _USUAL_NAME))
    if transcript and _is_file(transcript):
        places.append(ledger_beside(transcript))
    return [place for place in places if not is_in_agent_folder(place)]


def _is_file(path: Path) -> bool:
    # Path.is_file raises for a folder that is not ours to enter, and a transcript can name any.
    return os.path.isfile(path)  # noqa: PTH113
