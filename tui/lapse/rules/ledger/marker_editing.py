"""Edits the rules in a Markdown file in place, one `Key: value` line at a time."""

import re
from typing import Any

from lapse.rules.ledger.editable_file import readable, splice, with_paragraph
from lapse.rules.ledger.markers import FIELD, NESTING, key_of, marker_nodes
from lapse.rules.ledger.writing import Fields, as_yaml, changed_keys

_NO_FIELD = re.compile(r"\s*$|#|<!--|\s*(?:```|~~~)")

_Field = tuple[str, int, int]
"""A key, and the range of the text that states it, without the last newline."""


class MarkerEditor:
    """Edits the text of a Markdown ledger, which must be known to load."""

    def __init__(self, text: str) -> None:
        self.text = text

    def add(self, fields: Fields) -> None:
        self.text = with_paragraph(self.text, "".join(f"{_line(*field)}\n" for field in fields.items()))

    def change(self, index: int, old: Fields, new: Fields) -> None:
        if old["id"] != new["id"]:
            old = old | {"text": ""}  # The text may have come from the id, and must now be stated.
        for key in changed_keys(old, new):
            if key in new:
                self._set(index, key, _line(key, new[key]))
            else:
                self._set(index, key, "")

    def _set(self, index: int, key: str, line: str) -> None:
        """Puts a line in place of those that state a key. An empty line removes the key."""
        fields, followed_by_prose = self._fields(index)
        own = [field for field in fields if field[0] == key]
        needless = own[1:] if line else own
        # From the end, so that the earlier positions still hold.
        for _, start, end in reversed(needless):
            self.text = splice(self.text, start - 1 - self.text.endswith("\r\n", 0, start), end, "")
        if line and own:
            self.text = splice(self.text, own[0][1], own[0][2], line)
        elif line:
            end = fields[-1][2]
            if followed_by_prose:
                line += "\n"  # Without a blank line, the prose would become part of the value.
            self.text = splice(self.text, end, end, f"\n{line}")

    def _fields(self, index: int) -> tuple[list[_Field], bool]:
        """The marker and the fields below it, and whether prose stands where the first field would."""
        lines = list(re.finditer(r"(?m)^[^\r\n]*", self.text))
        marker, *below = lines[marker_nodes(readable(self.text))[index].line - 1 :]
        fields = [("id", *marker.span())]
        for line in below:
            started, last = len(fields) > 1, fields[-1]
            named = FIELD.fullmatch(line[0].strip())
            if _NO_FIELD.match(line[0]):
                if started or re.match(r"(?i)\s*(?:<!--\s*decision|```|~~~)", line[0]):
                    break
            elif named and not (last[0] in NESTING and line[0][0].isspace()):
                fields.append((_key(named[1]), *line.span()))
            elif started:
                fields[-1] = (*last[:2], line.end())
            else:
                return fields, line is below[0]
        return fields, False


def _key(label: str) -> str:
    key = key_of(label)
    if key == "rule":
        return "text"
    if key.startswith("forbid_"):
        return "forbid"
    return key


def _line(key: str, value: Any) -> str:
    if key == "id":
        return f"<!-- decision: {value} -->"
    if key in NESTING:
        value = as_yaml(value)
    elif not isinstance(value, str):
        value = ", ".join(f"`{item}`" for item in value)
    if key == "text":
        return f"Rule: {value}"
    return f"{key.replace('_', ' ').capitalize()}: {value}"
