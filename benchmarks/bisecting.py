"""Bisect's search beside plain halving, on in-process agents with a planted cause among 200 turns."""

from collections.abc import Callable
from random import Random
from statistics import mean, median
from typing import NamedTuple

from benchmarks.bench import Bench
from lapse.replay.onset import OnsetSearch
from lapse.replay.runs import Outcome

TURNS = range(1, 201)
TRIALS = 300
MOST_RUNS = 150

Breaks = Callable[[int], bool]


class Scenario(NamedTuple):
    name: str
    after: float
    before: float
    compactions: int = 0
    at_a_compaction: bool = False
    jobs: int = 1


class Trial(NamedTuple):
    found: int | None
    runs: int
    confidence: float = 1


SCENARIOS = (
    Scenario("deterministic", 1, 0),
    Scenario("deterministic, at a compaction", 1, 0, compactions=2, at_a_compaction=True),
    Scenario("deterministic, not at a compaction", 1, 0, compactions=2),
    Scenario("70% against 5%", 0.7, 0.05),
    Scenario("70% against 5%, at a compaction", 0.7, 0.05, compactions=2, at_a_compaction=True),
    Scenario("70% against 5%, not at a compaction", 0.7, 0.05, compactions=2),
    Scenario("70% against 5%, 4 jobs", 0.7, 0.05, jobs=4),
    Scenario("90% against 0%", 0.9, 0),
    Scenario("50% against 10%", 0.5, 0.1),
    Scenario("30% everywhere", 0.3, 0.3),
    Scenario("30% everywhere, with compactions", 0.3, 0.3, compactions=2),
    Scenario("never", 0, 0),
)


def run(bench: Bench) -> None:
    print(f"  {TRIALS} seeds each, at most {MOST_RUNS} runs")
    for scenario in SCENARIOS:
        print(f"  {scenario.name}")
        for name, method in (("bisect", _bisect), ("halving", _halve)):
            trials = []
            for seed in range(TRIALS):
                cause, compactions, breaks = _plant(scenario, Random(seed))
                trials.append((cause, method(scenario, compactions, breaks)))
            print(f"    {name}: {_summary(trials)}")


def _plant(scenario: Scenario, random: Random) -> tuple[int | None, list[int], Breaks]:
    cause, *compactions = random.sample(TURNS[1:], 1 + scenario.compactions)
    if scenario.at_a_compaction:
        cause = compactions[0]

    def breaks(turn: int) -> bool:
        return random.random() < (scenario.after if turn >= cause else scenario.before)

    return cause if scenario.after > scenario.before else None, compactions, breaks


def _bisect(scenario: Scenario, compactions: list[int], breaks: Breaks) -> Trial:
    search = OnsetSearch(TURNS, suspects=compactions, deterministic=scenario.after - scenario.before == 1)
    runs = 0
    while probes := search.probes(scenario.jobs)[: MOST_RUNS - runs]:
        search.record([(turn, Outcome.VIOLATED if breaks(turn) else Outcome.CLEAN) for turn in probes])
        runs += len(probes)
    return Trial(search.onset, runs, search.chances[search.onset] if search.onset else 0)


def _halve(scenario: Scenario, compactions: list[int], breaks: Breaks) -> Trial:
    """Takes both ends on trust and believes every run, as `git bisect` does."""
    clean, violated, runs = TURNS[0], TURNS[-1], 0
    while violated - clean > 1:
        middle, runs = (clean + violated) // 2, runs + 1
        clean, violated = (clean, middle) if breaks(middle) else (middle, violated)
    return Trial(violated, runs)


def _summary(trials: list[tuple[int | None, Trial]]) -> str:
    runs = [trial.runs for _, trial in trials]
    found = [(cause, trial) for cause, trial in trials if trial.found]
    exact = sum(trial.found == cause for cause, trial in found)
    parts = [f"exact {exact / len(trials):.1%}", f"found {len(found) / len(trials):.1%}"]
    if exact:
        stated = mean(trial.confidence for _, trial in found)
        parts.append(f"right when found {exact / len(found):.1%} (stated {stated:.1%})")
    return ", ".join([*parts, f"median {median(runs):g} runs, at most {max(runs)}"])
