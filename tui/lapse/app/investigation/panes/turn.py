"""The Turn pane: any violation, then what came to the model, and what it did."""

from collections.abc import Iterator
from itertools import islice

from lapse.app import look
from lapse.app.entry_lines import entry_lines, evidence_lines
from lapse.app.investigation.panes.base import DocumentPane
from lapse.app.investigation.view import View
from lapse.app.widgets.document import BLANK, Line, line
from lapse.diagnosis import sentences
from lapse.diagnosis.phrases import Hits
from lapse.diagnosis.remedies import remedy
from lapse.diagnosis.result import Violation
from lapse.rules.states import State
from lapse.transcript.captions import thread_caption, tokens_caption
from lapse.transcript.entry import Kind
from lapse.transcript.moments import clock
from lapse.units import counted

_MOST_ENTRIES = 30
_MOST_SNIPPETS = 3


class TurnPane(DocumentPane):
    hits: Hits | None = None

    def lines(self, view: View, cursor: int, colours: look.Colours) -> Iterator[Line]:
        if not view.last_turn:
            yield line("The model has not answered yet, so there are no turns.")
            return
        turn = view.thread.turn(cursor)
        facts = " · ".join(filter(None, [tokens_caption(turn), turn.model, clock(turn)]))
        yield line((f"Turn {cursor}  ", "bold"), (facts, colours.muted))
        yield from _hit_lines(self.hits, cursor, colours) if self.hits else ()
        for violation in view.violations.get(cursor, ()):
            yield from (
                each._replace(rule=violation.rule) for each in _violation_lines(view, violation, colours)
            )
        for finding in view.findings.get(cursor, [])[:_MOST_ENTRIES]:
            yield line(
                (f"{look.FINDING} {finding.code}, line {finding.line}: ", colours.warning), finding.message
            )
        if loop := view.loops.get(cursor):
            other = loop.turns[0] if cursor != loop.turns[0] else loop.turns[-1]
            yield line(
                (f"{look.LOOP} ", colours.special), loop.message, target=view.thread.turn(view.clamp(other))
            )
        for thread in view.spawned_at(cursor):
            yield line(
                (f"↳ {thread_caption(thread)}", colours.special),
                ("  Enter goes in", colours.muted),
                target=thread,
            )
        if any(call in turn.entries for call in view.diagnosis.unread):
            yield line(
                ("A command here may have changed files in ways that could not be read.", colours.warning)
            )
        # The harness's boilerplate would push what the user and the model said out of sight.
        came = view.thread.new_at(cursor)
        spoken = [
            entry for entry in came if entry.kind not in (Kind.INJECTED, Kind.SYSTEM) and not entry.cleared
        ]
        shown = [entry for entry in [*spoken, *turn.entries] if entry.size or entry.kind is Kind.RESULT]
        for entry in shown[-_MOST_ENTRIES:]:
            yield BLANK
            yield from entry_lines(entry, view.transcript.project, colours)
        if hidden := len(came) - len(spoken) + max(0, len(shown) - _MOST_ENTRIES):
            yield BLANK
            more = counted(hidden, "more entry", "more entries")
            yield line((f"{more} came with this turn: see Context.", f"italic {colours.muted}"))


def _violation_lines(view: View, violation: Violation, colours: look.Colours) -> Iterator[Line]:
    sign = look.BLOCKED if violation.blocked else look.VIOLATION
    heading = f"{sign} {violation.rule.id}{' (blocked)' if violation.blocked else ''}: "
    yield line((heading, f"bold {colours.bad}"), sentences.offence(violation), target=violation.entry)
    timeline = next(timeline for report, timeline in view.rules if report.rule is violation.rule)
    now, stated = timeline.at(violation.turn), timeline.last_stated_by_user(violation.turn)
    yield line(
        (sentences.cause_sentence(violation), colours.of_state(now.state)),
        target=violation.standing,
        indent=2,
    )
    held = (
        None if now.state is State.DROPPED or (stated and now.evidence == stated.evidence) else now.evidence
    )
    yield from evidence_lines([("stated", stated.evidence if stated else None), ("now", held)], colours)
    yield line(("fix: ", colours.good), remedy(violation, view.transcript), indent=2)


def _hit_lines(hits: Hits, cursor: int, colours: look.Colours) -> Iterator[Line]:
    for entry in hits.by_turn.get(cursor, [])[:_MOST_ENTRIES]:
        for before, hit, after in islice(hits.snippets(entry), _MOST_SNIPPETS):
            where = (f"{entry.kind}, line {entry.line}: ", colours.muted)
            yield line(where, before, (hit, f"reverse {colours.accent}"), after, target=entry)._replace(
                quote=before + hit + after
            )
