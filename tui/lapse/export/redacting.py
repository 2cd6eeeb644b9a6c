"""Redaction as every export uses it: the redactor that it starts from, and the option to decline."""

from collections.abc import Iterable

from msgspec import to_builtins

from lapse.diagnosis.result import Diagnosis
from lapse.redact import Redactor
from lapse.rules.redacting import redacted_rule
from lapse.rules.rule import Rule
from lapse.transcript.entry import Entry
from lapse.transcript.redacting import private_in_transcript, redacted


class Redaction:
    """Redacts the parts of an export. With no redactor, as when the user declines, it changes nothing."""

    def __init__(self, redactor: Redactor | None) -> None:
        self.redactor = redactor

    @property
    def replaced(self) -> list[str]:
        return self.redactor.preview() if self.redactor else []

    def text(self, text: str) -> str:
        return self.redactor.text(text) if self.redactor else text

    def entries(self, entries: Iterable[Entry]) -> list[Entry]:
        return redacted(entries, self.redactor) if self.redactor else list(entries)

    def rule(self, rule: Rule) -> Rule:
        return redacted_rule(rule, self.redactor) if self.redactor else rule


def redactor_for(diagnosis: Diagnosis) -> Redactor:
    """Makes a redactor that knows the whole session: a value may be recognisable only outside the export."""
    redactor = Redactor(private_in_transcript(diagnosis.transcript))
    redactor.learn([to_builtins(report.rule) for report in diagnosis.rules])
    return redactor


def redaction_notice(was_redacted: bool) -> str:
    if not was_redacted:
        return "**Nothing here was redacted.**"
    return "Keys, passwords, email addresses and account names were replaced wherever a pattern found them."
