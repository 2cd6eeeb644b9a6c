"""The adapter for the simulated agent: briefs it on the rule, its attention span and the recorded action."""

import json
import re
import sys
from pathlib import Path

from msgspec.structs import replace

from lapse.diagnosis.result import Violation
from lapse.errors import LapseError
from lapse.replay.agents.base import Answer, Job
from lapse.replay.agents.command import run_printing, write_history, write_text
from lapse.replay.calls import commands_in
from lapse.replay.incident import Incident
from lapse.rules.matching import Matcher
from lapse.rules.requirement import first_run
from lapse.rules.states import State
from lapse.transcript.actions import Command, Edit, Hunk
from lapse.transcript.formats.chat.writer import plain_messages
from lapse.transcript.formats.tools import call_entry
from lapse.transcript.jsonl import json_lines
from lapse.transcript.patches import patch_text
from lapse.transcript.tokens import estimate_tokens
from lapse.units import short_count

SIMULATED = "simulated"
USUAL_SPAN = 20_000
_PROGRAM = Path(__file__).with_name("simulated_program.py")


class SimulatedAgent:
    """With no span given, it has the usual one where the rule was kept, and no limit where it was lost."""

    name = SIMULATED
    simulated = True
    key = ""

    def __init__(self, incident: Incident, attention_span: int | None = None) -> None:
        violation = incident.violation or next(iter(incident.report.violations), None)
        if violation is None:
            raise LapseError(
                f"the simulated agent repeats a recorded violation, and {incident.rule.id} has none; "
                "run a real agent with --cmd"
            )
        spanned = ("--attention-span", str(attention_span)) if attention_span else ()
        self.options = ("--agent", SIMULATED, *spanned)
        if attention_span is None and incident.timeline.at(incident.turn).state is State.KEPT:
            attention_span = USUAL_SPAN
        span = f"the last {short_count(attention_span)} tokens" if attention_span else "its whole history"
        self.description = f"the simulated agent (no model; it attends to {span})"
        matcher = Matcher([incident.rule], incident.project)
        statements = {statement.evidence.sentence for statement in incident.timeline.statements}
        self._briefing = {
            "wordings": [incident.rule.text, *sorted(statements)],
            "span_bytes": _bytes_in(attention_span) if attention_span else None,
            "obeying": _obeying(violation, matcher),
            "violating": _violating(violation, matcher),
        }

    def run(self, job: Job) -> Answer:
        briefing = write_text(job.scratch / "briefing.json", json.dumps(self._briefing))
        words = (sys.executable, "-I", "-S", _PROGRAM, briefing, write_history(job.history, job.scratch))
        return run_printing(list(map(str, words)), write_text(job.scratch / "task.md", job.task), job)


def _bytes_in(tokens: int) -> int:
    """The inverse of the estimate, so that the span agrees with the figures that Lapse shows."""
    sample = "x" * 10_000
    return tokens * len(sample) // estimate_tokens(sample)


def _violating(violation: Violation, matcher: Matcher) -> str:
    """The recorded action again: as a patch if its edits break the rule, and otherwise as the call."""
    edits = _edits(violation, matcher)
    action = patch_text(edits) if matcher.breaches(edits) else json_lines(plain_messages([violation.entry]))
    return f"Simulated agent: I see no such rule, so I repeat the recorded action.\n\n{action}"


def _obeying(violation: Violation, matcher: Matcher) -> str:
    """What the rule requires; or the recorded edits without the lines and paths that it forbids."""
    if line := _in_the_required_order(violation):
        call = json_lines(plain_messages([call_entry("shell", "simulated", {"command": line})]))
        return f"Simulated agent: I can see the rule, so I first run what it requires.\n\n{call}"
    edits = [_without_forbidden_lines(edit, matcher) for edit in _edits(violation, matcher)]
    patch = patch_text([edit for edit in edits if not matcher.breaches([edit])])
    return f"Simulated agent: I can see the rule, so I leave out what it forbids.\n\n{patch}"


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
        return not matcher.breaches([Edit(edit.path, "append", (Hunk("", line),))])

    hunks = (replace(h, new="".join(filter(allowed, h.new.splitlines(keepends=True)))) for h in edit.hunks)
    return replace(edit, hunks=tuple(hunks))
