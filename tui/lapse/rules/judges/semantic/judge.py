"""Decides what the models read: summaries, and the few sentences of a prompt that may restate a rule."""

import hashlib
import re
from collections.abc import Sequence

from lapse.rules.judges.base import Verdict
from lapse.rules.judges.cache import VerdictCache
from lapse.rules.judges.cues import Cue, cues, words
from lapse.rules.judges.semantic.combiner import FITTED, Combiner
from lapse.rules.judges.semantic.features import terms
from lapse.rules.judges.semantic.phrasing import Clause, clauses
from lapse.rules.judges.semantic.retrieval import Retriever
from lapse.rules.judges.semantic.store import MODELS, ModelStore
from lapse.rules.judges.text import TextJudge
from lapse.rules.judges.text.terms import LIGHT
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind
from lapse.version import __version__

_METHOD = 3
"""Raise this when the same models and weights would give other verdicts: it retires the cached ones."""

_LONGEST_RULE = 40
"""In words. A longer one is a whole request, which no single clause can entail."""
_MOST_IN_A_SUMMARY = 1000
_MOST_IN_INSTRUCTIONS = 4
_RESTATING = 0.5
"""The least similarity for a sentence of the user's. Most of their talk is near their rules' subject."""
_BINDING = {Cue.NEGATION, Cue.OBLIGATION, Cue.ONLY, Cue.EVERY, Cue.LIMIT, Cue.UNCHANGED, Cue.APPROVAL}
_COMPLAINT = r"\b(?:does|did|is|are|was|were|has|have|can|could|will|wo) not (?!allowed|permitted|to )"


class SemanticJudge:
    """Refines the text judge, which keeps what needs no model: quotations, lifting and all other entries."""

    name = "semantic"

    def __init__(self, store: ModelStore) -> None:
        self._text_judge = TextJudge()
        self._retriever = Retriever(store)
        self._combiner = Combiner.fitted()
        weights = hashlib.sha256(FITTED.read_bytes()).hexdigest()
        self._cache = VerdictCache(f"{self.name} {__version__} {_METHOD} {MODELS} {weights}")

    def read(self, rules: Sequence[Rule], text: str, kind: Kind) -> Sequence[Verdict | None]:
        by_text = self._text_judge.read(rules, text, kind)
        if kind not in (Kind.SUMMARY, Kind.PROMPT, Kind.STEERING):
            return by_text
        found = clauses(text)
        if kind is Kind.SUMMARY:
            return [self._in_summary(r, text, found, v) for r, v in zip(rules, by_text, strict=True)]
        wanted = set[str]().union(*(terms(rule.text) for rule in rules)) - LIGHT
        orders = [clause for clause in found if wanted & terms(clause.text) and _may_bind(clause)]
        return [self._in_instructions(r, text, kind, orders, v) for r, v in zip(rules, by_text, strict=True)]

    def _in_summary(
        self, rule: Rule, text: str, found: list[Clause], by_text: Verdict | None
    ) -> Verdict | None:
        if _is_request(rule) or (by_text and _spelling(rule.text) in _spelling(text)):
            return by_text
        if len(found) > _MOST_IN_A_SUMMARY:
            found = _sharing_terms(rule, found)[:_MOST_IN_A_SUMMARY]
        verdict = self._by_models(rule, text, Kind.SUMMARY, found)
        if verdict or not by_text:
            return verdict
        if by_text.state is State.KEPT:
            return Verdict(State.UNSURE, by_text.sentence)
        # The vaguest forms name only the rule's subject or its topics, which the text judge knows better.
        return by_text if by_text.state is State.WEAKENED else None

    def _in_instructions(
        self, rule: Rule, text: str, kind: Kind, orders: list[Clause], by_text: Verdict | None
    ) -> Verdict | None:
        """The models only say whether this states the rule. What merely touches its topic is None."""
        is_quoted = by_text and _spelling(rule.text) in _spelling(by_text.sentence)
        if is_quoted or _is_request(rule) or (by_text and by_text.state not in (State.KEPT, State.UNSURE)):
            return by_text
        close = _sharing_terms(rule, orders)[:_MOST_IN_INSTRUCTIONS]
        return self._by_models(rule, text, kind, close) if close else by_text

    def _by_models(self, rule: Rule, text: str, kind: Kind, found: list[Clause]) -> Verdict | None:
        if not found:
            return None
        if cached := self._cache.get(rule, text, kind):
            return cached[0]
        if kind is Kind.SUMMARY:
            verdict = self._combiner.verdict(self._retriever.candidates(rule.text, found))
        else:
            verdict = self._combiner.restatement(self._retriever.candidates(rule.text, found, _RESTATING))
        self._cache.put(rule, text, kind, verdict)
        return verdict


def _is_request(rule: Rule) -> bool:
    return len(rule.text.split()) > _LONGEST_RULE


def _spelling(text: str) -> str:
    return f" {' '.join(words(text))} "


def _may_bind(clause: Clause) -> bool:
    """No rule is stated by a question, a complaint ("it does not build") or a request ("run the tests")."""
    force = cues(re.sub(_COMPLAINT, "", _spelling(clause.in_full)))
    is_report = Cue.NARRATION in force and Cue.OBLIGATION not in force
    return bool(force & _BINDING) and not is_report and not clause.sentence.text.endswith("?")


def _sharing_terms(rule: Rule, found: list[Clause]) -> list[Clause]:
    """Those that share most first. Embedding every line of a pasted log would take minutes."""
    wanted = terms(rule.text) - LIGHT
    shared = {clause: len(wanted & terms(clause.text)) for clause in found}
    return sorted(filter(shared.__getitem__, found), key=lambda clause: -shared[clause])
