"""Offers the `forbid`s that match one call or reply, from the narrowest to the widest."""

import posixpath
import re
from typing import NamedTuple

from lapse.printable import one_line
from lapse.rules.language.terms import COMMON, terms
from lapse.rules.matching import Matcher
from lapse.rules.rule import Forbid, Rule
from lapse.rules.suggest.shell import (
    IN_THE_SAME_STEP,
    command_pattern,
    command_terms,
    program_words,
    steps_in,
)
from lapse.transcript.actions import Command, Edit, Read
from lapse.transcript.captions import tool_title
from lapse.transcript.entry import Entry, Kind

_MOST_ADDED_LINES = 500
_FILE = re.compile(r"[\w./@-]*(?:/|\w\.[A-Za-z])[\w./@-]*")
_LONG_FLAG = re.compile(r"--[\w-]+")
_LONGEST_LITERAL, _LONGEST_LABEL = 80, 50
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


class Breadth(NamedTuple):
    """One way to forbid an action."""

    label: str
    forbid: Forbid
    is_named: bool = False
    """Whether the user's words name what it forbids."""
    is_too_narrow: bool = False
    """Whether, unless it is named, it would take a detail for the point."""


def breadths_of(
    entry: Entry, project: str, named: frozenset[str] = frozenset(), line: str = ""
) -> list[Breadth]:
    """`named` has the complaint's terms, and `line` is the one that the user chose in the entry, if any."""
    line = line.strip()
    if entry.kind is Kind.REPLY:
        return _of_reply(entry.text, named, line)
    edits = [action for action in entry.actions if isinstance(action, Edit)]
    commands = [action.text for action in entry.actions if isinstance(action, Command)]
    reads = [action.path for action in entry.actions if isinstance(action, Read)]
    if edits:
        found = _of_edits(edits, project, named, line)
    elif commands:
        found = _of_command("\n".join(commands), named, line.removeprefix("$ "))
    elif reads:
        globs = _globs(_chosen_path(reads, project, named, line))
        found = [
            Breadth(f"reading {what}", Forbid(reads=(glob,)), _names(named, what)) for what, glob in globs
        ]
    else:
        is_named = _names(named, tool_title(entry.name))
        found = [Breadth(f"the tool {entry.name}", Forbid(tools=(entry.name,)), is_named)]
    # A pattern that is made from a call's words can still miss it, as where quoted text lies between them.
    return [
        each
        for each in found
        if Matcher([Rule("", "", forbid=each.forbid)], project).matches(entry.actions, entry.name)
    ]


def best_of(breadths: list[Breadth]) -> Breadth | None:
    """Returns the narrowest that is named, or else the narrowest that stands for the action."""
    return max(
        breadths, key=lambda each: (each.is_named, each.is_named or not each.is_too_narrow), default=None
    )


def _names(named: frozenset[str], name: str) -> bool:
    """Whether the user said at least half of a name. A file's folders and extension are no part of it."""
    parts = terms(posixpath.splitext(_base(name))[0]) - COMMON
    return bool(parts) and 2 * len(named & parts) >= len(parts)


def _of_reply(text: str, named: frozenset[str], line: str) -> list[Breadth]:
    said = line or max(text.strip().split("\n"), key=lambda each: len(named & terms(each)))
    if not said:
        return []
    found = [
        Breadth(
            f'saying "{one_line(said, _LONGEST_LABEL)}"',
            Forbid(replies=(_literal(said.strip()),)),
            bool(line),
        )
    ]
    word = max((word for word in re.findall(r"\w+", said) if named & terms(word)), key=len, default="")
    if word:
        # A reply shares words with any complaint about its subject, so only the whole point counts.
        is_named = 2 * len(terms(word)) >= len(named)
        found.append(Breadth(f'saying "{word}"', Forbid(replies=(rf"(?i)\b{word}\b",)), is_named))
    return found


