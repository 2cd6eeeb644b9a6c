"""Changes the ledger from the screen: adds, accepts, edits, lifts and pins rules, and marks an incident."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar, cast

from msgspec.structs import replace

from lapse.app import keys
from lapse.app.dialogs.base import Menu
from lapse.app.dialogs.rules import LiftForm, PinForm, RuleForm
from lapse.app.investigation.state import InvestigationState
from lapse.app.investigation.why_actions import WhyActions
from lapse.app.screen import MainScreen
from lapse.app.widgets.lines import line
from lapse.app.widgets.rows import Selection
from lapse.diagnosis.why.actions import RankedAction
from lapse.diagnosis.why.drafting import RuleDraft, draft_rule
from lapse.diagnosis.why.explaining import Explanation
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.rules.language.sentences import sentences
from lapse.rules.ledger.editing import change_rule
from lapse.rules.ledger.finding import default_ledger
from lapse.rules.origins import Origins
from lapse.rules.rule import CHAT, NOBODY, Rule
from lapse.rules.suggest.drafting import rule_from_text
from lapse.rules.suggest.finding import rule_stated_by
from lapse.rules.typed import TypedMessage, TypedSentence, messages_in
from lapse.transcript.actions import Edit
from lapse.transcript.entry import Entry

Choice = TypeVar("Choice")

_MOST_SENTENCES = 200


class LedgerActions:
    """Made anew at each key. It keeps the view and the cursor, which move on if the session grows."""

    def __init__(
        self,
        screen: MainScreen,
        state: InvestigationState,
        selection: Selection,
        on_saved: Callable[[Path, int | None], None],
    ) -> None:
        """`on_saved` gets the ledger that was written, and the turn of an incident that was marked."""
        self._screen, self._selection, self._on_saved = screen, selection, on_saved
        self._state = state
        self._view, self._diagnosis, self._cursor = state.view, state.view.diagnosis, state.cursor

    def add_rule(self) -> None:
        """Edits the rule under the cursor, or else makes one from a sentence of the text there."""
        rule, entry, text = self._selection
        if rule:
            self._edit(self._with_statement(rule))
            return
        if not text:
            entry = entry or self._latest_prompt()
            if entry:
                text = entry.words or entry.text
        options = {rule.statement or rule.text: rule for rule in self._rules_in(text, entry)}
        self._choose("Which sentence is the rule?", options or {"": Rule("", "")}, self._edit)

    def mark_incident(self) -> None:
        """Marks the action under the cursor, and drafts a rule against it or against the chosen line."""
        _, entry, text = self._selection
        explanation = WhyActions(self._screen, self._state).mark(entry)
        action = explanation.actions[0].entry
        if entry is not action:
            text = ""
        edits = [each for each in action.actions if isinstance(each, Edit)]
        added = [row.strip() for edit in edits for row in edit.added_lines() if row.strip()]
        if text or not added or explanation.subject:
            self._forbid(explanation, text)
        else:
            lines = {"Any change to this file": ""} | {f"+ {row}": row for row in added[:_MOST_SENTENCES]}
            self._choose("What is the offence?", lines, partial(self._forbid, explanation))

    def correct_trace(self) -> None:
        """Lets the user say which sentence stated a rule, and keeps that in the ledger."""
        self._with_ledger_rule("Trace which rule?", self._correct_trace)

    def lift(self) -> None:
        self._with_ledger_rule("Lift which rule?", self._lift)

    def pin(self) -> None:
        self._with_rule("Pin which rule?", self._pin)

    def with_rule_to_try(self, then: Callable[[Rule], object]) -> None:
        """Passes on the rule under the cursor, or else the one that the marked incident breaks."""
        mark, incident = self._diagnosis.mark, self._diagnosis.incident
        is_marked = mark and incident and mark.is_of(incident.thread.id, incident.entry.line)
        if incident and is_marked and not (self._selection.rule or self._cursor in self._view.violations):
            then(incident.rule)
        else:
            self._with_rule("Try which rule?", then)

    def _correct_trace(self, rule: Rule, ledger: Path) -> None:
        def save(statement: str) -> None:
            change_rule(ledger, rule, replace(rule, statement=statement))
            self._on_saved(ledger, None)

        self._choose(f"Where was {rule.id} stated?", self._statements_for(rule), save)

    def _lift(self, rule: Rule, ledger: Path) -> None:
        turns = self._view.thread.turns
        time = turns[self._cursor - 1].time if turns else ""
        self._screen.ask(LiftForm(rule, ledger, time), lambda saved: self._on_saved(saved, None))

    def _pin(self, rule: Rule) -> None:
        transcript = self._diagnosis.transcript
        # The session may come from another machine, where its project was.
        folder = Path(transcript.project) if os.path.isdir(transcript.project) else Path()  # noqa: PTH112
        form = PinForm(rule, self._diagnosis.ledger.path, folder, transcript.format)
        self._screen.ask(form, self._screen.tell)

    def _forbid(self, explanation: Explanation, text: str) -> None:
        taken = [rule.id for rule in self._diagnosis.ledger.rules]
        draft = draft_rule(explanation, self._diagnosis.transcript.project, taken, text)
        # A suggestion is worth offering only if the agent had been told it on this subject.
        told = {each.sentence.text for each in explanation.told if each.is_on_subject}
        offered = {
            label: rule
            for label, rule in self._rules().items()
            if rule.id not in self._view.suggested or not explanation.subject or rule.statement in told
        }
        chosen = partial(self._edit, draft=draft, incident=explanation.actions[0])
        self._choose("Which rule does this break?", {"A new rule": draft.rule} | offered, chosen)

    def _edit(self, rule: Rule, draft: RuleDraft | None = None, incident: RankedAction | None = None) -> None:
        ledger, transcript = self._diagnosis.ledger, self._diagnosis.transcript
        path = ledger.path or default_ledger(transcript.path, transcript.project)
        listed = next((each for each in ledger.rules if each.id == rule.id), None)
        form = RuleForm(rule, path, transcript, listed=listed, draft=draft, incident=incident)
        self._screen.ask(form, lambda saved: self._on_saved(saved, incident.turn if incident else None))

    def _rules(self) -> dict[str, Rule]:
        return {f"{report.rule.id}: {report.rule.text}": report.rule for report in self._diagnosis.rules}

    def _with_rule(self, question: str, then: Callable[[Rule], object]) -> None:
        """Passes on the rule under the cursor, or else the one broken at its turn, or else asks."""
        broken = self._view.violations.get(self._cursor) or self._view.early_actions.get(self._cursor)
        if self._selection.rule:
            then(self._selection.rule)
        elif broken:
            then(broken[0].rule)
        elif self._diagnosis.rules:
            self._choose(question, self._rules(), then)
        else:
            raise LapseError(f"There is no rule yet. Press {keys.ADD_RULE.label} on a sentence to make one.")

    def _with_ledger_rule(self, question: str, then: Callable[[Rule, Path], None]) -> None:
        """Works like `_with_rule`, but refuses a suggestion, and passes on the ledger's path too."""
        ledger = self._diagnosis.ledger

        def chosen(rule: Rule) -> None:
            if ledger.path and rule in ledger.rules:
                then(rule, ledger.path)
            else:
                how = f"Press {keys.ADD_RULE.label} to accept it first."
                self._screen.tell(f"That rule is only a suggestion. {how}")

        self._with_rule(question, chosen)

    def _choose(self, question: str, options: dict[str, Choice], then: Callable[[Choice], object]) -> None:
        """Passes on the option that the user picks from a menu. With only one, it does not ask."""
        values = list(options.values())
        if len(values) == 1:
            then(values[0])
            return
        menu = Menu(question, [line(label, target=index) for index, label in enumerate(options)])
        self._screen.ask(menu, lambda index: then(values[cast("int", index)]))

    def _rules_in(self, text: str, entry: Entry | None) -> Iterator[Rule]:
        """Yields a rule for each sentence: the one that is already followed, or else a new one."""
        followed = [self._with_statement(report.rule) for report in self._diagnosis.rules]
        known = {words: rule for rule in followed for words in (rule.text, rule.statement)}
        taken = {rule.id for rule in followed}
        messages = [m for m in messages_in(self._view.thread) if m.entry is entry]
        typed = {sentence.text: (sentence, m.source) for m in messages for sentence in m.sentences}
        for sentence in islice(sentences(text), _MOST_SENTENCES):
            if sentence.text in known:
                yield known[sentence.text]
            elif sentence.text in typed:
                yield rule_stated_by(*typed[sentence.text], taken)
            else:
                yield rule_from_text(sentence.text, taken)

    def _with_statement(self, rule: Rule) -> Rule:
        """Returns the rule with the sentence that it was traced to, unless it names its own."""
        for report in self._diagnosis.rules:
            if report.rule is rule and report.origin and not rule.statement:
                return replace(rule, statement=report.origin.sentence.text)
        return rule

    def _statements_for(self, rule: Rule) -> dict[str, str]:
        """Returns the choices by their labels: the likeliest statements, then all that was typed."""
        messages = messages_in(self._diagnosis.transcript.main)
        likely = [(origin.message, origin.sentence) for origin in Origins(messages).candidates(rule)]
        others = [(m, sentence) for m in messages if m.source == CHAT for sentence in m.sentences]
        choices = _by_label(likely) | {"Nobody stated it": NOBODY}
        if rule.statement:
            choices["Let Lapse trace it"] = ""
        return choices | _by_label(others)

    def _latest_prompt(self) -> Entry | None:
        context = reversed(list(self._view.thread.context_at(self._cursor)))
        return next((entry for entry in context if entry.is_human), None)


def _by_label(found: list[tuple[TypedMessage, TypedSentence]]) -> dict[str, str]:
    return {f"turn {m.turn}: {one_line(sentence.text, 150)}": sentence.text for m, sentence in found}
