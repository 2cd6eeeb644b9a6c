"""Follows a command line from program to program: through `cd`, pipes, prefixes and inner shells."""

import re
from collections.abc import Sequence
from functools import lru_cache
from io import StringIO

from msgspec import Struct

from lapse.transcript.actions import Action, Command
from lapse.transcript.shell import windows
from lapse.transcript.shell.invocation import Invocation, split_arguments
from lapse.transcript.shell.programs import GIT_WRITERS, PROGRAMS, WRITERS
from lapse.transcript.shell.syntax import LONGEST, SimpleCommand, Word, parse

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
    "env": ("-u", "-C", "--chdir"),
    "xargs": ("-I", "-n", "-P", "-L", "-d", "-a"),
    "timeout": ("-k", "-s"),
    "nice": ("-n",),
} | dict.fromkeys(("time", "nohup", "exec", "command", "stdbuf"), ())
_PROJECT_RUNNERS = frozenset({"uv", "poetry", "pdm", "pipenv"})
_LAUNCHER = re.compile(r"^(?:npx|bunx|uvx|python -m|(?:npm|pnpm|yarn|bundle) (?:exec|dlx)) (?:-\S+ )*")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*+\+?=")
_VERSION = re.compile(r"(?<=[a-z])[\d.]{0,8}(?:\.exe)?$")
_INTO_A_FILE = re.compile(r">(?!&[\d-]| ?/dev/null)")
_NAME = re.compile(r"[a-z]+")
_WRITING_NAMES = frozenset({*WRITERS, *GIT_WRITERS, *windows.WRITING_WORDS, "eval"})
_CHANGE_OF_FOLDER = re.compile(r"\b(?:cd|pushd|popd|Location)\b[^;&|\n]*")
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
    words: Sequence[Word] = ()
    """What follows the program's name."""
    stdin: Word | None = None
    unwrapped: Sequence[str] = ()
    """From each prefix on, and from its program on: `sudo npx tsc`, `npx tsc` and `tsc`."""


class Effects(Struct, frozen=True):
    actions: tuple[Action, ...] = ()
    """Edits and reads in order. An edit has no hunks if the command does not spell out its content."""
    unread: bool = False
    """The command may have changed files in a way that `actions` does not show."""


def effects_of(command: Command) -> Effects:
    """Returns what a command line does to files."""
    walk = _walk(command)
    return Effects(tuple(action for step in walk.steps for action in step.actions), walk.unread)


def steps_of(command: Command) -> list[Step]:
    """Returns the programs that a command line runs, in order."""
    return _walk(command).steps


def without_prose(command: Command) -> str:
    """The command line with spaces for the text that it only carries: heredocs, messages, comments."""
    return _walk(command).without_prose


def may_write(command: Command) -> bool:
    """Whether a command could change a file. This cheap test spares most commands from being parsed."""
    text = command.text
    if len(text) > LONGEST:
        return True
    names = _NAME.findall(text.lower())
    return not _WRITING_NAMES.isdisjoint(names) or (">" in text and bool(_INTO_A_FILE.search(text)))


def may_have_plain_form(command: Command) -> bool:
    """Whether any step could have a `plain`. This too needs no parsing."""
    return bool(_GIT_WITH_OPTIONS.search(command.text))


def through_last_cd(command: Command) -> str:
    """As much of the line as decides where the shell ends up. Empty if it stays where it is."""
    text = command.text[:LONGEST]
    ends = [found.end() for found in _CHANGE_OF_FOLDER.finditer(text)]
    if not ends:
        return ""
    return text[: ends[-1]]


@lru_cache(maxsize=64)
def folder_after(line: str, folder: str | None) -> str | None:
    """Where a shell is once it has run the line. None stands for a folder that cannot be told."""
    return _CommandWalk(line, folder, depth=0).folder(())


@lru_cache(maxsize=16)
def _walk(command: Command) -> "_CommandWalk":
    return _CommandWalk(command.text, command.folder, depth=0)


