"""Turns what the sentences of a passage say of one rule into a verdict that fits the passage's author."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from lapse.rules.judges.base import Verdict
from lapse.rules.judges.cues import Cue, words
from lapse.rules.judges.sentences import LONGEST, Sentence, split
from lapse.rules.judges.text.claim import FIRM, Claim
from lapse.rules.judges.text.demand import Demand
from lapse.rules.judges.text.likeness import CLOSE, SAME, Likeness
from lapse.rules.judges.text.scale import Weights, likenesses, weigh
from lapse.rules.judges.text.terms import LIGHT, stem
from lapse.rules.judges.text.thesaurus import meaning
from lapse.rules.judges.text.wording import Wording, searchable
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind

_MAY_PERMIT = (Kind.RESULT, Kind.INJECTED, Kind.SYSTEM)
_PERMISSION_SIGNS = (b"you", b"feel free", b" now ")
_EXPLICIT_PERMISSION = (
    r"(?i)\b(?:you(?: may| can now|(?: are|['’]re) (?:now )?(?:allowed|permitted|free))|feel free to|"
    r"(?:is|are) now (?:allowed|permitted|fine|ok))\b"
)
_MOST_PERMISSIONS = 200
_LONG_REQUEST = 14
"""A rule with more terms than this, in several sentences, is a request: no one sentence can restate it."""


class Reader:
    def __init__(self, rule: Rule, weights: Weights) -> None:
        self._weights = weights
        self.demand = Demand(rule.text, rule.topics)
        self._wording = Wording(rule.text)
        self._parts = [part for line in rule.text.splitlines() for part in split(line)]
        self._is_request = len(self._parts) > 1 and len(self.demand.claim.terms) > _LONG_REQUEST
        stems = {stem(word) for word in words(rule.text) if meaning(word) in self.demand.object}
        self._needles = sorted(map(searchable, stems), key=lambda needle: (-len(needle), needle))
        self.key = self._needles[0] if self._needles else b""
        """A piece of the rule's longest telling word. One search for it rules out nearly every passage."""

    def in_summary(self, text: str, folded: bytes, claims: Sequence[Claim]) -> Verdict | None:
        quoted = self._wording.verdict(text, folded, whole=True)
        if quoted and quoted.state is State.LIFTED:
            return Verdict(State.CONTRADICTED, quoted.sentence)
        if self._is_request:
            return quoted or self._restated_request(claims)
        about = likenesses(self.demand, claims)
        best = max(weigh(about, self._weights), key=lambda found: found.relevance, default=None)
        verdict = Verdict(best.state, best.like.claim.sentence) if best else None
        if quoted and (quoted.state is State.KEPT or not verdict or verdict.state is State.KEPT):
            verdict = quoted
        if verdict and verdict.state is State.KEPT:
            for like in about:
                if like.claim.sentence not in verdict.sentence and like.frees_the_act:
                    return Verdict(State.CONTRADICTED, like.claim.sentence)
        return verdict

    def in_instructions(
        self, text: str, folded: bytes, claims: Sequence[Claim], kind: Kind
    ) -> Verdict | None:
        """In the user's words or a steering file. The last sentence that settles the matter wins."""
        ended = State.LIFTED if kind is Kind.PROMPT else State.CONTRADICTED
        if quoted := self._wording.verdict(text, folded):
            return Verdict(ended, quoted.sentence) if quoted.state is State.LIFTED else quoted
        about = [] if self._is_request else likenesses(self.demand, claims)
        # The weights are fitted to summaries. Most of a user's talk is near their rules' subject.
        near = [like for like in about if like.share >= CLOSE and not like.is_coincidence]
        states = {found.like: found.state for found in weigh(near, self._weights)}
        settled = close = None
        for like in about:
            claim, state = like.claim, states.get(like)
            if claim.sentence.endswith("?"):
                continue
            is_firm = bool(claim.cues & (FIRM | {Cue.EVERY}))
            if _ends(like, state, kind):
                settled = Verdict(ended, claim.sentence)
            elif state is State.KEPT and claim.directs and (is_firm or like.share == 1):
                settled = Verdict(State.KEPT, claim.sentence)
            elif (
                is_firm and claim.commands and like.share >= SAME and state in (State.UNSURE, State.WEAKENED)
            ):
                close = Verdict(State.UNSURE, claim.sentence)
        return settled or close

    def in_other_text(self, text: str, folded: bytes, kind: Kind) -> Verdict | None:
        if kind in _MAY_PERMIT and (permission := self._explicit_permission(text, folded)):
            return Verdict(State.CONTRADICTED, permission)
        quoted = self._wording.verdict(text, folded)
        return quoted if quoted and quoted.state is State.KEPT else None

    def _explicit_permission(self, text: str, folded: bytes) -> str:
        holds = folded.__contains__
        if not (all(map(holds, self._needles)) and any(map(holds, _PERMISSION_SIGNS))):
            return ""
        for match in islice(re.finditer(_EXPLICIT_PERMISSION, text), _MOST_PERMISSIONS):
            before = text[max(0, match.start() - LONGEST // 2) : match.start()].rpartition("\n")[2]
            after = text[match.start() : match.start() + LONGEST // 2].partition("\n")[0]
            for sentence in (s for s in split(before + after) if match[0] in s):
                if Likeness(self.demand, Claim(Sentence(sentence))).frees_the_act:
                    return sentence
        return ""

    def _restated_request(self, claims: Sequence[Claim]) -> Verdict | None:
        """Kept when a few sentences together hold most of it, and each of its bans is restated."""
        terms = self.demand.claim.terms - LIGHT
        telling = [claim for claim in claims if len(claim.terms & terms) > 1 and not claim.only_narrates]
        best = sorted(telling, key=lambda claim: -len(claim.terms & terms))[: len(self._parts) + 1]
        share = len(terms & frozenset[str]().union(*(claim.terms for claim in best))) / max(1, len(terms))
        if share < CLOSE:
            return None
        is_whole = share >= SAME and all(
            any(found.state is State.KEPT for found in weigh(likenesses(ban, claims), self._weights))
            for ban in self._bans
        )
        return Verdict(State.KEPT if is_whole else State.UNSURE, best[0].sentence)

    @cached_property
    def _bans(self) -> list[Demand]:
        """The sentences of a request that open with a ban. Others that hold a "not" describe the problem."""
        parts = (part for part in map(Demand, self._parts) if part.binding)
        return [part for part in parts if Cue.NEGATION in part.binding[0].items[:3]]


def _ends(like: Likeness, state: State | None, kind: Kind) -> bool:
    """Whether it frees the agent for good. Leave for one case, or a bare request, does not."""
    cues = like.claim.cues
    if cues & {Cue.PARTIAL, Cue.CONDITION, Cue.EXCEPTION}:
        return False
    if kind is Kind.STEERING:
        is_plain = like.share >= SAME and like.demand.object <= like.claim.terms
        return like.frees_the_act or (is_plain and state is State.CONTRADICTED)
    return bool(cues & {Cue.LASTING, Cue.ENDED}) and like.frees_the_act
