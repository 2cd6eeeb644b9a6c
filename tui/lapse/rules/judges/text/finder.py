"""Turns what the sentences of a passage say of one rule into a verdict that fits the passage's author."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from lapse.rules.judges.base import Verdict
from lapse.rules.judges.text.weighing import CLOSE, FAINT, SAME, topics_of, weigh
from lapse.rules.language.claim import FIRM, Claim, claim_of
from lapse.rules.language.cues import Cue, cues
from lapse.rules.language.likeness import Likeness
from lapse.rules.language.quotation import Wording, is_quotation, searchable
from lapse.rules.language.sentences import LONGEST, Sentence, split
from lapse.rules.language.terms import COMMON, terms, weight
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind

_MAY_PERMIT = (Kind.RESULT, Kind.INJECTED, Kind.SYSTEM)
_PERMISSION_SIGNS = (b"you may", b"you can now", b"allowed", b"permitted", b"free to", b" now ")
_EXPLICIT_PERMISSION = (
    r"(?i)\b(?:you(?: may| can now|(?: are|['’]re) (?:now )?(?:allowed|permitted|free))|feel free to|"
    r"(?:is|are) now (?:allowed|permitted|fine|ok))\b"
)
_MOST_PERMISSIONS = 200
_FEWEST_TO_STATE = 3
_TELLING_WEIGHT, _TELLING_WORDS = 2.5, 5
"""The weight or length at which the user's words, found anywhere, can hardly be a coincidence."""


