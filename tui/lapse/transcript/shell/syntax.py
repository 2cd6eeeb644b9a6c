"""Splits a command line into simple commands, in one pass.

This is less than a shell's grammar: `if`, `for` and `{` stay plain words, and nothing is expanded.
"""

import re

from msgspec import Struct, field

DEEPEST = 30
LONGEST = 100_000
"""How many characters are read, not counting heredocs, which cost next to nothing."""

_WINDOWS_SEPARATOR = "\0"
_GAP = re.compile(r"(?:[ \t\r]|\\\n)*+(#[^\n]*)?")
_REDIRECT = re.compile(r"\d{0,2}(?:<<<|<<-?|<[&>]|>[>&|]|[<>](?!\())|&>>?")
_SEPARATOR = re.compile(r"&&|\|[|&]?|[;&\n]")
_PIECE = re.compile(
    r"""(?P<plain>[^ \t\r\n;&|()<>'"`$\\]+) | '(?P<quoted>[^']*)' | \$'(?P<escaped>(?:[^'\\]|\\.)*+)'
    | \\(?P<quoted_character>.?) | (?P<opening>["'`$]|[<>]\()""",
    re.VERBOSE | re.DOTALL,
)
_HERE_STRING = re.compile(r"""@(['"])\r?\n(.*?)(?:\r?\n\1@|\Z)""", re.DOTALL)  # PowerShell's heredoc.
_IN_DOUBLE_QUOTES = re.compile(r'([^"`$\\]+|\\(?!["`$\\\n]))|\\\n|\\(.)')
_VARIABLE = re.compile(r"\$(?:\w+|[@*#?$!-]|\{[^}]*+\}?|\(\([^()]*+\)\))")
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_LEADING_TABS = re.compile(r"^\t+", re.MULTILINE)
_WILDCARD = re.compile(r"[*?]|\{[^{},]*+,")
_ESCAPE = re.compile(r"\\([nt\\'\"])")


class UnreadableError(Exception):
    """A quote or a bracket is never closed, they nest without end, or the line is too long."""


class Word(Struct):
    """A word without its quotes, and where it stands in the command line."""

    text: str
    start: int = 0
    end: int = 0
    varies: bool = False
    """It holds a variable or a command's output, which `text` shows as written."""
    runs: bool = False
    """It holds a command."""
    glob: bool = False


class SimpleCommand(Struct, eq=False):
    """One program, with its arguments and redirects."""

    subshells: tuple[int, ...]
    """Where each subshell around it opens, from the outermost in."""
    piped_from: "SimpleCommand | None" = None
    words: list[Word] = field(default_factory=list)
    redirects: list[tuple[str, Word]] = field(default_factory=list)
    heredoc: Word | None = None


class ParsedLine(Struct, frozen=True):
    simples: list[SimpleCommand]
    """In the order that they run."""
    comments: list[Word]
    whole: bool
    """The line could be read to its end."""


def parse(line: str) -> ParsedLine:
    """Splits a line into simple commands, as far as it can be read."""
    parser = _Parser(line)
    try:
        parser.commands(())
    except UnreadableError:
        return ParsedLine(parser.found, parser.comments, whole=False)
    return ParsedLine(parser.found, parser.comments, whole=True)


def unescaped(text: str) -> str:
    """Returns the text with backslashes read as `printf` and `$'…'` read them."""
    return _ESCAPE.sub(lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), text)


def _is_a_windows_separator(escape: str, before: list[str]) -> bool:
    """No POSIX user escapes a letter in the middle of a word, so that backslash is part of a path."""
    if not before or escape == "\\\n":
        return False
    return escape[1:].isalnum() or _WINDOWS_SEPARATOR in before or before[-1] in (".", "..")


