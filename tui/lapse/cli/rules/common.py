"""What the commands that keep the ledger share: finding it, reading a time, and showing a rule."""

import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click
from msgspec import to_builtins

from lapse.cli.output import say
from lapse.errors import LapseError
from lapse.rules.ledger import ledger_in, load_ledger
from lapse.rules.ledger.finding import nearest_ledger_file
from lapse.rules.ledger.writing import stated
from lapse.rules.rule import Rule
from lapse.units import parse_time

ledger_option = click.option(
    "--ledger",
    "named",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="The rules, in YAML or Markdown. By default, the ledger in the current folder.",
)


class _Time(click.ParamType[datetime]):
    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> datetime:
        try:
            return now() if value == "now" else parse_time(str(value))
        except LapseError:
            self.fail(f"{value!r} is not a time such as 2026-03-02T14:00:00Z, 2026-03-02 or now")


TIME = _Time()


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def existing_ledger(named: Path | None) -> tuple[Path, tuple[Rule, ...]]:
    ledger = load_ledger(named) if named else ledger_in(Path())
    if ledger.path is None:
        above = nearest_ledger_file(Path.cwd())
        advice = "start one with `lapse rules add`, or pass --ledger"
        if above:
            advice = f"for the one above it, pass --ledger {shlex.quote(str(above))}"
        raise LapseError(f"there is no ledger in this folder; {advice}")
    return ledger.path, ledger.rules


def is_lifted(rule: Rule) -> bool:
    return rule.until is not None and rule.until <= now()


def rule_json(rule: Rule) -> dict[str, object]:
    return {**to_builtins(rule), "checked": rule.checked, "lifted": is_lifted(rule)}


def show_rule(rule: Rule) -> None:
    remark = ""
    if is_lifted(rule):
        remark = " (lifted)"
    elif not rule.checked:
        remark = " (not checked)"
    say(rule.id + remark, bold=True)
    say(f"  {' '.join(rule.text.split())}")
    for key, value in stated(rule).items():
        if key == "forbid":
            for kind, items in value.items():
                _show_field(f"forbid {kind}", ", ".join(items))
        elif key == "require":
            _show_field(key, f"{value['command']} before {value['before']}")
        elif key not in ("id", "text"):
            _show_field(key.replace("_", " "), value if isinstance(value, str) else ", ".join(value))


def _show_field(label: str, value: str) -> None:
    say(f"  {label:<16} {' '.join(value.splitlines())}")
