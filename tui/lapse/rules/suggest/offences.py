"""Makes the `forbid` that matches a call or a reply which the user marks as the offence."""

import re

from lapse.rules.matching import Matcher
from lapse.rules.rule import Forbid
from lapse.rules.suggest.shell import command_pattern, program_words
from lapse.transcript.actions import Command, Edit, Read
from lapse.transcript.entry import Entry, Kind

_LONGEST_LITERAL = 80
_STRING = re.compile(r"""'[^']*'|"[^"]*\"""")
# What a line of code is about, the most telling first.
_SUBJECTS = [
    re.compile(source)
    for source in (
        r"(@ts-\w+|eslint-disable|type: ignore|\bnoqa\b|\bas any\b|: any\b)",
        r"^((?:from|import) [\w.]+)(?= import |$| as )",
        r"""(?:\bfrom |\brequire\(|^import )(['"][^'"]+['"])""",
        r"(?<![\w.])(?:self\.|this\.)?(?!self\.|this\.)([A-Za-z_]\w*(?:(?:\.|::)\w+)+)\(",
        r"(?<!\w)(?<!def )(?<!function )(?!(?:if|for|while|switch|catch)\()([A-Za-z_]\w*!?\()",
    )
]


def forbid_from(entry: Entry, project: str, line: str = "") -> Forbid:
    """`line` is the one that the user chose in the entry, if any. Only calls and replies can offend."""
    line = line.strip()
    if entry.kind is Kind.REPLY:
        said = line or entry.text.strip().partition("\n")[0]
        return Forbid(replies=(_literal(said),) if said else ())
    if entry.kind is not Kind.CALL:
        return Forbid()
    actions = entry.actions
    edits = [action for action in actions if isinstance(action, Edit)]
    if added := _added_line(edits, line):
        return Forbid(code=(_code_pattern(added),))
    if edits:
        return Forbid(paths=(_glob([path for edit in edits for path in edit.paths], project, line),))
    commands = [action.text for action in actions if isinstance(action, Command)]
    if pattern := _command_pattern("\n".join(commands), line.removeprefix("$ ")):
        return Forbid(commands=(pattern,))
    if reads := [action.path for action in actions if isinstance(action, Read)]:
        return Forbid(reads=(_glob(reads, project, line),))
    return Forbid(tools=(entry.name,) if entry.name else ())


def _added_line(edits: list[Edit], line: str) -> str:
    """The chosen line may come with the `+` that a diff shows before it."""
    added = {added.strip() for edit in edits for added in edit.added_lines()} if line else set()
    return next((form for form in (line, line.removeprefix("+").strip()) if form in added), "")


def _code_pattern(line: str) -> str:
    strings = [string.span() for string in _STRING.finditer(line)]
    for subject in _SUBJECTS:
        for found in subject.finditer(line):
            if not any(start < found.start(1) < end for start, end in strings):
                is_bare_call = found[1].endswith("(")
                return (r"\b" if is_bare_call else "") + _literal(found[1])
    return _literal(line)


def _command_pattern(command: str, line: str) -> str:
    chosen = line if line and line in command else command
    words = program_words(chosen)
    if words and re.search(pattern := command_pattern(words), command):
        return pattern
    return _literal(chosen.strip().partition("\n")[0])


def _glob(paths: list[str], project: str, line: str) -> str:
    """A glob for just one file: the one that the chosen line names, or else the first."""
    relative = [Matcher((), project).relative(path) for path in paths]
    path = next((path for path in relative if path in line), relative[0])
    escaped = re.sub(r"[\[*]", r"[\g<0>]", path).replace("{", "?")  # A ledger's globs hold no braces.
    return escaped if "/" in path and path[0] not in "!#" else f"/{escaped}"


def _literal(text: str) -> str:
    """Escapes only what must be, since people read and edit these patterns."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text[:_LONGEST_LITERAL].rstrip())
