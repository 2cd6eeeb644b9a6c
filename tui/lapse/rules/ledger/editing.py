"""Adds, changes and lifts a ledger's rules. An edit is written only once it reads back as it was meant."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from lapse.errors import LapseError
from lapse.rules.ledger.editable_file import EditableFile, edit_file, readable
from lapse.rules.ledger.loading import default_source, is_markdown, rules_in
from lapse.rules.ledger.marker_editing import MarkerEditor
from lapse.rules.ledger.markers import marker_nodes
from lapse.rules.ledger.nodes import closest
from lapse.rules.ledger.schema import build_rules, rule_nodes
from lapse.rules.ledger.writing import as_json, stated, time_text
from lapse.rules.ledger.yaml_editing import YamlEditor
from lapse.rules.ledger.yaml_nodes import parse_yaml
from lapse.rules.rule import Rule


def add_rule(path: Path, make: Callable[[Sequence[Rule]], Rule]) -> Rule:
    """Adds the rule that `make` gives for the ledger's present rules. Returns it as the ledger now has it."""
    return _edit(path, make, None)


def change_rule(path: Path, before: Rule, after: Rule) -> Rule:
    """Sets only the keys in which `after` differs from `before`, so that another writer's changes stay."""

    def changed(rules: Sequence[Rule]) -> Rule:
        rule = rule_named(rules, before.id, path)
        forbid = replace(rule.forbid, **_changes(before.forbid, after.forbid))
        return replace(rule, **_changes(before, after) | {"forbid": forbid})

    return _edit(path, changed, before.id)


def lift_rule(path: Path, rule_id: str, when: datetime | None = None) -> Rule:
    """Ends a rule by its `until`, so that it still judges the turns before. By default, it ends now."""

    def lifted(rules: Sequence[Rule]) -> Rule:
        rule, now = rule_named(rules, rule_id, path), datetime.now(UTC).replace(microsecond=0)
        # Lifting it again would move its end, and so turn what was allowed into violations.
        until = when or min(rule.until or now, now)
        if until.tzinfo is None:
            until = until.replace(tzinfo=UTC)
        if rule.since and until <= rule.since:
            raise LapseError(f"'{rule_id}' only starts at {time_text(rule.since)}; name a later time", path)
        return replace(rule, until=until)

    return _edit(path, lifted, rule_id)


def rule_named(rules: Sequence[Rule], rule_id: str, path: Path | None) -> Rule:
    by_id = {rule.id: rule for rule in rules}
    if rule_id not in by_id:
        meant = closest(rule_id, by_id)
        if meant:
            raise LapseError(f"has no rule '{rule_id}'; did you mean '{meant}'?", path)
        raise LapseError(f"has no rule '{rule_id}'; `lapse rules list` shows the ids", path)
    return by_id[rule_id]


def _changes(before: Struct, after: Struct) -> dict[str, Any]:
    return {key: value for key, value in asdict(after).items() if value != getattr(before, key)}


def _edit(path: Path, make: Callable[[Sequence[Rule]], Rule], replacing: str | None) -> Rule:
    return edit_file(path, lambda file: _save(file, make, replacing))


def _save(file: EditableFile, make: Callable[[Sequence[Rule]], Rule], replacing: str | None) -> Rule:
    """Adds a rule, or replaces the one with the id `replacing`, and writes the file."""
    path = file.path
    markdown = is_markdown(path)
    source = default_source(path)
    rules: list[Rule] = []
    if file.text:  # A first rule makes the file.
        rules += rules_in(path)
    rule = _checked(make(rules), one_line=markdown)
    if rule.id != replacing and any(other.id == rule.id for other in rules):
        raise LapseError(f"already has a rule '{rule.id}'; give this one another id", path)
    editor = MarkerEditor(file.text) if markdown else YamlEditor(file.text, path.suffix.lower() == ".json")
    if replacing is None:
        editor.add(stated(rule, source))
        rules.append(rule)
    else:
        index = rules.index(rule_named(rules, replacing, path))
        editor.change(index, stated(rules[index], source), stated(rule, source))
        rules[index] = rule
    if not _reads_as(rules, readable(editor.text), markdown, source):
        cause = "an alias, an open code fence or a backtick in a value can cause this"
        raise LapseError(f"would not read back as meant with '{rule.id}' ({cause}); edit it by hand", path)
    file.write(editor.text)
    return rule


def _checked(rule: Rule, one_line: bool) -> Rule:
    """The rule as a ledger would give it back. One with a bad pattern or glob is refused."""
    if one_line:
        rule = replace(rule, text=" ".join(rule.text.split()), reason=" ".join(rule.reason.split()))
    try:
        return build_rules([parse_yaml(as_json(stated(rule)))])[0]
    except LapseError as error:
        raise LapseError(error.cause) from None


def _reads_as(rules: Sequence[Rule], text: str, markdown: bool, source: str) -> bool:
    """Whether a ledger's text loads as exactly these rules."""
    try:
        nodes = marker_nodes(text) if markdown else rule_nodes(parse_yaml(text))
        return build_rules(nodes, source) == tuple(rules)
    except LapseError:
        return False
