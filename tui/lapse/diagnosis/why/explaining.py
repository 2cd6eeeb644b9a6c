"""Puts together the answer to one complaint, question or action."""

from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from lapse.diagnosis.audit import audit
from lapse.diagnosis.marks import Mark
from lapse.diagnosis.result import Finding
from lapse.diagnosis.why.actions import (
    RankedAction,
    action_of_turn,
    actions_about,
    actions_before,
    is_about,
    question_terms,
)
from lapse.diagnosis.why.circumstances import Circumstance, circumstances_of
from lapse.diagnosis.why.corrections import Correction, corrections_in
from lapse.diagnosis.why.leads import Lead, leads_for
from lapse.diagnosis.why.told import Told, told_before
from lapse.errors import LapseError
from lapse.rules.suggest.shell import command_terms
from lapse.rules.typed import TypedMessage, messages_in
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.model import Thread, Transcript

_TURNS_OF_REASONING = 2


class Explanation(Struct, frozen=True):
    """All but `actions` is about the first action."""

    subject: str = ""
    """The complaint's or the question's words. Empty if the user picked the action itself."""
    complaint: Entry | None = None
    actions: Sequence[RankedAction] = ()
    """Likeliest first. Empty if nothing matches."""
    reasoning: Entry | None = None
    """What the agent thought or said just before."""
    told: Sequence[Told] = ()
    leads: Sequence[Lead] = ()
    circumstances: Sequence[Circumstance] = ()

    @property
    def is_guess(self) -> bool:
        """Whether only Lapse's ranking ties the complaint to the first action."""
        if not (self.complaint and self.actions) or self.actions[0].entry.result is self.complaint:
            return False
        return self.actions[0].score >= max(action.score for action in self.actions)