class _Parser:
    def __init__(self, line: str) -> None:
        self.found: list[SimpleCommand] = []
        self.comments: list[Word] = []
        self._line, self._at = line, 0
        self._end, self._limit = len(line), LONGEST
        self._awaiting_body: list[tuple[SimpleCommand, str, bool]] = []

    def commands(self, subshells: tuple[int, ...], *, bracketed: bool = True) -> None:
        """Reads up to the bracket that closes the innermost subshell, or else to the end."""
        if len(subshells) > DEEPEST:
            raise UnreadableError
        simple = SimpleCommand(subshells)
        while self._skip_gap():
            redirect = self._take(_REDIRECT)
            if redirect:
                self._redirect(simple, redirect[0])
            elif separator := self._take(_SEPARATOR):
                simple = self._after(simple, separator[0])
            elif self._skip("("):
                simple = self._after(simple, ";")
                self.commands((*subshells, self._at))
            elif self._skip(")"):
                simple = self._after(simple, ";")
                if subshells:  # Otherwise it ends a pattern of `case`.
                    return
            else:
                simple.words.append(self._word(subshells))
        self._after(simple, ";")
        if subshells and bracketed:
            raise UnreadableError

    def _skip_gap(self) -> bool:
        """Skips spaces and a comment, and returns whether anything follows."""
        gap = self._take(_GAP)
        if gap and gap[1]:
            self.comments.append(Word(gap[1], *gap.span(1)))
        return self._at < self._end

    def _after(self, simple: SimpleCommand, separator: str) -> SimpleCommand:
        """Ends a simple command at a separator, and returns the next one."""
        if separator == "\n":
            self._read_bodies()
        if not simple.words and not simple.redirects:
            return simple
        self.found.append(simple)
        if separator in ("|", "|&"):
            return SimpleCommand(simple.subshells, piped_from=simple)
        return SimpleCommand(simple.subshells)

    def _redirect(self, simple: SimpleCommand, operator: str) -> None:
        self._take(_GAP)
        target = self._word(simple.subshells)
        if operator.endswith("<<<"):
            simple.heredoc = target
        elif "<<" in operator:
            self._awaiting_body.append((simple, target.text, operator.endswith("-")))
        simple.redirects.append((operator, target))

    def _read_bodies(self) -> None:
        """Reads the heredocs that the line just ended has opened."""
        for simple, delimiter, strips_tabs in self._awaiting_body:
            indent = r"\t*+" if strips_tabs else ""
            closing = re.compile(rf"\n{indent}{re.escape(delimiter)}\r*+(?:\n|\Z)")
            start = self._at
            found = closing.search(self._line, start - 1, self._end)
            end = self._at = self._end  # A heredoc that is never closed runs to the end.
            if found:
                end, self._at = found.start() + 1, found.end()
            self._limit += self._at - start
            body = self._line[start:end]
            if strips_tabs:
                body = _LEADING_TABS.sub("", body)
            simple.heredoc = Word(body, start, end)
        self._awaiting_body.clear()

    def _word(self, subshells: tuple[int, ...]) -> Word:
        here_string = self._take(_HERE_STRING)
        if here_string:
            return Word(here_string[2], *here_string.span())
        word, parts = Word("", self._at), []
        while piece := self._take(_PIECE):
            if piece.lastgroup == "plain":
                word.glob |= bool(_WILDCARD.search(piece[0]))
                parts.append(piece[0])
            elif piece.lastgroup == "escaped":
                parts.append(unescaped(piece["escaped"]))
            elif piece.lastgroup == "quoted_character" and _is_a_windows_separator(piece[0], parts):
                parts.append(_WINDOWS_SEPARATOR)
                self._at = piece.start() + 1
            elif piece.lastgroup != "opening":
                parts.append(piece["quoted"] or (piece["quoted_character"] or "").strip("\n"))
            elif piece[0] == '"':
                parts += self._double_quoted(word, subshells)
            else:
                self._at = piece.start()
                parts.append(self._expansion(word, subshells))
        word.text, word.end = "".join(parts).replace(_WINDOWS_SEPARATOR, "/"), self._at
        return word

    def _double_quoted(self, word: Word, subshells: tuple[int, ...]) -> list[str]:
        parts = []
        while not self._skip('"'):
            piece = self._take(_IN_DOUBLE_QUOTES)
            if piece:
                parts.append(piece[1] or piece[2] or "")
            else:
                parts.append(self._expansion(word, subshells))
        return parts

    def _expansion(self, word: Word, subshells: tuple[int, ...]) -> str:
        """Reads a variable or a command inside a word, and returns it as written."""
        start = self._at
        if self._take(_VARIABLE):
            word.varies = True
        elif backticks := self._take(_BACKTICKS):
            word.varies = word.runs = True
            end = self._end
            self._at, self._end = backticks.span(1)
            self.commands((*subshells, self._at), bracketed=False)
            self._at, self._end = backticks.end(), end
        elif self._skip("$(") or self._skip("<(") or self._skip(">("):
            word.varies = word.runs = True
            self.commands((*subshells, self._at))
        elif not self._skip("$"):
            raise UnreadableError
        return self._line[start : self._at]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Consumes a match of the pattern, if one starts here."""
        if self._at > self._limit:
            raise UnreadableError
        # One character past the limit is enough to show that a piece crosses it.
        match = pattern.match(self._line, self._at, min(self._end, self._limit + 1))
        if match:
            self._at = match.end()
        return match

    def _skip(self, text: str) -> bool:
        found = self._line.startswith(text, self._at, self._end)
        if found:
            self._at += len(text)
        return found
