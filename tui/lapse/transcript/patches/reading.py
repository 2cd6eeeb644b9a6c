"""Turns any text that holds patches into edits."""

from collections.abc import Iterable
from typing import TYPE_CHECKING
from urllib.parse import unquote

from lapse.transcript.actions import Edit, Hunk
from lapse.transcript.patches.envelope import BEGIN, edits_in_envelope
from lapse.transcript.patches.names import NO_FILE

if TYPE_CHECKING:
    from unidiff.patch import Line, PatchedFile


def edits_in_patch(text: str) -> list[Edit]:
    """The edits of every diff and envelope in the text, in order. Prose alone holds none."""
    # Readers import this package for envelopes alone, and should not pay for these.
    from unidiff.patch import PatchSet

    from lapse.transcript.patches.normalising import normalised_patches

    edits: list[Edit] = []
    for patch in normalised_patches(text):
        edits += edits_in_envelope(patch) if patch.startswith(BEGIN) else map(_edit, PatchSet(patch))
    return edits


def _edit(file: "PatchedFile") -> Edit:
    old, new = unquote(file.source_file), unquote(file.target_file)
    hunks = tuple(Hunk(_side(hunk, " -"), _side(hunk, " +")) for hunk in file)
    if new == NO_FILE:
        return Edit(old, "delete", hunks)
    if old == NO_FILE:
        return Edit(new, "write", (Hunk("", "".join(hunk.new for hunk in hunks)),))
    return Edit(old, "modify", hunks) if old == new else Edit(old, "move", hunks, new)


def _side(hunk: "Iterable[Line]", signs: str) -> str:
    lines: list[str] = []
    on_this_side = False
    for line in hunk:
        if line.line_type == "\\" and on_this_side:
            lines[-1] = lines[-1].removesuffix("\n")
        elif on_this_side := line.line_type in signs:
            if lines and not lines[-1].endswith("\n"):
                lines[-1] += "\n"  # The file did not end where the patch said that it did.
            lines.append(line.value)
    return "".join(lines)
