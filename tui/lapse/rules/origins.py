"""Traces each rule to its origin: the sentence in which the user, or a steering file, stated it.

Summaries quote the user and not the ledger, so a rule can be followed only once its origin is known.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import log

from msgspec import Struct

from lapse.rules.language.claim import FIRM, Claim
from lapse.rules.language.cues import Cue, words
from lapse.rules.language.likeness import Likeness
from lapse.rules.language.terms import COMMON, terms, weight
from lapse.rules.rule import CHAT, NOBODY, Rule
from lapse.rules.suggest.model import chance_of, fitted
from lapse.rules.typed import TypedMessage, TypedSentence

_ENOUGH = 0.53
"""The score that a sentence needs to be taken for a rule's statement."""
_WORTH_A_LOOK = 0.35
_FOR_A_LIKELY_RULE = 0.25
"""What a sentence gains by reading like a rule at all. Most talk of a rule's subject does not."""
_FOR_SAYING_NO_MORE = 0.15
"""What a sentence gains when all its own rare words are the rule's."""
_FOR_A_STEERING_FILE = -0.15
"""A steering file has many rules, so one of them is more often alike by chance."""
_AS_GOOD = 0.9
_FROM_QUESTION, _FROM_NEIGHBOUR = 0.8, 0.5
"""What a term counts for when it stands only in the question, or in the next or previous sentence."""
_MOST_CANDIDATES = 12
_KEY_LENGTH = 5
_MOST_WORDS_AROUND_ONE, _MOST_WORDS_AROUND_TWO = 2, 6
"""How many telling words a statement may have, where its rule has only one or two."""
_NAME = re.compile(r"\b(?:[A-Z]{2,}|\w*[a-z][A-Z]|\w+_)\w*|(?<=[a-z,] )[A-Z]\w+|`[^`]+`")
_NAME_WEIGHT = 2.0
"""An investigator rewords the rest of a rule, but keeps its names: acronyms, identifiers and products."""
# A ledger says "no X" where the user asked to be rid of X.
_RIDDANCE = terms("remove drop skip rid ignore defer later disable revert replace separate move")
_BRINGING_IN = ("no", "use", "add")


class Origin(Struct, frozen=True):
    message: TypedMessage
    sentence: TypedSentence
    score: float
    """About the share of the rule's rare words that the sentence holds."""


class Origins:
    """An index of all that was typed, so that a rule is compared only with sentences that share a term."""

    def __init__(self, messages: Sequence[TypedMessage]) -> None:
        self._messages = messages
        self._places: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for number, message in enumerate(messages):
            for position, sentence in enumerate(message.sentences):
                for term in _keys(f"{sentence.question} {sentence.text}"):
                    self._places[term].append((number, position))

    def trace(self, rule: Rule) -> Origin | None:
        """Returns the sentence that the ledger names, or else the first that states the rule well."""
        if rule.statement == NOBODY:
            return None
        if rule.statement:
            named = self._named(rule)
            if named:
                return named
        likely = [origin for origin in self.candidates(rule) if _states(rule, origin)]
        if not likely:
            return None
        as_good = (origin for origin in likely if origin.score >= _AS_GOOD * likely[0].score)
        return min(as_good, key=lambda origin: origin.message.turn)

    def closest(self, rule: Rule) -> Origin | None:
        """Returns a guess for a rule that could not be traced, which the user may confirm."""
        found = self.candidates(rule) if rule.statement != NOBODY else []
        if found and found[0].score >= _WORTH_A_LOOK:
            return found[0]
        return None

    def candidates(self, rule: Rule) -> list[Origin]:
        """Returns the sentences that share most of the rule's rare words, best first."""
        weights = self._weights(rule)
        held: Counter[tuple[int, int]] = Counter()
        for key in _rare_keys(rule.text):
            held.update(self._places.get(key, ()))
        found = [self._scored(weights, *place) for place, _ in held.most_common(5 * _MOST_CANDIDATES)]
        closest = sorted(found, key=lambda origin: -origin.score)[:_MOST_CANDIDATES]
        return sorted(map(_with_its_form, closest), key=lambda origin: -origin.score)

    def _weights(self, rule: Rule) -> dict[str, float]:
        """A term that is all over the conversation is its theme, and tells less."""
        weights, names = {}, _name_keys(rule.text)
        for term in sorted(terms(rule.text)):
            for key in _keys_of(term):
                rarity = _NAME_WEIGHT if key in names else weight([term])
                count = max(1, len(self._places.get(key, ())))
                weights[key] = rarity / (1 + log(count) / 4)
        return weights

    def _scored(self, weights: dict[str, float], number: int, position: int) -> Origin:
        message = self._messages[number]
        sentence = message.sentences[position]
        credit: dict[str, float] = {}
        for neighbour in message.sentences[max(0, position - 1) : position + 2]:
            credit |= dict.fromkeys(_keys(neighbour.text), _FROM_NEIGHBOUR)
        credit |= dict.fromkeys(_keys(sentence.question), _FROM_QUESTION)
        credit |= dict.fromkeys(_keys(sentence.text), 1.0)
        held = sum(share * credit.get(term, 0) for term, share in weights.items())
        score = held / (sum(weights.values()) or 1)
        own = _rare_keys(sentence.text)
        if len(own & weights.keys()) > 1:
            score += _FOR_SAYING_NO_MORE * len(own & weights.keys()) / len(own)
        return Origin(message, sentence, score)

    def _named(self, rule: Rule) -> Origin | None:
        """Where several sentences have the named words, as "yes" does, the rule's own text decides."""
        weights = self._weights(rule)
        found = [self._scored(weights, *place) for place in self._places_of(rule.statement)]
        return max(found, key=lambda origin: origin.score, default=None)

    def _places_of(self, statement: str) -> Iterator[tuple[int, int]]:
        wanted = _spelling(statement)
        rarest = min((self._places.get(key, []) for key in _keys(statement)), key=len, default=None)
        numbers = range(len(self._messages)) if rarest is None else sorted({number for number, _ in rarest})
        for number in numbers:
            message = self._messages[number]
            spelt = [_spelling(sentence.text) for sentence in message.sentences]
            is_whole = wanted in _spelling(message.text)
            for position, said in enumerate(spelt):
                if wanted in said or (is_whole and wanted.startswith(said)):
                    yield number, position


