"""Writes edits as a unified diff."""

from collections.abc import Iterable, Iterator

from lapse.transcript.actions import Edit
from lapse.transcript.patches.names import NO_FILE, quoted_name


def patch_text(edits: Iterable[Edit]) -> str:
    """A diff to read, or to give to `edits_in_patch`. Edits hold no line numbers, so each hunk says 1."""
    return "".join(f"{line}\n" for edit in edits for line in _file_diff(edit))


def _file_diff(edit: Edit) -> Iterator[str]:
    old, new = quoted_name(f"a/{edit.path}"), quoted_name(f"b/{edit.moved_to or edit.path}")
    yield f"diff --git {old} {new}"
    if edit.moved_to:
        yield f"rename from {quoted_name(edit.path)}"
        yield f"rename to {quoted_name(edit.moved_to)}"
    yield f"--- {NO_FILE if edit.kind == 'write' else old}"
    yield f"+++ {NO_FILE if edit.kind == 'delete' else new}"
    for hunk in edit.hunks:
        if body := list(hunk.diff_lines()):
            before, after = (sum(line[0] != sign for line in body) for sign in "+-")
            yield f"@@ -{min(before, 1)},{before} +{min(after, 1)},{after} @@"
            yield from body
