"""Rules that are not put as commands: facts of ownership or state, tastes, habits and bare phrases."""

from lapse.rules.suggest.forms import CONTENT_WORD, KIND, NOUN_PHRASE, POINTER, either, some_words
from lapse.rules.suggest.lexicon import (
    BREADTH,
    EVERY,
    FINITE_VERB,
    MANNER,
    NORM_WORD,
    ONCE_VERB,
    PAST_VERB,
    PLURAL,
    PREPOSITION,
    STATE_VERB,
    SUBJECT,
    TROUBLE,
    VERB,
    any_of,
)

_THING = rf"(?!(?:i|it|there|that is)\b){some_words(1, 6)}"
_HERE = r"(?:here|around here|(?:in|on|for) (?:this|our) \w+|on principle|as a rule)$"

# "the infra team owns that folder", "I'm the one who hits send"
_OWNERSHIP = either(
    rf"{_THING}(?:owns|maintains|(?:is|are) (?:owned|managed|maintained) by|belongs? to) ",
    rf"{_THING}(?:is|are) (?:something (?:i|we) do|(?:up|down) to me|for me to|not your|(?:my|our|\w+'s) "
    rf"{any_of('job call decision department territory responsibility business domain')})",
    r"i(?:'m| am) the (?:only )?(?:one|person) (?:who|that)"
    r"|(?:nobody|no one) (?:but|except|other than|else) ",
    rf"only (?:i|me|we|the \w+) (?:can|may|gets? to|{VERB})|you don't (?:get to|{VERB})",
    rf"i(?:'ll| will)? (?!{PAST_VERB}|{STATE_VERB}|can)\w+ (?!{POINTER}).*\b"
    r"(?:myself|by hand|personally|not you)\b",
    r"i (?:review|approve|handle|sign off|decide)\b"
    rf"|{some_words(1, 8)}(?<!fine )(?<!ok )(?:past|through|by) me(?: first)?$",
)
# "that file is generated", "the wiki is the source of truth"
_STATE = either(
    rf"{_THING}(?:is|are) (?:all )?(?:auto.?)?"
    + any_of("""
        generated(?!_by_what) vendored protected hand.[a-z]+ed final fixed(?=_at) set_in_stone signed_off
        reserved confidential shared_with law (?:the|our)_(?:single_)?source_of_truth
        the_only_(?:place|way|source|one_you) a_(?:hard_)?requirement a_no a_bad_idea
        (?:strictly_)?private(?=_and) a_dealbreaker a_hard_(?:limit|stop|line) for_reference look.*touch
        not_(?:up_for|for_you) (?:someone|somebody)_else's
    """),
    rf"{some_words(1, 6)}(?:isn't|aren't|(?:is|are) never) "
    + any_of("allowed permitted acceptable ok okay an_option optional negotiable yours to_be welcome"),
    r"consider .* (?:locked|frozen|final|off.limits|read.only|closed)$",
    r"(?:it's|that's) a (?:\w+ )?no (?:on|to|for) |we(?:'re| are) an? \S+ (?:shop|house|team)$",
    r"we(?:'re| are) (?:\w+ )?(?:stuck|pinned|locked|staying|standardi[sz]ed) (?:on|to|with|at)\b",
    r"(?:our|the|your|my) (?:\w+ )?(?:floor|ceiling|baseline|maximum|minimum|allowance) is |you have a "
    r"(?:budget|limit|cap|maximum)|you (?:only )?(?:have|get) (?:at most |up to )?[$€£]?\d",
)
# "the client hates exclamation marks", "I'd sooner you asked"
_TASTE = either(
    rf"i (?:don't|never|won't) (?!{STATE_VERB}|{PAST_VERB}|get|have)\w+ {KIND}$",
    r"(?:i|we) (?:really |just )?"
    r"(?:can't stand|hate|dislike|detest|despise|insist|won't (?:accept|merge|have)"
    rf"|(?:don't|can't) (?:like|allow|accept|tolerate|take any|do)) (?!{POINTER}|the |how |what )",
    r"i(?:'m| am) (?:not a (?:big )?fan of|allergic to|(?:sick|tired) of|a stickler|strict about"
    r"|picky about)",
    r"i(?:'d| would) (?:sooner|be (?:grateful|happier) if|love it if|like (?:you not|to be (?:asked|told)))",
    rf"(?!my ){_THING}(?:hates|dislikes|prefers|insists|forbids|bans|rejects any|mandates|only accepts"
    rf"|(?:won't|doesn't|does not) (?:allow|accept|permit|like|want)) (?!{POINTER})",
)
# "we spell it that way here", "errors get logged, not swallowed"
_HABIT = either(
    rf"we (?!{PAST_VERB}|{STATE_VERB}|{FINITE_VERB}|(?:have|get|can|could|might|just|only)\b)\w+ "
    rf"(?:{KIND}|.*\b(?:{_HERE}|only\b|{EVERY}|not |never ))",
    rf"{KIND} (?:(?:get|are) (?!not|\w+ing)\w+|go|come|live|sit|stay|run|use) .*\b"
    r"(?:not|never|only|nowhere)\b",
    rf"{KIND} (?:(?:always|never) {VERB}|need (?!to)|require |get (?:an?|their) )",
    rf"{EVERY} {some_words(0, 4)}(?:gets|has|carries|includes|starts with|ends with|ships with) (?:its|an?) "
    r"(?!null|empty)",
    rf"{NOUN_PHRASE} (?:goes|go|belongs|lives|comes) (?:{PREPOSITION}|first|last|before|after)",
    rf"{_THING}(?:stays?|remains?) (?:\w+ed|in|at|under|below|private|local|public|green|open)\b",
    rf"{_THING}(?:should not|can't|(?:has|have|needs?) to) (?:ever )?"
    r"(?:show|end up|go|leave|grow|get|be (?:in|on)|keep|stay|remain|still)\b",
    rf"(?:it|this|everything|{some_words(1, 3)}\w+) (?:has|have|needs?) to (?:run|work|build|compile|fit) ",
    rf"(?!{SUBJECT})(?!.*\b{PAST_VERB}$).*\b(?:from now on|going forward|at all times|no matter what)$",
)
# "metric units", "dates as YYYY-MM-DD", "tests first"
_BARE_PHRASE = either(
    rf"(?!one |{VERB} (?:the|a|an)\b)(?:{CONTENT_WORD} )?{MANNER}(?: {CONTENT_WORD}){{1,2}}$",
    rf"(?!{VERB}){KIND} (?:as|in|under|below|before|over|with) (?!the |my |this |/){some_words(0, 2)}\S+$",
    rf"(?!{SUBJECT}|{VERB}){some_words(1, 3)}"
    r"(?:no \w+er than|no more than|at most|at least|tops|or (?:less|fewer))\b",
    rf"{KIND} are out$|{PLURAL} first$"
    rf"|{NOUN_PHRASE} (?:throughout|all the way|or nothing|by default|every time)$",
    r"(?:anything|everything) (?:over|above|under|below|bigger|longer|that|involving|touching) ",
    r"never (?:by|with|in|on|from|via|through|without) ",
)
# Whatever its form, a timeless clause about no one thing is a rule if it has a word that sets a norm.
_OPENS_ON_ONE_THING = rf"{SUBJECT}|{ONCE_VERB}|\w+ing all|(?:if|with|always|only) (?:the|an?|we)\b"
_POINTS = rf"{POINTER}(?! (?:system|repo|project|codebase|team))"
_DATED = rf"(?:is|are) \w+ing\b|(?<!be )(?<!is )(?<!are )(?<!get )(?<!gets )(?<!-){PAST_VERB}"
_SETS_A_NORM = either(
    rf"(?!{_OPENS_ON_ONE_THING})(?!.*\b(?:{_POINTS}|{_DATED}))(?={some_words(2, 2)}).*\b{NORM_WORD}"
)
# "new code gets type hints", "be frugal with API calls"
_EXPECTATION = either(
    rf"(?:new|future|everything|anything) {some_words(1, 3)}(?:gets?|goes|go|uses?|needs?|follows?) ",
    rf"(?:you should|you (?:have|need|ought) to|i need to be able to) .*\b(?:{BREADTH}|not |instead of )",
    rf"it(?:'d| would) (?:be \w+|help) if you .*\b(?:{BREADTH}|before )|i (?:like|want) (?:my|our) {PLURAL} ",
    rf"{some_words(1, 5)}(?:must|(?:has|have) to) (?:be (?!an? |the |some|why|\w+ing\b)|remain|stay)",
    rf"all {PLURAL} (?!{FINITE_VERB}|pass)\w+(?: {PREPOSITION}|$)|make sure .*\bstill\b"
    r"|be \w+ (?:with|about|when) ",
    r"(?:ping|tell|warn|ask|alert|notify) me (?:when(?:ever)?|before|if (?:\w+ ){1,3}(?:goes|gets|exceeds))",
    r"don't bother (?:with|\w+ing) (?!it|that|this)"
    r"|be (?:consistent|explicit|specific|honest|direct|strict)\b",
)
_FORMS = (_OWNERSHIP, _STATE, _TASTE, _HABIT, _BARE_PHRASE, _SETS_A_NORM, _EXPECTATION)
_REPORT = either(rf"\b(?:{TROUBLE}|(?:was|were|did|didn't|had)\b)")


def implies_a_rule(words: str) -> bool:
    return not _REPORT.search(words) and any(form.match(words) for form in _FORMS)
