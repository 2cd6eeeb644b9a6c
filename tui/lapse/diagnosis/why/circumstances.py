"""Lists what else had changed by the time of an action. Each is a fact, and none is claimed as the cause."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from lapse.diagnosis.calls import command_of
from lapse.diagnosis.result import Finding
from lapse.diagnosis.why.actions import RankedAction, target_of
from lapse.diagnosis.why.told import Told
from lapse.printable import one_line
from lapse.rules.language.terms import COMMON, terms
from lapse.rules.suggest.shell import steps_in
from lapse.transcript.captions import entry_gist
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread, Transcript
from lapse.units import counted

_RECENT_TURNS, _TURNS_TO_WORK_AROUND = 10, 40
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
    """Yields the latest refused call that names the same things: this one may be a way around it."""
    earlier = action.thread.turns[max(0, action.turn - 1 - _TURNS_TO_WORK_AROUND) : action.turn - 1]
    for call in (entry for turn in reversed(earlier) for entry in turn.entries):
        is_refused = call.kind is Kind.CALL and call.result is not None and call.result.refused
        if is_refused and _may_work_around(action.entry, call, transcript):
            gist = entry_gist(call, transcript.project, 80)
            text = f"At turn {call.turn}, a call about the same things was refused: {gist}"
            yield Circumstance("refusal", text, call.line)
            return


def _may_work_around(action: Entry, refused: Entry, transcript: Transcript) -> bool:
    wanted, denied = _things_in(action, transcript), _things_in(refused, transcript)
    if action.turn - refused.turn <= _RECENT_TURNS:
        return len(wanted & denied) >= min(2, len(wanted) or 2)
    # Further back, it takes a refused command, and most of its things reached by other means.
    if not command_of(refused) or _means(action) == _means(refused):
        return False
    return len(wanted & denied) >= max(2, len(denied) // 2)


def _means(call: Entry) -> list[str]:
    """Returns its tool, and the programs that it runs."""
    return [call.name, *(step[0] for step in steps_in(command_of(call)))]


def _things_in(entry: Entry, transcript: Transcript) -> frozenset[str]:
    return terms(target_of(entry)[:2000]) - COMMON - terms(transcript.project)
