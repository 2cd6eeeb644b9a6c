"""Finds the ledger that belongs to a transcript or a folder."""

import os
from pathlib import Path

from lapse.rules.ledger.loading import STEERING_FILES, load_ledger, rules_in
from lapse.rules.rule import Ledger

_YAML_NAMES = ("lapse.yaml", "lapse.yml")
_MARKDOWN_NAMES = ("DECISIONS.md", *STEERING_FILES)


def find_ledger(transcript: Path, project: str, named: Path | None = None) -> Ledger:
    """The named ledger, else the first beside the transcript or in its project, else an empty one."""
    if named is not None:
        return load_ledger(named)
    if _is_file(own := _own_ledger(transcript)):
        return load_ledger(own)
    ledger = ledger_in(transcript.parent)
    # A project from another system, such as C:\work, is no absolute path here.
    return ledger_in(Path(project)) if ledger.path is None and Path(project).is_absolute() else ledger


def ledger_in(folder: Path) -> Ledger:
    """The folder's YAML ledger, or its first Markdown file that holds markers. Else an empty ledger."""
    for name in (*_YAML_NAMES, *_MARKDOWN_NAMES):
        path = folder / name
        if _is_file(path) and ((rules := rules_in(path)) or name in _YAML_NAMES):
            return Ledger(path, rules)
    return Ledger()


def ledger_places(transcript: Path, project: str) -> list[Path]:
    """Every file that `find_ledger` may look for, whether it is there or not."""
    folders = [transcript.parent, *([Path(project)] if Path(project).is_absolute() else [])]
    names = (*_YAML_NAMES, *_MARKDOWN_NAMES)
    return [_own_ledger(transcript), *(folder / name for folder in folders for name in names)]


def _own_ledger(transcript: Path) -> Path:
    return transcript.parent / f"{transcript.stem}.lapse.yaml"


def _is_file(path: Path) -> bool:
    # Path.is_file raises for a folder that is not ours to enter, and a transcript can name any.
    return os.path.isfile(path)  # noqa: PTH113
