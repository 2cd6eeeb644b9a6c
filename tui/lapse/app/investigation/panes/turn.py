"""The Turn pane: any violation, then what came to the model, and what it did."""

from collections.abc import Iterator
from itertools import islice

from lapse.app import theme
from lapse.app.entry_lines import entry_lines, evidence_lines
from lapse.app.investigation.panes.base import LinesPane
from lapse.app.investigation.panes.cost import turn_cost_lines
from lapse.app.investigation.state import InvestigationState
from lapse.app.investigation.view import View
from lapse.app.widgets.lines import BLANK, Line, line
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


class TurnPane(LinesPane):
    def lines(self, state: InvestigationState, colours: theme.Colours) -> Iterator[Line]:
        view, cursor = state.view, state.cursor
        if not view.last_turn:
            yield line("The model has not answered yet, so there are no turns.")
            return
        turn = view.thread.turn(cursor)
        facts = " · ".join(filter(None, [tokens_caption(turn), turn.model, clock(turn)]))
        yield line((f"Turn {cursor}  ", "bold"), (facts, colours.muted))
        if state.hits:
            yield from _hit_lines(state.hits, cursor, colours)
        yield from _flag_lines(view, cursor, colours)
        yield from turn_cost_lines(view, turn, colours)
        # The harness's boilerplate would push what the user and the model said out of sight.
        came = view.thread.new_at(cursor)
        spoken = [e for e in came if e.kind not in (Kind.INJECTED, Kind.SYSTEM) and not e.cleared]
        shown = [entry for entry in [*spoken, *turn.entries] if entry.size or entry.kind is Kind.RESULT]
        for entry in shown[-_MOST_ENTRIES:]:
            yield BLANK
            yield from entry_lines(entry, view.transcript.project, colours)
        hidden = len(came) - len(spoken) + max(0, len(shown) - _MOST_ENTRIES)
        if hidden:
            yield BLANK
            more = counted(hidden, "more entry", "more entries")
            yield line((f"{more} came with this turn: see Context.", f"italic {colours.muted}"))


def _flag_lines(view: View, cursor: int, colours: theme.Colours) -> Iterator[Line]:
    """Yields what stands out at this turn: violations, damage, a loop, subagents and unread commands."""
    for violation in view.violations.get(cursor, ()):
        yield from (each._replace(rule=violation.rule) for each in _violation_lines(view, violation, colours))
    for action in view.early_actions.get(cursor, ()):
        yield from (each._replace(rule=action.rule) for each in _early_lines(view, action, colours))
    for finding in view.findings.get(cursor, [])[:_MOST_ENTRIES]:
        heading = f"{theme.FINDING} {finding.code}, line {finding.line}: "
        yield line((heading, colours.warning), finding.message)
    if cursor in view.loops:
        loop = view.loops[cursor]
        other_end = view.clamp(loop.turns[-1] if cursor == loop.turns[0] else loop.turns[0])
        yield line((f"{theme.LOOP} ", colours.special), loop.message, target=view.thread.turn(other_end))
    for thread in view.spawned_at(cursor):
        caption = (f"↳ {thread_caption(thread)}", colours.special)
        yield line(caption, ("  Enter goes in", colours.muted), target=thread)
    if any(call in view.thread.turn(cursor).entries for call in view.diagnosis.unread):
        yield line(("A command here may have changed files in ways that could not be read.", colours.warning))


def _violation_lines(view: View, violation: Violation, colours: theme.Colours) -> Iterator[Line]:
    heading = f"{theme.violation_sign(violation.blocked)} {view.name_of(violation.rule)}"
    if violation.blocked:
        heading += " (blocked)"
    action = sentences.violating_action(violation)
    yield line((f"{heading}: ", f"bold {colours.bad}"), action, target=violation.entry)
    timeline = next(timeline for report, timeline in view.rules if report.rule is violation.rule)
    now, stated = timeline.at(violation.turn), timeline.last_stated_by_user(violation.turn)
    cause = (sentences.cause_sentence(violation), colours.of_state(now.state, broken=True))
    yield line(cause, target=violation.standing, indent=2)
    if stated:
        yield from evidence_lines("stated", stated.evidence, colours)
    if now.state is not State.DROPPED and not (stated and now.evidence == stated.evidence):
        yield from evidence_lines("now", now.evidence, colours)
    yield line(("fix: ", colours.good), remedy(violation, view.transcript), indent=2)


def _early_lines(view: View, action: Violation, colours: theme.Colours) -> Iterator[Line]:
    heading = f"{theme.EARLY} {view.name_of(action.rule)}: "
    yield line((heading, "bold"), sentences.violating_action(action), target=action.entry)
    yield line((f"no violation: {sentences.cause_sentence(action)}", colours.muted), indent=2)


def _hit_lines(hits: Hits, cursor: int, colours: theme.Colours) -> Iterator[Line]:
    for entry in hits.by_turn.get(cursor, [])[:_MOST_ENTRIES]:
        for before, hit, after in islice(hits.snippets(entry), _MOST_SNIPPETS):
            where = (f"{entry.kind}, line {entry.line}: ", colours.muted)
            marked = (hit, f"reverse {colours.accent}")
            yield line(where, before, marked, after, target=entry, quote=before + hit + after)
