"""Patches as models write them, read into edits and written back."""

from lapse.transcript.patches.diffs import edits_in_patch, patch_text
from lapse.transcript.patches.envelope import edits_in_envelope

__all__ = ["edits_in_envelope", "edits_in_patch", "patch_text"]
