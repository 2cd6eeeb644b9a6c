"""Holds what is known of the sessions, and lays it out as rows: filtered, sorted and nested."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from lapse.app.browser.query import Fit, Query
from lapse.app.browser.row import SessionRow
from lapse.catalog.finding import Session, Survey
from lapse.catalog.passed_over import PassedOver
from lapse.catalog.summary import Summary, families, parents
from lapse.units import counted

if TYPE_CHECKING:
    from lapse.catalog.searching import Found, SearchTerms

ORDERS: dict[str, Callable[[SessionRow], Any]] = {
    "recent": lambda row: not row.session.is_current,
    "worst": lambda row: [-count for count in row.summary.severity] if row.summary else [1],
    "cost": lambda row: -row.summary.spend.known_cost if row.summary else 1,
    "size": lambda row: (-row.summary.turns if row.summary else 0, -row.session.size),
    "project": lambda row: (not row.session.is_current, not row.project, row.project.casefold()),
}
"""Among equals, the newest comes first."""

_BEST_MATCH = "best match"
_CHILDREN_WHILE_FOLDED = 3
_SHARE_WITHIN_THE_SCALE = 0.9


class SessionListing:
    def __init__(self, found: Survey) -> None:
        self.found = found
        self.order = "recent"
        self.query = Query()
        self.terms: SearchTerms | None = None
        self.results: dict[Path, Found] = {}
        self.unfolded: set[Path] = set()
        self.is_settled = False
        """Files' times stand in for the logs' until all are read, so that rows do not move one by one."""
        self._summaries: dict[Path, Summary] = {}
        self._fits: dict[Path, Fit | None] = {}
        self._order_before_search = self.order

    @property
    def sessions(self) -> list[Session]:
        return self.found.sessions

    @property
    def passed_over(self) -> Counter[PassedOver]:
        """What has no row. A session that cannot be read has one, which says why."""
        return self.found.passed_over + Counter({PassedOver.OTHER_FORMAT: len(self.sessions) - self.total})

    @property
    def total(self) -> int:
        return len(self.sessions) - sum(summary.foreign for summary in self._known())

    @property
    def read(self) -> int:
        return len(self._known())

    def learn(self, summary: Summary) -> None:
        self._summaries[summary.path] = summary
        self._fits.pop(summary.path, None)

    def filter_by(self, text: str) -> None:
        self.query, self._fits = Query(text), {}

    def search_for(self, terms: "SearchTerms | None") -> None:
        """Starts with no results. A search by words brings its own order, for as long as it lasts."""
        if self.order != _BEST_MATCH:
            self._order_before_search = self.order
        self.terms, self.results = terms, {}
        self.order = _BEST_MATCH if self._is_ranked else self._order_before_search

    def next_order(self) -> None:
        names = [_BEST_MATCH, *ORDERS] if self._is_ranked else list(ORDERS)
        self.order = names[(names.index(self.order) + 1) % len(names)]

    def rows(self) -> list[SessionRow]:
        shown = sorted(self._sessions(), key=lambda row: -row.time)
        if self.terms:
            first = {path: found.matches[0] for path, found in self.results.items()}
            shown = [
                replace(row, first_match=first[row.session.path])
                for row in shown
                if row.session.path in first
            ]
        if self.order == _BEST_MATCH:
            shown.sort(key=lambda row: -self.results[row.session.path].score)
        else:
            shown.sort(key=ORDERS[self.order])
        if self.query:
            shown = self._filtered(shown)
        if self.order != _BEST_MATCH:
            shown = _with_families_together(shown)
        return [each for row in shown for each in (row, *self._under(row))]

    def usual_peak(self) -> int:
        """Returns the tokens that most sessions stay within. One huge peak would flatten all curves."""
        peaks = sorted(max(summary.curve) for summary in self._summaries.values() if summary.curve)
        return peaks[int(len(peaks) * _SHARE_WITHIN_THE_SCALE)] if peaks else 0

    @property
    def _is_ranked(self) -> bool:
        return bool(self.terms and not self.terms.is_phrase)

    def _known(self) -> list[Summary]:
        if not self._summaries:  # The first paint need not hash thousands of paths.
            return []
        return [self._summaries[each.path] for each in self.sessions if each.path in self._summaries]

    def _sessions(self) -> Iterator[SessionRow]:
        for session in self.sessions:
            summary = self._summaries.get(session.path) if self._summaries else None
            if not (summary and summary.foreign):
                logged = max(summary.times, default=0) if summary and self.is_settled else 0
                yield SessionRow(session, summary, logged or session.modified)

    def _filtered(self, rows: list[SessionRow]) -> list[SessionRow]:
        """Keeps the rows that fit the query, with exact fits before abbreviations."""
        by_exactness: dict[bool, list[SessionRow]] = {True: [], False: []}
        for row in rows:
            path = row.session.path
            if path not in self._fits:
                self._fits[path] = self.query.fit(row)
            fit = self._fits[path]
            if fit:
                by_exactness[fit.is_exact].append(replace(row, turns=fit.turns))
        return by_exactness[True] + by_exactness[False]

    def _under(self, row: SessionRow) -> list[SessionRow]:
        """Returns the rows that stand under a session: its matches, or else its subagents."""
        path = row.session.path
        matches = self.results[path].matches if self.terms else []
        subagents = row.summary.subagents if row.summary and not (matches or row.turns) else ()
        count = shown = len(matches) + len(subagents)
        if not count:
            return []
        child = replace(row, depth=row.depth + 1)
        if path not in self.unfolded and self._is_ranked:
            return [replace(child, match=matches[0])]
        # A row that stood for just one other would save nothing.
        if path not in self.unfolded and count > _CHILDREN_WHILE_FOLDED + 1:
            shown = _CHILDREN_WHILE_FOLDED
        rows = [replace(child, match=match) for match in matches[:shown]]
        rows += [replace(child, subagent=subagent) for subagent in subagents[:shown]]
        if shown < count:
            noun = ("more match", "more matches") if matches else ("more subagent", "")
            rows.append(replace(child, more=counted(count - shown, *noun)))
        return rows


def _with_families_together(rows: list[SessionRow]) -> list[SessionRow]:
    """Puts forks and continuations under the oldest. A family stands where its first member would."""
    summaries = [row.summary for row in rows if row.summary]
    family_of = {member.path: family for family in families(summaries) for member in family}
    if not family_of:
        return rows
    forks, by_path = parents(summaries), {row.session.path: row for row in rows}
    placed: dict[Path, SessionRow] = {}
    for path, row in by_path.items():
        if path not in family_of:
            placed[path] = row
        elif path not in placed:
            oldest, *others = (member.path for member in family_of[path])
            placed[oldest] = by_path[oldest]
            for other in others:
                relation = "fork" if other in forks else "continued"
                placed[other] = replace(by_path[other], depth=1, relation=relation)
    return list(placed.values())
