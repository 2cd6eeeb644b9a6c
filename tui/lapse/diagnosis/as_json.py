"""The diagnosis as the JSON object that scripts depend on. Keys may be added, and never changed."""

from lapse.diagnosis.result import Diagnosis, Finding, RuleReport, Violation
from lapse.diagnosis.sentences import answer, cause_sentence
from lapse.rules.timeline import Standing
from lapse.transcript.model import Thread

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
            {"turn": t.number, "line": t.line, "input_tokens": t.input_tokens, "estimated": t.estimated}
            for t in thread.turns
        ],
        "compactions": [
            {"turn": c.turn, "line": c.line, "kind": c.kind, "trigger": c.trigger or None}
            for c in thread.compactions
        ],
        "rules": [_rule(report, thread) for report in diagnosis.rules],
        "findings": [finding_json(finding) for finding in diagnosis.findings],
        "unknown_records": transcript.unknown_records,
    }


def finding_json(finding: Finding) -> Json:
    return {"code": finding.code, "file": finding.file, "line": finding.line, "message": finding.message}


def _thread(thread: Thread) -> Json:
    return {
        "id": thread.id,
        "title": thread.title or None,
        "parent": thread.parent or None,
        "file": thread.file,
        "turns": len(thread.turns),
    }


def _rule(report: RuleReport, thread: Thread) -> Json:
    return {
        "id": report.rule.id,
        "text": report.rule.text,
        "checked": report.rule.checked,
        "timeline": [_standing(change) for change in report.timelines[thread.id].changes],
        "violations": [_violation(violation) for violation in report.violations],
    }


def _standing(change: Standing) -> Json:
    evidence = change.evidence
    return {
        "turn": change.turn,
        "state": change.state,
        "evidence": evidence.sentence if evidence else None,
        "carrier": evidence.entry.kind if evidence else None,
        "file": evidence.entry.file if evidence else None,
        "line": evidence.entry.line if evidence else None,
    }


def _violation(violation: Violation) -> Json:
    return {
        "thread": violation.thread.id,
        "turn": violation.turn,
        "file": violation.entry.file,
        "line": violation.entry.line,
        "path": violation.path,
        "evidence": violation.evidence,
        "cause": violation.cause,
        "explanation": cause_sentence(violation),
        "blocked": violation.blocked,
    }
