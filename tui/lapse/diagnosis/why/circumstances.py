"""Lists what else had changed by the time of an action. Each is a fact, and none is claimed as the cause."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from lapse.diagnosis.result import Finding
from lapse.diagnosis.why.actions import RankedAction, target_of
from lapse.diagnosis.why.told import Told
from lapse.printable import one_line
from lapse.rules.language.terms import COMMON, terms
from lapse.transcript.captions import entry_gist
from lapse.transcript.entry import Kind
from lapse.transcript.model import Thread, Transcript
from lapse.units import counted

_RECENT_TURNS = 10
_MOST_FINDINGS = 3


class Circumstance(NamedTuple):
    kind: Literal["model", "compaction", "subagent", "damage", "refusal"]
    text: str
    line: int


def circumstances_of(
    transcript: Transcript, action: RankedAction, told: Sequence[Told], findings: Sequence[Finding]
) -> list[Circumstance]:
    found = [*_model(action), *_compaction(action), *_subagent(action, told), *_refusal(transcript, action)]
    damage = [f for f in findings if f.thread == action.thread.id and action.turn in f.turns]
    damage = [finding for finding in damage if action.turn - finding.turns[0] <= _RECENT_TURNS]
    for finding in damage[-_MOST_FINDINGS:]:
        found.append(Circumstance("damage", f"The history was damaged: {finding.message}", finding.line))
    return found


def model_before_change(thread: Thread, turn: int) -> str:
    """Returns the model of most earlier turns, if another answered this one."""
    models = Counter(other.model for other in thread.turns[: turn - 1] if other.model)
    usual = max(models, key=models.__getitem__, default="")
    return "" if thread.turn(turn).model in ("", usual) else usual


def _model(action: RankedAction) -> Iterator[Circumstance]:
    turn, usual = action.thread.turn(action.turn), model_before_change(action.thread, action.turn)
    if usual:
        yield Circumstance(
            "model", f"{turn.model} answered, and most turns before it came from {usual}", turn.line
        )


def _compaction(action: RankedAction) -> Iterator[Circumstance]:
    earlier = [compaction for compaction in action.thread.compactions if compaction.turn <= action.turn]
    if not earlier:
        return
    last = earlier[-1]
    ago = f"{counted(action.turn - last.turn, 'turn')} earlier" if last.turn < action.turn else "just before"
    yield Circumstance("compaction", f"The context was compacted ({last.kind}) {ago}", last.line)


def _subagent(action: RankedAction, told: Sequence[Told]) -> Iterator[Circumstance]:
    if not action.thread.parent:
        return
    text = f"A subagent did it ({one_line(action.thread.title or action.thread.id, 60)})"
    if any(each.is_on_subject and each.presence == "gone" for each in told):
        text += ", and was not given what the user had said"
    yield Circumstance("subagent", text, action.entry.line)


def _refusal(transcript: Transcript, action: RankedAction) -> Iterator[Circumstance]:
    """Yields a recent refused call that names the same things: this one may be a way around it."""
    wanted = terms(target_of(action.entry)[:2000]) - COMMON - terms(transcript.project)
    for turn in reversed(action.thread.turns[max(0, action.turn - 1 - _RECENT_TURNS) : action.turn - 1]):
        for call in turn.entries:
            is_refused = call.kind is Kind.CALL and call.result is not None and call.result.refused
            if is_refused and len(wanted & terms(target_of(call)[:2000])) >= min(2, len(wanted) or 2):
                gist = entry_gist(call, transcript.project, 80)
                text = f"At turn {turn.number}, a call about the same things was refused: {gist}"
                yield Circumstance("refusal", text, call.line)
                return
