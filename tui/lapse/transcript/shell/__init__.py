"""Reads a shell command line for what it runs, edits and reads. Nothing is ever executed."""

from lapse.transcript.shell.effects import (
    Effects,
    Step,
    effects_of,
    folder_after,
    may_have_plain_form,
    may_write,
    steps_of,
    through_last_cd,
    without_prose,
)

__all__ = [
    "Effects",
    "Step",
    "effects_of",
    "folder_after",
    "may_have_plain_form",
    "may_write",
    "steps_of",
    "through_last_cd",
    "without_prose",
]
