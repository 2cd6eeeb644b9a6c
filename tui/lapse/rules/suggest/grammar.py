"""Decides from its form whether one clause states a rule."""

import re
from enum import IntEnum

from lapse.rules.suggest.forms import CONTENT_WORD, KIND, NOUN_PHRASE, PARTICULAR, POINTER, either, some_words
from lapse.rules.suggest.implied import implies_a_rule
from lapse.rules.suggest.lexicon import (
    BARRED,
    BREADTH,
    EVERY,
    FINITE_VERB,
    FOREIGN_RULE,
    LIMIT,
    MANNER_VERB,
    NOT_A_BAN,
    OBLIGATION,
    ONCE_VERB,
    ONE_OFF,
    PAST_VERB,
    PLURAL,
    PREPOSITION,
    QUESTION_WORD,
    STANDING,
    STATE_VERB,
    SUBJECT,
    UNSPACED_RULE,
    VERB,
    any_of,
)


class Force(IntEnum):
    NONE = 0
    REQUEST = 1
    """Asks for something. It is a rule only where its surroundings say that it holds for good."""
    RULE = 2


_ALL_OF_A_KIND = rf"(?:{EVERY}|all(?= )(?! (?:the|of|these|those|\d+|tests)\b))"
_CHATTER = any_of(
    "pleasantries apologies preambles? fluff filler summaries recaps? caveats disclaimers emojis"
)
_CONSENT = any_of("ok okay approval go.ahead confirmation permission sign.off review")

