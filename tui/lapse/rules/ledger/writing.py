"""Writes rules as a YAML ledger."""

import sys
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct
from msgspec.structs import fields

from lapse.rules.ledger.schema import VERSION
from lapse.rules.rule import Rule

_SEQUENCE = "tag:yaml.org,2002:seq"
_TIMESTAMP = "tag:yaml.org,2002:timestamp"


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
    document = {"version": VERSION, "rules": [_stated(rule) for rule in rules]}
    return yaml.dump(document, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)


def time_text(time: datetime) -> str:
    """As `since` and `until` are written."""
    return time.isoformat().replace("+00:00", "Z")


def _stated(record: Struct) -> dict[str, object]:
    values = ((field, getattr(record, field.name)) for field in fields(record))
    return {
        field.name: _stated(value) if isinstance(value, Struct) else value
        for field, value in values
        if value != field.default
    }
