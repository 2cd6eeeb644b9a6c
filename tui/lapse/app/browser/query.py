"""Reads what is typed into the filter and the search, and tries the filter on a session."""

import re
from datetime import date, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from lapse.app.browser.row import SessionRow
from lapse.errors import LapseError

if TYPE_CHECKING:
    from lapse.catalog.searching import SearchTerms

_SPEAKER_OR_QUOTE = re.compile(r'"[^"]*"|(?<!\S)by:(\S*)')
_TERM = re.compile(r'(file:|on:)?(?:"([^"]*)"?|(\S*))')
_DAYS_AGO = {"today": 0, "yesterday": 1}
# Shorter words would be found in most ids and paths by chance.
_LEAST_OF_A_NAME = 4
_LONGEST_WORD = 60


class Fit(NamedTuple):
    is_exact: bool
    """No word had to be taken as an abbreviation."""
    turns: tuple[int, ...]
    """Those that `file:` and `on:` ask for."""


class Query:
    def __init__(self, text: str = "") -> None:
        self.words: list[str] = []
        self.globs: list[str] = []
        self.days: list[date] = []
        self.problem = ""
        """Why a term is left out. It may just be half typed."""
        for prefix, quoted, bare in _TERM.findall(text):
            try:
                if quoted or bare:
                    self._add(prefix, quoted or bare)
            except LapseError as error:
                self.problem = error.cause

    def __bool__(self) -> bool:
        return bool(self.words or self.globs or self.days)

    def fit(self, row: SessionRow) -> Fit | None:
        """Says how a session fits, or returns None unless it satisfies every term."""
        shown = f"{row.title}\n{row.project}\n{row.branch}\n{row.agent}"
        lowered = shown.lower()
        loose = [word for word in self.words if word not in lowered and not _is_named_by(word, row)]
        if not all(fuzzy_find(word, shown) for word in loose):
            return None
        if not (self.globs or self.days):
            return Fit(not loose, ())
        turns = self._turns(row)
        return Fit(not loose, tuple(sorted(turns))) if turns else None

    def _add(self, prefix: str, value: str) -> None:
        if prefix == "file:":
            from lapse.rules.patterns import Globs

            Globs([value])  # A fault in it is told once, not for each session.
            self.globs.append(value)
        elif prefix == "on:":
            self.days.append(_day(value))
        else:
            self.words.append(value.lower())

    def _turns(self, row: SessionRow) -> set[int]:
        from lapse.catalog.searching import edited

        summary = row.summary
        if not summary:
            return set()
        found = [edited(summary, glob) for glob in self.globs] + [summary.turns_on(day) for day in self.days]
        return set.intersection(*map(set, found))


def search_terms(typed: str) -> "SearchTerms | None":
    """Reads words, or one phrase in double quotes, with any `by:SPEAKER`."""
    from lapse.catalog.passages import Speaker
    from lapse.catalog.searching import SearchTerms

    if not typed.strip():
        return None
    try:
        by = frozenset(Speaker(name.lower()) for name in _SPEAKER_OR_QUOTE.findall(typed) if name)
    except ValueError:
        raise LapseError(f"by: takes one of {', '.join(Speaker)}") from None
    text = _SPEAKER_OR_QUOTE.sub(lambda found: found[0] if found[1] is None else "", typed).strip()
    # A phrase may hold quotes of its own, but `"a b" "c d"` is two terms.
    if re.fullmatch(r'".+"', text) and '" "' not in text:
        return SearchTerms(text[1:-1], True, by)
    return SearchTerms(text, False, by)


def as_typed(terms: "SearchTerms") -> str:
    text = f'"{terms.text}"' if terms.is_phrase else terms.text
    return " ".join([text, *(f"by:{speaker}" for speaker in sorted(terms.by))])


def _is_named_by(word: str, row: SessionRow) -> bool:
    path = row.session.path
    return len(word) >= _LEAST_OF_A_NAME and (
        row.id.lower().startswith(word) or word in f"{path.parent.name}/{path.name}".lower()
    )


def _day(text: str) -> date:
    if text.lower() in _DAYS_AGO:
        return date.today() - timedelta(_DAYS_AGO[text.lower()])
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise LapseError("on: takes today, yesterday or 2026-03-02") from None


def fuzzy_find(word: str, text: str) -> list[int]:
    """Returns where a word's letters stand in the text, side by side or abbreviating it. Case is ignored."""
    whole, abbreviation = _patterns(word[:_LONGEST_WORD])
    if match := whole.search(text):
        return list(range(*match.span()))
    if match := abbreviation.search(text):
        return [match.start(group + 1) for group in range(len(match.groups()))]
    return []


@lru_cache(maxsize=64)
def _patterns(word: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Compiles a word's patterns: whole, and as an abbreviation.

    Letters at any distance would match nearly every title. So an abbreviation starts a word, and each further
    letter is later in that word or starts the next. Atomic groups keep any text from making it backtrack.
    """
    first, *others = (f"({re.escape(letter)})" for letter in word)
    rest = "".join(rf"(?>[^\W_]*?(?:[\W_]+)??{letter})" for letter in others)
    return re.compile(re.escape(word), re.IGNORECASE), re.compile(rf"(?<![^\W_]){first}{rest}", re.IGNORECASE)
