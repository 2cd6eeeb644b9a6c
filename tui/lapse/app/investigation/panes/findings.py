"""The Findings pane: a model's claims, damage in the history, loops, and the roles at the cursor's turn."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING

from lapse.app import theme
from lapse.app.investigation.panes.base import LinesPane
from lapse.app.investigation.state import InvestigationState
from lapse.app.investigation.view import View
from lapse.app.theme import Colours
from lapse.app.widgets.lines import BLANK, Line, line
from lapse.diagnosis.audit import role_sequence
from lapse.diagnosis.audit.wording import headline, reach, worst_first
from lapse.diagnosis.loops import Loop
from lapse.diagnosis.result import Finding
from lapse.diagnosis.sentences import loop_sentence
from lapse.units import counted

if TYPE_CHECKING:
    from lapse.diagnosis.opinion import Opinion

_MOST_LISTED = 100


class FindingsPane(LinesPane):
    def subject(self, state: InvestigationState) -> object:
        return state.view.transcript.path

    def lines(self, state: InvestigationState, colours: Colours) -> Iterator[Line]:
        view, cursor = state.view, state.cursor
        findings, loops = view.diagnosis.findings, view.diagnosis.loops
        if view.diagnosis.opinion and view.diagnosis.opinion.was_sought:
            yield from _opinion_lines(view.diagnosis.opinion, colours)
        yield line((headline(len(findings)), "bold"))
        for finding in worst_first(findings)[:_MOST_LISTED]:
            yield from _finding_lines(finding, view, colours)
        if loops:
            yield from (BLANK, line((counted(len(loops), "loop"), "bold")))
        for loop in loops[:_MOST_LISTED]:
            yield from _loop_lines(loop, view, colours)
        if max(len(findings), len(loops)) > _MOST_LISTED:
            yield line(("`lapse report --json` lists the rest.", colours.muted))
        if view.thread.turns:
            roles = role_sequence(view.thread.context_at(cursor))
            yield from (BLANK, line((f"Roles at turn {cursor}: ", colours.muted), roles))
        unknown = view.transcript.unknown_records
        if unknown:
            skipped = f"Skipped {counted(unknown, 'record')} of a type that Lapse does not know."
            yield line((skipped, colours.muted))


def _opinion_lines(opinion: "Opinion", colours: Colours) -> Iterator[Line]:
    for heading, claims in opinion.sections.items():
        yield line((heading, "bold"))
        for claim in claims[:_MOST_LISTED]:
            place = (f"? {claim.place}: ", colours.muted)
            yield line(place, claim.quote, target=claim.entry, quote=claim.quote)
            if claim.broken:
                yield line((f"against: {claim.broken}", colours.muted), target=claim.entry, indent=2)
        yield BLANK
    yield from (line((opinion.caveat, colours.muted)), BLANK)


def _finding_lines(finding: Finding, view: View, colours: Colours) -> Iterator[Line]:
    other_file = "" if finding.file == view.thread.file else f" of {PurePath(finding.file).name}"
    code = (f"{theme.FINDING} {finding.code}", colours.warning)
    yield line(code, (f" line {finding.line}{other_file}: ", colours.muted), finding.message, target=finding)
    yield line((f"{reach(finding)} {finding.remedy}", colours.muted), target=finding, indent=2)


def _loop_lines(loop: Loop, view: View, colours: Colours) -> Iterator[Line]:
    yield line((f"{theme.LOOP} ", colours.warning), loop_sentence(loop))
    turns = view.transcript.thread(loop.thread).turns
    for label, at in (("first", 0), ("last", -1)):
        # A summary at the very end of the log has no turn after it.
        turn = turns[min(loop.turns[at], len(turns)) - 1] if turns else None
        where = f"{label} at turn {loop.turns[at]}, line {loop.lines[at]}"
        yield line((where, colours.muted), target=turn, indent=2)