class Explainer:
    """Answers questions about one transcript. What they all need is worked out once."""

    def __init__(self, transcript: Transcript, findings: Sequence[Finding] | None = None) -> None:
        self.transcript, self._given_findings = transcript, findings

    @cached_property
    def corrections(self) -> list[Correction]:
        return corrections_in(self.transcript.main, self._messages)

    def about_entry(self, entry: Entry, thread: Thread) -> Explanation:
        """Explains a message of the user's, or a call or a reply. A result stands for its call."""
        if entry.is_human and not thread.parent:
            actions = actions_before(self.transcript, thread, entry, _first_received(entry, thread))
            return self._explained(entry.words, entry, actions)
        if not entry.turn:
            raise LapseError(
                f"this is {entry.kind}; choose a message, a call or a reply", entry.file, entry.line
            )
        if entry.kind in (Kind.CALL, Kind.REPLY):
            return self._explained("", None, [RankedAction(entry, thread)])
        call = next((e for e in thread.turn(entry.turn).entries if e.result is entry), None)
        return self.about_entry(call, thread) if call else self.about_turn(entry.turn, thread)

    def about_line(self, line: int, thread: Thread) -> Explanation:
        """Explains the entry at this line of the thread's file."""
        for each in (thread, *self.transcript.threads):
            found = [entry for _, entry in each.entries() if entry.line == line and entry.file == thread.file]
            if found:
                return self.about_entry(max(found, key=lambda e: (e.is_human, e.kind is Kind.CALL)), each)
        raise LapseError("this line holds no message, call or reply", thread.file, line)

    def about_turn(self, turn: int, thread: Thread) -> Explanation:
        action = action_of_turn(thread, turn)
        return self._explained("", None, [action] if action else [])

    def about_question(self, question: str, threads: Sequence[Thread] = ()) -> Explanation:
        found = actions_about(threads or self.transcript.threads, question)
        # Those who ask afterwards have often objected at the time, and the repair has the deed's own words.
        deed = None if threads else self._objected_to(question_terms(question))
        if deed:
            found = [deed, *(action for action in found if action.entry is not deed.entry)]
        return self._explained(question, None, found)

    def about_mark(self, mark: Mark) -> Explanation:
        """Returns the explanation from which the user marked the incident."""
        transcript = self.transcript
        at_line = mark.actions_in(transcript)
        if not at_line:
            cause = "the marked incident is no longer at this line; mark it again"
            raise LapseError(cause, transcript.path, mark.line)
        thread = transcript.thread(mark.thread)
        marked = self.about_entry(max(at_line, key=lambda entry: entry.kind is Kind.CALL), thread)
        if mark.complaint_line:
            return self.with_action(self.about_line(mark.complaint_line, transcript.main), marked.actions[0])
        if mark.question:
            return self.with_action(self.about_question(mark.question), marked.actions[0])
        return marked

    def mark_for(self, explanation: Explanation, known: Mark | None, note: str | None = None) -> Mark:
        """Returns the mark that takes the place of `known`. With no `note`, the action keeps its own."""
        if not explanation.actions:
            raise LapseError("there is no action to mark", self.transcript.path)
        action, complaint = explanation.actions[0], explanation.complaint
        notes = known.notes if known else {}
        own = notes.pop(f"{action.thread.id}:{action.entry.line}", "")
        return Mark(
            transcript=str(self.transcript.path.absolute()),
            thread=action.thread.id,
            turn=action.turn,
            line=action.entry.line,
            complaint_line=complaint.line if complaint else 0,
            question="" if complaint else explanation.subject,
            note=own if note is None else note,
            other_notes=notes,
        )

    def with_complaint(self, explanation: Explanation) -> Explanation:
        """Adds the user's next correction to an action that was picked, if it is likeliest about that."""
        if explanation.subject or not explanation.actions:
            return explanation
        action, main = explanation.actions[0], self.transcript.main
        turn = self.transcript.turn_within(main, action.thread, action.turn)
        later = [correction for correction in self.corrections if correction.turn > turn]
        if not later:
            return explanation
        correction = min(later, key=lambda each: each.turn)
        about = actions_before(self.transcript, main, correction.entry, correction.turn)
        if not about or about[0].entry is not action.entry:
            return explanation
        return self._explained(correction.entry.words, correction.entry, [action])

    def with_action(self, explanation: Explanation, chosen: RankedAction) -> Explanation:
        """Returns the answer to the same complaint, had this action come first."""
        chosen = next((action for action in explanation.actions if action.entry is chosen.entry), chosen)
        others = [action for action in explanation.actions if action is not chosen]
        return self._explained(explanation.subject, explanation.complaint, [chosen, *others])

    def with_line(self, explanation: Explanation, line: int, thread: Thread) -> Explanation:
        """Returns the answer to the same complaint, for the call or reply at this line."""
        chosen = self.about_line(line, thread)
        if chosen.complaint or not chosen.actions:
            raise LapseError("this line holds no call or reply", thread.file, line)
        return self.with_action(explanation, chosen.actions[0])

    def _objected_to(self, wanted: frozenset[str]) -> RankedAction | None:
        """Returns the action of the first correction that has most of these terms."""
        main = self.transcript.main
        for correction in sorted(self.corrections, key=lambda each: each.turn):
            if 2 * len(wanted & command_terms(correction.entry.words)) <= len(wanted):
                continue
            actions = actions_before(self.transcript, main, correction.entry, correction.turn)
            if actions and is_about(actions[0], wanted):
                return actions[0]
        return None

    @cached_property
    def _messages(self) -> list[TypedMessage]:
        return messages_in(self.transcript.main)

    @cached_property
    def _findings(self) -> Sequence[Finding]:
        return list(audit(self.transcript)) if self._given_findings is None else self._given_findings

    def _explained(
        self, subject: str, complaint: Entry | None, actions: Sequence[RankedAction]
    ) -> Explanation:
        if not actions:
            return Explanation(subject, complaint)
        action, transcript = actions[0], self.transcript
        turn = transcript.turn_within(transcript.main, action.thread, action.turn)
        told = told_before(self._messages, action, turn, subject)
        circumstances = circumstances_of(transcript, action, told, self._findings)
        leads = leads_for(action, subject)
        return Explanation(subject, complaint, actions, _reasoning_before(action), told, leads, circumstances)


def _first_received(entry: Entry, thread: Thread) -> int:
    if entry.turn:
        return entry.turn + 1
    return next((turn for turn, other in thread.entries() if other is entry), len(thread.turns) + 1)


def _reasoning_before(action: RankedAction) -> Entry | None:
    """Returns the last thought or remark before it, unless the user spoke in between."""
    for number in range(action.turn, max(0, action.turn - _TURNS_OF_REASONING), -1):
        entries = action.thread.turn(number).entries
        if action.entry in entries:
            entries = entries[: entries.index(action.entry)]
        for kind in (Kind.REASONING, Kind.REPLY):
            said = [e for e in entries if e.kind is kind and not e.opaque and e.text.strip()]
            if said:
                return said[-1]
        if any(entry.is_human for entry in action.thread.new_at(number)):
            return None
    return None
