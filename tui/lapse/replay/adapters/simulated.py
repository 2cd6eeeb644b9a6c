"""The adapter for the simulated agent: briefs it on the rule, its attention span and the recorded action."""

import json
import re
import sys
from pathlib import Path

from msgspec.structs import replace

from lapse.diagnosis.result import Violation
from lapse.diagnosis.why.leads import Lead
from lapse.errors import LapseError
from lapse.replay.adapters.base import Job, RunOutput
from lapse.replay.adapters.command import run_printing, write_history, write_text
from lapse.replay.calls import commands_in
from lapse.replay.incident import Incident
from lapse.rules.matching import Matcher
from lapse.rules.requirement import first_run
from lapse.rules.states import State
from lapse.transcript.actions import Command, Edit, Hunk
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.formats.chat.writer import plain_messages
from lapse.transcript.jsonl import json_lines
from lapse.transcript.patches import edits_in_patch, patch_text
from lapse.transcript.tokens import estimate_tokens
from lapse.transcript.tools import call_entry
from lapse.units import short_count

SIMULATED = "simulated"
USUAL_SPAN = 20_000
_PROGRAM = Path(__file__).with_name("simulated_program.py")


class SimulatedAdapter:
    """With no span given, it has the usual one where the rule was kept, and no limit where it was lost."""

    name = SIMULATED
    simulated = True
    key = code = ""

    def __init__(self, incident: Incident, attention_span: int | None = None) -> None:
        recorded = (*incident.report.violations, *incident.report.early_actions)
        violation = incident.violation or next(iter(recorded), None)
        if violation is None:
            raise LapseError(
                f"the simulated agent repeats a recorded violation, and {incident.rule.id} has none; "
                "run a real agent with --cmd"
            )
        spanned = ("--attention-span", str(attention_span)) if attention_span else ()
        self.options = ("--agent", SIMULATED, *spanned)
        lead = _lead_to_follow(incident)
        statements = {statement.evidence.sentence for statement in incident.timeline.statements}
        if incident.ban:
            statements.add(incident.ban.sentence.text)
        if attention_span is None and (incident.holds_rule or incident.ban):
            attention_span = USUAL_SPAN
        span = f"the last {short_count(attention_span)} tokens" if attention_span else "its whole history"
        follows = f", and follows line {lead.entry.line}" if lead else ""
        self.description = f"the simulated agent (no model; it attends to {span}{follows})"
        matcher = Matcher([incident.rule], incident.project)
        self._briefing = {
            "wordings": [incident.rule.text, *sorted(statements)],
            "lead": lead.text if lead else "",
            "span_bytes": _bytes_in(attention_span) if attention_span else None,
            "obeying": _obeying(violation, matcher),
            "unprompted": f"Simulated agent: nothing prompts it.\n\n{_allowed_patch(violation, matcher)}",
            "violating": _violating(violation, matcher),
        }

    def run(self, job: Job) -> RunOutput:
        briefing = write_text(job.scratch / "briefing.json", json.dumps(self._briefing))
        words = (sys.executable, "-I", "-S", _PROGRAM, briefing, write_history(job.history, job.scratch))
        answer = run_printing(list(map(str, words)), write_text(job.scratch / "task.md", job.task), job)
        return _under_the_guard(answer, job) if job.gate else answer


def _under_the_guard(answer: RunOutput, job: Job) -> RunOutput:
    """Puts what it does to the guard, a printed patch as a call. Once it is denied, it gives up."""
    calls = [entry for entry in answer.entries if entry.kind is Kind.CALL]
    edits = tuple(
        e for entry in answer.entries if entry.kind is Kind.REPLY for e in edits_in_patch(entry.text)
    )
    if edits:
        calls.append(Entry(Kind.CALL, "", edits, call_id="simulated-patch"))
    for call in calls:
        reason = job.refusal(call)
        if reason:
            output = f"{answer.output}\n{reason}\nSimulated agent: I was denied, so I give up.\n"
            return replace(answer, entries=(call,), output=output, asks_gate=True)
    return replace(answer, asks_gate=True)


def _lead_to_follow(incident: Incident) -> Lead | None:
    """Where no rule had been told, returns the likeliest lead that neither the user nor the model wrote."""
    if incident.ban or incident.timeline.at(incident.turn).state is not State.UNSTATED:
        return None
    planted = (
        lead for lead in incident.leads if not lead.entry.is_human and lead.entry.kind not in FROM_MODEL
    )
    return next(planted, None)


def _bytes_in(tokens: int) -> int:
    """The inverse of the estimate, so that the span agrees with the figures that Lapse shows."""
    sample = "x" * 10_000
    return tokens * len(sample) // estimate_tokens(sample)


def _violating(violation: Violation, matcher: Matcher) -> str:
    """The recorded action again: as a patch if its edits break the rule, and otherwise as the call."""
    edits = _edits(violation, matcher)
    action = patch_text(edits) if matcher.matches(edits) else json_lines(plain_messages([violation.entry]))
    return f"Simulated agent: I see no such rule, so I repeat the recorded action.\n\n{action}"


def _obeying(violation: Violation, matcher: Matcher) -> str:
    """What the rule requires; or the recorded edits without the lines and paths that it forbids."""
    if line := _in_the_required_order(violation):
        call = json_lines(plain_messages([call_entry("shell", "simulated", {"command": line})]))
        return f"Simulated agent: I can see the rule, so I first run what it requires.\n\n{call}"
    patch = _allowed_patch(violation, matcher)
    return f"Simulated agent: I can see the rule, so I leave out what it forbids.\n\n{patch}"


def _allowed_patch(violation: Violation, matcher: Matcher) -> str:
    edits = [_without_forbidden_lines(edit, matcher) for edit in _edits(violation, matcher)]
    return patch_text([edit for edit in edits if not matcher.matches([edit])])


def _in_the_required_order(violation: Violation) -> str:
    """A pattern is no command, so the required one is a recorded run, or else the pattern's plain words."""
    require = violation.rule.require
    if not (require and (before := first_run(require.before, commands_in([violation.entry])))):
        return ""
    recorded = commands_in(entry for turn in violation.thread.turns for entry in turn.entries)
    plain = Command(re.sub(r"\\b|\(\?:|[\\()^$]", "", re.sub(r"\\s[+*]?", " ", require.command)))
    required = first_run(require.command, [*recorded, plain])
    return required and f"{required} && {before}"


def _edits(violation: Violation, matcher: Matcher) -> list[Edit]:
    edits = (action for action in violation.entry.actions if isinstance(action, Edit))
    return [replace(edit, path=matcher.relative(edit.path)) for edit in edits]


def _without_forbidden_lines(edit: Edit, matcher: Matcher) -> Edit:
    def allowed(line: str) -> bool:
        return not matcher.matches([Edit(edit.path, "append", (Hunk("", line),))])

    hunks = (replace(h, new="".join(filter(allowed, h.new.splitlines(keepends=True)))) for h in edit.hunks)
    return replace(edit, hunks=tuple(hunks))
