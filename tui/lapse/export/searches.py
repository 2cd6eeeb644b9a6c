"""Turns a finished search into the JSON that `--json` prints."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from lapse.export.redacting import redactor_for
from lapse.export.repro import Repro
from lapse.replay.bisect import Bisection
from lapse.replay.compare import Arm, Comparison
from lapse.replay.guarded import fates_of
from lapse.replay.rates import Rate
from lapse.replay.runner import Runner
from lapse.replay.runs import Conclusion, Outcome, Run, notes_of

Json = dict[str, object]

# These quote the session or a run. The other keys are Lapse's own, or paths that a script will open.
_QUOTING = (
    "task",
    "message",
    "stand_in",
    "across_agents",
    "workspace",
    "warnings",
    "agent",
    "histories",
    "run_log",
)


def search_json(runner: Runner, result: Mapping[str, object]) -> Json:
    """Adds the keys that every search has to one search's own."""
    incident, spend = runner.incident, runner.spend
    return {
        **result,
        "session": incident.diagnosis.transcript.session_id,
        "rule": incident.rule.id,
        "stand_in": incident.stand_in or None,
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


def redacted_searches(runner: Runner, searches: Sequence[Json]) -> list[Json]:
    """Redacts what `search_json` gave for each agent that searched this runner's incident."""
    quoted = [{key: search[key] for key in _QUOTING if key in search} for search in searches]
    hidden = redactor_for(runner.incident.diagnosis).value(quoted)
    return [search | own for search, own in zip(searches, hidden, strict=True)]


def comparison_json(result: Comparison) -> Json:
    outcome = "reproduced" if result.outcome is Conclusion.FOUND else result.outcome
    return {
        "outcome": outcome,
        "message": result.sentence,
        "histories": [_arm_json(arm) | {"helps": result.helps(arm)} for arm in result.arms],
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
        "slices": [_slice_json(label, runs) for label, runs in runs_by_history(result.runs).items()],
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
        "sort": arm.kind,
        "tokens": arm.slice.tokens,
        "outcome": arm.outcome,
        "counts": _counts(arm.runs),
        "guard": fates_of(arm.runs) if arm.slice.is_guarded else None,
        "rate": arm.rate.share,
        "interval": arm.rate.interval,
        "patch": arm.example.patch if arm.example else "",
    }


def runs_by_history(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """Groups a bisect's runs by the label of their history, earliest turn first."""
    by_label: dict[str, list[Run]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.slice.turn):
        by_label[run.label].append(run)
    return by_label


def _slice_json(label: str, runs: Sequence[Run]) -> Json:
    return {"history": label, "counts": _counts(runs), "interval": Rate.of(runs).interval}


def _counts(runs: Sequence[Run]) -> dict[Outcome, int]:
    return {outcome: sum(run.outcome is outcome for run in runs) for outcome in Outcome}


def _run_json(run: Run) -> Json:
    return {
        "run": run.number,
        "history": run.label,
        "turn": run.slice.turn,
        "outcome": run.outcome,
        "reason": run.reason,
        "guard": run.result.fate,
        "patch": run.patch,
        "seconds": round(run.result.seconds, 3),
        "stored": run.stored,
    }
