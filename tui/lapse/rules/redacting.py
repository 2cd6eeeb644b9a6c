"""Redacts a rule, so that it still matches a history that the same redactor has been through."""

from msgspec.structs import asdict, replace

from lapse.redact import Redactor
from lapse.rules.rule import Forbid, Require, Rule


def redacted_rule(rule: Rule, redactor: Redactor) -> Rule:
    def pattern(written: str) -> str:
        """An address or a name is not recognised while its dots are escaped."""
        plain = written.replace(r"\.", ".").replace(r"\-", "-")
        hidden = redactor.text(plain)
        return written if hidden == plain else hidden

    text, require = redactor.text, rule.require
    return replace(
        rule,
        text=text(rule.text),
        reason=text(rule.reason),
        scope=tuple(map(text, rule.scope)),
        topics=tuple(map(text, rule.topics)),
        source=text(rule.source),
        enforced_by=text(rule.enforced_by),
        forbid=Forbid(**{key: tuple(map(pattern, items)) for key, items in asdict(rule.forbid).items()}),
        require=require and Require(pattern(require.command), pattern(require.before)),
    )
