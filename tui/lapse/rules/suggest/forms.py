"""The broad forms that a typed sentence can take. None decides anything: the model weighs them."""

import re


def _any_of(words: str) -> str:
    return rf"(?:{'|'.join(words.split()).replace('_', ' ')})\b"


NO_DIRECTIVE = "no directive"
RUN_UP = "and also but so ok okay oh then please yes yeah yep no nah btw just actually now maybe perhaps"
"""Words that people put before what they mean to say."""
_CLAUSE = rf"\| (?:{_any_of(f'{RUN_UP} i_think')} )*"
_INTENT = _any_of("""let_s lets we_should we_need_to we_want_to we_will we_ll we_could we_can can_we could_we
    can_you could_you i_d_like_to i_d i_would i_want_to i_want should_we you_should need_to""")
_ORDER = rf"{_CLAUSE}(?:{_INTENT} (?:just |also |only |then )?)?"
_LASTING_VERB = _any_of("""keep use leave stick remove drop skip rename name call move put store make ensure
    follow retain avoid ignore defer default stay match reuse treat""")
_TASK_VERB = _any_of("""commit push pull merge rebase check review investigate research explain look find fix
    test run create open update try see verify debug tell show give list read continue proceed start help add
    go address reply summari[sz]e analy[sz]e figure""")
_OBSERVATION = _any_of(r"""see seeing seems? looks? getting got errors? fail\w* still noticed happen\w* broken
    works bug""")
_STATE_OF_MIND = _any_of("know think see worry understand mind have get remember")

_DIRECTIVE = {
    "ban": rf"(?:{_ORDER}(?:please )?(?:do not|never|stop|avoid|no more)|\b(?:let ?s|can we|please|you) not)"
    rf" (?!{_STATE_OF_MIND})",
    "not wanted": r"\b(?:we|i) (?:do not|no longer) (?:think we )?(?:need|want)|\bno need\b|\brid of",
    "should": r"\b(?:should|must|has to|have to|needs to) (?!(?:we|i|it|have been)\b)",
    "preference": r"\bi (?:d |would )?(?:prefer|rather|like|want)\b|\bbetter\b",
    "contrast": r"\binstead|rather than|\| not \w",
    "ensure": r"\bensure|make sure",
    "lasting verb": _ORDER + _LASTING_VERB,
    "always": rf"{_CLAUSE}always\b|\b(?:should|must|please|we) always|from now on|going forward",
    "scope": r"\bdefault|\bfor now\b|\bseparate|\bsame\b|\bconsistent",
}
_OTHER = {
    "intent": rf"\b{_INTENT}",
    "task verb": _ORDER + _TASK_VERB,
    "question": _CLAUSE + _any_of("what why how where which who is are does did has do_we do_you do_i"),
    "report": rf"\b{_OBSERVATION}",
    "doubt": r"\b" + _any_of(r"wonder guess suspect confus\w+ question curious not_sure thought"),
    "refusal": r"^ \| " + _any_of("no nah nope actually"),
    "assent": r"^ \| " + _any_of("yes yeah yep yup agreed?"),
}
_FORMS = {name: re.compile(pattern) for name, pattern in (_DIRECTIVE | _OTHER).items()}

# How the agent's next reply opens shows what it took the message for.
_RECEPTIONS = {
    "accepted": re.compile(
        r"\W*(?:you['’]?re (?:\w+ )?right|(?:good|great) (?:call|point|idea|catch)|got it|understood|noted"
        r"|agreed|(?:that )?makes sense|right|fair|ok|will do)"
    ),
    "answered": re.compile(r"\W*(?:yes|no|not|(?:good|great) question)\b"),
    "looked into": re.compile(r".{0,60}(?:let me|i['’]ll) (?:check|look|investigate|search|find|read)"),
}


def forms_of(clauses: list[list[str]]) -> set[str]:
    """Returns the forms of a sentence, which is given as the words of each clause."""
    text = "".join(f" | {' '.join(clause)}" for clause in clauses)
    found = {name for name, pattern in _FORMS.items() if pattern.search(text)}
    if found.isdisjoint(_DIRECTIVE):
        found.add("only a task" if "task verb" in found else NO_DIRECTIVE)
    return found


def receptions_of(reply: str) -> set[str]:
    opening = reply[:100].lower()
    return {name for name, pattern in _RECEPTIONS.items() if pattern.match(opening)}