class _CommandWalk:
    """Follows one command line, and collects its steps."""

    def __init__(self, line: str, folder: str | None, depth: int) -> None:
        self._line, self._depth = line, depth
        self._folders: dict[tuple[int, ...], str | None] = {(): folder}
        self._outputs: dict[SimpleCommand | None, Word | None] = {}
        self._written: dict[str, Word] = {}
        self._left: dict[str, str | None] = {}
        """The folder that the last `cd` left, and the last `pushd`."""
        self._buffer = StringIO(line, newline="")
        """The line, with its prose blanked in place so that every word keeps its position."""
        self.steps: list[Step] = []
        parsed = parse(line)
        self.unread = not parsed.whole
        for comment in parsed.comments:
            self._blank(comment)
        for simple in parsed.simples:
            self._follow(simple)
        self.without_prose = self._buffer.getvalue()
        self._buffer.close()

    def _follow(self, simple: SimpleCommand) -> None:
        """Adds the step for one simple command."""
        program, words, elsewhere = _without_prefixes(simple.words)
        stdin = simple.heredoc or self._outputs.get(simple.piped_from)
        run = Invocation(words, self.folder(simple.subshells), stdin, self._written)
        here = run.folder
        if elsewhere:
            run.folder = run.path(elsewhere)
        read_arguments = PROGRAMS.get(program)
        if read_arguments:
            read_arguments(run)
        else:
            run.unread |= windows.is_unread(program)
        script, inner_folder = _script(program, run), run.folder
        run.folder = here  # The shell opens a redirect's file, before the program moves.
        _redirect(run, simple)
        self._outputs[simple] = run.stdout
        for word in [*run.prose, simple.heredoc]:
            if word and not word.runs:
                self._blank(word)
        self.unread |= run.unread
        text = plain = ""
        if simple.words:
            text = self._shown(simple.words[0], simple.words[-1])
        if run.subcommand:
            plain = f"{program} {self._shown(run.subcommand, simple.words[-1])}"
        if script:
            self._enter(script, inner_folder)
            text = program  # The inner steps stand for the rest.
        elif stdin and program in _OBEYS_INPUT:
            self._show(stdin.start, self._line[stdin.start : stdin.end])
        elif program in ("cd", "pushd", "popd"):
            self._folders[simple.subshells] = self._destination(program, run)
        piped = simple.piped_from is not None
        unwrapped = self._unwrapped(simple.words, program, words)  # By now a script's prose is blanked too.
        self.steps.append(Step(program, text, tuple(run.actions), piped, plain, words, stdin, unwrapped))

    def _unwrapped(self, written: list[Word], program: str, arguments: list[Word]) -> list[str]:
        openings = written[: max(1, len(written) - len(arguments))][:_MOST_PREFIXES]
        forms = [self._shown(word, written[-1]) for word in openings]
        if arguments and arguments[0].end:  # One that xargs supplies is not on the line.
            program += f" {self._shown(arguments[0], written[-1])}"
        return [*forms, _LAUNCHER.sub("", program)]

    def _enter(self, script: Word, folder: str | None) -> None:
        """Follows the commands that an inner shell is given."""
        written = self._line[script.start : script.end]
        self._show(script.start, written)
        if self._depth == _MOST_INNER_SHELLS:
            self.unread = True
            return
        # Commands inside the word were followed once already. To go deeper would multiply the work.
        inner = _CommandWalk(script.text, folder, _MOST_INNER_SHELLS if script.runs else self._depth + 1)
        self.steps += inner.steps
        self.unread |= inner.unread
        offset = written.find(script.text)
        if offset >= 0:
            self._show(script.start + offset, inner.without_prose)

    def _show(self, start: int, text: str) -> None:
        self._buffer.seek(start)
        self._buffer.write(text)

    def _blank(self, word: Word) -> None:
        # By way of bytes, one for each character, since that is fast enough for a huge heredoc.
        written = self._line[word.start : word.end].encode("ascii", "replace")
        self._show(word.start, written.translate(_BLANKS).decode())

    def _shown(self, first: Word, last: Word) -> str:
        self._buffer.seek(first.start)
        return self._buffer.read(max(0, last.end - first.start))

    def _destination(self, program: str, run: Invocation) -> str | None:
        """Returns the folder that `cd`, `pushd` or `popd` leads to, or None if it cannot be told."""
        targets = run.arguments().operands
        if program == "popd":
            return self._left.pop("pushd", None)
        back, self._left[program] = self._left.get("cd"), run.folder
        if targets and targets[0].text == "-":
            return back
        if not targets:
            return None
        folder = run.path(targets[0])
        if folder is not None and len(folder) <= _LONGEST_FOLDER:
            return folder
        return None

    def folder(self, subshells: tuple[int, ...]) -> str | None:
        """Returns the folder of a subshell, which is that of the one around it until it has its own `cd`."""
        while subshells not in self._folders:
            subshells = subshells[:-1]
        return self._folders[subshells]


def _without_prefixes(words: list[Word]) -> tuple[str, list[Word], Word | None]:
    """Returns the program that really runs, its arguments, and the folder that `env -C` gives it."""
    folder = None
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
                return "which", rest, None
            words = given.operands
            folder = next(iter(given.values("-C", "--chdir")), folder)
            if name == "timeout":
                words = words[1:]  # Its duration.
            if name == "xargs" and words:
                words = _fed_by_xargs(words, given.values("-I"))
        else:
            if first in PROGRAMS:  # The digits of `base64` are no version.
                return first, rest, folder
            return windows.FOLDER_CHANGES.get(name.lower(), name.lower()), rest, folder
    return "", [], None


def _fed_by_xargs(words: list[Word], placeholders: list[Word]) -> list[Word]:
    """Returns a command's words, with one that varies for the arguments that xargs supplies."""
    if not placeholders:
        return [*words, _FROM_XARGS]
    mark = placeholders[0].text
    return [Word(word.text.replace(mark, "$1"), varies=True) if mark in word.text else word for word in words]


def _redirect(run: Invocation, simple: SimpleCommand) -> None:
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
    if program in windows.INNER_SHELLS:
        return windows.script_of(run)
    if program not in _SHELLS:
        return None
    given = split_arguments(run.words, ("-o",), stop_at_operand=True)
    if given.has("-c"):
        return next(iter(given.operands), None)
    if given.has("-s") or not given.operands:
        return run.stdin
    # A script that the line has just written. It is taken out, so that running it again costs no more.
    return run.written.pop(run.path(given.operands[0]) or "", None)
