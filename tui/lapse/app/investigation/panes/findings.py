"""The Findings pane: what is wrong with the file."""

from collections.abc import Iterator
from pathlib import PurePath

from lapse.app.investigation.panes.base import DocumentPane
from lapse.app.investigation.view import View
from lapse.app.look import Colours
from lapse.app.widgets.document import Line, line
from lapse.units import counted

_MOST_LISTED = 500


class FindingsPane(DocumentPane):
    follows_cursor = False

    def subject(self, view: View, cursor: int) -> object:
        return view.transcript.path

    def lines(self, view: View, cursor: int, colours: Colours) -> Iterator[Line]:
        findings = view.diagnosis.findings
        yield line((counted(len(findings), "finding") if findings else "No damage was found.", "bold"))
        for finding in findings[:_MOST_LISTED]:
            other_file = "" if finding.file == view.thread.file else f" of {PurePath(finding.file).name}"
            where = (f" line {finding.line}{other_file}: ", colours.muted)
            yield line((finding.code, colours.warning), where, finding.message, target=finding)
        if len(findings) > _MOST_LISTED:
            yield line(("`lapse report --json` lists the rest.", colours.muted))
        if unknown := view.transcript.unknown_records:
            yield line(
                (f"Skipped {counted(unknown, 'record')} of a type that Lapse does not know.", colours.muted)
            )
