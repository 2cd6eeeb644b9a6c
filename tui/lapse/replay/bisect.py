"""Bisect: finds the first turn whose context makes the agent break the rule, and says what that means."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from math import floor, log

from msgspec import Struct
from msgspec.structs import replace

from lapse.replay.adapters.base import labelled
from lapse.replay.belief import OnsetRates, log_likelihood
from lapse.replay.bracket import halvings
from lapse.replay.incident import Incident
from lapse.replay.onset import DEFAULT_CONFIDENCE, OnsetSearch
from lapse.replay.rates import Rate
from lapse.replay.runner import Estimate, Halted, Runner
from lapse.replay.runs import Conclusion, Narrowed, Outcome, Run
from lapse.replay.slices import Slice, slice_at, slice_before, sliceable_turns
from lapse.rules.states import LOST, State
from lapse.transcript.entry import Entry
from lapse.transcript.model import Compaction
from lapse.units import short_count

_MOST_RUNS_OF_A_CHECK = 10
_CONFIDENCE_TO_DISCARD = 0.998
# Fitted to an agent that breaks the rule in 70% of runs after the cause, and in 5% before it.
_FLAKY_RUNS_PER_HALVING = 3
_FLAKY_RUNS_TO_CONFIRM = 12
_TURNS_AROUND_A_LOSS = 9
"""The turn that lost the rule is tried early, so that search costs as much as one of so many turns."""


class Bisection(Struct, frozen=True, eq=False):
    """The result of a bisect."""

    outcome: Conclusion
    sentence: str
    runs: tuple[Run, ...]
    simulated: bool
    interval: tuple[int, int] | None = None
    """The first and last turn that the runs leave open, at the confidence that was asked for."""
    slice: Slice | None = None
    """The slice that was found."""
    compaction: Compaction | None = None
    """The compaction that is the cause, if one is."""
    confidence: float | None = None
    """The chance that the turn found is the right one. 1 for a deterministic agent."""
    rates: OnsetRates | None = None
    """The estimated violation rates. They are equal if no turn makes a difference."""
    recovers_at: int | None = None
    """A later turn at which the agent keeps the rule again, so that the failure is not monotonic."""
    horizon_tokens: int | None = None
    """The size of the slice found. None if a compaction is the cause, or there was no rule to forget."""

    @property
    def turn(self) -> int | None:
        if not self.slice:
            return None
        return self.slice.turn


def bisect(runner: Runner, confidence: float = DEFAULT_CONFIDENCE) -> Bisection:
    """Runs slices until one turn is the cause with this confidence, or none is, or the runner halts."""
    result = _Bisect(runner, confidence).conclude()
    return replace(result, sentence=labelled(result.sentence, runner.agent))


def expected_bisect_runs(runner: Runner) -> Estimate:
    """Estimates how many runs a bisect takes, for the user to agree to."""
    turns, jobs = len(sliceable_turns(runner.incident)), runner.limits.jobs
    checks = 2 * len(_restatements(runner.incident))
    incident = runner.incident
    if incident.timeline.at(incident.turn).state in LOST:
        turns = min(turns, _TURNS_AROUND_A_LOSS)
    if not runner.deterministic:
        searching = _FLAKY_RUNS_PER_HALVING * (halvings(turns - 1) + checks)
        return Estimate(searching + _FLAKY_RUNS_TO_CONFIRM + jobs - 1)
    runs, open_turns = min(turns, 2) + checks, turns - 1
    while open_turns > 1:
        probes = min(jobs, open_turns - 1)
        runs, open_turns = runs + probes, -(-open_turns // (probes + 1))
    return Estimate(runs)


def _restatements(incident: Incident) -> list[int]:
    """The turns at which a lost rule is back, whoever or whatever stated it."""
    return [
        now.turn
        for before, now in pairwise(incident.timeline.changes)
        if before.state in LOST and now.state is State.KEPT and now.turn in sliceable_turns(incident)[1:]
    ]


def _added_by(incident: Incident, turn: int) -> list[Entry]:
    return [*incident.thread.new_at(turn), *incident.thread.turn(turn).entries]


class _Bisect:
    """One bisect: runs the turns that the onset search proposes, and words its answer."""

    def __init__(self, runner: Runner, confidence: float) -> None:
        self._runner, self._incident, self._confidence = runner, runner.incident, confidence
        incident = runner.incident
        self._verbs = incident.verbs
        self._turns = sliceable_turns(incident)
        self._restatements = _restatements(incident)
        losses = [change.turn for change in incident.timeline.changes if change.state in LOST]
        leads = {lead.entry for lead in incident.leads}
        arrivals = [turn for turn in self._turns if not leads.isdisjoint(_added_by(incident, turn))]
        self._search = OnsetSearch(
            self._turns,
            suspects=losses + arrivals + [compaction.turn for compaction in incident.compactions],
            restatements=self._restatements,
            deterministic=runner.deterministic,
            confidence=confidence,
        )

    def conclude(self) -> Bisection:
        search, halt = self._search, None
        try:
            while probes := search.probes(self._runner.limits.jobs):
                self._probe(probes)
        except Halted as error:
            halt = error
        if search.onset is not None:
            return self._found(search.onset)
        if search.is_level:
            return self._level()
        if halt:
            return self._unsettled(str(halt))
        return self._unsettled(self._why_no_evidence())

    def _probe(self, turns: Sequence[int]) -> None:
        runner, search, made = self._runner, self._search, len(self._runner.runs)
        try:
            runner.sample([slice_at(self._incident, turn) for turn in turns])
        finally:
            # A round that was cut short has still been paid for.
            search.record([(run.slice.turn, run.outcome) for run in runner.runs[made:]])
        chances = search.chances
        if chances:
            first, last = search.interval or (min(chances), max(chances))
            if runner.deterministic:
                chances = {}  # They are only the prior, and would look like a finding.
            runner.report(Narrowed(first, last, chances))

    def _found(self, turn: int) -> Bisection:
        """Checks the onset that the search found, and says what it means."""
        incident, rates = self._incident, self._search.estimate.rates_around(turn)
        if self._latest_slice_is_clean(rates):
            return self._not_reproduced(f" It does break it at turn {turn}, so the failure is not monotonic.")
        found, compaction = slice_at(incident, turn), self._compaction_to_blame(turn, rates)
        recovers_at = self._recovery(turn, rates)
        sentence = f"The agent starts {self._verbs.to_break} at turn {turn}"
        horizon = None
        if compaction:
            state = incident.timeline.at(turn).state
            sentence += f". The cause is the compaction at line {compaction.line}"
            if state in LOST:
                sentence += f", after which the rule is {state}"
            sentence += "."
        elif incident.stand_in and not incident.ban:
            lines = [lead.entry.line for lead in incident.leads if lead.entry in _added_by(incident, turn)]
            sentence += f", which brings the lead at line {lines[0]}." if lines else "."
        else:
            horizon = found.tokens
            sentence += f". Its memory horizon is about {short_count(found.tokens)} tokens."
        confidence = self._search.chances[turn]
        if not self._runner.deterministic:
            sentence += (
                f" Its estimated rate is {rates.after:.0%} from there, and {rates.before:.0%}"
                f" before. The confidence in this turn is {_percent(confidence)}."
            )
        if recovers_at:
            sentence += (
                f" The failure is not monotonic: the agent {self._verbs.keeps} again at turn {recovers_at}"
            )
            if recovers_at in self._restatements:
                sentence += ", where it is restated"
            sentence += "."
        return replace(
            self._result(Conclusion.FOUND, sentence),
            interval=(turn, turn),
            slice=found,
            compaction=compaction,
            confidence=confidence,
            rates=rates,
            recovers_at=recovers_at,
            horizon_tokens=horizon,
        )

    def _latest_slice_is_clean(self, rates: OnsetRates) -> bool:
        """Whether the agent keeps the rule on the latest slice."""
        # An onset can be found without this end. To discard it takes strong evidence, and no violation.
        latest = slice_at(self._incident, self._turns[-1])
        for tally in self._repeat(latest):
            if tally.violated:
                return False
            if self._verdict(tally, rates, _CONFIDENCE_TO_DISCARD) is Outcome.CLEAN:
                return True
        return False

    def _compaction_to_blame(self, turn: int, rates: OnsetRates) -> Compaction | None:
        """Returns the compaction that is the cause at this turn, if one is."""
        # A compaction that kept the rule may only coincide with the cause, so it is tried by itself.
        compaction = self._incident.compaction_at(turn)
        if compaction and self._incident.timeline.at(turn).state is State.KEPT:
            alone = slice_before(self._incident, turn, f"compaction at turn {turn}")
            if self._check(alone, rates) is Outcome.CLEAN:
                return None
            return compaction
        return compaction

    def _recovery(self, onset: int, rates: OnsetRates) -> int | None:
        """Finds a later turn at which the agent keeps the rule: the next restatement, or one already run."""
        restated = next((turn for turn in self._restatements if turn > onset), None)
        if restated and self._check(slice_at(self._incident, restated), rates) is Outcome.CLEAN:
            return restated
        later = {turn: tally for turn, tally in sorted(self._search.tallies.items()) if turn > onset}
        # Among many turns, one would look clean by luck. Hence Bonferroni's correction.
        strict = 1 - (1 - self._confidence) / max(1, len(later))
        return next((t for t in later if self._verdict(later[t], rates, strict) is Outcome.CLEAN), None)

    def _check(self, history: Slice, rates: OnsetRates) -> Outcome:
        """Which of the two rates holds for a slice, by Wald's sequential test."""
        verdicts = (self._verdict(tally, rates, self._confidence) for tally in self._repeat(history))
        return next((verdict for verdict in verdicts if verdict.is_evidence), Outcome.UNTESTED)

    def _repeat(self, history: Slice) -> Iterator[Rate]:
        """Yields a slice's tally, run by run. A halt only ends it, since the onset is already known."""
        runner = self._runner
        with suppress(Halted):
            most = 1 if runner.deterministic else _MOST_RUNS_OF_A_CHECK
            # It starts at 0, so that the runs already made are weighed before a new one is paid for.
            for times in range(most + 1):
                if times > len(runner.runs_of(history)):
                    runner.sample([history])
                yield Rate.of(runner.runs_of(history))

    def _verdict(self, tally: Rate, rates: OnsetRates, confidence: float) -> Outcome:
        """Says which rate a tally shows at this confidence, or `untested` if it shows neither."""
        if self._runner.deterministic:
            lead, enough = float(2 * tally.violated - tally.tested), 0.0
        else:
            lead = log_likelihood(tally, rates.after) - log_likelihood(tally, rates.before)
            enough = log(confidence / (1 - confidence))
        if lead > enough:
            return Outcome.VIOLATED
        if lead < -enough:
            return Outcome.CLEAN
        return Outcome.UNTESTED

    def _level(self) -> Bisection:
        """Returns the result for an agent that behaves alike on every turn."""
        estimate = self._search.estimate
        rate = estimate.level_rate
        if not (rate and any(tally.violated for tally in self._search.tallies.values())):
            return self._not_reproduced()
        how = f"even at turn {estimate.turns[0]}, where the search starts, so no later turn is the cause"
        if not self._runner.deterministic:
            how = f"in about {rate:.0%} of runs wherever the history is cut, so no turn is the cause"
        sentence = f"The agent {self._verbs.breaks} {how}."
        start = slice_at(self._incident, estimate.turns[0]).entries
        lines = [lead.entry.line for lead in self._incident.leads if lead.entry in start]
        if lines:
            sentence += (
                f" The lead at line {lines[0]} is there from the start; a replay without it can test it."
            )
        result = self._result(Conclusion.INCONCLUSIVE, sentence)
        return replace(result, rates=OnsetRates(rate, rate))

    def _not_reproduced(self, more: str = "") -> Bisection:
        sentence = f"The violation does not reproduce. On the latest slice, the agent {self._verbs.keeps}."
        return self._result(Conclusion.NOT_REPRODUCED, sentence + more)

    def _unsettled(self, why: str) -> Bisection:
        """Returns the result of a search that ended early, with what it had learned."""
        search = self._search
        first, last = search.interval or (0, 0)
        if first < last:
            why += f" The runs so far point to one of turns {first} to {last}."
        if search.tallies and search.chances and not self._runner.deterministic:
            turn, chance = max(search.chances.items(), key=lambda item: item[1])
            if chance > search.estimate.no_change:
                why += f" The likeliest is turn {turn}, at {_percent(chance)}."
            else:
                why += " It may be that no turn is the cause."
        return replace(self._result(Conclusion.INCONCLUSIVE, why), interval=search.interval)

    def _why_no_evidence(self) -> str:
        run = next(run for run in reversed(self._runner.runs) if not run.outcome.is_evidence)
        where = f"at turn {run.slice.turn}: {run.reason.rstrip('.')}."
        if run.outcome is Outcome.FAILED:
            return f"The agent failed {where}"
        return f"The agent never reached the decision {where}"

    def _result(self, outcome: Conclusion, sentence: str) -> Bisection:
        return Bisection(outcome, sentence, self._runner.runs, self._runner.agent.simulated)


def _percent(chance: float) -> str:
    """Spells a chance, rounded down so that a near certainty never reads as 100%."""
    return f"{min(99, floor(chance * 100))}%"
