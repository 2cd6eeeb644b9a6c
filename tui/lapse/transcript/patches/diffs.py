"""Turns any text that holds patches into edits, and edits into a unified diff."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote

from lapse.transcript.actions import Edit, Hunk
from lapse.transcript.patches.envelope import BEGIN, edits_in_envelope
from lapse.transcript.patches.file_names import NO_FILE, quoted_name

if TYPE_CHECKING:
    from unidiff.patch import Line, PatchedFile


def edits_in_patch(text: str) -> list[Edit]:
    """The edits of every diff and envelope in the text, in order. Prose alone holds none."""
    # Readers import this package for envelopes alone, and should not pay for these.
    from unidiff.patch import PatchSet

    from lapse.transcript.patches.normalising import normalised_patches

    edits: list[Edit] = []
    for patch in normalised_patches(text):
        if patch.startswith(BEGIN):
            edits += edits_in_envelope(patch)
        else:
            edits += map(_edit, PatchSet(patch))
    return edits


def _edit(file: "PatchedFile") -> Edit:
    old, new = unquote(file.source_file), unquote(file.target_file)
    hunks = tuple(Hunk(_side(hunk, " -"), _side(hunk, " +")) for hunk in file)
    if new == NO_FILE:
        return Edit(old, "delete", hunks)
    if old == NO_FILE:
        return Edit(new, "write", (Hunk("", "".join(hunk.new for hunk in hunks)),))
    if old == new:
        return Edit(old, "modify", hunks)
    return Edit(old, "move", hunks, new)


def _side(hunk: "Iterable[Line]", signs: str) -> str:
    lines: list[str] = []
    on_this_side = False
    for line in hunk:
        if line.line_type == "\\" and on_this_side:
            lines[-1] = lines[-1].removesuffix("\n")
            continue
        on_this_side = line.line_type in signs
        if on_this_side:
            if lines and not lines[-1].endswith("\n"):
                lines[-1] += "\n"  # The file did not end where the patch said that it did.
            lines.append(line.value)
    return "".join(lines)


def patch_text(edits: Iterable[Edit]) -> str:
    """A diff to read, or to give to `edits_in_patch`. Edits hold no line numbers, so each hunk says 1."""
    return "".join(f"{line}\n" for edit in edits for line in _file_diff(edit))


def _file_diff(edit: Edit) -> Iterator[str]:
    old, new = quoted_name(f"a/{edit.path}"), quoted_name(f"b/{edit.moved_to or edit.path}")
    yield f"diff --git {old} {new}"
    if edit.moved_to:
        yield f"rename from {quoted_name(edit.path)}"
        yield f"rename to {quoted_name(edit.moved_to)}"
    if edit.kind == "write":
        old = NO_FILE
    elif edit.kind == "delete":
        new = NO_FILE
    yield f"--- {old}"
    yield f"+++ {new}"
    for hunk in edit.hunks:
        body = list(hunk.diff_lines())
        if body:
            before, after = (sum(line[0] != sign for line in body) for sign in "+-")
            yield f"@@ -{min(before, 1)},{before} +{min(after, 1)},{after} @@"
            yield from body
