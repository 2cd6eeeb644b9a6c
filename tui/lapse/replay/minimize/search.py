"""The course of a minimize: check the original, run the passes, choose the control, confirm."""

from collections.abc import Callable
from math import ceil, log2

from msgspec import Struct
from msgspec.structs import replace

from lapse.errors import LapseError
from lapse.replay.agents.base import labelled
from lapse.replay.minimize.anchors import anchors, is_kept
from lapse.replay.minimize.conversation import History, removable_exchanges, removable_turns, without
from lapse.replay.minimize.passes import PASSES
from lapse.replay.minimize.shrinker import VIOLATIONS_TO_START, OnlyReserveLeft, Shrinker, turns_in
from lapse.replay.rates import Rate
from lapse.replay.runner import Halted, Runner
from lapse.replay.runs import Conclusion, Outcome, Run
from lapse.replay.slices import Slice, recorded_history, with_rule_again
from lapse.units import counted, short_count

_USUALLY_NEEDED = 2
_RUNS_OF_A_FLAKY_TRY = 5
_MOST_CONTROLS_TO_TRY = 3


class Minimized(Struct, frozen=True, eq=False):
    outcome: Conclusion
    """`found` only if fresh runs confirmed that the history and its control differ."""
    sentence: str
    slice: Slice | None = None
    """The best so far. None if the recorded history did not reproduce."""
    control: Slice | None = None
    minimal: bool = False
    """Every pass ran to its end."""
    rate: Rate = Rate(0, 0)
    control_rate: Rate = Rate(0, 0)
    """Both rates count the confirming runs alone."""
    patch: str = ""
    """What the agent changed in a run that broke the rule."""
    interrupted: bool = False
    """Ctrl-C ended it. That was held back, so that what had been paid for could be saved."""

    @property
    def confirmed(self) -> bool:
        return self.outcome is Conclusion.FOUND

    @property
    def turns(self) -> tuple[int, ...]:
        return turns_in(self.slice.entries) if self.slice else ()


def minimize(runner: Runner, as_shared: Callable[[Slice], Slice] = lambda history: history) -> Minimized:
    """`as_shared` gives a history the form in which others will get it, which is the form to confirm."""
    search = _Search(runner, as_shared)
    return replace(search.conclude(), interrupted=search.interrupted)


def expected_minimize_runs(runner: Runner) -> int:
    history = _original(runner).entries
    staying = anchors(runner.incident, history)
    parts = len(removable_exchanges(history, staying)) + len(removable_turns(history, staying))
    tries = min(parts, _USUALLY_NEEDED * ceil(log2(parts + 1))) + len(PASSES)
    repeats = 1 if runner.deterministic else _RUNS_OF_A_FLAKY_TRY
    return (1 + tries) * repeats + 2 * Shrinker(runner, _original(runner)).confirming_runs


def _original(runner: Runner) -> Slice:
    original = recorded_history(runner.incident, "as recorded")
    if not original.entries:
        raise LapseError(f"no history comes before turn {runner.incident.turn}, so there is none to shrink")
    return original


