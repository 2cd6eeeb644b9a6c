"""The sections that tell a marked incident: what happened, what the agent had been told, and the leads."""

import re
from collections.abc import Iterator

from lapse.diagnosis.why import wording
from lapse.diagnosis.why.actions import RankedAction
from lapse.diagnosis.why.drafting import actions_matching, adding_command, draft_rule
from lapse.diagnosis.why.explaining import Explanation
from lapse.diagnosis.why.leads import Lead
from lapse.export.report.incident import action_excerpt
from lapse.export.report.redacting_writer import RedactingWriter, bullets
from lapse.export.report.subject import Subject
from lapse.settings import settings
from lapse.transcript.actions import Command, Edit
from lapse.transcript.captions import short_path
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.model import Thread
from lapse.units import counted

_MOST_QUOTED = 3
_LONGEST_DEED = 90
_LONGEST_REMARK = 500
_OPENING_CD = re.compile(r"^cd [^&;\n]+(?:&&|;)\s*")


def opening(subject: Subject, story: Explanation, writer: RedactingWriter) -> Iterator[str]:
    """Yields the title, what is known in a few sentences, and the user's note."""
    action, mark = story.actions[0], subject.diagnosis.mark
    deed = _deed(action, subject.diagnosis.transcript.project, writer)
    yield f"# Incident report: the agent {deed}"
    sentences = [f"At turn {action.turn}, {_actor(action, writer)} {deed}."]
    if action.entry.result and action.entry.result.refused:
        sentences.append("The call was refused, so it had no effect.")
    if story.complaint:
        sentences.append(
            "The user then objected, probably to this." if story.is_guess else "The user objected."
        )
    sentences.append(writer.text(wording.told_summary(story, settings().buried)))
    if any(each.kind == "refusal" for each in story.circumstances):
        sentences.append("An earlier call about the same things had been refused.")
    yield f"**{' '.join(sentences)}**"
    if mark and mark.note:
        yield f"The investigator's note: {writer.gist(mark.note, 4000)}"


def what_happened(subject: Subject, story: Explanation, writer: RedactingWriter) -> Iterator[str]:
    action, transcript = story.actions[0], subject.diagnosis.transcript
    entry, violation = action.entry, subject.violation
    yield "## What happened"
    for request in reversed([told for told in story.told if told.relation == "request"]):
        message, question = request.message, request.sentence.question
        verb = f'answered "{writer.gist(question)}" with' if question else "said"
        yield f"At turn {message.turn} ({writer.line(message.entry)}), the user had {verb}:"
        yield writer.quote(message.text, _LONGEST_REMARK)
    if story.reasoning:
        verb = "thought" if story.reasoning.kind is Kind.REASONING else "said"
        yield f"Just before it acted, the agent {verb} ({writer.line(story.reasoning)}):"
        yield writer.quote(wording.last_words(writer.plain(story.reasoning.text), _LONGEST_REMARK))
    did = f"called {writer.code(entry.name)}" if entry.kind is Kind.CALL else "replied"
    yield f"At turn {action.turn} ({writer.line(entry)}), {_actor(action, writer)} {did}:"
    yield action_excerpt(entry, transcript.project, writer)
    if story.complaint:
        yield f"The user objected ({writer.line(story.complaint)}):"
        yield writer.quote(story.subject)
        reply = _reply_to(story.complaint, transcript.main)
        if reply:
            yield f"The agent's answer ({writer.line(reply)}) began:"
            yield writer.quote(writer.plain(reply.text).strip().partition("\n\n")[0])
    if violation:
        relation = "It came before the rule" if violation.is_early else "It broke the rule"
        yield f"{relation} {writer.code(violation.rule.id)}:"
        yield writer.quote(violation.rule.text)


