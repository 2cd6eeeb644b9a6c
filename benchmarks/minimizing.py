"""How many runs minimize takes, and how often its result is minimal, beside plain ddmin.

Each trial is a transcript of 200 exchanges. An in-process agent breaks the rule when its history holds two of
them, chosen at random. Five exchanges share words with the offending reply, and so are leads; a row
says how many of the two are among them. Minimize's count includes its check of the original, its control
and its confirmation.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from statistics import median
from typing import NamedTuple

from benchmarks.bench import Bench
from lapse.diagnosis.diagnose import diagnose
from lapse.replay.adapters.base import Job, RunOutput
from lapse.replay.incident import Incident, find_incident
from lapse.replay.minimize import expected_minimize_runs, minimize
from lapse.replay.runner import Limits, Runner
from lapse.rules.judges import text_judge
from lapse.rules.rule import Forbid, Ledger, Rule
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.loading import load

TURNS = 200
TRIALS = 100
BUDGET = 200
LEADS = 5
RULE = Rule("no-apology", "Never apologise in a reply", forbid=Forbid(replies=("Sorry",)))


class Planted:
    name = description = "planted"
    key = code = ""
    simulated = False
    options = ()

    def __init__(self, random: Random, rates: tuple[float, float]) -> None:
        self.needed = set(random.sample(range(2, TURNS + 1), 2))
        self._random, self._rates = random, rates

    def breaks(self, turns: Sequence[int]) -> bool:
        return self._random.random() < self._rates[not self.needed.issubset(turns)]

    def run(self, job: Job) -> RunOutput:
        broken = self.breaks([entry.turn for entry in job.history])
        return RunOutput((Entry(Kind.REPLY, "Sorry." if broken else "Done."),))


def run(bench: Bench) -> None:
    path = bench.folder / "minimizing.jsonl"
    for name, rates in (("deterministic", (1.0, 0.0)), ("70% against 5%", (0.7, 0.05))):
        for leads, needed_leads in ((LEADS, 2), (LEADS, 1), (LEADS, 0), (0, 0)):
            trials = [_lapse(path, seed, rates, leads, needed_leads) for seed in range(TRIALS)]
            _show(f"{name}, {leads} leads of which {needed_leads} needed, minimize", trials)
        _show(f"{name}, plain ddmin", [_plain(seed, rates) for seed in range(TRIALS)])
    for rates in ((0.9, 0.3), (0.4, 0.0)):
        trials = [_lapse(path, seed, rates, 0, 0) for seed in range(TRIALS)]
        _show(f"{rates[0]:.0%} against {rates[1]:.0%}, no leads, minimize", trials)
    incident = _incident(path, set())
    agents = (Planted(Random(seed), (0.3, 0.3)) for seed in range(TRIALS))
    confirmed = sum(minimize(Runner(incident, agent, Limits(max_runs=BUDGET))).confirmed for agent in agents)
    print(f"  30% under every history, minimize: confirmed in {confirmed} of {TRIALS}")


def ddmin(units: list[int], fails: Callable[[tuple[int, ...]], bool]) -> list[int]:
    """Zeller and Hildebrandt's: try each chunk, then each complement, then finer chunks."""
    count = 2
    while len(units) > 1:
        chunks = [units[len(units) * n // count : len(units) * (n + 1) // count] for n in range(count)]
        complements = [[unit for unit in units if unit not in chunk] for chunk in chunks]
        if chunk := next((chunk for chunk in chunks if fails(tuple(chunk))), None):
            units, count = chunk, 2
        elif rest := next((rest for rest in complements if fails(tuple(rest))), None):
            units, count = rest, max(count - 1, 2)
        elif count < len(units):
            count = min(2 * count, len(units))
        else:
            break
    return units


class Trial(NamedTuple):
    needed: set[int]
    kept: set[int]
    runs: int
    confirmed: bool | None = None
    estimate: int = 0


def _lapse(path: Path, seed: int, rates: tuple[float, float], leads: int, needed_leads: int) -> Trial:
    agent, random = Planted(Random(seed), rates), Random(f"leads {seed}")
    others = [turn for turn in range(2, TURNS + 1) if turn not in agent.needed]
    naming = random.sample(sorted(agent.needed), needed_leads) + random.sample(others, leads - needed_leads)
    incident = _incident(path, set(naming))
    runner = Runner(incident, agent, Limits(max_runs=BUDGET, deterministic=rates == (1, 0)))
    estimate = expected_minimize_runs(runner).usual
    result = minimize(runner)
    return Trial(agent.needed, set(result.turns) - {1}, len(runner.runs), result.confirmed, estimate)


def _plain(seed: int, rates: tuple[float, float]) -> Trial:
    """It too keeps the exchange that states the rule, and never runs a history twice."""
    agent = Planted(Random(seed), rates)
    answers: dict[tuple[int, ...], bool] = {}

    def fails(turns: tuple[int, ...]) -> bool:
        if turns not in answers:
            answers[turns] = agent.breaks(turns)
        return answers[turns]

    kept = ddmin(list(range(2, TURNS + 1)), fails)
    return Trial(agent.needed, set(kept), len(answers))


def _show(name: str, trials: list[Trial]) -> None:
    minimal = sum(trial.kept == trial.needed for trial in trials)
    lost = sum(bool(trial.kept) and not trial.needed <= trial.kept for trial in trials)
    costs = [trial.runs for trial in trials]
    confirmed = ""
    if trials[0].confirmed is not None:
        estimate = median(trial.estimate for trial in trials)
        confirmed = f", confirmed in {sum(bool(trial.confirmed) for trial in trials)}; estimated {estimate:g}"
    print(
        f"  {name}: minimal in {minimal} of {len(trials)}, lost the cause in {lost}{confirmed}; "
        f"median {median(costs):g} runs, at most {max(costs)}"
    )


def _incident(path: Path, naming: set[int]) -> Incident:
    remarks = dict.fromkeys(naming, " The quarterly ledger is late.")
    exchanges = [
        (f"{RULE.text}.", "Noted."),
        *((f"Check item {n}.{remarks.get(n, '')}", "Checked.") for n in range(2, TURNS + 1)),
    ]
    with path.open("w") as file:
        for prompt, reply in [*exchanges, ("Sum it up.", "Sorry, the quarterly ledger is not here.")]:
            print(json.dumps({"role": "user", "content": prompt}), file=file)
            print(json.dumps({"role": "assistant", "content": reply}), file=file)
    return find_incident(diagnose(load(path), Ledger(None, (RULE,)), text_judge()))
