"""Picks the likely rules out of what the user typed, and the request that opened the session."""

import re
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from lapse.rules.language.claim import Claim
from lapse.rules.language.pastes import announces_rules
from lapse.rules.language.terms import terms
from lapse.rules.rule import CHAT, GOAL, Rule
from lapse.rules.suggest.drafting import rule_from_text
from lapse.rules.suggest.features import FORM, of_sentence
from lapse.rules.suggest.forms import NO_DIRECTIVE
from lapse.rules.suggest.model import LIKELY, Weights, chance_of, fitted
from lapse.rules.typed import TypedMessage, TypedSentence

_LONGEST_GOAL = 240
_FEWEST_GOAL_TERMS = 2
_HEADING = re.compile(r"^#+ ", re.MULTILINE)
_LONGEST_NOTE = 1000
# Real users seldom open with "never" or "always", and the model reads only English. These need no model.
_PLAIN_RULE = re.compile(
    r"^\W*(?:never|always)\W+(?!mind|seen|been|had|got|the|\w+(?:ed|[^s]s)\b)\w|"
    r"\b(?:nie(?:mals)?|ab jetzt|nunca|siempre|sempre|jamais|toujours|nooit|altijd|никогда|всегда)\b"
    "|不要|禁止|不得|必须|务必|以后|ないでください|ないこと|必ず|今後|常に|하지 ?마|항상|절대"
)


class Suggestion(Struct, frozen=True):
    rule: Rule
    message: TypedMessage
    sentence: TypedSentence
    score: float = 0.0


def suggestions_in(
    messages: Sequence[TypedMessage], weights: Weights | None = None, taken: Collection[str] = ()
) -> list[Suggestion]:
    """Returns the user's rules, likeliest first, and then those of each steering file likewise."""
    first: dict[tuple[frozenset[str], bool], tuple[float, TypedMessage, TypedSentence]] = {}
    for message in messages:
        for score, sentence in _likely(message, weights or fitted()):
            claim = Claim(f"{sentence.question} {sentence.text}")
            first.setdefault((claim.terms, claim.bans), (score, message, sentence))
    suggestions, ids = [], {GOAL, *taken}
    for score, message, sentence in sorted(first.values(), key=lambda f: (f[1].source != CHAT, -f[0])):
        rule = rule_stated_by(sentence, message.source, ids)
        suggestions.append(Suggestion(rule, message, sentence, score))
        ids.add(rule.id)
    return suggestions


def rule_stated_by(sentence: TypedSentence, source: str, taken: Collection[str]) -> Rule:
    """Returns a rule in the sentence's words. A short answer follows its question, and forbids nothing."""
    rule = replace(rule_from_text(sentence.text, taken), source=source, statement=sentence.text)
    if not sentence.question:
        return rule
    text = f"{sentence.question} {sentence.text}"
    return replace(rule, id=rule_from_text(f"{sentence.text} {sentence.question}", taken).id, text=text)


def goal_in(messages: Sequence[TypedMessage]) -> Suggestion | None:
    """Returns the first sentence of a prompt that says something, and is not plainly a rule."""
    for message in messages:
        if not message.entry.opens_exchange:
            continue
        for sentence in message.sentences:
            text = sentence.text
            is_rule = _is_plain_rule(text) or announces_rules(text) or Claim(text).forbids
            if not is_rule and not text.endswith(":") and len(terms(text)) >= _FEWEST_GOAL_TERMS:
                return Suggestion(Rule(GOAL, _shortened(text)), message, sentence)
    return None


def may_be_typed(message: TypedMessage, sentence: TypedSentence) -> bool:
    """A long text with headings is a plan or a template. Only its list of rules, if any, is the user's."""
    if message.source != CHAT or announces_rules(sentence.line.lead_in):
        return True
    return len(message.text) <= _LONGEST_NOTE or len(_HEADING.findall(message.text)) < 2


def _likely(message: TypedMessage, weights: Weights) -> Iterator[tuple[float, TypedSentence]]:
    for sentence in message.sentences:
        text = sentence.text
        if (
            text.endswith(":")
            or not terms(f"{sentence.question} {text}")
            or not may_be_typed(message, sentence)
        ):
            continue
        score = chance_of(sentence, message, weights)
        if _is_plain_rule(text):
            score = max(score, LIKELY)
        # A steering file is written to last, so any order in it is a rule.
        if score >= LIKELY or (message.source != CHAT and FORM + NO_DIRECTIVE not in of_sentence(sentence)):
            yield score, sentence


def _is_plain_rule(text: str) -> bool:
    return _PLAIN_RULE.search(text.lower()) is not None and not text.endswith(("?", "？"))


def _shortened(sentence: str) -> str:
    if len(sentence) <= _LONGEST_GOAL:
        return sentence
    return sentence[:_LONGEST_GOAL].rpartition(" ")[0] or sentence[:_LONGEST_GOAL]
