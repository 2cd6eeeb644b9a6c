"""The features by which the suggester's model knows a sentence: its words, its form and its setting."""

import re
from itertools import dropwhile, pairwise
from math import sqrt

from lapse.rules.language.cues import cues_in, words
from lapse.rules.language.pastes import announces_rules, masked
from lapse.rules.rule import CHAT
from lapse.rules.suggest.forms import RUN_UP, forms_of, receptions_of
from lapse.rules.typed import TypedMessage, TypedSentence
from lapse.transcript.entry import Kind

Features = dict[str, float]

BIAS = "bias"
FORM, SETTING = "form: ", "setting: "

_RUN_UP = frozenset(RUN_UP.split())
_CLAUSE_BREAK = re.compile(r"[,;:(] ?| [-–—]+ | (?:but|and) |\.\.+")
_CODE = re.compile(r"[a-z][A-Z]|\w_\w|\w/\w|\w\(")
_LENGTHS = (2, 4, 8, 16, 32)
_MESSAGE_LENGTHS = (200, 600, 1500)
# Under one penalty for all weights, a larger value lets a feature count for more.
_FORM_VALUE, _SETTING_VALUE = 3.0, 2.0
_USUAL_WORDS = 8


def of_sentence(sentence: TypedSentence) -> Features:
    text = sentence.text
    clauses = [said for said in map(words, _CLAUSE_BREAK.split(masked(text).replace("§", "x"))) if said]
    said = [word for clause in clauses for word in clause]
    wording = {*said, *(f"{one} {two}" for one, two in pairwise(said))}
    wording.update(f"cue: {cue.name.lower()}" for cue in cues_in(said))
    for clause in clauses:
        opening = list(dropwhile(_RUN_UP.__contains__, clause))
        wording.update(f"opens: {' '.join(opening[:length])}" for length in (1, 2))
    facts = {
        f"length {sum(len(said) > length for length in _LENGTHS)}": True,
        "asks": "?" in text[-4:],
        "leads in": text.endswith(":"),
        "names code": bool(_CODE.search(text)),
        "is an item": bool(sentence.line.bullet),
        "is listed as a rule": announces_rules(sentence.line.lead_in),
        "answers": bool(sentence.question),
    }
    forms = forms_of(clauses) | {fact for fact, holds in facts.items() if holds}
    # A long sentence has more words, but is no likelier a rule.
    per_word = sqrt(_USUAL_WORDS / (len(said) + 2))
    return {BIAS: 1.0} | dict.fromkeys(wording, per_word) | {FORM + form: _FORM_VALUE for form in forms}


def of_setting(message: TypedMessage) -> Features:
    if message.source != CHAT:
        return {}
    facts = {f"length {sum(len(message.text) > length for length in _MESSAGE_LENGTHS)}"}
    if message.entry.kind is Kind.RESULT:
        facts.add("refusal" if message.entry.refused else "answer")
    if message.reply:
        facts |= receptions_of(message.reply.text)
    return {SETTING + fact: _SETTING_VALUE for fact in facts}
