"""Picks the opening request out of a prompt."""

import re

from lapse.rules.suggest.clauses import clauses_in, folded
from lapse.rules.suggest.lexicon import QUESTION_WORD, VERB
from lapse.rules.suggest.prose import masked, own_lines, sentence_spans

_LONGEST_GOAL = 240
_FEWEST_LETTERS = 10
_ASKS = re.compile(
    rf"{VERB}|{QUESTION_WORD}|(?:i|we)(?:'d| would)? (?:want|need|like|have to)\b"
    r"|(?:help|find|investigate|debug|figure|plan|port|migrate|finish|continue|prepare|design|analy[sz]e)\b"
)


def goal_in(text: str, rules: list[str]) -> str:
    """The first sentence that asks for something, else the first of all. Empty if it only greets or rules."""
    first = ""
    for line in own_lines(text):
        plain = masked(folded(line.text))
        spans = list(sentence_spans(plain))
        for index, (start, end) in enumerate(spans):
            sentence = line.text[start:end].strip()
            if sum(map(str.isalpha, _without(rules, sentence))) < _FEWEST_LETTERS:
                continue
            if any(_ASKS.match(clause.words) for clause in clauses_in(plain, start, end)):
                # A short request such as "Can you fix it?" leans on the sentence before.
                leans = index and end - spans[index - 1][0] <= _LONGEST_GOAL and len(sentence) < 40
                return _shortened(line.text[spans[index - 1][0] : end].strip() if leans else sentence)
            first = first or sentence
    return _shortened(first)


def _without(rules: list[str], sentence: str) -> str:
    for rule in rules:
        sentence = sentence.replace(rule, "")
    return sentence


def _shortened(sentence: str) -> str:
    if len(sentence) > _LONGEST_GOAL:
        opening = sentence[:_LONGEST_GOAL]
        sentence = opening.rpartition(", ")[0] or opening.rpartition(" ")[0] or opening
    return sentence.rstrip(":")
