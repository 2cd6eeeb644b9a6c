"""Picks the opening request out of a prompt."""

import re

from lapse.rules.suggest.clauses import clauses_in, folded
from lapse.rules.suggest.lexicon import QUESTION_WORD, VERB
from lapse.rules.suggest.prose import masked, own_lines, sentence_spans

_LONGEST_GOAL = 240
_FEWEST_LETTERS = 10
_SHORT_REQUEST = 40
_ASKS = re.compile(
    rf"{VERB}|{QUESTION_WORD}|(?:i|we)(?:'d| would)? (?:want|need|like|have to)\b"
    r"|(?:help|find|investigate|debug|figure|plan|port|migrate|finish|continue|prepare|design|analy[sz]e)\b"
)
_PREPARES = re.compile(r"(?:read|look|open|take a look|have a look)\b")


def goal_in(text: str, rules: list[str]) -> str:
    """The first sentence that asks for more than a look, else the first. Greetings and rules are no goal."""
    first = preparation = ""
    for line in own_lines(text):
        plain = masked(folded(line.text))
        before = None
        for start, end in sentence_spans(plain):
            sentence = line.text[start:end].strip()
            clauses = clauses_in(plain, start, end)
            stated = [rule for rule in rules if rule in sentence or sentence in rule]
            own = [c for c in clauses if not any(line.text[c.start : c.end].strip() in r for r in stated)]
            asked = [clause.words for clause in own if _ASKS.match(clause.words)]
            if (stated and not asked) or sum(map(str.isalpha, sentence)) < _FEWEST_LETTERS:
                before = None
                continue
            if asked and all(map(_PREPARES.match, asked)):
                preparation = preparation or sentence
            elif asked:
                # A short request such as "Can you fix it?" leans on the sentence before.
                leans = (
                    len(sentence) < _SHORT_REQUEST and before is not None and end - before <= _LONGEST_GOAL
                )
                return _shortened(line.text[before:end].strip() if leans else sentence)
            first, before = first or sentence, start
    return _shortened(preparation or first)


def _shortened(sentence: str) -> str:
    if len(sentence) > _LONGEST_GOAL:
        opening = sentence[:_LONGEST_GOAL]
        sentence = opening.rpartition(" ")[0] or opening
    return sentence.rstrip(":")
