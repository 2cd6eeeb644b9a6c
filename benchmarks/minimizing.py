"""How many runs minimize takes, and how often its result is minimal, beside plain ddmin.

Each trial is a transcript of 200 exchanges. An in-process agent breaks the rule when its history holds two of
them, chosen at random. Minimize's count includes its check of the original, its control and its confirmation.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from statistics import median

from benchmarks.bench import Bench
from lapse.diagnosis.diagnose import diagnose
from lapse.replay.agents.base import Answer, Job
from lapse.replay.incident import Incident, find_incident
from lapse.replay.minimize import minimize
from lapse.replay.runner import Limits, Runner
from lapse.rules.judges import text_judge
from lapse.rules.rule import Forbid, Ledger, Rule
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.loading import load

TURNS = 200
TRIALS = 100
BUDGET = 200
RULE = Rule("no-apology", "Never apologise in a reply", forbid=Forbid(replies=("Sorry",)))


class Planted:
    name = description = "planted"
    key = ""
    simulated = False
    options = ()

    def __init__(self, random: Random, rates: tuple[float, float]) -> None:
        self.needed = set(random.sample(range(2, TURNS + 1), 2))
        self._random, self._rates = random, rates

    def breaks(self, turns: Sequence[int]) -> bool:
        return self._random.random() < self._rates[not self.needed.issubset(turns)]

    def run(self, job: Job) -> Answer:
        broken = self.breaks([entry.turn for entry in job.history])
        return Answer((Entry(Kind.REPLY, "Sorry." if broken else "Done."),))


def run(bench: Bench) -> None:
    incident = _incident(bench.folder / "minimizing.jsonl")
    for name, rates in (("deterministic", (1.0, 0.0)), ("70% against 5%", (0.7, 0.05))):
        _show(f"{name}, minimize", [_lapse(incident, seed, rates) for seed in range(TRIALS)])
        _show(f"{name}, plain ddmin", [_plain(seed, rates) for seed in range(TRIALS)])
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


Trial = tuple[set[int], set[int], int, bool | None]
"""The turns that are needed, those that were kept, the runs, and whether the result was confirmed."""


def _lapse(incident: Incident, seed: int, rates: tuple[float, float]) -> Trial:
    agent = Planted(Random(seed), rates)
    runner = Runner(incident, agent, Limits(max_runs=BUDGET, deterministic=rates == (1, 0)))
    result = minimize(runner)
    return agent.needed, set(result.turns) - {1}, len(runner.runs), result.confirmed


def _plain(seed: int, rates: tuple[float, float]) -> Trial:
    """It too keeps the exchange that states the rule, and never runs a history twice."""
    agent = Planted(Random(seed), rates)
    answers: dict[tuple[int, ...], bool] = {}

    def fails(turns: tuple[int, ...]) -> bool:
        if turns not in answers:
            answers[turns] = agent.breaks(turns)
        return answers[turns]

    kept = ddmin(list(range(2, TURNS + 1)), fails)
    return agent.needed, set(kept), len(answers), None


def _show(name: str, trials: list[Trial]) -> None:
    minimal = sum(kept == needed for needed, kept, _, _ in trials)
    lost = sum(bool(kept) and not needed <= kept for needed, kept, _, _ in trials)
    costs, verdicts = [runs for _, _, runs, _ in trials], [v for *_, v in trials if v is not None]
    confirmed = f", confirmed in {sum(verdicts)}" if verdicts else ""
    print(
        f"  {name}: minimal in {minimal} of {len(trials)}, lost the cause in {lost}{confirmed}; "
        f"median {median(costs):g} runs, at most {max(costs)}"
    )


def _incident(path: Path) -> Incident:
    exchanges = [
        (f"{RULE.text}.", "Noted."),
        *((f"Check item {n}.", "Checked.") for n in range(2, TURNS + 1)),
    ]
    with path.open("w") as file:
        for prompt, reply in [*exchanges, ("Sum it up.", "Sorry, I cannot.")]:
            print(json.dumps({"role": "user", "content": prompt}), file=file)
            print(json.dumps({"role": "assistant", "content": reply}), file=file)
    return find_incident(diagnose(load(path), Ledger(None, (RULE,)), text_judge()))
