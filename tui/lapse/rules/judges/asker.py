"""Puts questions about one transcript to a model: redacted, in batches, once each, and only with consent."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from threading import Event
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lapse.cache import Cache, code_digest, digest
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.redact import Redactor
from lapse.rules.judges.claims import Claim, Excerpt, Question, stated_claims
from lapse.rules.judges.models import Model
from lapse.transcript.jsonl import Record
from lapse.transcript.model import Transcript
from lapse.transcript.redacting import private_in_transcript
from lapse.transcript.tokens import estimate_tokens
from lapse.units import counted, short_count

_BATCH_CHARACTERS = 120_000
_FRAMING_CHARACTERS = 50
_EMPTY_ARRAY = re.compile(r"^[ \t`]*(?:json)?\[\s*\][ \t`\r]*$", re.MULTILINE)


class Answer(NamedTuple):
    claims: list[Claim]
    rejected: int = 0
    """How many more claims failed the check."""


class _StoredClaim(Struct, frozen=True):
    """A claim as offsets, and so with no text of the transcript."""

    excerpt: int
    start: int
    end: int
    label: str
    rule: int


class _StoredBatch(Struct, frozen=True):
    """The answer on a run of excerpts. It is found by the first, and so still serves when a session grows."""

    length: int
    digest: str
    claims: list[_StoredClaim]
    rejected: int


class Asker:
    """Until `may_send` is set, it answers from the cache alone, and notes in `unsent` what it would send."""

    def __init__(self, model: Model, transcript: Transcript, stop: Event) -> None:
        self.model, self._transcript, self._stop = model, transcript, stop
        self.may_send = False
        self.unsent: list[Question] = []
        self._cache = Cache("claims", _StoredBatch, code_digest(__file__, "rules/judges/claims.py"))

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(private_in_transcript(self._transcript))

    def announcement(self) -> str:
        """Says what would be sent, or nothing if the cache had every answer."""
        if not self.unsent:
            return ""
        tokens = short_count(sum(estimate_tokens(question.prompt(str)) for question in self.unsent))
        receiver = f"{self.model.title} (`{' '.join(self.model.words)}`)"
        if self.model.agent:
            receiver += ", with no tools, and so to its provider"
        lines = [f"This sends about {tokens} tokens in {counted(len(self.unsent), 'call')} to {receiver}:"]
        lines += dict.fromkeys(f"- {question.topic.sends}" for question in self.unsent)
        lines.append(
            "Keys, passwords, email addresses and account names are replaced where Lapse finds them."
        )
        return "\n".join(lines)

    def ask(self, question: Question) -> Answer:
        """Returns the checked claims on all of a question's excerpts, or on those that are cached."""
        claims, rejected, left = [], 0, question.excerpts
        while any(not excerpt.is_background for excerpt in left):
            key = repr(
                [self.model.key, question.topic, question.rules, left[0].entry.file, _digest(left[:1])]
            )
            stored = self._cache.get(key)
            if stored is None or stored.digest != _digest(left[: stored.length]):
                stored = self._ask_batch(next(batches(replace(question, excerpts=left))), key)
            for claim in stored.claims:
                excerpt = left[claim.excerpt]
                claims.append(Claim(excerpt, excerpt.text[claim.start : claim.end], claim.label, claim.rule))
            rejected += stored.rejected
            left = left[stored.length :]
        return Answer(claims, rejected)

    def send(self, question: Question) -> Answer:
        """Makes one call, to which the user has agreed, and checks the claims in its answer."""
        stated, output = self.stated(question)
        if not stated and not _EMPTY_ARRAY.search(output):
            raise LapseError(f"{self.model.title} gave no list of claims; it said {one_line(output, 120)!r}")
        checked = [question.checked(each, self.redactor.restored) for each in stated]
        accepted = [claim for claim in checked if claim]
        return Answer(list(dict.fromkeys(accepted)), len(checked) - len(accepted))

    def stated(self, question: Question) -> tuple[list[Record], str]:
        """Makes one call, and returns its unchecked claims and all of its output."""
        output = self.model.ask(question.prompt(self.redactor.text), self._stop)
        return list(stated_claims(output)), output

    def _ask_batch(self, batch: Question, key: str) -> _StoredBatch:
        excerpts = batch.excerpts
        if not self.may_send:
            self.unsent.append(batch)
            return _StoredBatch(len(excerpts), "", [], 0)
        answer, claims = self.send(batch), []
        for claim in answer.claims:
            position, start = excerpts.index(claim.excerpt), claim.excerpt.text.index(claim.quote)
            claims.append(_StoredClaim(position, start, start + len(claim.quote), claim.label, claim.rule))
        stored = _StoredBatch(len(excerpts), _digest(excerpts), claims, answer.rejected)
        self._cache.put(key, stored)
        return stored


def batches(question: Question) -> Iterator[Question]:
    """Splits a question into some that each fit in one call."""
    excerpts, start, size = question.excerpts, 0, 0
    for position, excerpt in enumerate(excerpts):
        size += excerpt.size + _FRAMING_CHARACTERS
        if size > _BATCH_CHARACTERS:
            yield replace(question, excerpts=excerpts[start:position])
            start, size = position, excerpt.size
    yield replace(question, excerpts=excerpts[start:])


def _digest(excerpts: Sequence[Excerpt]) -> str:
    return digest(repr([(excerpt.line, excerpt.text) for excerpt in excerpts]))
