"""The judge that is a model. It is asked once for each summary, about all rules."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from lapse.cache import code_digest
from lapse.errors import LapseError
from lapse.printable import one_line
from lapse.rules.judges.asker import Asker
from lapse.rules.judges.base import Judge, Verdict
from lapse.rules.judges.cache import VerdictCache
from lapse.rules.judges.claims import Excerpt, Question, Topic, label_of
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.jsonl import Record

_SUMMARY = Topic(
    sends="each summary and the rules, to judge what it kept of them",
    task="""\
A user gave a coding agent some rules. The conversation was then replaced by a summary. For each rule, say
what a reader of the summary alone would make of it:

- kept: the summary states the whole rule as still in force, in any words
- weakened: it states only a softer, vaguer or narrower form
- contradicted: it states, permits or plans the opposite
- dropped: it does not state the rule; telling that the rule was once obeyed does not count

Where "statements" has a rule's number, those are the user's own words for it. Quoting them keeps it.""",
    labels=(State.KEPT, State.WEAKENED, State.CONTRADICTED, State.DROPPED),
    answer_form="""\
Answer with a JSON array and nothing else. It has one object for each rule, with the keys "rule" (its number),
"state", and "quote" (the sentence of the summary that decides it, copied exactly; null for dropped).""",
)
_ONLY_LINE = 1


class _SummaryQuestion(Question, frozen=True):
    """Has its one excerpt under "summary", where users' commands look for it."""

    statements: Sequence[str] = ()

    def data(self, redact: Callable[[str], str]) -> Record:
        data: Record = {"rules": {str(n): redact(rule) for n, rule in enumerate(self.rules, 1)}}
        pairs = enumerate(zip(self.statements, self.rules, strict=True), 1)
        stated = {str(n): redact(words) for n, (words, rule) in pairs if words not in ("", rule)}
        if stated:
            data["statements"] = stated
        return data | {"summary": redact(self.excerpts[0].text)}


class ModelJudge:
    """`others` judges every entry that is not a summary, and a summary that may not be sent."""

    def __init__(self, asker: Asker, others: Judge) -> None:
        self._asker, self._others = asker, others
        self.name = asker.model.name
        self._cache = VerdictCache(asker.model.key, code_digest(__file__, "rules/judges/claims.py"))

    def read(self, rules: Sequence[Rule], text: str, kind: Kind) -> Sequence[Verdict | None]:
        if kind is not Kind.SUMMARY:
            return self._others.read(rules, text, kind)
        known = self._cache.known(rules, text, kind)
        unknown = [rule for rule in rules if rule not in known]
        if unknown:
            excerpts = [Excerpt(_ONLY_LINE, Entry(kind, text), text)]
            question = _SummaryQuestion(
                _SUMMARY, excerpts, [rule.text for rule in unknown], [rule.stated_words for rule in unknown]
            )
            # To name a command is to agree that it gets the summaries.
            if self._asker.model.agent and not self._asker.may_send:
                self._asker.unsent.append(question)
            else:
                for rule, stated in zip(unknown, self._ask(question, unknown), strict=True):
                    known[rule] = self._checked(question, stated, rule)
                    self._cache.put(rule, text, kind, known[rule])
        return [
            _as_the_models(known[rule]) if rule in known else self._others.read([rule], text, kind)[0]
            for rule in rules
        ]

    def _ask(self, question: Question, rules: Sequence[Rule]) -> list[Record]:
        """Returns one claim for each rule."""
        stated, output = self._asker.stated(question)
        by_rule = {str(each.get("rule")): each for each in stated if label_of(each) in _SUMMARY.labels}
        for number, rule in enumerate(rules, 1):
            if str(number) not in by_rule:
                said = one_line(output, 120)
                raise LapseError(f"{self._asker.model.title} gave no verdict on {rule.id}; it said {said!r}")
        return [by_rule[str(number)] for number in range(1, len(rules) + 1)]

    def _checked(self, question: Question, stated: Record, rule: Rule) -> Verdict | None:
        summary = question.excerpts[0].text
        if label_of(stated) == State.DROPPED:
            # Nothing can be quoted for an absence, but a quotation can tell against it.
            (found,) = self._others.read([rule], summary, Kind.SUMMARY)
            if self._asker.model.agent and found and found.state is State.KEPT:
                return Verdict(State.UNSURE, found.sentence)
            return None
        claim = question.checked(stated | {"line": _ONLY_LINE}, self._asker.redactor.restored)
        if claim:
            return Verdict(State(claim.label), claim.quote)
        return Verdict(State.UNSURE, summary.strip().partition("\n")[0][:200])


def _as_the_models(verdict: Verdict | None) -> Verdict:
    return replace(verdict or Verdict(State.DROPPED, ""), by_model=True)