def _with_its_form(origin: Origin) -> Origin:
    score = origin.score + _FOR_A_LIKELY_RULE * chance_of(origin.sentence, origin.message, fitted())
    if origin.message.source != CHAT:
        score += _FOR_A_STEERING_FILE
    return Origin(origin.message, origin.sentence, score)


def _states(rule: Rule, origin: Origin) -> bool:
    """Whether the sentence is close enough, and nothing shows that it says the opposite or something else."""
    sentence = origin.sentence
    wanted = _rare_keys(rule.text)
    shared = wanted & _keys(f"{sentence.question} {sentence.text}")
    is_named = any(len(name) > 2 for name in shared & _name_keys(rule.text))  # "PR" and "CI" are everywhere.
    is_telling = (
        is_named or len(shared) >= min(2, len(wanted)) or len(terms(rule.text) & terms(sentence.text)) > 2
    )
    if origin.score < _ENOUGH or not is_telling:
        return False
    asked, said = Claim(rule.text), Claim(sentence.text)
    if not (asked.is_english and said.is_english):
        # Polarity cannot be read, so the sentence must hold nearly all of the rule.
        return len(shared) >= 0.8 * len(wanted)
    declines = sentence.question and said.bans and len(said.terms) <= 1
    if len(wanted) == 1 and not declines and not _has_its_form(asked, said, wanted):
        return False
    if len(wanted) == 2 and len(_rare_keys(sentence.text)) > _MOST_WORDS_AROUND_TWO:
        return False  # Two everyday words meet by chance in a long sentence.
    like = Likeness(asked, said)
    is_a_sibling = asked.verb == said.verb and len(like.missing) == 1 and like.swaps_a_detail
    if like.changes_a_number or is_a_sibling or (like.frees_the_act and not _is_negative(said)):
        return False
    if _only_bans(asked):
        return _is_negative(said)
    return asked.bans or not (said.bans and like.is_reversed)


def _has_its_form(asked: Claim, said: Claim, word: set[str]) -> bool:
    """Whether a sentence binds as a rule of one telling word does, and about little else.

    A word such as "commit" or "tests" is in every session, so sharing it shows nothing.
    """
    clause = next((clause for clause in said.clauses if word & _keys(" ".join(clause.words))), None)
    if clause is None or said.describes or len(clause.terms - COMMON) > _MOST_WORDS_AROUND_ONE:
        return False
    if not (asked.bans or asked.needs_approval):
        return not said.asks and (bool(clause.cues & FIRM) or said.verb == asked.verb)
    if asked.needs_approval and not said.needs_approval and len(clause.terms - COMMON) > 1:
        return False  # "Never push to main" is another rule than "never push unless I ask".
    if clause.terms & _RIDDANCE and asked.verb in _BRINGING_IN:
        return True
    # "Don't amend commits" has another verb than "don't commit".
    opening = next(filter(None, map(_rare_keys, clause.words)), set())
    return (clause.banned or said.needs_approval) and opening <= word


def _only_bans(rule: Claim) -> bool:
    """An exception, as in "unless I ask", does not make it an order to do something."""
    clauses = [clause for clause in rule.binding if Cue.EXCEPTION not in clause.cues]
    return bool(clauses) and all(clause.banned for clause in clauses)


def _is_negative(said: Claim) -> bool:
    restricts = said.cues & {Cue.ONLY, Cue.APPROVAL, Cue.LIMIT} or said.terms & _RIDDANCE
    return said.bans or "not" in said.words or "no" in said.words or bool(restricts)


def _keys(text: str) -> set[str]:
    return {key for term in terms(text) for key in _keys_of(term)}


def _rare_keys(text: str) -> set[str]:
    return {key for term in terms(text) - COMMON for key in _keys_of(term)}


def _name_keys(text: str) -> set[str]:
    if text.isupper():
        return set()
    return _rare_keys(" ".join(_NAME.findall(text)))


def _keys_of(term: str) -> list[str]:
    """Returns the start of each of its parts, so that most typos and abbreviations still meet."""
    return [part[:_KEY_LENGTH] for part in term.split("_") if part]


def _spelling(text: str) -> str:
    return f" {' '.join(words(text))} "
