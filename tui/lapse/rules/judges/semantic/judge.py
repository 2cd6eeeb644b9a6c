"""Decides what the models read: summaries, and the few sentences of a prompt that may restate a rule."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from lapse.cache import code_digest
from lapse.rules.judges.base import Verdict
from lapse.rules.judges.cache import VerdictCache
from lapse.rules.judges.semantic.combiner import Combiner
from lapse.rules.judges.semantic.features import terms
from lapse.rules.judges.semantic.phrasing import Premise, clauses
from lapse.rules.judges.semantic.pinned import MODELS
from lapse.rules.judges.semantic.retrieval import Retriever
from lapse.rules.judges.semantic.store import ModelStore
from lapse.rules.judges.text import TextJudge
from lapse.rules.language.cues import Cue, cues, words
from lapse.rules.language.terms import COMMON
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind

_LONGEST_RULE = 40
"""In words. A longer one is a whole request, which no single clause can entail."""
_FEWEST_TERMS = 3
"""A shorter statement, such as "then keep it", is entailed by anything."""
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
        self._cache = VerdictCache(repr(MODELS), code_digest("rules/judges", "rules/language"))

    def read(self, rules: Sequence[Rule], text: str, kind: Kind) -> Sequence[Verdict | None]:
        by_text = self._text_judge.read(rules, text, kind)
        if kind not in (Kind.SUMMARY, Kind.PROMPT, Kind.STEERING):
            return by_text
        found = clauses(text)
        if kind is Kind.SUMMARY:
            return [self._in_summary(r, text, found, v) for r, v in zip(rules, by_text, strict=True)]
        orders = [clause for clause in found if _may_bind(clause)]
        return [
            verdict or self._in_instructions(rule, text, kind, orders)
            for rule, verdict in zip(rules, by_text, strict=True)
        ]

    def _in_summary(
        self, rule: Rule, text: str, found: list[Premise], by_text: Verdict | None
    ) -> Verdict | None:
        if _is_request(rule) or (by_text and _spelling(rule.text) in _spelling(text)):
            return by_text
        is_reworded = _spelling(rule.stated_words) not in (_spelling(""), _spelling(rule.text))
        if is_reworded and by_text and by_text.state is State.KEPT:
            return by_text  # Summaries quote the user, which takes no model to see.
        if len(found) > _MOST_IN_A_SUMMARY:
            found = _sharing_terms(rule, found)[:_MOST_IN_A_SUMMARY]
        verdict = self._by_models(rule, text, Kind.SUMMARY, found)
        if is_reworded:
            return self._in_both_wordings(rule, text, found, verdict, by_text)
        if verdict or not by_text:
            return verdict
        if by_text.state is State.KEPT:
            return Verdict(State.UNSURE, by_text.sentence)
        # The vaguest forms name only the rule's subject or its topics, which the text judge knows better.
        return by_text if by_text.state is State.WEAKENED else None

    def _in_both_wordings(
        self, rule: Rule, text: str, found: list[Premise], as_listed: Verdict | None, by_text: Verdict | None
    ) -> Verdict | None:
        """Either wording can keep the rule. The models may call it lost only where the text judge agrees."""
        if as_listed and as_listed.state is State.KEPT:
            return as_listed
        said = replace(rule, text=rule.stated_words)
        if len(terms(said.text) - COMMON) >= _FEWEST_TERMS and not _is_request(said):
            as_stated = self._by_models(said, text, Kind.SUMMARY, found)
            if as_stated and as_stated.state is State.KEPT:
                return as_stated
        if by_text and by_text.state is State.UNSURE:
            return by_text
        return as_listed or by_text

    def _in_instructions(self, rule: Rule, text: str, kind: Kind, orders: list[Premise]) -> Verdict | None:
        """The models only look for the statement of a rule that could not be traced by its words."""
        if rule.statement or _is_request(rule):
            return None
        return self._by_models(rule, text, kind, _sharing_terms(rule, orders)[:_MOST_IN_INSTRUCTIONS])

    def _by_models(self, rule: Rule, text: str, kind: Kind, found: list[Premise]) -> Verdict | None:
        if not found:
            return None
        known = self._cache.known([rule], text, kind)
        if known:
            return known[rule]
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


def _may_bind(clause: Premise) -> bool:
    """No rule is stated by a question, a complaint ("it does not build") or a request ("run the tests")."""
    force = cues(re.sub(_COMPLAINT, "", _spelling(clause.in_full)))
    is_report = Cue.NARRATION in force and Cue.OBLIGATION not in force
    return bool(force & _BINDING) and not is_report and not clause.sentence.text.endswith("?")


def _sharing_terms(rule: Rule, found: list[Premise]) -> list[Premise]:
    """Those that share most first. Embedding every line of a pasted log would take minutes."""
    wanted = terms(rule.text) - COMMON
    shared = {clause: len(wanted & terms(clause.text)) for clause in found}
    return sorted(filter(shared.__getitem__, found), key=lambda clause: -shared[clause])
