"""Follows a command line from program to program: through `cd`, pipes, prefixes and inner shells."""

import re
from functools import lru_cache
from io import StringIO

from msgspec import Struct

from lapse.transcript.actions import Action, Command
from lapse.transcript.shell.invocation import Invocation, split_arguments
from lapse.transcript.shell.programs import GIT_WRITERS, PROGRAMS, WRITERS
from lapse.transcript.shell.syntax import LONGEST, Simple, Word, parse

_MOST_INNER_SHELLS = 4
_MOST_PREFIXES = 16
_LONGEST_FOLDER = 1024
_SHELLS = frozenset({"bash", "sh", "zsh", "dash", "ksh"})
# What these receive are commands too, though not ones that touch the project's files.
_OBEYS_INPUT = frozenset({"ssh", "psql", "mysql", "sqlite", "redis-cli", "mongosh", "docker", "kubectl"})
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{"})
# Programs that run the rest of their line, each with its options that take a value.
_PREFIXES = {
    "sudo": ("-u", "-g"),
    "env": ("-u",),
    "xargs": ("-I", "-n", "-P", "-L", "-d", "-a"),
    "timeout": ("-k", "-s"),
    "nice": ("-n",),
} | dict.fromkeys(("time", "nohup", "exec", "command", "stdbuf"), ())
_PROJECT_RUNNERS = frozenset({"uv", "poetry", "pdm", "pipenv"})
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*+\+?=")
_VERSION = re.compile(r"(?<=[a-z])[\d.]{0,8}(?:\.exe)?$")
_INTO_A_FILE = re.compile(r">(?!&[\d-]| ?/dev/null)")
_NAME = re.compile(r"[a-z]+")
_WRITING_NAMES = frozenset({*WRITERS, *GIT_WRITERS, "eval"})
_CHANGE_OF_FOLDER = re.compile(r"\b(?:cd|pushd|popd)\b[^;&|\n]*")
_GIT_WITH_OPTIONS = re.compile(r"git\s+-")
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_FROM_XARGS = Word("{}", varies=True)


class Step(Struct, frozen=True):
    """One program that a command line runs."""

    program: str
    """Its name without folder or version: `python` for `/usr/bin/python3`."""
    text: str
    """The step as it was written, prefixes and all, with its prose blanked."""
    actions: tuple[Action, ...]
    piped: bool
    plain: str = ""
    """Without options before its subcommand, if it has any: `git push` for `git -C lib push`."""


class Effects(Struct, frozen=True):
    actions: tuple[Action, ...] = ()
    """Edits and reads in order. An edit has no hunks if the command does not spell out its content."""
    unread: bool = False
    """The command may have changed files in a way that `actions` does not show."""


def effects_of(command: Command) -> Effects:
    walk = _walk(command)
    return Effects(tuple(action for step in walk.steps for action in step.actions), walk.unread)


def steps_of(command: Command) -> list[Step]:
    return _walk(command).steps


def without_prose(command: Command) -> str:
    """The command line with spaces for the text that it only carries: heredocs, messages, comments."""
    return _walk(command).spoken


def may_write(command: Command) -> bool:
    """A cheap test that spares most commands from being parsed."""
    text = command.text
    if len(text) > LONGEST:
        return True
    return not _WRITING_NAMES.isdisjoint(_NAME.findall(text)) or bool(_INTO_A_FILE.search(text))


def may_have_plain_form(command: Command) -> bool:
    """Likewise for whether any step has a `plain`."""
    return bool(_GIT_WITH_OPTIONS.search(command.text))


def through_last_cd(command: Command) -> str:
    """As much of the line as decides where the shell ends up. Empty if it stays where it is."""
    text = command.text[:LONGEST]
    ends = [found.end() for found in _CHANGE_OF_FOLDER.finditer(text)]
    return text[: ends[-1]] if ends else ""


@lru_cache(maxsize=64)
def folder_after(line: str, folder: str | None) -> str | None:
    """Where a shell is once it has run the line. None stands for a folder that cannot be told."""
    return _Walk(line, folder, depth=0).folder(())


@lru_cache(maxsize=16)
def _walk(command: Command) -> "_Walk":
    return _Walk(command.text, command.folder, depth=0)


class _Walk:
    def __init__(self, line: str, folder: str | None, depth: int) -> None:
        self._line, self._depth = line, depth
        self._folders: dict[tuple[int, ...], str | None] = {(): folder}
        self._outputs: dict[Simple | None, Word | None] = {}
        self._written: dict[str, Word] = {}
        self._left: dict[str, str | None] = {}
        """The folder that the last `cd` left, and the last `pushd`."""
        self._spoken = StringIO(line, newline="")
        self.steps: list[Step] = []
        parsed = parse(line)
        self.unread = not parsed.whole
        for comment in parsed.comments:
            self._blank(comment)
        for simple in parsed.simples:
            self._follow(simple)
        self.spoken = self._spoken.getvalue()
        self._spoken.close()

    def _follow(self, simple: Simple) -> None:
        program, words = _without_prefixes(simple.words)
        stdin = simple.heredoc or self._outputs.get(simple.piped_from)
        run = Invocation(words, self.folder(simple.subshells), stdin, self._written)
        if read_arguments := PROGRAMS.get(program):
            read_arguments(run)
        _redirect(run, simple)
        self._outputs[simple] = run.stdout
        for word in [*run.prose, simple.heredoc]:
            if word and not word.runs:
                self._blank(word)
        self.unread |= run.unread
        text = self._shown(simple.words[0], simple.words[-1]) if simple.words else ""
        plain = f"{program} {self._shown(run.subcommand, simple.words[-1])}" if run.subcommand else ""
        if script := _script(program, run):
            self._enter(script, run.folder)
            text = program  # The inner steps stand for the rest.
        elif stdin and program in _OBEYS_INPUT:
            self._show(stdin.start, self._line[stdin.start : stdin.end])
        elif program in ("cd", "pushd", "popd"):
            self._folders[simple.subshells] = self._destination(program, run)
        self.steps.append(Step(program, text, tuple(run.actions), simple.piped_from is not None, plain))

    def _enter(self, script: Word, folder: str | None) -> None:
        written = self._line[script.start : script.end]
        self._show(script.start, written)
        if self._depth == _MOST_INNER_SHELLS:
            self.unread = True
            return
        # Commands inside the word were followed once already. To go deeper would multiply the work.
        inner = _Walk(script.text, folder, _MOST_INNER_SHELLS if script.runs else self._depth + 1)
        self.steps += inner.steps
        self.unread |= inner.unread
        if (offset := written.find(script.text)) >= 0:
            self._show(script.start + offset, inner.spoken)

    def _show(self, start: int, text: str) -> None:
        self._spoken.seek(start)
        self._spoken.write(text)

    def _blank(self, word: Word) -> None:
        # By way of bytes, one for each character, since that is fast enough for a huge heredoc.
        written = self._line[word.start : word.end].encode("ascii", "replace")
        self._show(word.start, written.translate(_BLANKS).decode())

    def _shown(self, first: Word, last: Word) -> str:
        self._spoken.seek(first.start)
        return self._spoken.read(max(0, last.end - first.start))

    def _destination(self, program: str, run: Invocation) -> str | None:
        targets = run.arguments().operands
        if program == "popd":
            return self._left.pop("pushd", None)
        back, self._left[program] = self._left.get("cd"), run.folder
        if targets and targets[0].text == "-":
            return back
        folder = run.path(targets[0]) if targets else None
        return folder if folder is not None and len(folder) <= _LONGEST_FOLDER else None

    def folder(self, subshells: tuple[int, ...]) -> str | None:
        while subshells not in self._folders:
            subshells = subshells[:-1]
        return self._folders[subshells]


def _without_prefixes(words: list[Word]) -> tuple[str, list[Word]]:
    """The program that really runs, and its arguments."""
    for _ in range(_MOST_PREFIXES):
        if not words:
            break
        first, rest = words[0].text, words[1:]
        name = _VERSION.sub("", first.rpartition("/")[2], count=1)
        if first in _KEYWORDS or _ASSIGNMENT.match(first):
            words = rest
        elif name in _PROJECT_RUNNERS and rest and rest[0].text == "run":
            words = split_arguments(rest[1:], ("--with", "--python"), stop_at_operand=True).operands
        elif name in _PREFIXES:
            given = split_arguments(rest, _PREFIXES[name], stop_at_operand=True)
            if name == "command" and given.has("-v"):
                return "which", rest
            words = given.operands[1:] if name == "timeout" else given.operands
            if name == "xargs" and words:
                words = _fed_by_xargs(words, given.values("-I"))
        else:
            return (first if first in PROGRAMS else name), rest
    return "", []


def _fed_by_xargs(words: list[Word], placeholders: list[Word]) -> list[Word]:
    if not placeholders:
        return [*words, _FROM_XARGS]
    mark = placeholders[0].text
    return [Word(word.text.replace(mark, "$1"), varies=True) if mark in word.text else word for word in words]


def _redirect(run: Invocation, simple: Simple) -> None:
    for operator, target in simple.redirects:
        if operator in ("<", "0<"):
            run.read(target)
        elif ">" in operator and not (operator.endswith("&") and target.text.isdigit()):
            content = None if operator.startswith("2") else run.stdout
            run.write(target, content, append=operator.endswith(">>"))


def _script(program: str, run: Invocation) -> Word | None:
    """The commands that an inner shell is given."""
    if program == "eval" and run.words:
        text, runs = " ".join(word.text for word in run.words), any(word.runs for word in run.words)
        return Word(text, run.words[0].start, run.words[-1].end, runs=runs)
    if program not in _SHELLS:
        return None
    given = split_arguments(run.words, ("-o",), stop_at_operand=True)
    if given.has("-c"):
        return next(iter(given.operands), None)
    if given.has("-s") or not given.operands:
        return run.stdin
    # A script that the line has just written. It is taken out, so that running it again costs no more.
    return run.written.pop(run.path(given.operands[0]) or "", None)
