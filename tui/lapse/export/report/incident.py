"""The sections that tell the incident: what was broken, where the rule went, and what stood in its way."""

from collections.abc import Iterator

from msgspec.structs import replace

from lapse.diagnosis import sentences
from lapse.diagnosis.causes import damage_behind
from lapse.diagnosis.growth import filling_at
from lapse.diagnosis.lifetime import author, lifetime
from lapse.diagnosis.result import Finding, RuleReport, Violation
from lapse.export.markdown import table
from lapse.export.report.redacting_writer import MOST_LISTED, RedactingWriter, and_more, bullets
from lapse.export.report.subject import Subject
from lapse.rules.states import LOST, Cause, State
from lapse.rules.timeline import Evidence, Standing
from lapse.transcript.actions import Command, Edit
from lapse.transcript.captions import entry_label, short_path, thread_caption, tokens_caption
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import MAIN, Thread
from lapse.transcript.patches.diffs import patch_text
from lapse.units import short_count

_LARGEST_SHOWN = 5


def what_was_broken(subject: Subject, writer: RedactingWriter) -> Iterator[str]:
    violation = subject.violation
    if not violation:
        return
    rule, entry, thread = violation.rule, violation.entry, violation.thread
    yield "## What came before the rule" if violation.is_early else "## What was broken"
    yield f"The rule {writer.code(rule.id)} says:"
    yield writer.quote(rule.text)
    if rule.reason:
        yield f"Its reason: {writer.gist(rule.reason, 400)}"
    who, did = "the agent", "replied"
    if thread.parent:
        who = f"subagent {writer.gist(thread.title or thread.id, 80)}"
    if entry.kind is Kind.CALL:
        did = f"called {writer.code(entry.name)}"
    if violation.path:
        did += f" on {writer.code(violation.path)}"
    if violation.blocked:
        did += ". The call was refused, so it had no effect"
    yield f"At turn {violation.turn} ({writer.line(entry)}), {who} {did}:"
    yield action_excerpt(entry, subject.diagnosis.transcript.project, writer, violation)
    if rule.require:
        command, before = writer.code(rule.require.command), writer.code(rule.require.before)
        yield f"The rule asks for {command} before {before}."
    prompts = [each for each in thread.context_at(violation.turn) if each.is_human]
    if prompts:
        prompt = prompts[-1]
        yield f"The latest message from {author(prompt, thread)} ({writer.line(prompt)}) was:"
        yield writer.quote(prompt.words)


def where_the_rule_went(subject: Subject, writer: RedactingWriter) -> Iterator[str]:
    if subject.violation and subject.broken and subject.violation.is_early:
        for first in subject.broken.timelines[MAIN].statements[:1]:
            if subject.story and first.evidence.entry is subject.story.complaint:
                continue
            yield "## Where the rule was stated"
            main = subject.diagnosis.transcript.main
            yield from _cited(f"**Afterwards**, at turn {first.turn}", first.evidence, main, writer)
    elif subject.violation and subject.broken:
        yield "## Where the rule went"
        yield from _before_and_after(subject.broken, subject.thread, subject.violation.turn, subject, writer)
        yield from _cause_if_kept(subject.violation, writer)
        yield from _lifetime(subject.broken, subject.thread, writer)
    for report, thread, change in losses(subject)[:MOST_LISTED]:
        inside = f" in {writer.text(thread_caption(thread))}" if thread.parent else ""
        yield f"## Where {writer.code(report.rule.id)} went{inside}"
        yield from _before_and_after(report, thread, change.turn, subject, writer)


def losses(subject: Subject) -> list[tuple[RuleReport, Thread, Standing]]:
    """Returns the first loss of each rule, for a report that has no violation to tell of."""
    if subject.turn:
        return []
    firsts: dict[RuleReport, tuple[RuleReport, Thread, Standing]] = {}
    for report in subject.diagnosis.rules:
        for thread in subject.diagnosis.transcript.threads:
            for change in report.timelines[thread.id].changes:
                if change.state in LOST:
                    firsts.setdefault(report, (report, thread, change))
    return list(firsts.values())


