"""Loads one ledger file, of either kind."""

from functools import lru_cache
from pathlib import Path, PurePath

from lapse.errors import LapseError
from lapse.files import read_text
from lapse.rules.ledger.schema import build_rules, rule_nodes
from lapse.rules.rule import CHAT, Ledger, Rule
from lapse.transcript.steering import steering_file_names

_MARKDOWN = (".md", ".markdown", ".mdc", ".mdx")
_MOST_BYTES = 2_000_000


def load_ledger(path: Path) -> Ledger:
    """Reads markers from a Markdown file, and YAML from any other."""
    rules = rules_in(path)
    if not rules and is_markdown(path):
        raise LapseError("holds no rules; start each with a line like <!-- decision: some-id -->", path)
    return Ledger(path, rules)


def rules_in(path: Path) -> tuple[Rule, ...]:
    """Returns the rules in a file, which may be none. Errors name the file."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise LapseError("is too large to be a ledger; name a YAML or Markdown file of rules")
        return _parse(read_text(path), path)
    except OSError as error:
        raise LapseError.from_os_error(error, path) from error
    except LapseError as error:
        raise LapseError(error.cause, path, error.line) from None


@lru_cache(maxsize=64)  # A scan meets each project's ledger once for every session.
def _parse(text: str, path: Path) -> tuple[Rule, ...]:
    # Each kind imports its own parser, so a run pays for only the one that it uses.
    if is_markdown(path):
        from lapse.rules.ledger.markers import marker_nodes

        return build_rules(marker_nodes(text), default_source(path))
    from lapse.rules.ledger.yaml_nodes import parse_yaml

    return build_rules(rule_nodes(parse_yaml(text)))


def is_markdown(path: Path) -> bool:
    return path.suffix.lower() in _MARKDOWN


def default_source(path: Path) -> str:
    """Returns the source of rules that name none: the file, if it is a steering file, or else chat."""
    return steering_name(path) or CHAT


def steering_name(path: PurePath) -> str:
    """Which of the steering files this is. Empty for any other file."""
    return next((name for name in steering_file_names() if path.match(name)), "")
