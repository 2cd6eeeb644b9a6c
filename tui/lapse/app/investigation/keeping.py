"""Keeps the ledger from the screen: makes, accepts, edits, lifts and pins rules, and marks an incident."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

from msgspec.structs import asdict, replace

from lapse.app.dialogs.base import Menu
from lapse.app.dialogs.rules import LiftForm, PinForm, RuleForm
from lapse.app.investigation.screen import Investigation
from lapse.app.widgets.document import line
from lapse.app.widgets.rows import Selection
from lapse.errors import LapseError
from lapse.rules.ledger.finding import default_ledger
from lapse.rules.rule import CHAT, Forbid, Rule
from lapse.rules.suggest import forbid_from, rule_from_text, sentences_in
from lapse.transcript.actions import Edit
from lapse.transcript.entry import Entry, Kind

Choice = TypeVar("Choice")

_MOST_SENTENCES = 200


class Keeping:
    def __init__(self, screen: Investigation, selection: Selection) -> None:
        self._screen, self._selection = screen, selection
        self._view, self._diagnosis = screen.view, screen.view.diagnosis
        self._cursor = screen.cursor
        """The screen's own moves on if the session grows while a menu is open."""

    def make_rule(self) -> None:
        """From the rule under the cursor, or else from a sentence of the text there."""
        rule, entry, text = self._selection
        if rule:
            self._edit(rule)
            return
        entry = entry or (None if text else self._latest_prompt())
        source = Path(entry.name.partition("\n")[0]).name if entry and entry.kind is Kind.STEERING else CHAT
        sentences = sentences_in(text or (entry.words or entry.text if entry else ""))[:_MOST_SENTENCES]

        def chosen(sentence: str) -> None:
            self._edit(self._rule_saying(sentence) or replace(self._new_rule(sentence), source=source))

        self._choose(
            "Which sentence is the rule?", {sentence: sentence for sentence in sentences} or {"": ""}, chosen
        )

    def mark_incident(self) -> None:
        """Makes a rule forbid what the line or call under the cursor did."""
        _, entry, text = self._selection
        if entry is None or entry.kind not in (Kind.CALL, Kind.REPLY):
            entry, text = self._offender_of_turn(entry), ""
        added = [
            row.strip()
            for a in entry.actions
            if isinstance(a, Edit)
            for row in a.added_lines()
            if row.strip()
        ]
        if text or not added:
            self._forbid(entry, text)
        else:
            lines = {"Any change to this file": ""} | {f"+ {row}": row for row in added[:_MOST_SENTENCES]}
            self._choose("What is the offence?", lines, partial(self._forbid, entry))

    def lift(self) -> None:
        ledger, turns = self._diagnosis.ledger, self._view.thread.turns

        def chosen(rule: Rule) -> None:
            if ledger.path is None or rule not in ledger.rules:
                self._screen.tell("That rule is only a suggestion. Press a to accept it first.")
                return
            time = turns[self._cursor - 1].time if turns else ""
            self._screen.ask(LiftForm(rule, ledger.path, time), self._screen.judge_again)

        self._with_rule("Lift which rule?", chosen)

    def pin(self) -> None:
        transcript = self._diagnosis.transcript
        folder = Path(transcript.project) if os.path.isdir(transcript.project) else Path()  # noqa: PTH112

        def chosen(rule: Rule) -> None:
            form = PinForm(rule, self._diagnosis.ledger.path, folder, transcript.format)
            self._screen.ask(form, self._screen.tell)

        self._with_rule("Pin which rule?", chosen)

    def _forbid(self, entry: Entry, text: str) -> None:
        forbid = forbid_from(entry, self._diagnosis.transcript.project, text)

        def chosen(rule: Rule) -> None:
            self._edit(replace(rule, forbid=_joined(rule.forbid, forbid)), entry.turn)

        rules = {f"{report.rule.id}: {report.rule.text}": report.rule for report in self._diagnosis.rules}
        self._choose("Which rule does this break?", rules | {"A new rule": Rule("", "")}, chosen)

    def _edit(self, rule: Rule, incident_turn: int | None = None) -> None:
        ledger, transcript = self._diagnosis.ledger, self._diagnosis.transcript
        path = ledger.path or default_ledger(transcript.path, transcript.project)
        form = RuleForm(rule, path, exists=any(rule.id == listed.id for listed in ledger.rules))
        self._screen.ask(form, lambda saved: self._screen.judge_again(saved, incident_turn))

    def _with_rule(self, question: str, then: Callable[[Rule], None]) -> None:
        broken = self._view.violations.get(self._cursor)
        if rule := self._selection.rule or (broken[0].rule if broken else None):
            then(rule)
        elif self._diagnosis.rules:
            self._choose(
                question, {f"{r.rule.id}: {r.rule.text}": r.rule for r in self._diagnosis.rules}, then
            )
        else:
            raise LapseError("There is no rule yet. Press a on a sentence to make one.")

    def _choose(self, question: str, options: dict[str, Choice], then: Callable[[Choice], None]) -> None:
        values = list(options.values())
        if len(values) == 1:
            then(values[0])
            return
        menu = Menu(question, [line(label, target=index) for index, label in enumerate(options)])
        self._screen.ask(menu, lambda index: then(values[cast("int", index)]))

    def _new_rule(self, text: str) -> Rule:
        return (
            rule_from_text(text, {report.rule.id for report in self._diagnosis.rules})
            if text
            else Rule("", "")
        )

    def _rule_saying(self, sentence: str) -> Rule | None:
        words = sentence.casefold().strip(" .!")
        return next(
            (r.rule for r in self._diagnosis.rules if r.rule.text.casefold().strip(" .!") == words), None
        )

    def _latest_prompt(self) -> Entry | None:
        context = reversed(list(self._view.thread.context_at(self._cursor)))
        return next((entry for entry in context if entry.is_human), None)

    def _offender_of_turn(self, near: Entry | None) -> Entry:
        entries = self._view.thread.turn(self._cursor).entries
        calls = [entry for entry in entries if entry.kind is Kind.CALL]
        if not calls:
            raise LapseError("This turn made no call. Put the cursor on the offending line, and press x.")
        return next((call for call in calls if call.result is near), calls[0])


def _joined(one: Forbid, other: Forbid) -> Forbid:
    return Forbid(
        **{name: tuple(dict.fromkeys(values + getattr(other, name))) for name, values in asdict(one).items()}
    )