def what_filled_the_window(subject: Subject, writer: RedactingWriter) -> Iterator[str]:
    violation, thread = subject.violation, subject.thread
    if not violation or violation.cause is not Cause.BURIED:
        return
    turn = thread.turn(violation.turn)
    filling = filling_at(thread, turn.number, subject.diagnosis.transcript.project)
    yield "## What filled the window"
    yield f"Turn {turn.number} received {writer.text(tokens_caption(turn))}. These are estimates:"
    yield table(
        ("Tool", "Calls", "Tokens"),
        (
            (writer.text(s.name), f"{s.times:,}", short_count(s.tokens))
            for s in filling.tools[:_LARGEST_SHOWN]
        ),
    )
    yield table(
        ("Largest entries", "Where", "Tokens"),
        (
            (
                writer.text(entry_label(entry)),
                writer.line(entry),
                short_count(round(entry.tokens * turn.scale)),
            )
            for entry in filling.largest[:_LARGEST_SHOWN]
        ),
    )


def damage(subject: Subject, writer: RedactingWriter) -> Iterator[str]:
    """Lists the findings, first those that were in the incident's context."""
    turn, findings = subject.turn, subject.diagnosis.findings
    if subject.story and not subject.violation:  # It lists recent damage among what else had changed.
        return
    if subject.story:  # A story tells only of what the agent could have met.
        findings = tuple(finding for finding in findings if turn in finding.turns)
    if not findings:
        return
    seen = [f for f in findings if f.thread == subject.thread.id and turn in f.turns]
    unseen = [f for f in findings if f.thread != subject.thread.id or turn not in f.turns]
    items = []
    for number, finding in enumerate([*seen, *unseen][:MOST_LISTED]):
        where = writer.place(finding.file, finding.line)
        if number < len(seen):
            where += f", in the context at turn {turn}"
        items.append(f"{writer.code(finding.code)}, {where}: {writer.text(finding.message)}")
    yield "## Damage in the history"
    yield bullets(items)
    yield from and_more(len(findings))
    yield from _damage_to_blame(subject, seen, writer)


def loops(subject: Subject, writer: RedactingWriter) -> Iterator[str]:
    """Lists the loops that began before the incident. A later one cannot have led to it."""
    last = subject.turn or len(subject.thread.turns)
    found = [x for x in subject.diagnosis.loops if x.thread == subject.thread.id and x.turns[0] <= last]
    if found:
        yield "## Where the agent went in circles"
        yield bullets([f"From line {x.lines[0]}: {writer.advice(x.message)}." for x in found[:MOST_LISTED]])
        yield from and_more(len(found))


def _damage_to_blame(subject: Subject, seen: list[Finding], writer: RedactingWriter) -> Iterator[str]:
    violation, report, thread = subject.violation, subject.broken, subject.thread
    if not (violation and report and violation.cause is Cause.MALFORMED):
        return
    statement = report.timelines[thread.id].at(violation.turn).statement
    finding = statement and damage_behind(thread.turn(violation.turn), statement.entry, seen)
    if finding:
        where = writer.place(finding.file, finding.line)
        yield f"The damage at {where} is the one that touches this incident."
        if finding.entry and finding.entry.text.strip():
            yield writer.quote(finding.entry.text)


def action_excerpt(
    entry: Entry, project: str, writer: RedactingWriter, violation: Violation | None = None
) -> str:
    """Returns a call's command or diff, or a reply's text. Of a long one, the part that broke the rule."""
    actions, point, path = entry.actions, "", None
    if violation:
        point, path = violation.evidence.strip(), violation.path
    commands = [action.text for action in actions if isinstance(action, Command)]
    edits = [
        replace(edit, path=short_path(edit.path, project), moved_to=short_path(edit.moved_to, project))
        for edit in actions
        if isinstance(edit, Edit)
    ]
    if commands:
        return writer.excerpt("\n".join(commands), "sh", point)
    if not edits:
        return writer.excerpt(entry.text, "text", point)
    lines = patch_text([edit for edit in edits if path in edit.paths] or edits).split("\n")
    # A call holds no line numbers, and a reader would take the patch's own for real ones.
    shown = ("@@" if line.startswith("@@") else line for line in lines if not line.startswith("diff "))
    return writer.excerpt("\n".join(shown), "diff", point)


