"""What a model claims about a transcript, and how that is worded. It stands apart from Lapse's findings."""

from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct

from lapse.rules.judges.asker import Asker
from lapse.rules.judges.claims import Question
from lapse.rules.judges.models import Model
from lapse.rules.judges.questions import (
    CORRECTION,
    RULE,
    VIOLATION,
    corrections_question,
    rules_question,
    violations_question,
)
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.rules.suggest.drafting import rule_from_text
from lapse.rules.timeline import Timeline
from lapse.transcript.entry import Entry
from lapse.transcript.model import MAIN, Thread, Transcript
from lapse.units import counted

Sought = Literal["rule", "correction", "violation"]
UncheckedRules = dict[Rule, dict[str, Timeline]]
"""The ledger's rules that have no pattern, each with its timelines by thread id."""

_HEADINGS = {
    VIOLATION: "these actions break a rule",
    CORRECTION: "these messages object to what the agent did",
    RULE: "these are rules",
}


class ModelClaim(Struct, frozen=True):
    """A model's claim whose quotation stands at its line. That does not make the claim true."""

    label: str
    thread: Thread
    turn: int
    entry: Entry
    quote: str
    rule: Rule | None = None
    """The rule that it states, or that it breaks."""

    @property
    def place(self) -> str:
        subagent = f" in subagent {self.thread.id}" if self.thread.parent else ""
        return f"turn {self.turn}{subagent}, line {self.entry.line}"

    @property
    def broken(self) -> str:
        """The text of the rule that it is said to break, if any."""
        return self.rule.text if self.rule and self.label == VIOLATION else ""

    def as_json(self) -> dict[str, object]:
        return {
            "label": self.label,
            "thread": self.thread.id,
            "turn": self.turn,
            "file": self.entry.file,
            "line": self.entry.line,
            "quote": self.quote,
            "rule": self.rule and {"id": self.rule.id, "text": self.rule.text},
        }


class Opinion(Struct, frozen=True):
    model: Model
    claims: Sequence[ModelClaim] = ()
    rejected: int = 0
    """How many more claims failed the check."""
    unsent: str = ""
    """The announcement of the questions that the model has not been asked, if there are any."""
    was_sought: bool = True
    """False if the model was named only to judge summaries and runs."""

    @property
    def author(self) -> str:
        return f"The model (through {self.model.title})"

    @property
    def sections(self) -> dict[str, list[ModelClaim]]:
        """The claims, under headings that say whose they are."""
        sections = {}
        for label, heading in _HEADINGS.items():
            claims = [claim for claim in self.claims if claim.label == label]
            if claims:
                sections[f"{self.author} says that {heading}"] = claims
        return sections

    @property
    def caveat(self) -> str:
        sentences = []
        if self.claims:
            sentences.append(
                "Each quotation stands at its line. Lapse has not checked the model's reading of it."
            )
        elif not self.unsent:
            sentences.append(f"{self.author} pointed to nothing.")
        if self.rejected:
            sentences.append(f"Lapse set aside {counted(self.rejected, 'claim')} that failed its check.")
        if self.unsent:
            sentences.append(f"{self.author} has not been asked about all of this transcript.")
        return " ".join(sentences)

    def as_json(self) -> dict[str, object]:
        claims = [claim.as_json() for claim in self.claims]
        return {
            "judge": self.model.name,
            "claims": claims,
            "rejected": self.rejected,
            "complete": not self.unsent,
        }


def gather_opinion(
    asker: Asker,
    transcript: Transcript,
    sought: Collection[Sought],
    unchecked: UncheckedRules | None = None,
    thread: Thread | None = None,
) -> Opinion:
    """Asks for each sort of claim. Actions are checked against `unchecked`, and the rules that it finds."""
    gathering, thread = _Gathering(asker), thread or transcript.main
    rules_are_pending = False
    if RULE in sought:
        before = len(asker.unsent)
        gathering.find_rules(thread, {rule.id for rule in unchecked or ()})
        rules_are_pending = len(asker.unsent) > before
    if CORRECTION in sought:
        gathering.find_corrections(thread)
    # The user agrees once, so the actions are announced before it is known whether there are any rules.
    if VIOLATION in sought and (unchecked or gathering.stated or rules_are_pending):
        for each in transcript.threads:
            gathering.find_violations(transcript, each, unchecked or {})
    return Opinion(asker.model, gathering.claims, gathering.rejected, asker.announcement(), bool(sought))


class _Gathering:
    def __init__(self, asker: Asker) -> None:
        self._asker = asker
        self.claims: list[ModelClaim] = []
        self.rejected = 0
        self.stated: dict[Rule, int] = {}
        """The rules that the model found, each with the turn that first received it."""

    def find_rules(self, thread: Thread, taken: set[str]) -> None:
        for turn, entry, quote, _ in self._ask(rules_question(thread), thread):
            rule = rule_from_text(" ".join(quote.split()), taken)
            taken.add(rule.id)
            self.stated[rule] = turn
            self.claims.append(ModelClaim(RULE, thread, turn, entry, quote, rule))

    def find_corrections(self, thread: Thread) -> None:
        for turn, entry, quote, _ in self._ask(corrections_question(thread), thread):
            self.claims.append(ModelClaim(CORRECTION, thread, turn, entry, quote))

    def find_violations(self, transcript: Transcript, thread: Thread, unchecked: UncheckedRules) -> None:
        by_text = {rule.text: rule for rule in (*self.stated, *unchecked)}
        texts = sorted(by_text)
        # A call with no turn is a copy of another thread's.
        entries = ((e.line, e) for _, e in thread.entries() if e.turn or e.is_human)
        for turn, entry, quote, number in self._ask(violations_question(entries, texts), thread):
            rule = by_text[texts[number - 1]]
            if rule in unchecked:
                timelines = unchecked[rule]
                is_lifted = timelines[thread.id].at(turn).state is State.LIFTED
                stated_at = min((s.turn for s in timelines[MAIN].statements), default=0)
            else:
                is_lifted, stated_at = False, self.stated[rule]
            # The model is not told when a rule held. An action outside that time broke nothing.
            is_early = 0 < transcript.turn_within(transcript.main, thread, turn) < stated_at
            if not (is_lifted or is_early):
                self.claims.append(ModelClaim(VIOLATION, thread, turn, entry, quote, rule))

    def _ask(self, question: Question, thread: Thread) -> list[tuple[int, Entry, str, int]]:
        """Returns each claim's turn, entry, quotation and rule number."""
        answer = self._asker.ask(question)
        self.rejected += answer.rejected
        turns = {entry: turn for turn, entry in thread.entries()}
        return [(turns[c.excerpt.entry], c.excerpt.entry, c.quote, c.rule) for c in answer.claims]
