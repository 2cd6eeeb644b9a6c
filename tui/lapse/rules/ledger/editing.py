"""Adds, changes and lifts a ledger's rules. An edit is written only once it reads back as it was meant."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from lapse.errors import LapseError
from lapse.rules.ledger.draft import Draft, readable
from lapse.rules.ledger.loading import default_source, is_markdown, rules_in
from lapse.rules.ledger.marker_editing import MarkerEditor
from lapse.rules.ledger.markers import marker_nodes
from lapse.rules.ledger.nodes import closest
from lapse.rules.ledger.schema import build_rules, rule_nodes
from lapse.rules.ledger.spelling import as_json, stated
from lapse.rules.ledger.writing import time_text
from lapse.rules.ledger.yaml_editing import YamlEditor
from lapse.rules.ledger.yaml_nodes import parse_yaml
from lapse.rules.rule import Rule


def save_rule(path: Path, rule: Rule, replacing: str | None = None) -> Rule:
    """Adds the rule, or puts it in place of the one with that id. Returns it as the ledger now has it."""
    return _save(Draft(path), rule, replacing)


def lift_rule(path: Path, rule_id: str, when: datetime) -> Rule:
    """Ends a rule by its `until`, so that it still judges the turns before."""
    draft = Draft(path)
    rule = rule_named(rules_in(path), rule_id, path)
    when = when if when.tzinfo else when.replace(tzinfo=UTC)
    if rule.since and when <= rule.since:
        raise LapseError(f"'{rule_id}' only starts at {time_text(rule.since)}; name a later time", path)
    return _save(draft, replace(rule, until=when), rule_id)


def rule_named(rules: Sequence[Rule], rule_id: str, path: Path | None) -> Rule:
    by_id = {rule.id: rule for rule in rules}
    if rule_id not in by_id:
        meant = closest(rule_id, by_id)
        hint = f"did you mean '{meant}'?" if meant else "`lapse rules list` shows the ids"
        raise LapseError(f"has no rule '{rule_id}'; {hint}", path)
    return by_id[rule_id]


def _save(draft: Draft, rule: Rule, replacing: str | None) -> Rule:
    path = draft.path
    markdown = is_markdown(path)
    source = default_source(path)
    rules = list(rules_in(path) if draft.text else ())
    rule = _checked(rule, one_line=markdown)
    if rule.id != replacing and any(other.id == rule.id for other in rules):
        raise LapseError(f"already has a rule '{rule.id}'; give this one another id", path)
    editor = MarkerEditor(draft.text) if markdown else YamlEditor(draft.text, path.suffix.lower() == ".json")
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
    draft.write(editor.text)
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
    try:
        nodes = marker_nodes(text) if markdown else rule_nodes(parse_yaml(text))
        return build_rules(nodes, source) == tuple(rules)
    except LapseError:
        return False
