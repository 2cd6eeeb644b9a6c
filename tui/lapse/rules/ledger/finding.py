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
    own = transcript.parent / f"{transcript.stem}.lapse.yaml"
    if _is_file(own):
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


def _is_file(path: Path) -> bool:
    # Path.is_file raises for a folder that is not ours to enter, and a transcript can name any.
    return os.path.isfile(path)  # noqa: PTH113
