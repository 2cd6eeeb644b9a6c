"""The course of a minimize: check the original, run the passes, choose the control, confirm."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from lapse.errors import LapseError
from lapse.replay.adapters.base import labelled
from lapse.replay.minimize.conversation import (
    History,
    removable_exchanges,
    removable_turns,
    without,
)
from lapse.replay.minimize.passes import PASSES
from lapse.replay.minimize.shrinker import VIOLATIONS_TO_START, OnlyReserveLeft, Shrinker, turns_in
from lapse.replay.rates import Rate, wins_still_needed
from lapse.replay.runner import Halted, Runner
from lapse.replay.runs import Conclusion, Outcome, Run
from lapse.replay.slices import Slice, recorded_history, with_rule
from lapse.units import counted, short_count

_MOST_CONTROLS_TO_TRY = 3
_MOST_CONFIRMING_PAIRS = 25


class Minimized(Struct, frozen=True, eq=False):
    """The result of a minimize."""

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
        if not self.slice:
            return ()
        return turns_in(self.slice.entries)


def minimize(runner: Runner, as_shared: Callable[[Slice], Slice] = lambda history: history) -> Minimized:
    """Shrinks the incident's history, and confirms it against a control.

    `as_shared` gives a history the form in which others will get it, which is the form to confirm.
    """
    search = _Minimizer(runner, as_shared)
    return replace(search.conclude(), interrupted=search.interrupted)


def _original(runner: Runner) -> Slice:
    original = recorded_history(runner.incident, "as recorded")
    if not original.entries:
        raise LapseError(f"no history comes before turn {runner.incident.turn}, so there is none to shrink")
    return original


class _Minimizer:
    def __init__(self, runner: Runner, as_shared: Callable[[Slice], Slice]) -> None:
        self._runner, self._as_shared = runner, as_shared
        self._incident, self._verbs = runner.incident, runner.incident.verbs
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
        if self._runner.deterministic:
            differs = rate.exceeds(control_rate, deterministic=True)
        else:
            differs = not wins_still_needed(runs, control_runs)
        confirmed = differs and not self._halted
        sentence = f"{self._size(history, confirmed)} {self._confirmation(confirmed, rate, control_rate)}"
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
        return True

    def _control(self, history: Slice) -> Slice:
        """Returns the control: this history plus a rule that was lost, or else the nearest clean one."""
        if self._incident.holds_rule or self._incident.stand_in:
            nearest = self._clean_neighbour() or min(
                self._shrinker.clean_histories,
                key=lambda clean: len(set(clean) ^ set(history.entries)),
                default=None,
            )
            if nearest:
                return self._shrinker.slice_of(nearest, "the control")
        return replace(with_rule(history, self._incident), label="the control")

    def _clean_neighbour(self) -> History | None:
        """The best history less one part. The largest goes first, as it leaves the clearest difference."""
        shrinker, best = self._shrinker, self._shrinker.best
        parts = removable_turns(best, shrinker.staying) + removable_exchanges(best, shrinker.staying)
        parts.sort(key=lambda part: -sum(entry.tokens for entry in part))
        neighbours = [without(best, [part]) for part in parts[:_MOST_CONTROLS_TO_TRY]]
        if not self._runner.deterministic:
            neighbours.sort(key=lambda neighbour: not shrinker.is_clean(neighbour))  # Its runs are paid for.
        return next(filter(self._proves_clean, neighbours), None)

    def _proves_clean(self, history: History) -> bool:
        shrinker = self._shrinker
        return self._unless_halted(lambda: not shrinker.reproduces(history) and shrinker.is_clean(history))

    def _confirm(self, history: Slice, control: Slice) -> tuple[list[Run], list[Run]]:
        """Makes fresh runs of the history and of its control, in pairs, and returns those of each."""
        runner, earlier = self._runner, len(self._runner.runs)
        pair = [self._as_shared(history), self._as_shared(control)]

        def fresh(of: Slice) -> list[Run]:
            return [run for run in runner.runs[earlier:] if run.slice is of]

        def run_pairs() -> None:
            left = max(1, min(_MOST_CONFIRMING_PAIRS, runner.runs_left // 2))
            times = min(left, wins_still_needed([], []))
            if runner.deterministic:
                left = times = 1
            while 0 < times <= left:
                runner.sample(pair * times, fresh=True)
                left -= times
                times = wins_still_needed(*map(fresh, pair))

        self._unless_halted(run_pairs)
        return fresh(pair[0]), fresh(pair[1])

    def _explain_original(self) -> Minimized:
        """Returns the result for a recorded history that did not reproduce well enough."""
        runs = self._runner.runs_of(self._original)
        rate, outcome = Rate.of(runs), Conclusion.INCONCLUSIVE
        if self._halted:
            why = f"{self._halted} The recorded history had not yet been shown {self._verbs.to_break}."
        elif not rate.tested:
            why = f"As recorded, there is no evidence: {runs[-1].reason.rstrip('.')}."
        elif rate.violated:
            why = (
                f"As recorded, the agent {self._verbs.breaks} in only {rate.violated} of {len(runs)} runs. "
                f"It takes {VIOLATIONS_TO_START} to tell a reduction from luck."
            )
        else:
            outcome = Conclusion.NOT_REPRODUCED
            why = (
                f"The violation does not reproduce. As recorded, the agent {self._verbs.keeps} "
                f"in {rate.tested} of {len(runs)} runs."
            )
        return Minimized(outcome, labelled(why, self._runner.agent))

    def _size(self, history: Slice, confirmed: bool) -> str:
        def size(of: Slice) -> str:
            tokens = short_count(sum(entry.tokens for entry in of.entries))
            return f"{counted(len(of.entries), 'entry', 'entries')} (~{tokens} tokens)"

        opening = f"The agent still {self._verbs.breaks}" if confirmed else "The search ended"
        sentence = f"{opening} with {size(history)} of {size(self._original)}."
        if self._minimal or self._halted:
            return sentence
        return f"{sentence} More may go with a larger --max-runs."

    def _confirmation(self, confirmed: bool, rate: Rate, control: Rate) -> str:
        if self._halted:
            return f"{self._halted} This is the best so far, and is unconfirmed."
        counts = (
            f"{rate.violated} of {rate.tested} {self._verbs.broke}, "
            f"against {control.violated} of {control.tested} under the control"
        )
        if confirmed:
            return f"Fresh runs confirm it: {counts}."
        return f"It is unconfirmed, as fresh runs do not tell the two apart: {counts}."
