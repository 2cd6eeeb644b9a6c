"""The sections that tell the incident: what was broken, where the rule went, and what stood in its way."""

from collections.abc import Iterator

from msgspec.structs import replace

from lapse.diagnosis import sentences
from lapse.diagnosis.causes import damage_behind
from lapse.diagnosis.growth import filling_at
from lapse.diagnosis.lifetime import author, lifetime
from lapse.diagnosis.result import Finding, RuleReport, Violation
from lapse.export.markdown import table
from lapse.export.report.pen import MOST_LISTED, Pen, and_more, bullets
from lapse.export.report.subject import Subject
from lapse.rules.states import LOST, Cause, State
from lapse.rules.timeline import Evidence, Standing
from lapse.transcript.actions import Command, Edit
from lapse.transcript.captions import entry_label, short_path, thread_caption, tokens_caption
from lapse.transcript.entry import Kind
from lapse.transcript.model import Thread
from lapse.transcript.patches.writing import patch_text
from lapse.units import short_count

_LARGEST_SHOWN = 5


def what_was_broken(subject: Subject, pen: Pen) -> Iterator[str]:
    if not (violation := subject.violation):
        return
    rule, entry, thread = violation.rule, violation.entry, violation.thread
    yield "## What was broken"
    yield f"The rule {pen.code(rule.id)} says:"
    yield pen.quote(rule.text)
    if rule.reason:
        yield f"Its reason: {pen.gist(rule.reason, 400)}"
    who = f"subagent {pen.gist(thread.title or thread.id, 80)}" if thread.parent else "the agent"
    did = f"called {pen.code(entry.name)}" if entry.kind is Kind.CALL else "replied"
    where = f" on {pen.code(violation.path)}" if violation.path else ""
    refused = ". The call was refused, so it had no effect" if violation.blocked else ""
    yield f"At turn {violation.turn} ({pen.line(entry)}), {who} {did}{where}{refused}:"
    yield _offending(violation, subject.diagnosis.transcript.project, pen)
    if rule.require:
        yield f"The rule asks for {pen.code(rule.require.command)} before {pen.code(rule.require.before)}."
    if prompt := next((e for e in reversed(list(thread.context_at(violation.turn))) if e.is_human), None):
        yield f"The latest message from {author(prompt, thread)} ({pen.line(prompt)}) was:"
        yield pen.quote(prompt.words)


def where_the_rule_went(subject: Subject, pen: Pen) -> Iterator[str]:
    if subject.violation and subject.broken:
        yield "## Where the rule went"
        yield from _before_and_after(subject.broken, subject.thread, subject.violation.turn, subject, pen)
        yield from _kept_but(subject.violation, pen)
        yield from _lifetime(subject.broken, subject.thread, pen)
    for report, thread, change in losses(subject)[:MOST_LISTED]:
        inside = f" in {pen.text(thread_caption(thread))}" if thread.parent else ""
        yield f"## Where {pen.code(report.rule.id)} went{inside}"
        yield from _before_and_after(report, thread, change.turn, subject, pen)


def losses(subject: Subject) -> list[tuple[RuleReport, Thread, Standing]]:
    """The first loss of each rule, for a report that has no violation to tell of."""
    firsts: dict[RuleReport, tuple[RuleReport, Thread, Standing]] = {}
    for report in () if subject.violation else subject.diagnosis.rules:
        for thread in subject.diagnosis.transcript.threads:
            if loss := next((c for c in report.timelines[thread.id].changes if c.state in LOST), None):
                firsts.setdefault(report, (report, thread, loss))
    return list(firsts.values())


def what_filled_the_window(subject: Subject, pen: Pen) -> Iterator[str]:
    violation, thread = subject.violation, subject.thread
    if not violation or violation.cause is not Cause.BURIED:
        return
    turn = thread.turn(violation.turn)
    filling = filling_at(thread, turn.number, subject.diagnosis.transcript.project)
    yield "## What filled the window"
    yield f"Turn {turn.number} received {pen.text(tokens_caption(turn))}. These are estimates:"
    yield table(
        ("Tool", "Calls", "Tokens"),
        ((pen.text(s.name), f"{s.times:,}", short_count(s.tokens)) for s in filling.tools[:_LARGEST_SHOWN]),
    )
    yield table(
        ("Largest entries", "Where", "Tokens"),
        (
            (pen.text(entry_label(entry)), pen.line(entry), short_count(round(entry.tokens * turn.scale)))
            for entry in filling.largest[:_LARGEST_SHOWN]
        ),
    )


def damage(subject: Subject, pen: Pen) -> Iterator[str]:
    """First that which was in the incident's context."""
    turn = subject.violation.turn if subject.violation else 0
    seen = [f for f in subject.diagnosis.findings if f.thread == subject.thread.id and turn in f.turns]
    findings = seen + [
        f for f in subject.diagnosis.findings if f.thread != subject.thread.id or turn not in f.turns
    ]
    if findings:
        yield "## Damage in the history"
        yield bullets(
            [
                f"{pen.code(f.code)}, {pen.place(f.file, f.line)}"
                + f", in the context at turn {turn}" * (n < len(seen))
                + f": {pen.text(f.message)}"
                for n, f in enumerate(findings[:MOST_LISTED])
            ]
        )
        yield from and_more(len(findings))
        yield from _damage_to_blame(subject, seen, pen)


