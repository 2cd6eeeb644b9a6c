"""The forms that write to a ledger or a steering file. Each names the file, and waits for Enter."""

import asyncio
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar

from msgspec.structs import asdict, replace
from textual import on
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Button, Input

from lapse.app.dialogs.base import Form, listed
from lapse.app.widgets.lines import LineList, Opened, line
from lapse.diagnosis.why.actions import RankedAction
from lapse.diagnosis.why.drafting import RuleDraft, actions_matching
from lapse.diagnosis.why.wording import action_sentence
from lapse.errors import LapseError
from lapse.printable import printable
from lapse.rules.denials import denials_for
from lapse.rules.ledger.editing import add_rule, change_rule, lift_rule
from lapse.rules.matching import Matcher
from lapse.rules.pin import Pin, plan_pin
from lapse.rules.pin_placement import file_for_pins
from lapse.rules.rule import GUARD_MODES, Forbid, Rule
from lapse.rules.suggest.forbids import Breadth
from lapse.transcript.model import Transcript
from lapse.units import counted, parse_time

# Patterns can hold commas and spaces, but hardly this.
_DIVIDER = " ;; "
_MOST_MATCHES = 3
_TYPING_SECONDS = 0.15
_HINTS = {
    "code": "a pattern for added lines",
    "paths": "a glob of files not to change",
    "commands": "a pattern for shell commands",
    "tools": "a tool's name",
    "reads": "a glob of files not to read",
    "replies": "a pattern for what the agent says",
}


class _Breadths(LineList):
    """The ways to forbid an action, narrowest first. The one under the cursor is the choice."""

    shows_cursor_unfocused: ClassVar[bool] = True

    class Moved(Message):
        pass

    def moved(self) -> None:
        self.post_message(self.Moved())


class RuleForm(Form[Path]):
    """Adds or edits a rule, and shows which actions it would match. Its answer is the ledger."""

    DEFAULT_CLASSES = "dense"

    def __init__(
        self,
        rule: Rule,
        ledger: Path,
        transcript: Transcript,
        *,
        listed: Rule | None,
        draft: RuleDraft | None = None,
        incident: RankedAction | None = None,
    ) -> None:
        """`listed` is the rule as the ledger had it. `draft` has what it might forbid of the `incident`."""
        super().__init__(f"Edit {rule.id}" if listed else "Add a rule", "Save")
        self._rule, self._ledger, self._listed = rule, ledger, listed
        self._transcript, self._draft, self._incident = transcript, draft, incident
        self._matches: dict[tuple[Forbid, tuple[str, ...]], list[RankedAction] | None] = {}
        """By what the form held. None while a worker looks for them."""

    def fields(self) -> Iterator[Widget]:
        rule, draft = self._rule, self._draft
        if draft and draft.breadths:
            choices = _Breadths(line(f"Forbid {each.label}", target=each) for each in draft.choices)
            choices.styles.height = len(draft.choices)
            choices.index = [each.forbid for each in draft.choices].index(draft.rule.forbid)
            rule = draft.applied(rule, draft.choices[choices.index])
            yield choices
        yield self.field("text", "Rule", rule.text, "the rule, in any words")
        yield self.field("statement", "Stated as", rule.statement, "the user's words; empty to trace them")
        yield self.field("rule-id", "Id", rule.id)
        yield self.field("scope", "Scope", _DIVIDER.join(rule.scope), "a glob of the files where code counts")
        for name, values in asdict(rule.forbid).items():
            yield self.field(name, f"No {name}", _DIVIDER.join(values), _HINTS[name])
        yield self.field("guard", "Guard", rule.guard, "deny, ask or log; by default, deny")
        yield self.field("ledger", "Ledger", str(self._ledger))

    @on(_Breadths.Moved)
    def _take_breadth(self) -> None:
        breadth = self.query_one(_Breadths).current.target
        if not (self._draft and isinstance(breadth, Breadth)):
            return
        rule = self._draft.applied(self._rule, breadth)
        values = {name: _DIVIDER.join(values) for name, values in asdict(rule.forbid).items()}
        # Words that the user has typed stay.
        if any(self.value("text") == self._draft.applied(self._rule, b).text for b in self._draft.choices):
            values |= {"text": rule.text, "rule-id": rule.id}
        for name, value in values.items():
            self.query_one(f"#{name}", Input).value = printable(value)

    def on_opened(self, message: Opened) -> None:
        message.stop()
        self.query_one("#go", Button).press()

    def preview(self) -> str:
        rule, writes = self._edited(), f"Writes to {self._path().absolute()}."
        matches = self._matching(rule) if rule.checked else "It forbids nothing, so no action is checked."
        return f"{matches}\n{writes} Put {_DIVIDER.strip()} between several values."

    def _matching(self, rule: Rule) -> str:
        key = (rule.forbid, rule.scope)
        if key not in self._matches:
            self._matches[key] = None
            self.run_worker(self._find_matches(rule))
        found = self._matches[key]
        if found is None:
            return "Looking for the actions that it matches…"
        heading = f"It matches {counted(len(found), 'action')} in this session"
        if self._incident:
            is_caught = any(action.entry is self._incident.entry for action in found)
            heading += ", the incident included" if is_caught else ", and misses the incident"
        project = self._transcript.project
        rows = [f"turn {a.turn}  {action_sentence(a, project, 50)}" for a in found]
        return listed(f"{heading}.", rows, _MOST_MATCHES)

    async def _find_matches(self, rule: Rule) -> None:
        key = (rule.forbid, rule.scope)
        await asyncio.sleep(_TYPING_SECONDS)
        if self not in self.app.screen_stack:
            return
        try:
            edited = self._edited()
            if (edited.forbid, edited.scope) != key:  # The user has typed on.
                del self._matches[key]
                return
            (self._matches[key],) = await asyncio.to_thread(actions_matching, [rule], self._transcript)
        except LapseError:
            del self._matches[key]
            return
        self.show_preview()

    def submit(self) -> Path:
        if self._listed and self._path() == self._ledger:
            change_rule(self._ledger, self._listed, self._edited())
        else:
            add_rule(self._path(), lambda _: self._edited())
        return self._path()

    def _edited(self) -> Rule:
        if not (self.value("text") and self.value("rule-id")):
            raise LapseError("A rule needs its words and an id.")
        if self.value("guard") not in ("", *GUARD_MODES):
            raise LapseError("The guard can deny, ask or log.")
        forbid = Forbid(**{name: self._values(name) for name in Forbid.__struct_fields__})
        rule = replace(
            self._rule,
            id=self.value("rule-id"),
            text=self.value("text"),
            statement=self.value("statement"),
            scope=self._values("scope"),
            forbid=forbid,
            guard=self.value("guard"),
        )
        Matcher([rule])  # Raises on a bad pattern.
        return rule

    def _values(self, name: str) -> tuple[str, ...]:
        return tuple(filter(None, (value.strip() for value in self.value(name).split(_DIVIDER.strip()))))

    def _path(self) -> Path:
        return self.path("ledger", "ledger")


