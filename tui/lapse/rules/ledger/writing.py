"""Writes rules as a YAML ledger, and spells single values on one line for an edit to put anywhere."""

import json
import re
import sys
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import fields

from lapse.rules.ledger.schema import VERSION
from lapse.rules.rule import CHAT, Rule

_SEQUENCE = "tag:yaml.org,2002:seq"
_TIMESTAMP = "tag:yaml.org,2002:timestamp"
Fields = dict[str, Any]

_PLAIN = re.compile(r"[^\W\d][\w ./*'()-]*(?<! )|\d{4}-\d\d-\d\dT[\d:.+Z-]+")
_NOT_TEXT_IN_YAML = ("null", "true", "false", "yes", "no", "on", "off")


def ledger_yaml(rules: Iterable[Rule]) -> str:
    """A ledger that loads as these rules again. Keys that hold their default are left out."""
    import yaml  # Slow to import, and most runs write no ledger.

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: object) -> bool:
            return True

    Dumper.add_representer(
        tuple, lambda out, items: out.represent_sequence(_SEQUENCE, items, flow_style=True)
    )
    Dumper.add_representer(datetime, lambda out, time: out.represent_scalar(_TIMESTAMP, time_text(time)))
    document = {"version": VERSION, "rules": [_without_defaults(rule) for rule in rules]}
    return yaml.dump(document, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)


def time_text(time: datetime) -> str:
    """Spells a time as `since` and `until` are written."""
    return time.isoformat().replace("+00:00", "Z")


def _without_defaults(record: Struct) -> dict[str, object]:
    values = ((field, getattr(record, field.name)) for field in fields(record))
    return {
        field.name: _without_defaults(value) if isinstance(value, Struct) else value
        for field, value in values
        if value != field.default
    }


def stated(rule: Rule, default_source: str = CHAT) -> Fields:
    """The keys that a ledger must state for this rule."""
    fields: Fields = to_builtins(rule)
    fields["forbid"] = {key: list(items) for key, items in fields["forbid"].items() if items}
    if rule.source == default_source:
        del fields["source"]
    return {key: value for key, value in fields.items() if value}


def changed_keys(old: Fields, new: Fields) -> list[str]:
    """Returns the keys that differ. Those that are to be removed come last."""
    return [key for key in new | old if old.get(key) != new.get(key)]


def as_json(value: Any) -> str:
    # JSON may hold characters that YAML refuses or folds, and both are read as YAML.
    spelt = json.dumps(value, ensure_ascii=False)
    if spelt.isprintable():
        return spelt
    return json.dumps(value).replace("\x7f", r"\u007f")


def as_yaml(value: Any) -> str:
    """Spells a value on one line, with quotes only where YAML needs them."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {as_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_yaml, value)) + "]"
    text = str(value)
    if _PLAIN.fullmatch(text) and text.lower() not in _NOT_TEXT_IN_YAML:
        return text
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return as_json(text)
