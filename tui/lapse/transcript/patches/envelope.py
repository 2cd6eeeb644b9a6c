"""Reads the `*** Begin Patch` envelope of the apply_patch tool."""

import re

from lapse.transcript.actions import Edit, Hunk

BEGIN, END = "*** Begin Patch", "*** End Patch"
_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File:(.*)")
_MOVE = "*** Move to:"


def edits_in_envelope(text: str) -> list[Edit]:
    """The edits of every envelope in the text. One that was cut off is read as far as it goes."""
    if BEGIN not in text:
        return []
    files: list[tuple[str, str, list[str]]] = []
    body: list[str] | None = None
    inside, indent = False, ""
    for raw in text.replace("\r\n", "\n").removesuffix("\n").split("\n"):
        line = raw.removeprefix(indent)
        if body is not None and line.startswith(("+", "-", " ")):
            body.append(line)
        elif BEGIN in line:
            inside, body = True, None
        elif line.lstrip().startswith(END):
            inside, body = False, None
        elif inside and (header := _FILE.match(line.lstrip())):
            body, indent = [], raw[: raw.index("*")]
            files.append((header[1], header[2].strip(), body))
        elif body is not None:
            body.append(line)
    return [_edit(verb, path, lines) for verb, path, lines in files if path]


def _edit(verb: str, path: str, lines: list[str]) -> Edit:
    if verb == "Delete":
        return Edit(path, "delete")
    if verb == "Add":
        content = "".join(f"{line.removeprefix('+')}\n" for line in lines if not line.startswith("*** "))
        return Edit(path, "write", (Hunk("", content),))
    moved_to = ""
    bodies: list[list[str]] = [[]]
    for line in lines:
        if line.startswith("@@"):
            bodies.append([])
        elif line.startswith(_MOVE):
            moved_to = line.removeprefix(_MOVE).strip()
        elif not line.startswith(("*** ", "\\ No newline")):
            bodies[-1].append(line)
    hunks = tuple(Hunk(_side(body, "-", "+"), _side(body, "+", "-")) for body in bodies if any(body))
    if moved_to:
        return Edit(path, "move", hunks, moved_to)
    return Edit(path, "modify", hunks)


def _side(body: list[str], own: str, other: str) -> str:
    """Returns a hunk's old or new text. `own` is the sign of that side's lines."""
    lines = []
    for line in body:
        if line.startswith((own, " ")):
            lines.append(line[1:])
        elif not line.startswith(other):  # Models leave out the space before an unchanged line.
            lines.append(line)
    return "".join(f"{line}\n" for line in lines)