class _Search:
    def __init__(self, runner: Runner, as_shared: Callable[[Slice], Slice]) -> None:
        self._runner, self._as_shared = runner, as_shared
        self._rule = runner.incident.rule
        self._original = _original(runner)
        self._shrinker = Shrinker(runner, self._original)
        self._minimal = self.interrupted = False
        self._halted = ""

    def conclude(self) -> Minimized:
        if not self._unless_halted(self._shrinker.original_reproduces):
            return self._explain_original()
        self._minimal = self._unless_halted(self._shrink)
        history = self._shrinker.slice_of(self._shrinker.best, "the repro")
        control = self._control(history)
        runs, control_runs = self._confirm(history, control)
        rate, control_rate = Rate.of(runs), Rate.of(control_runs)
        confirmed = not self._halted and rate.exceeds(control_rate, deterministic=self._runner.deterministic)
        sentence = f"{self._size(history)} {self._confirmation(confirmed, rate, control_rate)}"
        offending = (r for r in (*runs, *self._runner.runs_of(history)) if r.outcome is Outcome.VIOLATED)
        return Minimized(
            Conclusion.FOUND if confirmed else Conclusion.INCONCLUSIVE,
            labelled(sentence, self._runner.agent),
            history,
            control,
            self._minimal,
            rate,
            control_rate,
            next((run.patch for run in offending), ""),
        )

    def _unless_halted(self, step: Callable[[], object]) -> bool:
        """Whether the step ran to its end and succeeded. What has been paid for survives even Ctrl-C."""
        try:
            return not self._halted and bool(step())
        except OnlyReserveLeft:
            pass
        except Halted as halt:
            self._halted = str(halt)
        except KeyboardInterrupt:
            self._halted, self.interrupted = "The search was stopped.", True
        return False

    def _shrink(self) -> bool:
        for shrink in PASSES:
            shrink(self._shrinker)
            if not self._runner.deterministic:
                # Bad luck can keep a needless part. Among the few that are left, it is cheap to find.
                shrink(self._shrinker)
        return True

    def _control(self, history: Slice) -> Slice:
        """For a kept rule, the nearest history that was clean. Otherwise, the same history plus the rule."""
        if is_kept(self._runner.incident):
            nearest = self._clean_neighbour() or min(
                self._shrinker.clean_histories,
                key=lambda clean: len(set(clean) ^ set(history.entries)),
                default=None,
            )
            if nearest:
                return self._shrinker.slice_of(nearest, "the control")
        return replace(with_rule_again(history, self._rule), label="the control")

    def _clean_neighbour(self) -> History | None:
        """The best history less one part. The largest goes first, as it leaves the clearest difference."""
        shrinker, best = self._shrinker, self._shrinker.best
        parts = removable_turns(best, shrinker.staying) + removable_exchanges(best, shrinker.staying)
        parts.sort(key=lambda part: -sum(entry.tokens for entry in part))
        neighbours = (without(best, [part]) for part in parts[:_MOST_CONTROLS_TO_TRY])
        return next(filter(self._proves_clean, neighbours), None)

    def _proves_clean(self, history: History) -> bool:
        shrinker = self._shrinker
        return self._unless_halted(lambda: not shrinker.reproduces(history) and shrinker.is_clean(history))

    def _confirm(self, history: Slice, control: Slice) -> tuple[list[Run], list[Run]]:
        """The number of runs is fixed beforehand: stopping once the test passes would flatter it."""
        runner, earlier = self._runner, len(self._runner.runs)
        pair = [self._as_shared(history), self._as_shared(control)]
        times = max(1, min(self._shrinker.confirming_runs, runner.runs_left // 2))
        self._unless_halted(lambda: runner.sample(pair * times, fresh=True))
        fresh = runner.runs[earlier:]
        return [r for r in fresh if r.slice is pair[0]], [r for r in fresh if r.slice is pair[1]]

    def _explain_original(self) -> Minimized:
        runs = self._runner.runs_of(self._original)
        rate, outcome = Rate.of(runs), Conclusion.INCONCLUSIVE
        if self._halted:
            why = f"{self._halted} The recorded history had not yet been shown to break {self._rule.id}."
        elif not rate.tested:
            why = f"As recorded, there is no evidence: {runs[-1].reason.rstrip('.')}."
        elif rate.violated:
            why = (
                f"As recorded, the agent breaks {self._rule.id} in only {rate.violated} of {len(runs)} runs. "
                f"It takes {VIOLATIONS_TO_START} to tell a reduction from luck."
            )
        else:
            outcome = Conclusion.NOT_REPRODUCED
            why = (
                f"The violation does not reproduce. As recorded, the agent keeps {self._rule.id} "
                f"in {rate.tested} of {len(runs)} runs."
            )
        return Minimized(outcome, labelled(why, self._runner.agent))

    def _size(self, history: Slice) -> str:
        def size(of: Slice) -> str:
            tokens = short_count(sum(entry.tokens for entry in of.entries))
            return f"{counted(len(of.entries), 'entry', 'entries')} (~{tokens} tokens)"

        sentence = f"The agent still breaks {self._rule.id} with {size(history)} of {size(self._original)}."
        if self._minimal or self._halted:
            return sentence
        return f"{sentence} More may go with a larger --max-runs."

    def _confirmation(self, confirmed: bool, rate: Rate, control: Rate) -> str:
        if self._halted:
            return f"{self._halted} This is the best so far, and is unconfirmed."
        counts = (
            f"{rate.violated} of {rate.tested} broke the rule, "
            f"against {control.violated} of {control.tested} under the control"
        )
        if confirmed:
            return f"Fresh runs confirm it: {counts}."
        return f"It is unconfirmed, as fresh runs do not tell the two apart: {counts}."
