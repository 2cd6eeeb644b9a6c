"""Finds the files that a trajectory refers to, but only within the folder of the one that was opened."""

import os
import re
from pathlib import Path

from lapse.transcript.compression import ANY_SUFFIX, SUFFIXES
from lapse.transcript.input import Input

_ENDING = re.compile(rf"(?:\.cont-\d+)?\.json{ANY_SUFFIX}$")
_USUAL_STEM = "trajectory"


class References:
    def __init__(self, opened: Input) -> None:
        self._folder = os.path.realpath(opened.path.parent) if opened.path.is_file() else None
        self._seen = {os.path.realpath(opened.path)}

    def follow(self, reference: str, referrer: Path) -> Path | None:
        """The file meant, unless it is missing, outside the folder or has been given before."""
        for name in _spellings(reference, referrer):
            path = referrer.parent / name
            try:
                real = os.path.realpath(path)
            except ValueError:
                return None
            # Unlike pathlib, `isfile` does not raise for a name that is too long.
            if self._folder and Path(real).is_relative_to(self._folder) and os.path.isfile(real):  # noqa: PTH113
                is_new = real not in self._seen
                self._seen.add(real)
                return path if is_new else None
        return None


def _spellings(reference: str, referrer: Path) -> list[str]:
    """Files that were renamed together keep their endings: `a.json` continues in `a.cont-1.json`."""
    base_name = re.split(r"[/\\]", reference)[-1]
    stem, dot, ending = reference.partition(".")
    names = [reference, base_name]
    if base_name == reference and (stem == _USUAL_STEM or ending.startswith("cont-")):
        names.insert(0, _ENDING.sub("", referrer.name) + dot + ending)
    return [name + packing for name in names for packing in ("", *SUFFIXES)]
