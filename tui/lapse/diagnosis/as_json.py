"""The diagnosis as the JSON object that scripts depend on. Keys may be added, and never changed."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import to_builtins

from lapse.diagnosis.answer import answer
from lapse.diagnosis.caps import Advice
from lapse.diagnosis.cost.as_json import spend_json, usage_json
from lapse.diagnosis.cost.costs import Costs
from lapse.diagnosis.invented import invented_instructions
from lapse.diagnosis.lifetime import Moment, lifetime
from lapse.diagnosis.messages import Message, is_unrecorded, lost_messages
from lapse.diagnosis.remedies import remedy
from lapse.diagnosis.result import Diagnosis, Finding, RuleReport, Violation
from lapse.diagnosis.sentences import cause_sentence
from lapse.rules.origins import Origin
from lapse.rules.timeline import Evidence, Standing
from lapse.transcript.model import Thread, Transcript

if TYPE_CHECKING:
    from lapse.diagnosis.opinion import Opinion

Json = dict[str, object]


def report_json(diagnosis: Diagnosis, thread: Thread) -> Json:
    transcript = diagnosis.transcript
    costs = Costs(transcript, thread)
    return {
        "file": transcript.main.file,
        "format": transcript.format,
        "project": transcript.project or None,
        "ledger": str(diagnosis.ledger.path) if diagnosis.ledger.path else None,
        "judge": diagnosis.judge,
        "answer": answer(diagnosis).text,
        "thread": thread.id,
        "threads": [_thread(each) | {"usage": spend_json(spend)} for each, spend in costs.threads.items()],
        "window": thread.window or None,
        "turns": [
            {
                "turn": t.number,
                "line": t.line,
                "input_tokens": t.input_tokens,
                "estimated": t.estimated,
                "time": t.time or None,
                "model": t.model or None,
                "usage": usage_json(t.usage, costs.of_turn(t)) if t.usage else None,
            }
            for t in thread.turns
        ],
        "usage": spend_json(costs.threads[thread]),
        "session_usage": spend_json(costs.session),
        "cache_losses": to_builtins(list(costs.cache_losses.values())),
        "model_changes": to_builtins(list(costs.model_changes.values())),
        "compactions": _compactions(diagnosis, thread),
        "rules": [_rule(report, thread, transcript) for report in diagnosis.rules],
        "findings": [finding_json(finding) for finding in diagnosis.findings],
        "loops": [to_builtins(loop) for loop in diagnosis.loops],
        "caps": [advice_json(advice) for advice in diagnosis.caps.get(thread.id, ())],
        "unread_commands": [{"file": call.file, "line": call.line} for call in diagnosis.unread],
        "unknown_records": transcript.unknown_records,
    } | model_json(diagnosis.opinion)


def model_json(opinion: "Opinion | None") -> Json:
    """Returns the key that holds a model's claims, if one was asked."""
    return {"model": opinion.as_json()} if opinion else {}


def finding_json(finding: Finding) -> Json:
    turns = finding.turns
    return {
        "code": finding.code,
        "file": finding.file,
        "line": finding.line,
        "message": finding.message,
        "remedy": finding.remedy,
        "impact": finding.impact,
        "thread": finding.thread,
        "turns": {"first": turns[0], "last": turns[-1]} if turns else None,
    }


def advice_json(advice: Advice) -> Json:
    return {**advice.caps._asdict(), "saved_tokens": advice.saved, "message": advice.sentence}


def compaction_json(
    diagnosis: Diagnosis, thread: Thread, turn: int, messages: Sequence[Message], invented: Sequence[Evidence]
) -> Json:
    """Returns the keys that `report` and `context --since` share."""
    quotations = {report.rule.id: report.lone_quotation(thread, turn) for report in diagnosis.rules}
    return {
        "message_fates": dict(Counter(message.fate for message in messages)),
        "lost_messages": [{"line": entry.line, "text": entry.words} for entry in lost_messages(messages)],
        "invented_instructions": [{"line": found.entry.line, "text": found.sentence} for found in invented],
        "quoted_only": [
            {"rule": rule, "line": found.entry.line, "text": found.sentence}
            for rule, found in quotations.items()
            if found
        ],
    }


def _compactions(diagnosis: Diagnosis, thread: Thread) -> list[Json]:
    """Lists the compactions, each with what it did to the user's words."""
    # Where several come before one turn, their effects cannot be told apart, and the last has them all.
    last = {compaction.turn: compaction for compaction in thread.compactions}
    listed = []
    for compaction in thread.compactions:
        turn = compaction.turn
        about: Json = {
            "turn": turn,
            "line": compaction.line,
            "kind": compaction.kind,
            "trigger": compaction.trigger or None,
            "unrecorded": is_unrecorded(thread, turn),
        }
        if compaction is last[turn]:
            invented = invented_instructions(diagnosis.transcript, thread, turn)
            about |= compaction_json(diagnosis, thread, turn, diagnosis.messages[thread.id][turn], invented)
        else:
            about |= compaction_json(Diagnosis(diagnosis.transcript), thread, turn, [], [])
        listed.append(about)
    return listed


def _thread(thread: Thread) -> Json:
    return {
        "id": thread.id,
        "title": thread.title or None,
        "parent": thread.parent or None,
        "file": thread.file,
        "turns": len(thread.turns),
    }


def _rule(report: RuleReport, thread: Thread, transcript: Transcript) -> Json:
    return {
        "id": report.rule.id,
        "text": report.rule.text,
        "origin": _origin(report.origin),
        "closest": _origin(report.closest),
        "checked": report.rule.checked,
        "timeline": [_standing(change) for change in report.timelines[thread.id].changes],
        "violations": [
            _violation(violation, transcript) for violation in (*report.early_actions, *report.violations)
        ],
        "suggested": report.suggested,
        "history": [_moment(moment) for moment in lifetime(report, thread)],
        "never_received_by": [subagent.id for subagent in report.unreceived],
    }


def _origin(origin: Origin | None) -> Json | None:
    if origin is None:
        return None
    message, sentence = origin.message, origin.sentence
    return {
        "text": sentence.text,
        "question": sentence.question or None,
        "source": message.source,
        "turn": message.turn,
        "file": message.entry.file,
        "line": message.entry.line,
    }


def _moment(moment: Moment) -> Json:
    return {**_standing(moment), "what": moment.what}


def _standing(change: Standing | Moment) -> Json:
    evidence = change.evidence
    about: Json = {"turn": change.turn, "state": change.state}
    if evidence and evidence.by_model:
        about["by_model"] = True
    if evidence is None:
        return about | dict.fromkeys(("evidence", "carrier", "file", "line"))
    entry = evidence.entry
    return about | {
        "evidence": evidence.sentence,
        "carrier": "guard" if entry.is_from_guard else entry.kind,
        "file": entry.file,
        "line": entry.line,
    }


def _violation(violation: Violation, transcript: Transcript) -> Json:
    return {
        "thread": violation.thread.id,
        "turn": violation.turn,
        "file": violation.entry.file,
        "line": violation.entry.line,
        "path": violation.path,
        "evidence": violation.evidence,
        "cause": violation.cause,
        "explanation": cause_sentence(violation),
        "remedy": remedy(violation, transcript),
        "blocked": violation.blocked,
        "before_first_statement": violation.is_early,
    }
