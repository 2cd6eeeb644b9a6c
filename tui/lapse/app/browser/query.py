"""Reads what is typed into the filter, and tries it on a session."""

import re
from datetime import date, timedelta
from typing import NamedTuple

from lapse.app.browser import fuzzy
from lapse.app.browser.row import Row
from lapse.errors import LapseError

_TERM = re.compile(r'(file:|on:)?(?:"([^"]*)"?|(\S*))')
_DAYS_AGO = {"today": 0, "yesterday": 1}
# Shorter words would be found in most ids and paths by chance.
_LEAST_OF_A_NAME = 4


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
            if value := quoted or bare:
                try:
                    self._add(prefix, value)
                except LapseError as error:
                    self.problem = error.cause

    def __bool__(self) -> bool:
        return bool(self.words or self.globs or self.days)

    def fit(self, row: Row) -> Fit | None:
        """A session has to satisfy every term."""
        shown = f"{row.title}\n{row.project}\n{row.agent}"
        lowered = shown.lower()
        loose = [word for word in self.words if word not in lowered and not _is_named_by(word, row)]
        if not all(fuzzy.find(word, shown) for word in loose):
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

    def _turns(self, row: Row) -> set[int]:
        from lapse.catalog.searching import edited, on_date

        if not (summary := row.summary):
            return set()
        found = [edited(summary, glob) for glob in self.globs] + [on_date(summary, day) for day in self.days]
        return set.intersection(*map(set, found))


def _is_named_by(word: str, row: Row) -> bool:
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
