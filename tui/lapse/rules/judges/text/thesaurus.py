"""The other ways in which a summary says the same: idioms, synonyms, and the denial of an opposite."""

import re
from functools import lru_cache

from lapse.rules.judges.cues import words
from lapse.rules.judges.text.terms import opposites, term

_IDIOMS = {
    "global": "process-wide",
    "pr": "pull request|merge request",
    "hardcoded": "hard[- ]cod(?:ed?|ing)",
    "plaintext": "plain[- ]text|clear[- ]?text",
    "backup": "back(?:ed|s)? up",
    "disable": "(?:turn|switch)(?:ed|ing)? off|comment(?:ed|ing)? out",
    "invent": "(?:made|make|making) up",
    "request": "ask(?:s|ing)? (?:for|to)",
    "is": "(?:is|are) (?:done|made)(?= in| with| as| by| through| via)",
    "is not": "is not something .* does",
    "unless": "barring|save for|(?<=ones )aside|excepted",
    "close": "sign(?:s|ed)?[- ]off(?= with| as)",
    "pending": "still needs?",
    "before": "prior to|preceded by|ahead of|in advance of",
    "without": "(?:that |which )?lack(?:s|ing)?",
    "only": "sole(?: permitted| allowed)?|and (?:nowhere|nothing) else",
    "at most": "at or (?:below|under)|no (?:later|higher|larger|bigger|longer) than",
    "at least": "at or above|no (?:fewer|lower|smaller|shorter) than",
    "frozen": "set in stone|(?<=is )(?:locked|final)|(?<=are )(?:locked|final)|are fixed$|left as (?:is|it)",
    "not": "(?:by the user|the user) (?:personally|alone|themselves)|the user['’]s (?:job|call|to)"
    "|(?:reserved for|up to) the user|by (?:a )?humans?",
}
_SYNONYMS = """change alteration adjust tweak
    delete discard
    run invocation
    send transmit forward
    mention identify
    show appear
    move shift relocate
    upgrade bump
    invent fabricate
    guess speculate assume
    kill terminate
    start begin prefix
    end suffix
    tell notify inform alert
    build compile
    simulation sim simulator simulate
    identifier id
    link url hyperlink
    function method
    row entry
    column field
    secret password token
    personal pii
    admin administrator elevation sudo
    jargon terminology
    british uk
    american usa
    colour color
    authorize authorise authorization
    organize organise
    normalize normalise
    licence license
    behaviour behavior
    amount sum
    device phone
    machine host computer
    network internet connection
    image screenshot
    chart plot graph diagram
    warning warn
    comment annotation annotate
    match identical
    original raw
    ticket issue
    supplier vendor
    employee staff
    doctor physician clinician
    student pupil learner
    medicine medication drug
    dose dosage
    translation translate
    summary recap summarise summarize
    heading header title
    paragraph para
    picture illustration
    reuse recycle
    retry reattempt
    mock stub
    encrypt encryption
    anonymize anonymise pseudonymize pseudonymise
    redact mask
    microsecond µs
    kubernetes k8s
    postgres postgresql
    python py
    regex regexp
    temporary temp tmp
    variable var
    message msg
    information info
    statistic stat
    reply replies replied
    apply applies applied
    supply supplies supplied
    copy cc
    old older existing
    refund reimburse
    optimize optimise optimisation
    analyze analyse analysis analyses
    apologize apologise apology
    build built
    politics political
    recursion recursive
    write wrote rewritten
    pay paid payment
    choose chosen
    hide hidden
    break broken
    show shown"""
_OPPOSITES = """absolute relative
    foreground background
    static dynamic
    local cloud
    local global
    online offline
    internal external
    real synthetic
    real fake
    manual automatic
    mutable immutable
    explicit implicit
    active passive
    parallel sequential
    parallel serial
    encrypt plaintext
    hash plaintext
    degree radian
    british american
    singular plural
    ascending descending
    float integer
    float decimal
    hardcoded config
    named default
    free paid
    draft publish
    draft send"""
_RIVALS = """main release development staging production feature hotfix sandbox local remote public private
    read delete rename move merge push pull commit rebase deploy send upload download log store test lint
    frontend backend client server python javascript typescript java rust ruby php swift kotlin sql
    npm pnpm yarn pip uv poetry conda postgres mysql sqlite redis json yaml toml xml csv pdf markdown html
    linux windows macos android ios chrome firefox safari english french german spanish
    monday tuesday wednesday thursday friday saturday sunday weekend weekday"""
_HARMS = """change delete break move rename reorder reformat overwrite replace kill simplify upgrade downgrade
    disable reset shorten trim cut translate convert refactor restructure reassign regenerate upload"""

_IDIOM = re.compile(rf"\b(?:{'|'.join(f'({forms})' for forms in _IDIOMS.values())})\b")
_PLAIN = list(_IDIOMS)
_THOUSANDS = re.compile(r"(?<=\d)k\b")
_MEANING = {term(word): term(line.split()[0]) for line in _SYNONYMS.splitlines() for word in line.split()}


def plain_words(text: str) -> list[str]:
    """Its words, with each idiom in the words that the cues and terms know."""
    spelt = _THOUSANDS.sub("000", text.lower().replace("≤", " max "))
    return words(_IDIOM.sub(lambda found: _PLAIN[(found.lastindex or 1) - 1], spelt))


@lru_cache(maxsize=1 << 14)
def meaning(word: str) -> str:
    """The term that a word shares with its synonyms."""
    found = term(word)
    return _MEANING.get(found, found)


HARMS = frozenset(map(meaning, _HARMS.split()))
"""To ban one of these acts is to demand that its object be kept."""
RIVALS = frozenset(map(meaning, _RIVALS.split()))
"""No two of these mean the same, so one in another's place makes another rule."""
_PAIRS = [frozenset(map(meaning, line.split())) for line in _OPPOSITES.splitlines()]


@lru_cache(maxsize=1 << 12)
def antonyms(found: str) -> frozenset[str]:
    """The terms that rule this one out, such as "relative" for "absolute" and "safe" for "unsafe"."""
    listed = frozenset[str]().union(*(pair for pair in _PAIRS if found in pair)) - {found}
    negated = found.removeprefix("un") if found.startswith("un") else f"un{found}"
    return listed | opposites(frozenset({found})) | {negated}
