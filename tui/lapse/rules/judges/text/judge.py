"""Reads a passage once for all rules, as closely as its kind deserves."""

from collections import defaultdict
from collections.abc import Sequence

from lapse.rules.judges.base import Verdict
from lapse.rules.judges.text.finder import RuleFinder
from lapse.rules.language.quotation import searchable
from lapse.rules.language.sentences import Sentence, sentences
from lapse.rules.language.terms import terms
from lapse.rules.rule import Rule
from lapse.transcript.entry import Kind

# Elsewhere a rule's terms are everyday words: in the code that it is about, and in talk of that code.
_MAY_REWORD = (Kind.PROMPT, Kind.STEERING, Kind.SUMMARY)
_LONGEST_PROSE = 100_000
"""Past this, a passage is a pasted log. Its middle is searched only for a rule's very words."""


class TextJudge:
    name = "text"

    def __init__(self) -> None:
        self._prepare(())

    def read(self, rules: Sequence[Rule], text: str, kind: Kind) -> Sequence[Verdict | None]:
        # Some passages are read for only the first few rules.
        if rules != self._rules[: len(rules)]:
            self._prepare(rules)
        readers = self._readers[: len(rules)]
        folded = searchable(text)
        if kind not in _MAY_REWORD:
            return [reader.in_other_text(text, folded, kind) for reader in readers]
        nearby = self._sentences_by_reader(text)
        if kind is Kind.SUMMARY:
            return [reader.in_summary(text, folded, nearby[reader]) for reader in readers]
        return [reader.in_instructions(text, folded, nearby[reader], kind) for reader in readers]

    def _prepare(self, rules: Sequence[Rule]) -> None:
        self._rules = rules[:]
        self._readers = [RuleFinder(rule) for rule in rules]
        self._by_term: dict[str, list[RuleFinder]] = defaultdict(list)
        for reader in self._readers:
            for term in reader.topics:
                self._by_term[term].append(reader)

    def _sentences_by_reader(self, passage: str) -> dict[RuleFinder, list[Sentence]]:
        """Gives each rule only the sentences that share a term with it."""
        if len(passage) > _LONGEST_PROSE:
            passage = f"{passage[: _LONGEST_PROSE // 2]}\n{passage[-_LONGEST_PROSE // 2 :]}"
        nearby: dict[RuleFinder, list[Sentence]] = defaultdict(list)
        for sentence in dict.fromkeys(sentences(passage)):
            shared = self._by_term.keys() & terms(sentence.text)
            for reader in {reader for term in shared for reader in self._by_term[term]}:
                nearby[reader] += _items(sentence)
        return nearby


def _items(sentence: Sentence) -> list[Sentence]:
    if sentence.text.startswith(("#", "├", "└", "│")) or sentence.text.endswith(":"):
        return []  # Headings and the branches of a file tree claim nothing themselves.
    # Two semicolons make a list of rules. What follows a single one may qualify what precedes it.
    if sentence.text.count("; ") < 2:
        return [sentence]
    return [Sentence(item, sentence.heading) for item in sentence.text.split("; ")]