# "never force push", "stop adding comments", "make no changes"
_PROHIBITION = either(
    rf"(?:you don't (?:need|have) to|no need to) (?:\w+ ){{1,2}}{EVERY}",
    r"(?:we|i|it) (?:can't|should not|must not|may not) "
    r"(?:use|have|depend|rely|afford|break|exceed|expose)\b",
    r"(?:we're|we are|i'm) not (?:allowed|supposed|permitted) to ",
    rf"{VERB} (?:no|nothing|none|neither) ",
    r"mind not |(?:go (?:easy|gentle|light) (?:on|with)|be (?:careful|gentle|sparing) (?:with|around)"
    r"|cut (?:out|down on|back on)|lay off|ease up on) ",
    rf"(?:skip|drop|cut|lose|spare me) the {_CHATTER}",
    r"(?:ignore|exclude) .*\b(?:folder|directory|files|anything)\b",
    rf"(?:don't|never|not to|let'?s not|not(?= {VERB}))(?: ever| you dare)? "
    rf"(?!{STATE_VERB}|{PAST_VERB}|{PLURAL}|forget|you)",
    r"(?:stop|quit) (?:\w+ing|with the)\b",
    r"(?:avoid|refrain from|steer clear|hands off|hold off"
    r"|(?:stay|keep) (?:away|out|off|clear))(?: (?!is )|$(?<=hands off))",
    r"under no (?:circumstances?|conditions?)|on no account|at no point|enough with",
)
_EMPTY_PROHIBITION = re.compile(rf"(?:don't|never|stop) \w+(?: {POINTER})?(?: again| like that)?$")
# Commands that cannot be carried out once and for all: "keep diffs small", "ask before deleting"
_STANDING_COMMAND = either(
    rf"always (?!{PAST_VERB}|{PLURAL}|{SUBJECT})\S",
    rf"only (?:ever )?{VERB}",
    r"(?:prefer|favou?r|stick (?:to|with)|default to|stay (?:in|within|inside|on|under)|treat .* as) ",
    r"(?:limit|restrict|confine) (?:your|\w+s to)|make (?:it )?a (?:habit|rule|point)",
    rf"keep (?!going|\w+ing\b|it up|up\b|at it|an eye|{POINTER}$|(?:the \w+|this|that) one\b)",
    r"leave .*\b(?:alone|be$|untouched|unchanged|intact|as.is|(?:as|where) (?:it is|they are)"
    r"|to (?:me|us|them|him|her))\b",
    r"(?:ask|check with|confirm|wait|tell|show|warn|get|let me|run)\b.*\b"
    rf"(?:before(?! (?:and|the|that|this)\b)|(?:my|for) {_CONSENT})\b",
    r"(?:ask|check with|tell|warn|show)(?: me\b.*)? first|be (?:more |less )?(?:brief|concise|terse|blunt)",
    r"(?:reply|respond|answer|speak|talk|write)(?: to me)? (?:only|in|like|as if)\b"
    r"|(?:call|address|refer to) me\b",
    rf"use (?!{PARTICULAR}).*\b(?:not|instead of|rather than|over|for (?:all |{PLURAL}))",
    r"(?:use|follow|match) .*\b(?:convention\w*|style|spelling|units|existing patterns?)\b",
    rf"{MANNER_VERB}(?: only| {_ALL_OF_A_KIND}|.*\b(?:for|in|on|with|to) {_ALL_OF_A_KIND})",
    rf"{VERB}.*\b(?:{STANDING}|(?:before|after) (?:you|\w+ing\b|{EVERY})|only$|only (?:if|when|after)\b)",
    rf"{VERB}.*\b(?:{EVERY}|all) (?:new|future|{some_words(0, 2)}you (?!{PAST_VERB})\w+)\b",
    rf"{VERB}.*\b(?:without (?:changing|touching|breaking|modifying|adding|using)|(?:and|but) never)\b",
    r"(?:make sure|be sure|ensure|be careful)\b.*\b"
    r"(?:not to|don't|never|stays?|remains?|nothing|every|any|no)\b",
)
# Commands about a kind of thing: "wrap errors with context"
_GENERAL_COMMAND = either(
    rf"(?!{ONCE_VERB}|assume){VERB}(?: me)? {KIND} (?:{PREPOSITION}|short|small)",
    rf"(?!{ONCE_VERB}){CONTENT_WORD}(?<!s) {_ALL_OF_A_KIND} (?!{PAST_VERB}|you {PAST_VERB})",
    rf"(?!{ONCE_VERB}|sort|merge|try|run){VERB} {KIND}$"
    rf"|(?!start){MANNER_VERB} (?:in|as|with|like) (?!the |this )",
    rf"(?!{ONCE_VERB}){CONTENT_WORD}(?<!s) (?:the )?{NOUN_PHRASE} (?:before|after|when|while) "
    r"(?:\w+ing|you)\b",
    rf"(?!{ONCE_VERB}){CONTENT_WORD}(?<!s) {KIND} (?:above|over|below|under|\w+er than) [$€£]?\d",
    rf"use (?!{PARTICULAR}|option|\d)\S",
    r"(?:assume (?:i|that i|the (?:reader|user|audience)s?|nothing|no)|keep using"
    r"|keep \w+ing (?:to|at|low|minimal|short)|ask(?: me)? (?:if|when))\b",
    rf"{VERB}.*\b(?:unless|until (?:i|we|you)|when(?:ever)? you|(?:where|when|if) possible|at a time)\b",
    rf"(?!{ONCE_VERB}){MANNER_VERB} (?!{PARTICULAR} ).* (?:not|never|instead of|rather than) ",
    r"(?:make sure|ensure) (?:that )?(?:everything|all|anything)\b",
)
_COMMAND = re.compile(VERB)
# "no mocks", "at most 2 workers", "tabs not spaces"
_VERBLESS = either(
    rf"(?:no|zero) (?!{NOT_A_BAN}|{SUBJECT}|.*\b(?:{FINITE_VERB}|{PAST_VERB}$|yet$|so far|my side))\S",
    r"nothing (?:over|under|above|below|that|outside|before|after|with|\w+er than|goes|gets \w+ed|leaves)\b",
    rf"(?!{SUBJECT}|.*\b{PAST_VERB}){some_words(0, 3)}{LIMIT} (?!is )(?:\w+ )?(?:of )?[$€£]?\d",
    rf"(?!{SUBJECT}|.*\b(?:{FINITE_VERB}|{PAST_VERB} only))"
    rf"(?:{some_words(1, 3)}(?:only|max|always|everywhere)(?:$| (?:in|for|on|please)\b)"
    rf"|only (?!{PARTICULAR}|\d|one|two|happens|on|in|when|if){some_words(0, 5)}{PLURAL}$"
    rf"|all {PLURAL} (?:in|as|via|through) )",
    rf"{NOUN_PHRASE} (?:not|over|instead of) {NOUN_PHRASE}$",
    rf"(?:less|fewer|enough) {NOUN_PHRASE}$",
    rf"(?:nothing|none)\b(?!.*\b(?:{FINITE_VERB}|{PAST_VERB})).* (?:without|unless|until) ",
    rf"one {some_words(1, 2)}(?:per|at a time)\b",
)

