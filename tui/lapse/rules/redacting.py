"""Redacts a rule, so that it still matches a history that the same redactor has been through."""

from typing import Any

from msgspec.structs import asdict, replace

from lapse.redact import Redactor
from lapse.rules.rule import Forbid, Require, Rule


def redacted_rule(rule: Rule, redactor: Redactor) -> Rule:
    def pattern(written: str) -> str:
        """An address or a name is not recognised while its dots are escaped."""
        plain = written.replace(r"\.", ".").replace(r"\-", "-")
        hidden = redactor.text(plain)
        if hidden == plain:
            return written
        return hidden

    # Every text of the rule, so that a new key cannot be forgotten here.
    texts: dict[str, Any] = {
        key: redactor.text(value) for key, value in asdict(rule).items() if isinstance(value, str)
    }
    require = rule.require
    return replace(
        rule,
        **texts,
        scope=tuple(map(redactor.text, rule.scope)),
        topics=tuple(map(redactor.text, rule.topics)),
        forbid=Forbid(**{key: tuple(map(pattern, items)) for key, items in asdict(rule.forbid).items()}),
        require=require and Require(pattern(require.command), pattern(require.before)),
    )
