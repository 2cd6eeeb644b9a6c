"""Reads a passage once for all rules, as closely as its kind deserves."""

from collections.abc import Sequence

from lapse.rules.judges.base import Verdict
from lapse.rules.judges.text.passage import Sieve
from lapse.rules.judges.text.reader import Reader
from lapse.rules.judges.text.scale import Weights, fitted
from lapse.rules.judges.text.wording import searchable
from lapse.rules.rule import Rule
from lapse.transcript.entry import Kind

# Elsewhere a rule's terms are everyday words: in the code that it is about, and in talk of that code.
_MAY_REWORD = (Kind.PROMPT, Kind.STEERING, Kind.SUMMARY)


class TextJudge:
    name = "text"

    def __init__(self, weights: Weights | None = None) -> None:
        self._weights = weights or fitted()
        self._prepare(())

    def read(self, rules: Sequence[Rule], text: str, kind: Kind) -> Sequence[Verdict | None]:
        if rules != self._rules:
            self._prepare(rules)
        folded = searchable(text)
        if kind not in _MAY_REWORD:
            return [r.in_other_text(text, folded, kind) if r.key in folded else None for r in self._readers]
        claims = self._sieve.claims(text)
        if kind is Kind.SUMMARY:
            return [reader.in_summary(text, folded, claims) for reader in self._readers]
        return [reader.in_instructions(text, folded, claims, kind) for reader in self._readers]

    def _prepare(self, rules: Sequence[Rule]) -> None:
        self._rules = rules[:]
        self._readers = [Reader(rule, self._weights) for rule in rules]
        self._sieve = Sieve(frozenset[str]().union(*(reader.demand.subject for reader in self._readers)))