_MUST = r"(?:must|shall)(?! (?:have (?:been|\w+ed)|be (?:a|an|the|some\w*|why|\w+ing)\b))"
_SHOULD = r"(?:should|(?:has|have|needs?|ought|got) to|gotta)"
_CANNOT = r"(?:can't|may not|can never)"
_BELONGS = r"(?:go(?:es)? (?:in|into|through|to|under)|belongs?|lives? in|stays?)"
_NAMED_SUBJECT = rf"(?!(?:i|it|that|there|this should)\b){some_words(1, 8)}"
# "the format must not change", "the billing tables are off limits"
_CONSTRAINT = either(
    rf"{_NAMED_SUBJECT}{_MUST} ",
    rf"{_NAMED_SUBJECT}{_SHOULD} (?:always|never|only|stay|remain|keep|not (?:ever|change)|.*\b{STANDING})",
    rf"(?:{EVERY}|all|they all|no(?! need)|nothing|nobody(?! needs)|new|only) {some_words(0, 8)}"
    rf"(?:{_SHOULD}|{_BELONGS}|needs?|requires?|gets? an?|may) ",
    rf"(?!{SUBJECT}){some_words(0, 2)}{PLURAL} (?:(?:in|for|to|on) {some_words(1, 2)})?"
    rf"(?:{_SHOULD}(?! be able)|{_BELONGS}|are always \w+ed|{_CANNOT} (?:be \w+er|have|contain|use)) ",
    rf"{some_words(1, 8)}(?:is|are) (?:\w+ly )?"
    rf"(?:{BARRED}|(?:limited|capped) (?:to|at) \d|read.only(?:$| for))",
    rf"(?!it |i ){some_words(1, 6)}(?:stays?|remains?) "
    r"(?:as|on|off|the same|unchanged|untouched|exactly|put)\b",
    rf"{some_words(1, 7)}{_CANNOT} (?:change|exceed|go (?:over|above)|leave)\b",
    rf"you (?:should not|may (?:not|only)|can only|are (?:not|never|only) (?:to|allowed)|can't {VERB})",
    r"it(?:'s| is) (?:\w+ )?(?:important|essential|critical|vital|crucial) (?:that|to|not)\b",
    rf"it {_SHOULD} (?:always|stay|remain)\b",
    r"(?:\w+ ){0,2}(?:budget|limit|cap) is [$€£]?\d",
)
# "amounts are in cents", "schema changes need my approval"
_GENERAL_STATEMENT = either(
    rf"{KIND} (?:(?:to|for|in|on) \S+ )?(?:(?:are|get) (?:always|never|only|in (?!the |/)\w+(?: not |$)"
    rf"|\w+ed {PREPOSITION}|\S+ (?:everywhere|only|not ))|(?:start|end|come|use|follow|take)s? \w)",
    rf"{_NAMED_SUBJECT}(?:should not|{_CANNOT}) (?:be (?!\w+ing|found|reached|loaded|opened)\w+(?:ed|er)\b"
    rf"|{any_of('change contain include mention depend import touch know appear have break leak')})",
    rf"{_NAMED_SUBJECT}(?:needs?|requires?) (?:my|our|a|an|\w+'s) (?:\w+ )?{_CONSENT}",
    rf"{some_words(1, 6)}{_SHOULD} (?:be (?:no\b|{LIMIT}|\w*\W?compatible)"
    r"|(?:work|run) (?:on|with|offline|without)|support|pass before|fit|match)",
    rf"none of .*{_SHOULD} |you (?:{_SHOULD}|can|may) .*\b(?:before|unless|but not|first$)",
    rf"(?:the|your) {any_of('tone style wording language format voice spelling')} {_SHOULD} ",
    rf"{KIND} (?:get {PLURAL}|live in|come first)",
    r"(?:our|the|my) (?:\w+ )?(?:convention|policy|standard|preference|rule) (?:here )?is\b",
)
# "we don't use inheritance", "I prefer early returns"
_CUSTOM = either(
    rf"we (?:{MANNER_VERB}|lint|test|target|support) (?!{POINTER})",
    rf"i (?:(?:don't )?like|love|hate|dislike) {KIND}",
    r"i(?:'ll| will)? (?:do|handle|run|write|make) (?:the|all) (?:\w+s|\w+ing)(?: myself)?$",
    r"(?:i )?wouldn't want|it(?:'d| would) be \w+ if you (?:didn't|never|always|stopped|kept|avoided)",
    rf"(?:i|we) (?:want|expect|need) .*\b(?:with|for|on|before|after) {EVERY}",
    rf"we (?:(?:always|never|only|don't) (?!{PAST_VERB}|{STATE_VERB}|(?:get|have)\b)"
    rf"|(?:use|follow|prefer) (?!{POINTER}))",
    r"(?:i|we)(?:'d| would)?(?: really| much| generally| strongly)? (?:appreciate it if"
    rf"|(?:prefer|rather) (?!{PARTICULAR}|option|go with)|prefer (?:it if|that (?:you|we))|only want)",
    r"(?:i|we) (?:really )?(?:(?:don't|never) (?:ever )?want(?! to (?!see))|always want)",
    r"i(?:'d| would) (?:appreciate|like) (?:\w+er|less|fewer|no) ",
    r"i (?:hate|don't like) (?:it )?when you",
    rf"(?:i|we) (?:want|need|like|expect) (?:(?:all|every|no|zero)\b|to (?:approve|review) |.*\b{STANDING})",
)
# Whatever its exact form, a clause that both directs and ranges over many cases is a rule.
_BROAD = re.compile(rf"\b{BREADTH}(?! (?:of|time|else)\b)")
_DIRECTS = either(
    rf"(?!{ONCE_VERB}|tell|count|give me|try|say|print|go|let|have|do)"
    rf"(?:{VERB}|{CONTENT_WORD} {PARTICULAR})",
    rf"(?!i |it |that |this |there |nobody needs).*\b{OBLIGATION} ",
    rf"(?:everything|{NOUN_PHRASE}(?: only)?) (?:{PREPOSITION}|for|after|before) ",
)
_REPORTS = re.compile(
    rf"(?<!be )(?<!get )(?<!gets )\b(?:{PAST_VERB}|(?:seems?|fails?|works|crashes|happens)\b)"
    r"|\b(?:is|are) \w+ing\b|n't (?:work|load|show|see|find)|should (?:be (?:fine|ok|good)|work|see)"
)
_WISH = re.compile(rf"{some_words(1, 8)}(?:{_SHOULD}|must) |(?:i|we) (?:want|need|like) ")
_COMPOUND_SUBJECT = re.compile(
    rf"{some_words(1, 3)}(?:{_SHOULD}|{_BELONGS}|must|is|are|only|max|start with|end with)\b"
)
_FOREIGN = re.compile(FOREIGN_RULE)
_UNSPACED = re.compile(UNSPACED_RULE)

