"""Compare: runs the task under the full history and under the compacted one."""

from msgspec import Struct
from msgspec.structs import replace

from lapse.replay.agents.base import labelled
from lapse.replay.incident import Incident
from lapse.replay.runner import Halted, Runner
from lapse.replay.runs import Outcome, Run, majority
from lapse.replay.slices import Slice, full_history, recorded_history, slice_at
from lapse.transcript.model import Loss

_REPEATS = 3


class Arm(Struct, frozen=True, eq=False):
    """One history, and the runs that were made under it."""

    slice: Slice
    runs: tuple[Run, ...]

    @property
    def outcome(self) -> Outcome:
        return majority(self.runs)

    @property
    def example(self) -> Run | None:
        """A run that stands for the rest."""
        typical = [run for run in self.runs if run.outcome is self.outcome] or self.runs
        return typical[0] if typical else None

    def count(self, outcome: Outcome) -> int:
        return sum(run.outcome is outcome for run in self.runs)


class Comparison(Struct, frozen=True, eq=False):
    arms: tuple[Arm, ...]
    """The history as it was recorded comes last."""
    sentence: str
    runs: tuple[Run, ...]
    simulated: bool

    @property
    def reproduced(self) -> bool:
        return any(arm.count(Outcome.VIOLATED) for arm in self.arms)

    @property
    def conclusive(self) -> bool:
        return all(arm.outcome.is_evidence for arm in self.arms)


def compare(runner: Runner) -> Comparison:
    histories = _histories(runner.incident)
    halted = ""
    try:
        runner.top_up(histories, _repeats(runner))
    except Halted as halt:
        halted = f"{halt} "
    arms = tuple(Arm(history, tuple(runner.runs_of(history))) for history in histories)
    sentence = labelled(halted + _sentence(runner.incident, arms), runner.agent)
    return Comparison(arms, sentence, runner.runs, runner.agent.simulated)


def expected_compare_runs(runner: Runner) -> int:
    return len(_histories(runner.incident)) * _repeats(runner)


def _repeats(runner: Runner) -> int:
    return 1 if runner.deterministic else _REPEATS


def _histories(incident: Incident) -> list[Slice]:
    """With no compaction to undo, the other history is the early one in which the rule was just stated."""
    if any(compaction.kind is not Loss.REWIND for compaction in incident.compactions):
        return [full_history(incident, "full history"), recorded_history(incident, "compacted history")]
    early, recorded = slice_at(incident, incident.stated_at), recorded_history(incident, "recorded history")
    if early.entries == recorded.entries:
        return [recorded]
    return [replace(early, label=f"history up to turn {early.turn}"), recorded]


def _sentence(incident: Incident, arms: tuple[Arm, ...]) -> str:
    clauses = [f"under the {arm.slice.label} {_clause(arm, incident.rule.id)}" for arm in arms]
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _clause(arm: Arm, rule: str) -> str:
    violated, clean = arm.count(Outcome.VIOLATED), arm.count(Outcome.CLEAN)
    if arm.example is None:
        return "no run was made"
    if not violated + clean:
        return f"there is no evidence ({arm.example.reason})"
    verb, times = ("breaks", violated) if violated else ("keeps", clean)
    return f"the agent {verb} {rule}" + (f" in {times} of {len(arm.runs)} runs" if len(arm.runs) > 1 else "")
