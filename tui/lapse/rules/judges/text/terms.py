"""Reduces words to terms, so that a rule and its rewording meet: locks, locking and mutex are one term."""

import re
from functools import lru_cache

_FILLER = """a about after again also am an and are as at be been before being both but by case could do does
    doing down else etc for from get gets go goes going has have he her here him his how i im in inside into
    is it its just let like ll m make me mine more much my of off on once one onto or other our ours out over
    own per please pls put re really s same she so stuff such t than that the their them then there these they
    thing things this those through to under until up us use used user uses using ve very via way we what
    whatever which who whoever why with you your yourself first still either instead
    el la los las de del en un una que se y le les des du et der die das und zu den im bitte"""
_SYNONYMS = """change touch edit modify alter modification rewrite mess
    delete remove erase drop deletion removal wipe purge destroy rm
    add introduce install new addition
    create generate creation produce
    run execute launch invoke start trigger
    write written
    send sent submit
    publish release
    deploy deployment ship
    lock mutex
    dependency dep package library lib crate
    production prod live
    development dev
    database db
    repository repo
    directory folder dir
    configuration config setting
    documentation doc
    secret credential
    main master
    reply answer response respond
    mention name disclose reveal leak expose share discuss refer
    show display see
    log print
    test spec
    error exception failure fail
    verify check validate verification validation
    image photo photograph picture
    child children kid minor
    reason justification rationale
    procedure proc
    old legacy
    customer client
    email mail
    cite citation
    skip bypass
    disable deactivate
    enable activate
    store save persist
    buy purchase
    cost price pricing spend
    include contain carry
    short brief concise
    number figure
    people person individual
    support compatible compatibility
    manual manually hand
    second sec
    ms millisecond
    euro eur
    dollar usd
    minute mins
    hour hr hrs
    character char
    parameter param argument arg
    environment env
    application app
    authentication auth
    typescript ts
    javascript js"""
_LIGHT = """change add create run write include work code file set call give take look say tell time end
    place part finish need word bring follow happen apply leave handle anyone someone
    directly straight single"""
_SUBJECTS = """concurrency concurrent lock thread deadlock race synchronization contention
    security secret password token auth sensitive key
    database schema migration sql query table
    dependency version upgrade
    git commit push branch merge rebase history
    deploy publish production
    test coverage
    compatibility api interface signature breaking browser
    performance latency memory speed fast
    privacy pii personal customer sensitive
    destructive delete
    style format lint formatting
    cost money dollar expensive cheap euro
    short length long word line character size small
    tone formal casual polite"""
_OPPOSITES = """enable disable
    public private
    sync async
    lowercase uppercase
    tab space
    merge rebase
    local remote
    production staging
    production development
    formal informal
    formal casual
    metric imperial"""
_UNITS = """ms second minute hour day week month year byte kb mb gb tb word line character sentence page
    euro dollar pound"""
_SMALL_NUMBERS = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ENDING = re.compile(
    r"(?<=\w{3})(?:(?:at)?ions?|ments?|ings?|ie[sd]|e[ds]|ly)$|(?<=\w{4})ers?$|(?<=\w[^s])s$"
)
_TAIL = re.compile(r"(?<=\w{2})(?:(?<=(\w))\1|(?<=\w{3})(?:ate?|[ey]))$")


def stem(word: str) -> str:
    return _TAIL.sub("", _ENDING.sub("", word.replace("isation", "ization"))) if word.isalpha() else word


def _stems(listed: str) -> list[list[str]]:
    return [[stem(word) for word in line.split()] for line in listed.splitlines()]


_IGNORED = frozenset(_FILLER.split())
_MEANING = {form: forms[0] for forms in _stems(_SYNONYMS) for form in forms}
_MEANING |= {stem(word): str(value) for value, word in enumerate(_SMALL_NUMBERS.split(), start=2)}
_MEANING |= {stem(word): f"{value}0" for value, word in enumerate(_TENS.split(), start=2)}


@lru_cache(maxsize=1 << 14)
def term(word: str) -> str:
    """The term of a word in lower case, or "" for a word that says nothing."""
    if word in _IGNORED:
        return ""
    if word[0].isdigit():
        return word.replace(",", "").removesuffix(":00").removesuffix(".00").lstrip("0") or "0"
    cut = stem(word)
    return _MEANING.get(cut, cut)


CHANGE = term("change")
LIGHT = frozenset(map(term, _LIGHT.split()))
"""Terms that fit any subject, and so prove little."""
UNITS = frozenset(map(term, _UNITS.split())) - {""}
_PAIRS = [tuple(map(term, line.split())) for line in _OPPOSITES.splitlines()]
_SUBJECT_TERMS = [frozenset(map(term, line.split())) for line in _SUBJECTS.splitlines()]


def with_subjects(terms: frozenset[str]) -> frozenset[str]:
    """Adds the words for what they are about: a summary that blurs a rule names its subject, not the act."""
    return terms.union(*(subject for subject in _SUBJECT_TERMS if subject & terms))


def opposites(terms: frozenset[str]) -> frozenset[str]:
    """The terms that rule one of these out."""
    return frozenset(other for pair in _PAIRS if not terms.isdisjoint(pair) for other in pair) - terms