_DEFERS = re.compile(
    r"stop(?: and|$)|ask(?: me| first|$)|check with"
    r"|wait for|pause|flag it|say so|tell me (?:first|instead)"
)
_ONE_OFF = re.compile(rf"\b{ONE_OFF}")
_REGRET = re.compile(r"(?:i|we) should(?: not)? have ")
_QUESTION = re.compile(QUESTION_WORD)
# Without its comma, a condition runs straight into the command: "if in doubt ask me".
_COMMAND_AFTER_CONDITION = re.compile(
    r"(?<!\bi)(?<!\byou)(?<!\bwe)(?<!\bthey)(?<!\bit)(?<!\bto) (?=(?:don't|never|always|ask|stop|tell me|use"
    r"|make sure|run|add|put|keep|write|update|show me|check with|let me know)\b)"
)
_RECURS = re.compile(
    rf"(?:whenever|(?:any|every|each) ?time)|(?:before|after|when|while) (?:\w+ing\b|{EVERY}|in doubt|unsure)"
    rf"|(?:before|when) you (?!are done|finish|get a|have a|can\b|start\b)|(?:for|in|on) (?:all|new|{EVERY})"
    r"|if (?:you )?(?:are )?(?:ever|unsure|not sure|in doubt|any\w*|something|an?)\b"
    r"|(?:instead of|rather than) \w+ing|should you|if you (?:need|have to|don't know|can't)\b"
    rf"|if you {VERB} (?:an?|any\w*|something)\b|when (?:an?|any\w*|something)\b"
)


def force_of(words: str) -> Force:
    """`words` are a clause's, as `Clause.words` has them."""
    if _QUESTION.match(words) or _ONE_OFF.search(words) or _REGRET.match(words):
        return Force.NONE
    if _PROHIBITION.match(words):
        return Force.NONE if _EMPTY_PROHIBITION.match(words) and not _names_its_act(words) else Force.RULE
    if _STANDING_COMMAND.match(words) or _GENERAL_COMMAND.match(words) or _CUSTOM.match(words):
        return Force.RULE
    if _BROAD.search(words) and _DIRECTS.match(words) and not _REPORTS.search(words):
        return Force.RULE
    if implies_a_rule(words):
        return Force.RULE
    # Many verbs are nouns too: "commit messages must be short" is no command.
    if _COMMAND.match(words) and not _COMPOUND_SUBJECT.match(words):
        return Force.REQUEST
    if _is_foreign_rule(words) or any(f.match(words) for f in (_VERBLESS, _CONSTRAINT, _GENERAL_STATEMENT)):
        return Force.RULE
    return Force.REQUEST if _WISH.match(words) else Force.NONE


def recurs(condition: str) -> bool:
    """Whether a condition is one that will be met again, so that the command under it stands."""
    return bool(_RECURS.match(condition))


def defers(words: str) -> bool:
    """Whether a command hands the decision to the user, which under any condition is a rule."""
    return bool(_DEFERS.match(words))


def command_within(condition: str) -> str:
    found = _COMMAND_AFTER_CONDITION.search(condition)
    return condition[found.end() :] if found else ""


def _is_foreign_rule(words: str) -> bool:
    return bool(_FOREIGN.match(words) or (not words.isascii() and _UNSPACED.search(words)))


def _names_its_act(words: str) -> bool:
    """Unlike "don't do that", "don't commit" and "don't push it" make sense without what they answered."""
    return len(words.split()) == 2 or bool(re.search(r"\b(?:commit|push|send|publish|deploy|merge)", words))
