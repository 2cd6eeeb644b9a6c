"""Patches as models write them, read into edits and written back."""

from lapse.transcript.patches.envelope import edits_in_envelope
from lapse.transcript.patches.reading import edits_in_patch
from lapse.transcript.patches.writing import patch_text

__all__ = ["edits_in_envelope", "edits_in_patch", "patch_text"]
