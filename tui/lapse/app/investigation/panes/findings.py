"""The Findings pane: the roles at the cursor's turn, damage in the history, and loops."""

from collections.abc import Iterator
from pathlib import PurePath

from lapse.app import look
from lapse.app.investigation.panes.base import DocumentPane
from lapse.app.investigation.view import View
from lapse.app.look import Colours
from lapse.app.widgets.document import BLANK, Line, line
from lapse.diagnosis.audit import role_sequence
from lapse.diagnosis.audit.wording import headline, reach
from lapse.diagnosis.loops import Loop
from lapse.diagnosis.result import Finding
from lapse.diagnosis.sentences import loop_sentence
from lapse.units import counted

_MOST_LISTED = 100


class FindingsPane(DocumentPane):
    def subject(self, view: View, cursor: int) -> object:
        return view.transcript.path

    def lines(self, view: View, cursor: int, colours: Colours) -> Iterator[Line]:
        findings, loops = view.diagnosis.findings, view.diagnosis.loops
        if view.thread.turns:
            roles = role_sequence(view.thread.context_at(cursor))
            yield from (line((f"Roles at turn {cursor}: ", colours.muted), roles), BLANK)
        yield line((headline(len(findings)), "bold"))
        for finding in findings[:_MOST_LISTED]:
            yield from _finding_lines(finding, view, colours)
        if loops:
            yield from (BLANK, line((counted(len(loops), "loop"), "bold")))
        for loop in loops[:_MOST_LISTED]:
            yield from _loop_lines(loop, view, colours)
        if max(len(findings), len(loops)) > _MOST_LISTED:
            yield line(("`lapse report --json` lists the rest.", colours.muted))
        if unknown := view.transcript.unknown_records:
            skipped = f"Skipped {counted(unknown, 'record')} of a type that Lapse does not know."
            yield line((skipped, colours.muted))


def _finding_lines(finding: Finding, view: View, colours: Colours) -> Iterator[Line]:
    other_file = "" if finding.file == view.thread.file else f" of {PurePath(finding.file).name}"
    code = (f"{look.FINDING} {finding.code}", colours.warning)
    yield line(code, (f" line {finding.line}{other_file}: ", colours.muted), finding.message, target=finding)
    yield line((f"{reach(finding)} {finding.remedy}", colours.muted), target=finding, indent=2)


def _loop_lines(loop: Loop, view: View, colours: Colours) -> Iterator[Line]:
    yield line((f"{look.LOOP} ", colours.warning), loop_sentence(loop))
    turns = view.transcript.thread(loop.thread).turns
    for label, at in (("first", 0), ("last", -1)):
        # A summary at the very end of the log has no turn after it.
        turn = turns[min(loop.turns[at], len(turns)) - 1] if turns else None
        where = f"{label} at turn {loop.turns[at]}, line {loop.lines[at]}"
        yield line((where, colours.muted), target=turn, indent=2)
