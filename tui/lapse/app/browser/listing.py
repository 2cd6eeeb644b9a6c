"""Holds what is known of the sessions, and lays it out as rows: filtered, sorted and nested."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from lapse.app.browser.query import Fit, Query
from lapse.app.browser.row import Row
from lapse.catalog.finding import Session
from lapse.catalog.summary import Summary, parents
from lapse.units import counted

if TYPE_CHECKING:
    from lapse.catalog.searching import Match

ORDERS: dict[str, Callable[[Row], Any]] = {
    "recent": lambda row: not row.session.is_current,
    "worst": lambda row: [-count for count in row.summary.severity] if row.summary else [1],
    "size": lambda row: (-row.summary.turns if row.summary else 0, -row.session.size),
    "project": lambda row: (not row.session.is_current, not row.project, row.project.casefold()),
}
"""Among equals, the newest comes first."""

_CHILDREN_WHILE_FOLDED = 3


class Listing:
    def __init__(self, sessions: list[Session]) -> None:
        self.sessions = sessions
        self.order = "recent"
        self.query = Query()
        self.phrase = ""
        self.matches: dict[Path, list[Match]] = {}
        self.unfolded: set[Path] = set()
        self.is_settled = False
        """Files' times stand in for the logs' until all are read, so that rows do not move one by one."""
        self._summaries: dict[Path, Summary] = {}
        self._fits: dict[Path, Fit | None] = {}

    @property
    def total(self) -> int:
        return sum(1 for _ in self._sessions())

    @property
    def read(self) -> int:
        return sum(session.path in self._summaries for session in self.sessions)

    def learn(self, summary: Summary) -> None:
        self._summaries[summary.path] = summary
        self._fits.pop(summary.path, None)

    def filter_by(self, text: str) -> None:
        self.query, self._fits = Query(text), {}

    def rows(self) -> list[Row]:
        shown = sorted(self._sessions(), key=lambda row: -row.time)
        shown.sort(key=ORDERS[self.order])
        if self.phrase:
            shown = [row for row in shown if row.session.path in self.matches]
        if self.query:
            shown = self._filtered(shown)
        return [each for row in _with_forks_nested(shown) for each in (row, *self._under(row))]

    def _sessions(self) -> Iterator[Row]:
        for session in self.sessions:
            summary = self._summaries.get(session.path)
            if not (summary and summary.foreign):
                logged = max(summary.times, default=0) if summary and self.is_settled else 0
                yield Row(session, summary, logged or session.modified)

    def _filtered(self, rows: list[Row]) -> list[Row]:
        exact, loose = list[Row](), list[Row]()
        for row in rows:
            if (path := row.session.path) not in self._fits:
                self._fits[path] = self.query.fit(row)
            if fit := self._fits[path]:
                (exact if fit.is_exact else loose).append(replace(row, turns=fit.turns))
        return exact + loose

    def _under(self, row: Row) -> list[Row]:
        path = row.session.path
        matches = self.matches.get(path, [])
        subagents = row.summary.subagents if row.summary and not (matches or row.turns) else ()
        if not (count := len(matches) + len(subagents)):
            return []
        # A row that stood for just one other would save nothing.
        shown = (
            count if path in self.unfolded or count <= _CHILDREN_WHILE_FOLDED + 1 else _CHILDREN_WHILE_FOLDED
        )
        child = replace(row, depth=row.depth + 1)
        rows = [replace(child, match=match) for match in matches[:shown]]
        rows += [replace(child, subagent=subagent) for subagent in subagents[:shown]]
        if hidden := count - shown:
            noun = ("more match", "more matches") if matches else ("more subagent", "")
            rows.append(replace(child, more=counted(hidden, *noun)))
        return rows


def _with_forks_nested(rows: list[Row]) -> Iterable[Row]:
    """A family stands where its first member would."""
    parent_of = parents(row.summary for row in rows if row.summary)
    if not parent_of:
        return rows
    forks: defaultdict[Path | None, list[Row]] = defaultdict(list)
    for row in rows:
        forks[parent_of.get(row.session.path)].append(row)
    by_path = {row.session.path: row for row in rows}
    placed: dict[Path, Row] = {}
    for path in by_path:
        waiting = [] if path in placed else [by_path[_eldest(path, parent_of)]]
        while waiting:
            row = waiting.pop()
            placed[row.session.path] = row
            waiting += [replace(fork, depth=row.depth + 1) for fork in reversed(forks[row.session.path])]
    return placed.values()


def _eldest(path: Path, parent_of: dict[Path, Path]) -> Path:
    while path in parent_of:
        path = parent_of[path]
    return path
