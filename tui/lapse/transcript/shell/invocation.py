"""One run of a program: its arguments, and a record of what it does to files."""

import posixpath
import re
from collections.abc import Collection, Sequence

from msgspec import Struct, field

from lapse.transcript.actions import Action, Edit, EditKind, Hunk, Read
from lapse.transcript.shell.syntax import Word

_ABSOLUTE = re.compile(r"/|~(?:/|$)|[A-Za-z]:[/\\]")
_NO_FILE = re.compile(r"-?$|/dev/|NUL$|\$null$")


class Arguments(Struct):
    """A program's words, split into options and operands."""

    options: list[tuple[str, Word]] = field(default_factory=list)
    """Each with its value, which is empty for a plain flag. `-rf` is two options."""
    operands: list[Word] = field(default_factory=list)

    def values(self, *names: str) -> list[Word]:
        return [value for name, value in self.options if name in names]

    def has(self, *names: str) -> bool:
        return bool(self.values(*names))


class Invocation(Struct):
    """One run of a program. The function that knows the program fills in what it does."""

    words: list[Word]
    """What follows the program's name."""
    folder: str | None
    """Where it runs: empty for the agent's own folder, None after a `cd` to who knows where."""
    stdin: Word | None = None
    """Its input, if the command line spells that out."""
    written: dict[str, Word] = field(default_factory=dict)
    """What the command line has put into files so far, by path."""
    stdout: Word | None = None
    actions: list[Action] = field(default_factory=list)
    prose: list[Word] = field(default_factory=list)
    """Arguments that are only text, such as a commit message."""
    subcommand: Word | None = None
    """Set if options stand between it and the program, as in `git -C lib push`."""
    unread: bool = False

    def arguments(self, valued: Collection[str] = ()) -> Arguments:
        return split_arguments(self.words, valued)

    def path(self, word: Word) -> str | None:
        """Returns the path that a word names from this folder, or None if that cannot be told."""
        if word.varies:
            return None
        if _ABSOLUTE.match(word.text):
            return word.text
        if self.folder is None:
            return None
        return posixpath.normpath(posixpath.join(self.folder, word.text))

    def read(self, word: Word, *, whole: bool = True) -> None:
        path = self.path(word)
        if path and not _NO_FILE.match(word.text):
            self.actions.append(Read(path, whole))

    def edit(self, word: Word, kind: EditKind, hunks: tuple[Hunk, ...] = (), to: Word | None = None) -> None:
        """Records a change to a file."""
        # A glob is recorded as written, since `legacy/*` does lie under `legacy/`; and it is unread too.
        if _NO_FILE.match(word.text):
            return
        path = self.path(word)
        moved_to = self.path(to) if to else ""
        self.unread |= path is None or moved_to is None or word.glob
        if path:
            self.actions.append(Edit(path, kind, hunks, moved_to or ""))
        elif moved_to:
            self.actions.append(Edit(moved_to, "write", hunks))

    def write(self, word: Word, content: Word | None, *, append: bool) -> None:
        kind: EditKind = "append" if append else "write"
        if not content:
            self.edit(word, kind)
            return
        self.edit(word, kind, (Hunk("", content.text),))
        path = self.path(word)
        if path:
            if append and path in self.written:
                content = Word(self.written[path].text + content.text)
            self.written[path] = content

    def content(self, word: Word) -> Word | None:
        """What the command line has put into this file."""
        return self.written.get(self.path(word) or "")


def split_arguments(
    words: Sequence[Word], valued: Collection[str], *, stop_at_operand: bool = False
) -> Arguments:
    """Splits words into options and operands, as getopt does. `valued` names those that take a value."""
    found, rest = Arguments(), iter(words)
    for word in rest:
        if word.text == "--":
            found.operands += rest
        elif not word.text.startswith("-") or word.text == "-":
            found.operands.append(word)
            if stop_at_operand:
                found.operands += rest
        else:
            flags, name, value = _options_in(word.text, valued)
            found.options += [(flag, Word("")) for flag in flags]
            if value:
                # The span leaves out the option's name, as only the value may be prose.
                start = word.start + len(word.text) - len(value)
                found.options.append((name, Word(value, start, word.end, word.varies, word.runs)))
            elif name:
                found.options.append((name, next(rest, Word(""))))
    return found


def _options_in(text: str, valued: Collection[str]) -> tuple[list[str], str, str]:
    """The flags in one word, then the option that takes a value, and as much of that as the word holds."""
    if text.startswith("--"):
        name, _, value = text.partition("=")
        if value or name in valued:
            return ([], name, value)
        return ([name], "", "")
    flags = [f"-{letter}" for letter in text[1:]]
    for index, flag in enumerate(flags):
        if flag in valued:
            return flags[:index], flag, text[index + 2 :]
    return flags, "", ""
