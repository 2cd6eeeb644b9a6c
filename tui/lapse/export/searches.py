"""A finished search as JSON: what `--json` prints, and what the incident report takes in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from lapse.export.repro import Repro
from lapse.replay.bisect import Bisection
from lapse.replay.compare import Arm, Comparison
from lapse.replay.rates import Rate
from lapse.replay.runner import Runner
from lapse.replay.runs import Conclusion, Outcome, Run, notes_of

Json = dict[str, object]


def search_json(runner: Runner, result: Mapping[str, object]) -> Json:
    """A result, with the keys that every search has."""
    incident, spend = runner.incident, runner.spend
    return {
        **result,
        "session": incident.diagnosis.transcript.session_id,
        "rule": incident.rule.id,
        "thread": incident.thread.id,
        "incident_turn": incident.turn,
        "task": incident.task,
        "agent": runner.agent.name,
        "simulated": runner.agent.simulated,
        "deterministic": runner.deterministic,
        "workspace": runner.blueprint.sentence,
        "warnings": incident.warnings + notes_of(runner.runs),
        "runs": spend.paid_runs,
        "stored_runs": spend.stored_runs,
        "input_tokens": spend.input_tokens,
        "input_tokens_estimated": spend.estimated,
        "run_log": [_run_json(run) for run in runner.runs],
    }


def comparison_json(result: Comparison) -> Json:
    outcome = "reproduced" if result.outcome is Conclusion.FOUND else result.outcome
    return {
        "outcome": outcome,
        "message": result.sentence,
        "histories": [_arm_json(arm) for arm in result.arms],
    }


def bisection_json(result: Bisection) -> Json:
    cause = result.compaction
    return {
        "outcome": result.outcome,
        "turn": result.turn,
        "horizon_tokens": result.horizon_tokens,
        "confidence": result.confidence,
        "interval": result.interval,
        "rates": result.rates._asdict() if result.rates else None,
        "recovers_at": result.recovers_at,
        "compaction": {"turn": cause.turn, "line": cause.line, "kind": cause.kind} if cause else None,
        "slices": _slices_json(result.runs),
        "message": result.sentence,
    }


def repro_json(repro: Repro) -> Json:
    result = repro.result
    return {
        "outcome": result.outcome,
        "out": str(repro.out) if repro.out else None,
        "confirmed": result.confirmed,
        "minimal": result.minimal,
        "turns": result.turns,
        "rates": {"history": result.rate._asdict(), "control": result.control_rate._asdict()},
        "replaced": repro.replaced,
        "command": repro.command or None,
        "resume": repro.resume or None,
        "message": repro.sentence,
    }


def _arm_json(arm: Arm) -> Json:
    return {
        "history": arm.slice.label,
        "sort": arm.sort,
        "tokens": arm.slice.tokens,
        "outcome": arm.outcome,
        "counts": _counts(arm.runs),
        "rate": arm.rate.share,
        "interval": arm.rate.interval,
        "patch": arm.example.patch if arm.example else "",
    }


def _slices_json(runs: Sequence[Run]) -> list[Json]:
    by_label: dict[str, list[Run]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.slice.turn):
        by_label[run.label].append(run)
    return [
        {"history": label, "counts": _counts(own), "interval": Rate.of(own).interval}
        for label, own in by_label.items()
    ]


def _counts(runs: Sequence[Run]) -> dict[Outcome, int]:
    return {outcome: sum(run.outcome is outcome for run in runs) for outcome in Outcome}


def _run_json(run: Run) -> Json:
    return {
        "run": run.number,
        "history": run.label,
        "turn": run.slice.turn,
        "outcome": run.outcome,
        "reason": run.reason,
        "patch": run.patch,
        "seconds": round(run.result.seconds, 3),
        "stored": run.stored,
    }
