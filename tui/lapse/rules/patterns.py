"""A ledger's regular expressions and globs, compiled so that none can hang Lapse."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import prod

from lapse.errors import LapseError

PATIENCE_SECONDS = 1.0
_MOST_REPEATS = 100_000
_COUNTED_REPEAT = re.compile(r"(\))?\{(\d{1,20})")
# These can match a line on its own and yet fail on it inside a longer text.
_SEES_PAST_A_LINE = re.compile(r"\\[AZzG]|\(\?(?!:|i\))|[*+?}]\+")
# Sets, counts, flags and most escapes hold letters that do not stand for themselves.
_HIDES_WORDS = re.compile(r"[\[{]|\(\?[^:=!<]|\(\*|\\[^\WbsSwWd]")
_ROOTED = re.compile(r"!?(?:/|~/|[A-Za-z]:/)")


class Pattern:
    """A regular expression whose searches give up in time. `^` and `$` match at each line."""

    def __init__(self, source: str, shown_as: str = "") -> None:
        import regex  # Slow to import, and not every command has a ledger.

        self.source, self._shown_as = source, shown_as or source
        self._stays_in_line = not _SEES_PAST_A_LINE.search(source)
        self._word = required_word(source)
        self.is_anchored = source.startswith("^")
        if _unrolled_size(source) > _MOST_REPEATS:
            raise LapseError(f"the pattern '{source}' repeats too many times; use + or a smaller count")
        try:
            self._compiled = regex.compile(source, regex.MULTILINE)
        except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
            raise LapseError(
                f"'{self._shown_as}' is not a regular expression ({error}); "
                "put a backslash before each of ( ) [ ] * + ? that stands for itself"
            ) from None

    def span(self, text: str) -> tuple[int, int] | None:
        """Where the first match starts and ends."""
        if self._word not in text:  # Far quicker than a search that must watch the clock.
            return None
        try:
            match = self._compiled.search(text, timeout=PATIENCE_SECONDS)
        except (TimeoutError, MemoryError):
            raise LapseError(
                f"the ledger's pattern '{self._shown_as}' takes too long to match; "
                "remove repeats that nest or overlap, such as (a+)+ or .*.*"
            ) from None
        if not match:
            return None
        return match.span()

    def matches(self, text: str) -> bool:
        return self.span(text) is not None

    def may_match_a_line_of(self, text: str) -> bool:
        """Whether any line could match. One search rules out most texts, before they are split."""
        return not self._stays_in_line or self.matches(text.replace("\r\n", "\n"))

    def may_open_a_part_of(self, text: str) -> bool:
        """Whether its `^` could hold somewhere inside a line."""
        return self.is_anchored and self._word in text

    def may_match_a_part_of(self, text: str) -> bool:
        """Whether any part could match. An anchor may hold in a part and yet fail in the whole."""
        return "^" in self.source or "$" in self.source or self.may_match_a_line_of(text)


def required_word(source: str) -> str:
    """Returns a word that each match of a pattern holds, or nothing if none is sure."""
    if _HIDES_WORDS.search(source):
        return ""
    plain, groups = re.sub(r"\\.", " ", source), 1
    while groups:
        plain, groups = re.subn(r"\([^()]*\)", " ", plain)
    if "|" in plain:
        return ""
    words: list[str] = re.findall(r"[A-Za-z]+(?![?*])", plain)
    return max(words, key=len, default="")


class Globs:
    """Gitignore-style globs: the last that matches decides, and `!` makes an exception."""

    def __init__(self, globs: Iterable[str]) -> None:
        self._last_first = [(*compile_glob(glob), bool(_ROOTED.match(glob))) for glob in globs][::-1]

    def match(self, relative: Sequence[str], absolute: str = "") -> bool:
        """Whether a file matches by any of its relative names, or by its absolute one under a rooted glob."""
        for pattern, includes, rooted in self._last_first:
            names = relative
            if rooted and absolute:
                names = (*relative, absolute.lstrip("/"))
            if any(map(pattern.matches, names)):
                return includes
        return False


@lru_cache(maxsize=1024)
def compile_glob(glob: str) -> tuple[Pattern, bool]:
    """The glob as a pattern, and whether it includes what it matches."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # Slow to import too.

    if re.search(r"\\\w|\\\*\*|\\$", glob):
        raise LapseError(f"the glob '{glob}' holds a backslash; write folders with /, and no regex")
    if re.search(r"\{[^{}]*,[^{}]*\}", glob):
        raise LapseError(f"globs have no braces, so '{glob}' would match nothing; list each form")
    try:
        source, includes = GitIgnoreSpecPattern.pattern_to_regex(re.sub(r"^(!?)\./", r"\1/", glob))
    except ValueError:
        source = includes = None
    if source is None or includes is None:
        raise LapseError(
            f"'{glob}' is not a glob that can match; write it as in .gitignore, like src/**/*.py"
        )
    return Pattern(source, shown_as=glob), includes


def _unrolled_size(source: str) -> int:
    """An upper bound on the copies that the engine makes of counted repeats; compiling has no timeout."""
    repeats = [(bool(group), max(1, int(count))) for group, count in _COUNTED_REPEAT.findall(source)]
    of_groups = prod(count for grouped, count in repeats if grouped)
    return of_groups * max(1, sum(count for grouped, count in repeats if not grouped))
