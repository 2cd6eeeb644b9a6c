import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from lapse.errors import LapseError
from lapse.rules.ledger import ledger_yaml, load_ledger
from lapse.rules.rule import Forbid, Require, Rule

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/ledger.schema.json").read_text())
WHOLE = Rule(
    "careful",
    "Be careful",
    forbid=Forbid(reads=(".env",), replies=("sorry",)),
    require=Require("pytest", "git commit"),
    unless="approved",
    since=datetime(2026, 1, 1, tzinfo=UTC),
    until=datetime(2026, 6, 1, 9, tzinfo=UTC),
)
MARKER = """<!-- decision: careful -->
Rule: Be careful
Forbid reads: .env
Forbid replies: sorry
Require: {}
Unless: approved
Since: 2026-01-01
Until: `2026-06-01T11:00+02:00`
"""


def load(folder, text, name="lapse.yaml"):
    (folder / name).write_text(text)
    return load_ledger(folder / name).rules


def is_valid(text):
    return Draft202012Validator(SCHEMA).is_valid(yaml.load(text, yaml.BaseLoader))


@pytest.mark.parametrize("record", [Rule, Forbid, Require])
def test_the_schema_has_the_loaders_keys(record):
    Draft202012Validator.check_schema(SCHEMA)
    assert set(SCHEMA["$defs"][record.__name__.lower()]["properties"]) == set(record.__struct_fields__)


def test_every_key_is_written_and_read_back(tmp_path):
    assert load(tmp_path, ledger_yaml([WHOLE])) == (WHOLE,)
    assert is_valid(ledger_yaml([WHOLE]))


@pytest.mark.parametrize(
    "require",
    [
        "`pytest` before `git commit`",
        "{command: pytest, before: git commit}",
        "\n  command: pytest\n  before: git commit",
    ],
)
def test_a_marker_holds_every_key(tmp_path, require):
    assert load(tmp_path, MARKER.format(require), "DECISIONS.md") == (WHOLE,)


@pytest.mark.parametrize(
    "text", ["- Be good", "rules: [{text: Be good, scope: a.py, since: 2026-01-01 10:00}]"]
)
def test_both_accept_the_short_forms(tmp_path, text):
    assert is_valid(text)
    assert load(tmp_path, text)[0].text == "Be good"


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("untill: 2026-01-01", "did you mean 'until'"),
        ("until: tomorrow", "is not a time"),
        ("unless: no", "write approved"),
        ("require: pytest", "command, before"),
        ("require: {command: pytest}", "has no before"),
        ("require: {command: [a, b], before: c}", "must be text"),
        ("forbid: {read: .env}", "did you mean 'reads'"),
        ("forbid: {replies: ['']}", "empty item"),
    ],
)
def test_both_refuse_a_mistake(tmp_path, line, hint):
    text = f"rules:\n  - text: Be good\n    {line}\n"
    assert not is_valid(text)
    with pytest.raises(LapseError, match=hint) as refusal:
        load(tmp_path, text)
    assert refusal.value.line == 3


def test_a_rule_must_begin_before_it_ends(tmp_path):
    with pytest.raises(LapseError, match="never hold"):
        load(tmp_path, "- {text: Be good, since: 2026-02-01, until: 2026-01-01}")
