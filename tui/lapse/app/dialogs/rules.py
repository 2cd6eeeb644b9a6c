"""The forms that write to a ledger or a steering file. Each names the file, and waits for Enter."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import asdict, replace
from textual.widget import Widget

from lapse.app.dialogs.base import Form
from lapse.errors import LapseError
from lapse.rules.ledger.editing import lift_rule, save_rule
from lapse.rules.matching import Matcher
from lapse.rules.pin import Pin, denials_for, plan_pin
from lapse.rules.rule import Forbid, Rule
from lapse.transcript.formats.permissions import steering_file_of
from lapse.units import parse_time

# Patterns can hold commas and spaces, but hardly this.
_BETWEEN = " ;; "
_HINTS = {
    "code": "a pattern for added lines",
    "paths": "a glob of files not to change",
    "commands": "a pattern for shell commands",
    "tools": "a tool's name",
    "reads": "a glob of files not to read",
    "replies": "a pattern for what the agent says",
}


class RuleForm(Form[Path]):
    """Gives the ledger that was written."""

    DEFAULT_CLASSES = "dense"

    def __init__(self, rule: Rule, ledger: Path, *, exists: bool) -> None:
        super().__init__(f"Edit {rule.id}" if exists else "Add a rule", "Save")
        self._rule, self._ledger, self._exists = rule, ledger, exists

    def fields(self) -> Iterator[Widget]:
        yield self.field(
            "text", "Rule", self._rule.text, "the rule, best in the words that the agent was given"
        )
        yield self.field("rule-id", "Id", self._rule.id)
        yield self.field(
            "scope", "Scope", _BETWEEN.join(self._rule.scope), "a glob of the files where code counts"
        )
        for name, values in asdict(self._rule.forbid).items():
            yield self.field(name, f"No {name}", _BETWEEN.join(values), _HINTS[name])
        yield self.field("ledger", "Ledger", str(self._ledger))

    def outlook(self) -> str:
        unchecked = (
            "" if self._edited().checked else " It forbids nothing, so no action is checked against it."
        )
        return (
            f"Writes to {self._path().absolute()}.{unchecked}\nPut {_BETWEEN.strip()} between several values."
        )

    def submit(self) -> Path:
        replacing = self._rule.id if self._exists and self._path() == self._ledger else None
        save_rule(self._path(), self._edited(), replacing)
        return self._path()

    def _edited(self) -> Rule:
        if not (self.value("text") and self.value("rule-id")):
            raise LapseError("A rule needs its words and an id.")
        forbid = Forbid(**{name: self._values(name) for name in Forbid.__struct_fields__})
        rule = replace(
            self._rule,
            id=self.value("rule-id"),
            text=self.value("text"),
            scope=self._values("scope"),
            forbid=forbid,
        )
        Matcher([rule])  # Raises on a bad pattern.
        return rule

    def _values(self, name: str) -> tuple[str, ...]:
        return tuple(filter(None, (value.strip() for value in self.value(name).split(_BETWEEN.strip()))))

    def _path(self) -> Path:
        return self.path("ledger", "ledger")


class LiftForm(Form[Path]):
    def __init__(self, rule: Rule, ledger: Path, time: str) -> None:
        super().__init__(f"Lift {rule.id}", "Lift")
        self._rule, self._ledger, self._time = rule, ledger, time

    def fields(self) -> Iterator[Widget]:
        yield self.field("time", "From", self._time, "a time such as 2026-03-02T14:00Z; by default, now")

    def outlook(self) -> str:
        return f"Ends the rule at {self._when():%Y-%m-%d %H:%M:%S %Z}, in {self._ledger}."

    def submit(self) -> Path:
        lift_rule(self._ledger, self._rule.id, self._when())
        return self._ledger

    def _when(self) -> datetime:
        return parse_time(self.value("time")) if self.value("time") else datetime.now(UTC)


class PinForm(Form[str]):
    """Gives the sentence that says what was written."""

    def __init__(self, rule: Rule, ledger: Path | None, folder: Path, format_name: str) -> None:
        super().__init__(f"Pin {rule.id}", "Pin")
        self._rule, self._ledger, self._folder, self._format = rule, ledger, folder, format_name

    def fields(self) -> Iterator[Widget]:
        yield self.field("file", "Into", str(self._folder / steering_file_of(self._format)))

    def outlook(self) -> str:
        settings = [
            "\n".join(
                filter(None, [f"{denial.agent}, {denial.file}".strip(", ") + ":", denial.text, denial.note])
            )
            for denial in denials_for(self._rule, self._format)
        ]
        return "\n\n".join([self._pin().diff.rstrip() or "The rule is already there.", *settings])

    def submit(self) -> str:
        if not (pin := self._pin()).diff:
            return f"{self._rule.id} is already in {self.value('file')}."
        pin.apply()
        return f"Pinned {self._rule.id} in {self.value('file')}."

    def _pin(self) -> Pin:
        return plan_pin(self._rule, self.path("file", "steering file"), self._ledger)