class LiftForm(Form[Path]):
    def __init__(self, rule: Rule, ledger: Path, time: str) -> None:
        super().__init__(f"Lift {rule.id}", "Lift")
        self._rule, self._ledger, self._time = rule, ledger, time

    def fields(self) -> Iterator[Widget]:
        yield self.field("time", "From", self._time, "a time such as 2026-03-02T14:00Z; by default, now")

    def preview(self) -> str:
        return f"Ends the rule at {self._when():%Y-%m-%d %H:%M:%S %Z}, in {self._ledger}."

    def submit(self) -> Path:
        lift_rule(self._ledger, self._rule.id, self._when())
        return self._ledger

    def _when(self) -> datetime:
        return parse_time(self.value("time")) if self.value("time") else datetime.now(UTC)


class PinForm(Form[str]):
    """Writes a rule into a steering file. Its answer is the sentence that says what was written."""

    def __init__(self, rule: Rule, ledger: Path | None, folder: Path, format_name: str) -> None:
        super().__init__(f"Pin {rule.id}", "Pin")
        self._rule, self._ledger, self._folder, self._format = rule, ledger, folder, format_name

    def fields(self) -> Iterator[Widget]:
        yield self.field("file", "Into", str(self._folder / file_for_pins(self._format, self._folder)))

    def preview(self) -> str:
        settings = []
        for denial in denials_for(self._rule, self._format):
            heading = f"{denial.agent}, {denial.file}".strip(", ") + ":"
            settings.append("\n".join(filter(None, [heading, denial.text, denial.note])))
        pin = self._pin()
        warnings = [f"Warning: {warning}" for warning in pin.warnings(self._format)]
        return "\n\n".join([*warnings, pin.diff.rstrip() or "The rule is already there.", *settings])

    def submit(self) -> str:
        pin = self._pin()
        if not pin.diff:
            return f"{self._rule.id} is already in {self.value('file')}."
        pin.apply()
        return f"Pinned {self._rule.id} in {self.value('file')}."

    def _pin(self) -> Pin:
        return plan_pin(self._rule, self.path("file", "steering file"), self._ledger)
