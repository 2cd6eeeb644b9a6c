"""The judge that needs no model. Only a rule's own words are `kept`; it says `unsure` rather than guess."""

from collections.abc import Sequence

from lapse.rules.judges.base import Verdict
from lapse.rules.judges.likeness import Likeness
from lapse.rules.judges.wording import Wording, searchable
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind

# Elsewhere a rule's terms are everyday words: in the code that it is about, and in talk of that code.
_MAY_REWORD = (Kind.PROMPT, Kind.SUMMARY)


class TextJudge:
    name = "text"

    def __init__(self) -> None:
        self._rules: Sequence[Rule] = ()
        self._readers: list[tuple[Wording, Likeness]] = []

    def read(self, rules: Sequence[Rule], text: str, kind: Kind) -> Sequence[Verdict | None]:
        if rules != self._rules:
            self._rules = rules[:]
            self._readers = [(Wording(rule.text), Likeness(rule)) for rule in rules]
        folded = searchable(text)
        verdicts = []
        for wording, likeness in self._readers:
            verdict = wording.verdict(text) if wording.may_be_in(folded) else None
            if kind in _MAY_REWORD:
                verdict = verdict or likeness.verdict(text, may_weaken=kind is Kind.SUMMARY)
            elif verdict and verdict.state is not State.KEPT and kind is not Kind.STEERING:
                verdict = None
            verdicts.append(verdict)
        return verdicts