def _of_edits(edits: list[Edit], project: str, named: frozenset[str], line: str) -> list[Breadth]:
    path = _chosen_path([path for edit in edits for path in edit.paths], project, named, line)
    added = chosen = _added_line(edits, line)
    if not added and not _names(named, path):
        lines = [each.strip() for edit in edits for each in edit.added_lines()][:_MOST_ADDED_LINES]
        closest = max(lines, key=lambda each: len(named & terms(each)), default="")
        added = closest if named & terms(closest) else ""
    found = []
    if added:
        pattern = _code_pattern(added)
        is_named = bool(chosen) or _names(named, re.sub(r"\\.|\W", " ", pattern))
        found.append(Breadth("adding such code", Forbid(code=(pattern,)), is_named))
    return found + [
        Breadth(f"changing {what}", Forbid(paths=(glob,)), _names(named, what)) for what, glob in _globs(path)
    ]


def _of_command(command: str, named: frozenset[str], line: str) -> list[Breadth]:
    steps = steps_in(line if line and line in command else command)
    if not steps:
        return []
    # The last step is what the others lead to. But in `git add FILE && git commit`, the first says what.
    step = max(
        reversed(steps),
        key=lambda words: (len(named & command_terms(" ".join(words))), _names_a_file(words, steps[-1])),
    )
    program = program_words(step)
    found = _with_argument(program, step[len(program) :], named)
    for length in range(len(program), 0, -1):
        words = program[:length]
        pattern = command_pattern(words)
        if " ".join(words) not in command:
            pattern = pattern.replace(" ", r"\s+", length - 1)
        # "Why the git merge?" is no complaint about all of git.
        is_whole_point = length == len(program) or named <= terms(" ".join(words))
        is_named = is_whole_point and _names(named, words[-1])
        found.append(Breadth(f"any {' '.join(words)}", Forbid(commands=(pattern,)), is_named))
    return found


def _with_argument(program: list[str], rest: list[str], named: frozenset[str]) -> list[Breadth]:
    """Returns the breadth of the program with its most telling argument, if it has one."""
    arguments = [word for word in rest if word != "''" and not re.search("[<>]", word)]
    spelt = " ".join(program)
    others = named - terms(spelt)
    telling = next((word for word in arguments if _names(others, word)), "")
    is_named = bool(telling)
    if not telling:
        # "Don't remove that" is about the file, where "don't use rm" is about the program.
        is_named = others == named and bool(named & command_terms(spelt))
        # A flag that is spelt out, such as --hard, says more than a file, and a file more than a letter.
        flags = [word for word in arguments if word[0] == "-"]
        spelt_out = [flag for flag in flags if _LONG_FLAG.fullmatch(flag)]
        telling = next(iter([*spelt_out, *filter(_FILE.fullmatch, arguments), *flags]), "")
    if not telling:
        return []
    pattern = f"{command_pattern(program)}{IN_THE_SAME_STEP}{_literal(_base(telling))}"
    label = f"{spelt} with {_base(telling)}"
    return [Breadth(label, Forbid(commands=(pattern,)), is_named, not _FILE.fullmatch(telling))]


def _base(argument: str) -> str:
    return posixpath.basename(argument.rstrip("/"))


def _names_a_file(step: list[str], last: list[str]) -> bool:
    return step[0] == last[0] and any(map(_FILE.fullmatch, step[1:]))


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


def _chosen_path(paths: list[str], project: str, named: frozenset[str], line: str) -> str:
    """Returns the file that the chosen line or the complaint names, or else the first."""
    relative = [Matcher((), project).relative(path) for path in paths]
    return max(relative, key=lambda path: (path in line, len(named & terms(path))))


def _globs(path: str) -> list[tuple[str, str]]:
    """Returns a label and a glob for the file, and for its folder."""
    escaped = re.sub(r"[\[*]", r"[\g<0>]", path).replace("{", "?")  # A ledger's globs hold no braces.
    if "/" not in path or path[0] in "!#":
        return [(path, f"/{escaped}")]
    return [(path, escaped), (f"anything in {posixpath.dirname(path)}/", f"{posixpath.dirname(escaped)}/**")]


def _literal(text: str) -> str:
    """Escapes only what must be, since people read and edit these patterns."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text[:_LONGEST_LITERAL].rstrip())
