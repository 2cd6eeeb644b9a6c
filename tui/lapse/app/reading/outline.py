"""What stands at one turn of the document, in order: entries, and notes on what happened around them."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from lapse.app import theme
from lapse.app.investigation.view import View
from lapse.diagnosis import sentences
from lapse.rules.states import State
from lapse.transcript.captions import thread_caption
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Turn
from lapse.transcript.moments import clock
from lapse.units import counted, short_count

# Models put a few newlines before a call. Longer texts are not loaded just to see if they are blank.
_LONGEST_BLANK = 8


class Note(NamedTuple):
    """A line of Lapse's own between the entries."""

    text: str
    colour: Literal["muted", "warning", "bad", "special"]
    ruled_with: str = ""
    """For a note that divides the document, the sign that its line is drawn in."""


Item = Entry | Note


def items_at(view: View, number: int) -> list[Item]:
    """Returns a turn's items, at least one. One past the last turn stands what the model has not answered."""
    came = view.thread.new_at(number)
    items: list[Item] = [*_losses(view, number, sum(entry.cleared for entry in came))]
    items += [entry for entry in came if not entry.cleared and _has_something_to_show(entry)]
    if number > view.last_turn:
        return [*items, Note("end", "muted", "─")]
    turn = view.thread.turn(number)
    items += [Note(_facts(turn), "muted", "─"), *_findings(view, number)]
    for entry in filter(_has_something_to_show, _results_after_their_calls(turn)):
        items += [entry, *_notes_on(entry, view, number)]
    return items


def _has_something_to_show(entry: Entry) -> bool:
    is_blank = entry.size <= _LONGEST_BLANK and not entry.text.strip()
    return not is_blank or entry.opaque or entry.kind in (Kind.CALL, Kind.RESULT)


def _facts(turn: Turn) -> str:
    tokens = f"{'~' if turn.estimated else ''}{short_count(turn.input_tokens)}"
    return " · ".join(filter(None, [f"turn {turn.number}", clock(turn), turn.model, tokens]))


def _results_after_their_calls(turn: Turn) -> list[Entry]:
    own = set(turn.entries)
    paired = (each for entry in turn.entries for each in (entry, entry.result) if each and each in own)
    return list(dict.fromkeys(paired))


def _losses(view: View, number: int, cleared: int) -> Iterator[Note]:
    for compaction in view.compactions.get(number, ()):
        yield Note(f"compaction: {sentences.compaction_sentence(view.thread, compaction)}", "warning", "═")
    if cleared:
        yield Note(f"{theme.COMPACTION} {counted(cleared, 'tool result')} cleared", "warning")
    if number not in view.losses:
        return
    for report, timeline in view.rules:
        for change in timeline.changes:
            if change.turn == number and change.state not in (State.KEPT, State.UNSTATED):
                sign = theme.STATE_SIGNS[change.state]
                yield Note(
                    f"{sign} {view.name_of(report.rule)}: {sentences.state_sentence(change)}", "warning"
                )


def _findings(view: View, number: int) -> Iterator[Note]:
    for finding in view.findings.get(number, ()):
        yield Note(f"{theme.FINDING} {finding.code}, line {finding.line}: {finding.message}", "warning")
    if number in view.loops:
        yield Note(f"{theme.LOOP} {view.loops[number].message}", "special")


def _notes_on(entry: Entry, view: View, number: int) -> Iterator[Note]:
    for violation in view.violations.get(number, ()):
        if violation.entry is entry:
            sign = theme.violation_sign(violation.blocked)
            label = "suggested rule " if violation.rule.id in view.suggested else ""
            yield Note(f"{sign} {label}{sentences.violation_sentence(violation)}", "bad")
    for action in view.early_actions.get(number, ()):
        if action.entry is entry:
            yield Note(f"{theme.EARLY} {sentences.violation_sentence(action)}", "muted")
    if entry.kind is Kind.CALL and entry.call_id and entry.call_id in view.subagents:
        yield Note(f"↳ {thread_caption(view.subagents[entry.call_id])}", "special")
