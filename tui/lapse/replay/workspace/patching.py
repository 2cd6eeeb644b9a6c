"""Applies edits to a file's text, and undoes them. None means that an edit does not fit."""

from collections.abc import Sequence

from lapse.transcript.actions import Edit, Hunk


def applied(edit: Edit, text: str) -> str | None:
    """Returns the text after an edit."""
    if edit.kind in ("write", "append"):
        added = "".join(hunk.new for hunk in edit.hunks)
        if not edit.hunks:
            return None
        if edit.kind == "append":
            return text + added
        return added
    position = 0
    for hunk in edit.hunks:
        outcome = _replaced(text, hunk, position)
        if outcome is None:
            return None
        text, position = outcome
    return text


def undone(edit: Edit, text: str) -> str | None:
    """Returns the text before an edit."""
    # Text that was cut with no context around it cannot be put back, and stays out: see `is_reversible`.
    if edit.kind == "append":
        added = "".join(hunk.new for hunk in edit.hunks)
        if not text.endswith(added):
            return None
        return text.removesuffix(added)
    for hunk in reversed(edit.hunks):
        # A cut that is yet to be made has its new text in the file too, as a part of the old.
        if hunk.new in hunk.old and hunk.old != hunk.new and hunk.old in text:
            return None
        if hunk.new:
            outcome = _replaced(text, Hunk(hunk.new, hunk.old, hunk.everywhere), 0)
            if outcome is None:
                return None
            text = outcome[0]
    return text


def is_reversible(edit: Edit, after: str) -> bool:
    """Whether the text after the edit shows just where each hunk went."""
    return all(hunk.new and after.count(hunk.new) <= 1 for hunk in edit.hunks)


def after_the_first(count: int, edits: Sequence[Edit], text: str) -> tuple[str, bool] | None:
    """The text as the first `count` edits left it, and whether exactly, from a version of unknown age.

    That version's place in the series is where all edits before it can be undone, and all after it applied.
    """
    for made in range(len(edits), -1, -1):
        versions = _versions(edits, made, text)
        if versions:
            return versions[count], all(is_reversible(edits[n], versions[n + 1]) for n in range(count, made))
    return None


def _versions(edits: Sequence[Edit], made: int, text: str) -> list[str] | None:
    """Returns the text before and after each edit, given its version after the first `made`."""
    versions = [text]
    for edit in reversed(edits[:made]):
        older = undone(edit, versions[-1])
        if older is None:
            return None
        versions.append(older)
    versions.reverse()
    for edit in edits[made:]:
        newer = applied(edit, versions[-1])
        if newer is None:
            return None
        versions.append(newer)
    return versions


def _replaced(text: str, hunk: Hunk, position: int) -> tuple[str, int] | None:
    """The new text, and where the next hunk is first looked for."""
    old, new = hunk.old, hunk.new
    if "\r\n" in text and "\r" not in old + new:
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    if not old:
        return text + new, len(text)
    if old not in text and old.endswith("\n") and text.endswith(old[:-1]):
        text += "\n"
    start = text.find(old, position)
    if start < 0:  # Hunks may be out of order.
        start = text.find(old)
    if start < 0:
        return None
    if hunk.everywhere:
        return text.replace(old, new), 0
    return text[:start] + new + text[start + len(old) :], start + len(new)
