"""File names in the headers of a diff: git's quoting, timestamps, and the `a/` and `b/` prefixes."""

import codecs
import re

NO_FILE = "/dev/null"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_TIMESTAMP = re.compile(
    r"\t.*| \d{4}-\d\d-\d\d \d\d:\d\d.*| \((?:new file|original|modified|revision \d+)\)$"
)
_ESCAPE = re.compile(rb'\\(?:[0-3][0-7]{2}|[abfnrtv"\\])')
_NEEDS_QUOTES = re.compile(r'[\x00-\x1f"\\]')
# After a and b come the prefixes of git's diff.mnemonicPrefix.
_PREFIXES = ("a/", "b/", "c/", "i/", "o/", "w/", "1/", "2/")


def name_in(field: str) -> str:
    """The name in what follows `--- `, `+++ ` or `rename to `."""
    if quoted := re.match(_QUOTED, field.strip()):
        escaped = quoted[0][1:-1].encode("utf-8", "replace")
        data = _ESCAPE.sub(lambda m: codecs.decode(m[0], "unicode_escape").encode("latin-1"), escaped)
        return data.decode("utf-8", "replace")
    name = _TIMESTAMP.sub("", field.strip()).strip()
    return NO_FILE if name in ("dev/null", "a/dev/null", "b/dev/null") else name


def names_in_git_header(fields: str) -> tuple[str, str]:
    """The two names after `diff --git `. Git does not quote spaces, so the split has to be guessed."""
    if quoted := re.fullmatch(f'({_QUOTED}|[^"]+) ({_QUOTED})', fields):
        return name_in(quoted[1]), name_in(quoted[2])
    middle = len(fields) // 2
    old, new = fields[:middle], fields[middle + 1 :]
    if old[2:] != new[2:]:
        old, separator, new = fields.partition(" b/" if " b/" in fields else " ")
        new = separator[1:] + new
    return name_in(old), name_in(new or old)


def without_prefixes(old: str, new: str) -> tuple[str, str]:
    if old == new:
        return old, new  # Prefixes differ between the sides, so this is a real folder.
    if old.startswith(_PREFIXES) and new.startswith(_PREFIXES) and old[0] != new[0]:
        return old[2:], new[2:]
    return old.removeprefix("a/"), new.removeprefix("b/")


def quoted_name(name: str) -> str:
    escaped = _NEEDS_QUOTES.sub(lambda m: f"\\{m[0]}" if m[0] >= " " else f"\\{ord(m[0]):03o}", name)
    return name if escaped == name else f'"{escaped}"'