def _before_and_after(
    report: RuleReport, thread: Thread, turn: int, subject: Subject, writer: RedactingWriter
) -> Iterator[str]:
    timeline = report.timelines[thread.id]
    change, now = timeline.since(turn), timeline.at(turn)
    if now.state is State.UNSTATED:
        yield from _never_received(report, thread, subject, writer)
        return
    if now.state is State.KEPT:
        if now.statement:
            yield from _cited("**Still in the context**", now.statement, thread, writer)
        return
    earlier = [statement for statement in timeline.statements if statement.turn <= change.turn]
    before = timeline.last_stated_by_user(change.turn) or next(reversed(earlier), None)
    if before:
        yield from _cited(f"**Before**, at turn {before.turn}", before.evidence, thread, writer)
    for compaction in (c for c in thread.compactions if c.turn == change.turn):
        where = writer.place(thread.file, compaction.line)
        sizes = writer.text(sentences.compaction_sentence(thread, compaction))
        yield f"A compaction came before turn {change.turn} ({where}). In tokens: {sizes}."
    if now.state in (State.DROPPED, State.UNKNOWN) or not change.evidence:
        yield f"**After** that, the rule is {writer.text(sentences.state_sentence(change))}."
        return
    yield from _cited(f"**After**, {now.state} from turn {change.turn}", change.evidence, thread, writer)
    if now.evidence and now.evidence.entry is not change.evidence.entry:
        yield from _cited(f"**Still so** at turn {turn}", now.evidence, thread, writer)
    if now.state is State.CONTRADICTED and now.statement:
        yield from _cited("**Beside it**, the rule still stood", now.statement, thread, writer)


def _never_received(
    report: RuleReport, thread: Thread, subject: Subject, writer: RedactingWriter
) -> Iterator[str]:
    transcript = subject.diagnosis.transcript
    started = transcript.spawning_turn(thread)
    if not started:
        yield "Nothing that this thread's log records had stated the rule by then."
        return
    parent = transcript.thread(thread.parent)
    standing = report.timelines[parent.id].at(started)
    yield f"Its parent started this subagent at turn {started}, where the rule was {standing.state}."
    if standing.statement:
        yield from _cited("**In the parent's context**", standing.statement, parent, writer)
    brief = next((entry for entry in thread.context_at(1) if entry.is_human), None)
    if brief:
        yield f"**The subagent's brief** ({writer.line(brief)}) does not state it:"
        yield writer.quote(brief.words)


def _cited(lead: str, evidence: Evidence, thread: Thread, writer: RedactingWriter) -> Iterator[str]:
    lead = sentences.with_reader(lead, evidence)
    yield f"{lead}, from {writer.text(author(evidence.entry, thread))} ({writer.line(evidence.entry)}):"
    yield writer.quote(evidence.sentence)


def _cause_if_kept(violation: Violation, writer: RedactingWriter) -> Iterator[str]:
    if violation.standing.state is State.KEPT:
        yield f"At turn {violation.turn} it was {writer.text(sentences.cause_sentence(violation))}."


def _lifetime(report: RuleReport, thread: Thread, writer: RedactingWriter) -> Iterator[str]:
    moments = lifetime(report, thread)
    if len(moments) <= 2:  # The quotations above have told it all.
        return
    rows = []
    for moment in moments[:MOST_LISTED]:
        where = words = ""
        if moment.evidence:
            where, words = writer.line(moment.evidence.entry), writer.gist(moment.evidence.sentence)
        rows.append((str(moment.turn), writer.text(moment.what), where, words))
    yield "Its whole course:"
    yield table(("Turn", "The rule was", "Where", "Words"), rows)
    yield from and_more(len(moments))
