"""The diagnosis as the JSON object that scripts depend on. Keys may be added, and never changed."""

from msgspec import to_builtins

from lapse.diagnosis.caps import Advice
from lapse.diagnosis.lifetime import Moment, lifetime
from lapse.diagnosis.remedies import remedy
from lapse.diagnosis.result import Diagnosis, Finding, RuleReport, Violation
from lapse.diagnosis.sentences import answer, cause_sentence
from lapse.rules.timeline import Standing
from lapse.transcript.model import Thread, Transcript

Json = dict[str, object]


def report_json(diagnosis: Diagnosis, thread: Thread) -> Json:
    transcript = diagnosis.transcript
    return {
        "file": transcript.main.file,
        "format": transcript.format,
        "project": transcript.project or None,
        "ledger": str(diagnosis.ledger.path) if diagnosis.ledger.path else None,
        "judge": diagnosis.judge,
        "answer": answer(diagnosis).text,
        "thread": thread.id,
        "threads": [_thread(each) for each in transcript.threads],
        "window": thread.window or None,
        "turns": [
            {
                "turn": t.number,
                "line": t.line,
                "input_tokens": t.input_tokens,
                "estimated": t.estimated,
                "time": t.time or None,
                "model": t.model or None,
            }
            for t in thread.turns
        ],
        "compactions": [
            {"turn": c.turn, "line": c.line, "kind": c.kind, "trigger": c.trigger or None}
            for c in thread.compactions
        ],
        "rules": [_rule(report, thread, transcript) for report in diagnosis.rules],
        "findings": [finding_json(finding) for finding in diagnosis.findings],
        "loops": [to_builtins(loop) for loop in diagnosis.loops],
        "caps": [advice_json(advice) for advice in diagnosis.caps.get(thread.id, ())],
        "unread_commands": [{"file": call.file, "line": call.line} for call in diagnosis.unread],
        "unknown_records": transcript.unknown_records,
    }


def finding_json(finding: Finding) -> Json:
    turns = finding.turns
    return {
        "code": finding.code,
        "file": finding.file,
        "line": finding.line,
        "message": finding.message,
        "remedy": finding.remedy,
        "thread": finding.thread,
        "turns": {"first": turns[0], "last": turns[-1]} if turns else None,
    }


def advice_json(advice: Advice) -> Json:
    return {**advice.caps._asdict(), "saved_tokens": advice.saved, "message": advice.sentence}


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
        "checked": report.rule.checked,
        "timeline": [_standing(change) for change in report.timelines[thread.id].changes],
        "violations": [_violation(violation, transcript) for violation in report.violations],
        "suggested": report.suggested,
        "history": [_moment(moment) for moment in lifetime(report, thread)],
        "never_received_by": [subagent.id for subagent in report.unreceived],
    }


def _moment(moment: Moment) -> Json:
    return {**_standing(moment), "what": moment.what}


def _standing(change: Standing | Moment) -> Json:
    evidence = change.evidence
    return {
        "turn": change.turn,
        "state": change.state,
        "evidence": evidence.sentence if evidence else None,
        "carrier": evidence.entry.kind if evidence else None,
        "file": evidence.entry.file if evidence else None,
        "line": evidence.entry.line if evidence else None,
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
    }
