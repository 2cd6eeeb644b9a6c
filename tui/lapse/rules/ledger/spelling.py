"""Spells a rule's values on one line each, so that an edit can put them anywhere."""

import json
import re
from typing import Any

from msgspec import to_builtins

from lapse.rules.rule import CHAT, Rule

Fields = dict[str, Any]

_PLAIN = re.compile(r"[^\W\d][\w ./*'()-]*(?<! )|\d{4}-\d\d-\d\dT[\d:.+Z-]+")
_NOT_TEXT_IN_YAML = ("null", "true", "false", "yes", "no", "on", "off")


def stated(rule: Rule, default_source: str = CHAT) -> Fields:
    """The keys that a ledger must state for this rule."""
    fields: Fields = to_builtins(rule)
    fields["forbid"] = {key: list(items) for key, items in fields["forbid"].items() if items}
    fields["source"] = "" if rule.source == default_source else rule.source
    return {key: value for key, value in fields.items() if value}


def changed_keys(old: Fields, new: Fields) -> list[str]:
    """Those that are to be removed come last."""
    return [key for key in new | old if old.get(key) != new.get(key)]


def as_json(value: Any) -> str:
    # JSON may hold characters that YAML refuses or folds, and both are read as YAML.
    spelt = json.dumps(value, ensure_ascii=False)
    return spelt if spelt.isprintable() else json.dumps(value).replace("\x7f", r"\u007f")


def as_yaml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {as_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_yaml, value)) + "]"
    text = str(value)
    if _PLAIN.fullmatch(text) and text.lower() not in _NOT_TEXT_IN_YAML:
        return text
    return "'" + text.replace("'", "''") + "'" if text.isprintable() else as_json(text)
