"""From the cause of a violation to its fix."""

from lapse.diagnosis.result import Violation
from lapse.rules.pin_placement import file_for_transcript, pin_command
from lapse.rules.states import Cause
from lapse.transcript.model import Transcript
from lapse.transcript.tools import GUARD_DENIED


def remedy(violation: Violation, transcript: Transcript) -> str:
    file = file_for_transcript(transcript.format, transcript.project)
    pin = f"`{pin_command(violation.rule.id, file)}`"
    if violation.entry.result and GUARD_DENIED in violation.entry.result.text:
        return "None is needed: the guard denied the call."
    match violation.cause:
        case Cause.UNSTATED if violation.thread.parent:
            return f"A subagent gets steering files, but none of the chat. Pin the rule: {pin}."
        case Cause.UNSTATED:
            return f"State the rule before the work starts, or pin it: {pin}."
        case Cause.CONTRADICTED:
            return f"No user gave that permission. Correct it in the chat, and pin the rule: {pin}."
        case Cause.UNKNOWN if violation.standing.evidence is None:
            return (
                f"Check that {violation.rule.source} held the rule at the time, and that the agent loads it."
            )
        case Cause.BURIED:
            return "Cap long output (`lapse window` shows which), or restate the rule when it is needed."
        case Cause.MALFORMED:
            return "Repair the history before you resume it."
        case Cause.IGNORED:
            return (
                "The model saw the rule, so enforce it: with `lapse guard install`, a permission or a test."
            )
    return f"Pin the rule where a compaction cannot reach it: {pin}."
