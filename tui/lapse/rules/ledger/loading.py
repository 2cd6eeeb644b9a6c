"""Loads one ledger file, of either kind."""

from pathlib import Path

from lapse.errors import LapseError
from lapse.files import read_text
from lapse.rules.ledger.schema import build_rules, rule_nodes
from lapse.rules.rule import CHAT, Ledger, Rule

STEERING_FILES = ("CLAUDE.md", "AGENTS.md", "GEMINI.md")
_MARKDOWN = (".md", ".markdown", ".mdc", ".mdx")
_MOST_BYTES = 2_000_000


def load_ledger(path: Path) -> Ledger:
    """Reads markers from a Markdown file, and YAML from any other."""
    rules = rules_in(path)
    if not rules and is_markdown(path):
        raise LapseError("holds no rules; start each with a line like <!-- decision: some-id -->", path)
    return Ledger(path, rules)


def rules_in(path: Path) -> tuple[Rule, ...]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise LapseError("is too large to be a ledger; name a YAML or Markdown file of rules")
        text = read_text(path)
        # Each kind imports its own parser, so a run pays for only the one that it uses.
        if is_markdown(path):
            from lapse.rules.ledger.markers import marker_nodes

            return build_rules(marker_nodes(text), default_source(path))
        from lapse.rules.ledger.yaml_nodes import parse_yaml

        return build_rules(rule_nodes(parse_yaml(text)))
    except OSError as error:
        raise LapseError.from_os_error(error, path) from error
    except LapseError as error:
        raise LapseError(error.cause, path, error.line) from None


def is_markdown(path: Path) -> bool:
    return path.suffix.lower() in _MARKDOWN


def default_source(path: Path) -> str:
    """A rule that stands in a steering file is stated by that file."""
    return path.name if path.name in STEERING_FILES else CHAT