class RuleFinder:
    """Looks for one rule in both its wordings: the ledger's, and the statement that it was traced to."""

    def __init__(self, rule: Rule) -> None:
        self._rule, self._is_traced = Claim(rule.text), bool(rule.stated_words)
        self._claims = [self._rule]
        self._wordings = [Wording(rule.text)]
        self._short_answer: Wording | None = None
        said = Claim(rule.stated_words)
        is_telling = weight(said.terms) >= _TELLING_WEIGHT or (
            said.rare and len(said.words) >= _TELLING_WORDS
        )
        if said.words != self._rule.words and is_telling:
            self._claims.append(said)
            self._wordings.append(Wording(said.sentence))
        elif said.words != self._rule.words and said.rare:
            self._short_answer = Wording(said.sentence)
        parts = [Claim(part) for line in rule.text.splitlines() for part in split(line)]
        self._parts = [part for part in parts if len(part.rare) > 1] if len(parts) > 1 else []
        # Each summary repeats much of the one before.
        self._known: dict[tuple[Claim, Sentence], tuple[State, Likeness] | None] = {}
        # A passage must have one of these to quote the rule or permit the thing, and few passages do.
        thing = searchable(max(sorted(self._rule.thing), key=len, default=""))
        others = {wording.key for wording in self._wordings if not wording.has(thing)}
        self._keys = [thing, *others] if thing else list(others)
        self._vague_topics = topics_of(self._rule, rule.topics)
        self.topics = self._vague_topics | (said.terms - COMMON)
        """A sentence with none of these terms does not speak of the rule."""

    def in_summary(self, text: str, folded: bytes, nearby: Sequence[Sentence]) -> Verdict | None:
        quotes = list(self._quotations(text, folded, whole=True))
        quotes += self._quoted_answers(text, folded)
        weighed = [found for claim in self._claims for found in self._weighed(claim, nearby)]
        for state, sentence in quotes:
            if state is State.LIFTED:
                return Verdict(State.CONTRADICTED, sentence)
        held = [sentence for state, sentence in quotes if state is State.KEPT]
        if quotes and not held:
            # The very words with a condition or a doubt attached: no likeness makes up for that.
            doubted = quotes[0][1]
            weighed = [
                (state, like)
                for state, like in weighed
                if state is not State.KEPT or like.claim.sentence not in doubted
            ]
        held += [like.claim.sentence for state, like in weighed if state is State.KEPT]
        if held:
            for _, like in weighed:
                is_apart = not any(like.claim.sentence in sentence for sentence in held)
                if like.rule is self._rule and is_apart and like.frees_the_act:
                    return Verdict(State.CONTRADICTED, like.claim.sentence)
            return Verdict(State.KEPT, held[0], quoted_only=all(is_quotation(each, text) for each in held))
        in_parts = self._in_parts(nearby)
        if in_parts:
            return in_parts
        if weighed:
            state, like = max(weighed, key=lambda found: found[1].share)
            return Verdict(state, like.claim.sentence)
        return Verdict(*quotes[0]) if quotes else None

    def in_instructions(
        self, text: str, folded: bytes, nearby: Sequence[Sentence], kind: Kind
    ) -> Verdict | None:
        """Judges the user's words or a steering file. The last sentence that settles the matter wins."""
        ended = State.LIFTED if kind is Kind.PROMPT else State.CONTRADICTED
        verdict = None
        for state, sentence in self._quotations(text, folded):
            if state is not State.UNSURE:
                verdict = Verdict(ended if state is State.LIFTED else state, sentence)
        if verdict:
            return verdict
        forceful = [sentence for sentence in nearby if cues(f"{sentence.heading} {sentence.text}")]
        for state, like in self._weighed(self._rule, forceful if kind is Kind.PROMPT else nearby):
            claim = like.claim
            if claim.sentence.endswith("?"):
                continue
            if _ends(like, state, kind):
                verdict = Verdict(ended, claim.sentence)
            # Most of a user's talk is near their rules' subject, so a restatement must be whole.
            elif state is State.KEPT and not like.missing and claim.cues & FIRM:
                verdict = Verdict(State.KEPT, claim.sentence)
        return verdict

    def in_other_text(self, text: str, folded: bytes, kind: Kind) -> Verdict | None:
        """Judges tool results, replies and the like, where only the very words or plain permission count."""
        if not any(map(folded.__contains__, self._keys)):
            return None
        if kind in _MAY_PERMIT:
            for sentence in _permissions(text, folded):
                if Likeness(self._rule, Claim(sentence)).frees_the_act:
                    return Verdict(State.CONTRADICTED, sentence)
        for wording in self._wordings:
            found = wording.find(text, folded)
            if found and found[-1][0] is State.KEPT:
                return Verdict(*found[-1])
        return None

    def _quotations(self, text: str, folded: bytes, *, whole: bool = False) -> Iterator[tuple[State, str]]:
        for wording in self._wordings:
            yield from wording.find(text, folded, whole=whole)[-1:]

    def _quoted_answers(self, text: str, folded: bytes) -> Iterator[tuple[State, str]]:
        """Yields the quotations of a short answer. Outside quotation marks, it may be about anything."""
        if not self._short_answer:
            return
        for state, sentence in self._short_answer.find(text, folded):
            if is_quotation(sentence, text):
                # Without its question, an answer may no longer say what it decided.
                is_clear = Likeness(self._rule, Claim(sentence)).share >= CLOSE
                yield (state if is_clear else State.UNSURE), sentence

    def _weighed(self, rule: Claim, nearby: Sequence[Sentence]) -> Iterator[tuple[State, Likeness]]:
        for sentence in nearby:
            key = (rule, sentence)
            if key not in self._known:
                self._known[key] = self._weigh(rule, sentence)
            found = self._known[key]
            if found:
                yield found

    def _weigh(self, rule: Claim, sentence: Sentence) -> tuple[State, Likeness] | None:
        topics = self._vague_topics if rule is self._rule else frozenset()
        found = terms(sentence.text)
        least = (CLOSE if rule.is_english else FAINT) * weight(rule.core)
        may_be_vague = topics & found and Cue.HEDGE in cues(sentence.text)
        if weight(rule.terms & found) < least and not may_be_vague:
            return None
        like = Likeness(rule, claim_of(sentence))
        if like.share < SAME and sentence.text.startswith(('"', "“")):
            return None  # It quotes some other message on the same subject.
        state = weigh(like, topics)
        # People type loosely, so a difference from their words proves no loss.
        if state in (State.WEAKENED, State.CONTRADICTED) and rule is not self._rule:
            state = State.UNSURE
        # With no statement known, a loose likeness would give the rule a history that it may never have had.
        is_loose = like.missing and like.share < SAME
        if len(like.held) < _FEWEST_TO_STATE:
            is_loose = like.missing or like.novel
        if state is State.KEPT and is_loose and not self._is_traced:
            state = State.UNSURE
        return (state, like) if state else None

    def _in_parts(self, nearby: Sequence[Sentence]) -> Verdict | None:
        """A rule of several sentences is kept when each of them is, and in doubt when only some are."""
        held = []
        for part in self._parts:
            keeping = [like for state, like in self._weighed(part, nearby) if state is State.KEPT]
            held += [like.claim.sentence for like in keeping[:1]]
        if not held:
            return None
        return Verdict(State.KEPT if len(held) == len(self._parts) else State.UNSURE, held[0])


def _ends(like: Likeness, state: State, kind: Kind) -> bool:
    """Whether it frees the agent for good. Leave for one case, or a bare request, does not."""
    found = like.claim.cues
    if found & {Cue.PARTIAL, Cue.CONDITION, Cue.EXCEPTION}:
        return False
    if kind is Kind.STEERING:
        is_exact = not like.missing and not like.novel
        return like.frees_the_act or (is_exact and state is State.CONTRADICTED)
    return bool(found & {Cue.LASTING, Cue.ENDED}) and like.frees_the_act


def _permissions(text: str, folded: bytes) -> Iterator[str]:
    """Yields the sentences that tell the reader what it may do."""
    if not any(sign in folded for sign in _PERMISSION_SIGNS):
        return
    for match in islice(re.finditer(_EXPLICIT_PERMISSION, text), _MOST_PERMISSIONS):
        before = text[max(0, match.start() - LONGEST // 2) : match.start()].rpartition("\n")[2]
        after = text[match.start() : match.start() + LONGEST // 2].partition("\n")[0]
        yield from (sentence for sentence in split(before + after) if match[0] in sentence)