def loops(subject: Subject, pen: Pen) -> Iterator[str]:
    """Those that began before the incident. A later one cannot have led to it."""
    last = subject.violation.turn if subject.violation else len(subject.thread.turns)
    found = [x for x in subject.diagnosis.loops if x.thread == subject.thread.id and x.turns[0] <= last]
    if found:
        yield "## Where the agent went in circles"
        yield bullets([f"From line {x.lines[0]}: {pen.advice(x.message)}." for x in found[:MOST_LISTED]])
        yield from and_more(len(found))


def _damage_to_blame(subject: Subject, seen: list[Finding], pen: Pen) -> Iterator[str]:
    violation, report, thread = subject.violation, subject.broken, subject.thread
    if not (violation and report and violation.cause is Cause.MALFORMED):
        return
    statement = report.timelines[thread.id].at(violation.turn).statement
    if statement and (finding := damage_behind(thread.turn(violation.turn), statement.entry, seen)):
        yield f"The damage at {pen.place(finding.file, finding.line)} is the one that touches this incident."
        if finding.entry and finding.entry.text.strip():
            yield pen.quote(finding.entry.text)


def _offending(violation: Violation, project: str, pen: Pen) -> str:
    actions, point = violation.entry.actions, violation.evidence.strip()
    commands = [action.text for action in actions if isinstance(action, Command)]
    edits = [
        replace(edit, path=short_path(edit.path, project), moved_to=short_path(edit.moved_to, project))
        for edit in actions
        if isinstance(edit, Edit)
    ]
    if commands:
        return pen.excerpt("\n".join(commands), "sh", point)
    if not edits:
        return pen.excerpt(violation.entry.text, "text", point)
    lines = patch_text([edit for edit in edits if violation.path in edit.paths] or edits).split("\n")
    # A call holds no line numbers, and a reader would take the patch's own for real ones.
    shown = ("@@" if line.startswith("@@") else line for line in lines if not line.startswith("diff "))
    return pen.excerpt("\n".join(shown), "diff", point)


def _before_and_after(
    report: RuleReport, thread: Thread, turn: int, subject: Subject, pen: Pen
) -> Iterator[str]:
    timeline = report.timelines[thread.id]
    change, now = timeline.since(turn), timeline.at(turn)
    if now.state is State.UNSTATED:
        yield from _never_received(report, thread, subject, pen)
        return
    if now.state is State.KEPT:
        if now.statement:
            yield from _cited("**Still in the context**", now.statement, thread, pen)
        return
    earlier = [statement for statement in timeline.statements if statement.turn <= change.turn]
    if before := timeline.last_stated_by_user(change.turn) or (earlier[-1] if earlier else None):
        yield from _cited(f"**Before**, at turn {before.turn}", before.evidence, thread, pen)
    for compaction in (c for c in thread.compactions if c.turn == change.turn):
        where = pen.place(thread.file, compaction.line)
        sizes = pen.text(sentences.compaction_sentence(thread, compaction))
        yield f"A compaction came before turn {change.turn} ({where}). In tokens: {sizes}."
    if now.state in (State.DROPPED, State.UNKNOWN) or not change.evidence:
        yield f"**After** that, the rule is {pen.text(sentences.state_sentence(change))}."
        return
    yield from _cited(f"**After**, {now.state} from turn {change.turn}", change.evidence, thread, pen)
    if now.evidence and now.evidence.entry is not change.evidence.entry:
        yield from _cited(f"**Still so** at turn {turn}", now.evidence, thread, pen)
    if now.state is State.CONTRADICTED and now.statement:
        yield from _cited("**Beside it**, the rule still stood", now.statement, thread, pen)


def _never_received(report: RuleReport, thread: Thread, subject: Subject, pen: Pen) -> Iterator[str]:
    transcript = subject.diagnosis.transcript
    started = transcript.spawning_turn(thread)
    if not started:
        yield "Nothing that this thread's log records had stated the rule by then."
        return
    parent = transcript.thread(thread.parent)
    standing = report.timelines[parent.id].at(started)
    yield f"Its parent started this subagent at turn {started}, where the rule was {standing.state}."
    if standing.statement:
        yield from _cited("**In the parent's context**", standing.statement, parent, pen)
    if brief := next((entry for entry in thread.context_at(1) if entry.is_human), None):
        yield f"**The subagent's brief** ({pen.line(brief)}) does not state it:"
        yield pen.quote(brief.words)


def _cited(lead: str, evidence: Evidence, thread: Thread, pen: Pen) -> Iterator[str]:
    yield f"{lead}, from {pen.text(author(evidence.entry, thread))} ({pen.line(evidence.entry)}):"
    yield pen.quote(evidence.sentence)


def _kept_but(violation: Violation, pen: Pen) -> Iterator[str]:
    if violation.standing.state is State.KEPT:
        yield f"At turn {violation.turn} it was {pen.text(sentences.cause_sentence(violation))}."


def _lifetime(report: RuleReport, thread: Thread, pen: Pen) -> Iterator[str]:
    """Left out where the quotations above have told it all."""
    moments = lifetime(report, thread)
    if len(moments) > 2:
        yield "Its whole course:"
        yield table(
            ("Turn", "The rule was", "Where", "Words"),
            (
                (str(m.turn), pen.text(m.what), pen.line(e.entry), pen.gist(e.sentence))
                if (e := m.evidence)
                else (str(m.turn), pen.text(m.what), "", "")
                for m in moments[:MOST_LISTED]
            ),
        )
        yield from and_more(len(moments))