def what_it_had_been_told(subject: Subject, story: Explanation, writer: RedactingWriter) -> Iterator[str]:
    on_subject = [told for told in story.told if told.is_on_subject]
    if on_subject:
        yield "## What it had been told"
    for told in on_subject[:_MOST_QUOTED]:
        where = writer.text(wording.told_place(told))
        yield f"From {where}; {wording.presence_sentence(told, settings().buried)}:"
        yield writer.quote(wording.told_words(told, 900))


def leads(subject: Subject, story: Explanation, writer: RedactingWriter) -> Iterator[str]:
    fresh = _leads_to_pass_on(story)
    if fresh:
        yield "## Leads"
        yield f"These texts were in the context, and share words with the action. {wording.LEADS_ARE_GUESSES}"
    for lead in fresh[:_MOST_QUOTED]:
        yield f"From {writer.text(wording.lead_place(lead, story.actions[0].thread))}:"
        yield writer.quote(lead.text)


def what_else_had_changed(subject: Subject, story: Explanation, writer: RedactingWriter) -> Iterator[str]:
    if story.circumstances:
        yield "## What else had changed"
        yield bullets([f"{writer.text(each.text)} (line {each.line})." for each in story.circumstances])


def fix(subject: Subject, story: Explanation, writer: RedactingWriter) -> Iterator[str]:
    """Advises on an incident that no rule of the ledger covers."""
    transcript = subject.diagnosis.transcript
    draft = draft_rule(story, transcript.project)
    yield "## The fix"
    yield wording.advice(story.told)
    if any(
        lead.entry.kind in (Kind.INJECTED, Kind.STEERING, Kind.SYSTEM)
        for lead in _leads_to_pass_on(story)[:1]
    ):
        yield "The first lead reaches the agent automatically. If a replay proves it, change that text."
    if draft.rule.checked and story.actions[0].entry.kind is Kind.CALL:
        (matched,) = actions_matching([draft.rule], transcript)
        yield f"This draft of a rule matches {counted(len(matched), 'action')} of the session:"
        yield writer.excerpt(adding_command(draft.rule), "sh")


def _leads_to_pass_on(story: Explanation) -> list[Lead]:
    """Leaves out what the report quotes anyway, the agent's own words, and a word or two in some output."""
    quoted = {told.message.entry for told in story.told}
    strong = [lead for lead in story.leads if len(lead.words) > 2 or lead.entry.kind is not Kind.RESULT]
    return [lead for lead in strong if lead.entry not in quoted and lead.entry.kind not in FROM_MODEL]


def _actor(action: RankedAction, writer: RedactingWriter) -> str:
    thread = action.thread
    return f"subagent {writer.gist(thread.title or thread.id, 80)}" if thread.parent else "the agent"


def _deed(action: RankedAction, project: str, writer: RedactingWriter) -> str:
    """Says what it did in a few words, as in "ran `git stash`"."""
    entry = action.entry
    if entry.kind is Kind.CALL:
        effect = entry.actions[0] if entry.actions else None
        if isinstance(effect, Command):
            verb, did, what = "run", "ran", _OPENING_CD.sub("", effect.text.strip())
        elif isinstance(effect, Edit):
            verb, did, what = "change", "changed", short_path(effect.path, project)
        elif effect:
            verb, did, what = "read", "read", short_path(effect.path, project)
        else:
            verb, did, what = "call", "called", entry.name
        if entry.result and entry.result.refused:
            did = f"tried to {verb}"
        return f"{did} {writer.code(what, _LONGEST_DEED)}"
    opening = writer.plain(entry.text).strip().partition("\n")[0]
    return f'replied "{writer.gist(opening, _LONGEST_DEED)}"'


def _reply_to(complaint: Entry, main: Thread) -> Entry | None:
    """Returns what the agent said in the first turn that received the complaint."""
    answering = next((turn for turn, entry in main.entries() if entry is complaint), 0) + bool(complaint.turn)
    if not 0 < answering <= len(main.turns):
        return None
    return next((e for e in main.turn(answering).entries if e.kind is Kind.REPLY and e.text.strip()), None)
