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
    quoted = re.match(_QUOTED, field.strip())
    if quoted:
        escaped = quoted[0][1:-1].encode("utf-8", "replace")
        data = _ESCAPE.sub(lambda m: codecs.decode(m[0], "unicode_escape").encode("latin-1"), escaped)
        return data.decode("utf-8", "replace")
    name = _TIMESTAMP.sub("", field.strip()).strip()
    if name in ("dev/null", "a/dev/null", "b/dev/null"):
        return NO_FILE
    return name


def names_in_git_header(fields: str) -> tuple[str, str]:
    """The two names after `diff --git `. Git does not quote spaces, so the split has to be guessed."""
    quoted = re.fullmatch(f'({_QUOTED}|[^"]+) ({_QUOTED})', fields)
    if quoted:
        return name_in(quoted[1]), name_in(quoted[2])
    middle = len(fields) // 2
    old, new = fields[:middle], fields[middle + 1 :]
    if old[2:] != new[2:]:
        old, separator, new = fields.partition(" b/" if " b/" in fields else " ")
        new = separator[1:] + new
    return name_in(old), name_in(new or old)


def without_prefixes(old: str, new: str) -> tuple[str, str]:
    """Returns both names without git's prefixes, such as `a/` and `b/`."""
    if old == new:
        return old, new  # Prefixes differ between the sides, so this is a real folder.
    if old.startswith(_PREFIXES) and new.startswith(_PREFIXES) and old[0] != new[0]:
        return old[2:], new[2:]
    return old.removeprefix("a/"), new.removeprefix("b/")


def quoted_name(name: str) -> str:
    """Returns a name as git writes it: in quotes, if it needs any escape."""
    escaped = _NEEDS_QUOTES.sub(lambda m: f"\\{m[0]}" if m[0] >= " " else f"\\{ord(m[0]):03o}", name)
    if escaped == name:
        return name
    return f'"{escaped}"'
