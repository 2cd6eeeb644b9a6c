"""Decides from its form whether one clause states a rule."""

import re
from enum import IntEnum

from lapse.rules.suggest.lexicon import (
    BARRED,
    EVERY,
    FINITE_VERB,
    FOREIGN_RULE,
    LIMIT,
    MANNER_VERB,
    NOT_A_BAN,
    ONE_OFF,
    PAST_VERB,
    PLURAL,
    QUESTION_WORD,
    STANDING,
    STATE_VERB,
    SUBJECT,
    VERB,
    any_of,
)


class Force(IntEnum):
    NONE = 0
    REQUEST = 1
    """Asks for something. It is a rule only where its surroundings say that it holds for good."""
    RULE = 2


def _either(*forms: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{form})" for form in forms))


_WORD = r"[^ ]+ "
_POINTER = any_of("it that this them those these so there here")
_PARTICULAR = any_of("the this that these those it a an my our your")

_PROHIBITION = _either(
    rf"(?:don't|never|not to|not(?= {VERB}))(?: ever| you dare)? (?!{STATE_VERB}|{PAST_VERB}|{PLURAL}|forget|you)",
    r"(?:stop|quit) (?:\w+ing|with the) ",
    r"(?:avoid|refrain from|steer clear|hands off|hold off|(?:stay|keep) (?:away|out|off|clear)) ",
    r"under no circumstances|on no account|at no point|enough with",
)
_EMPTY_PROHIBITION = re.compile(rf"(?:don't|never|stop) \w+(?: {_POINTER})?(?: again| like that)?$")
_VERBLESS = _either(
    rf"(?:no|zero) (?!{NOT_A_BAN}|{SUBJECT}|{PAST_VERB}$)(?!.*\b(?:{FINITE_VERB}|{PAST_VERB}$))\S",
    r"nothing (?:over|under|above|below|that|outside|before|after|with|from|\w+er than|goes|gets \w+ed|leaves)\b",
    rf"(?!{SUBJECT})(?:{_WORD}){{0,3}}{LIMIT} (?:\w+ )?(?:of |is )?[$€£]?\d",
    rf"(?!{SUBJECT})(?!.*{FINITE_VERB})(?:{_WORD}){{1,3}}(?:only|max|always|everywhere)(?:$| (?:in|for|on|please))",
    rf"one (?:{_WORD}){{1,2}}(?:per|at a time)\b",
)
_STANDING_COMMAND = _either(
    rf"always (?!{PAST_VERB}|{PLURAL}|{SUBJECT})\S",
    rf"only (?:ever )?{VERB}",
    r"(?:prefer|favou?r|stick (?:to|with)|default to|stay (?:in|within|inside|on|under)|treat .* (?:as|like)) ",
    rf"keep (?!going|\w+ing\b|it up|up\b|at it|{_POINTER}$)",
    r"leave .*\b(?:alone|untouched|unchanged|intact|as.is|as (?:it is|they are)|to me)\b",
    r"(?:ask|check|confirm|wait|tell|show|warn|get|let|run)\b.*\b(?:before(?! (?:and|that)\b)|first$(?<=me first)"
    r"|(?:my|for) (?:\w+ )?(?:ok|okay|approval|go.ahead|confirmation|permission|sign.off))",
    r"(?:ask|check with me) first|be (?:more |less )?(?:brief|concise|terse|direct|blunt)",
    r"(?:reply|respond|answer|speak|talk)(?: to me)? (?:only|in|with)\b|(?:call|address|refer to) me\b",
    rf"use (?!{_PARTICULAR}).*\b(?:not|instead of|rather than|over|for (?:all |{PLURAL}))",
    r"(?:use|follow|match) .*\b(?:conventions?|style|spelling|units|existing patterns?)\b",
    rf"{MANNER_VERB} (?:only|all(?! (?:the|of|these|those|\d+|tests)\b)|{EVERY})",
    rf"{MANNER_VERB}.*\b(?:for|in|on|with|to) (?:all(?! (?:the|of)\b)|{EVERY})",
    rf"{VERB}.*\b(?:{STANDING}|(?:before|after) (?:you|\w+ing\b|{EVERY})|(?:{EVERY}|all) (?:\w+ ){{0,2}}you|only$)",
    rf"{VERB}.*\b(?:{EVERY}|all) (?:new|future)\b",
    r"(?:make sure|be sure|ensure|be careful)\b.*\b(?:not to|don't|stays?|remains?|nothing|every|any|no)\b",
)
_COMMAND = re.compile(VERB)

_MUST = r"(?:must|shall)(?! (?:have (?:been|\w+ed)|be (?:a|an|the|some\w*|why|\w+ing)\b))"
_SHOULD = r"(?:should|(?:has|have|needs?|ought|got) to|gotta)"
_GENERAL = rf"(?:{EVERY}|(?:all|no|nothing|new|only)\b)"
_CONSTRAINT = _either(
    rf"(?!i |it |that |there )(?:{_WORD}){{1,8}}{_MUST} ",
    rf"(?!i )(?:{_WORD}){{1,8}}{_SHOULD} (?:always|never|only|stay|remain|keep|not (?:ever|change)|.*\b{STANDING})",
    rf"{_GENERAL} (?:{_WORD}){{0,8}}(?:{_SHOULD}|needs?|requires?|go(?:es)? (?:in|through|to|under)|gets? an?|may|stays?) ",
    rf"(?!{SUBJECT})(?:{_WORD}){{0,2}}{PLURAL} (?:(?:in|for|to|on) (?:{_WORD}){{1,2}})?"
    rf"(?:{_SHOULD}|go (?:in|through|under)|belong|live in|stay|are always \w+ed) ",
    rf"(?:{_WORD}){{1,8}}(?:is|are) (?:\w+ly )?{BARRED}",
    rf"(?:{_WORD}){{1,6}}(?:is|are) read.only(?:$| for you)",
    rf"(?:{_WORD}){{1,6}}(?:stays?|remains?) (?:as|the same|unchanged|untouched|exactly|put)\b",
    rf"(?:{_WORD}){{1,6}}(?:can't|may not|can never) (?:change|exceed|go (?:over|above)|leave)\b",
    rf"you (?:should not|may (?:not|only)|can only|are (?:not|never|only) (?:to|allowed)|can't {VERB})",
    r"(?:\w+ )?(?:budget|limit|cap) is\b",
)
_CUSTOM = _either(
    rf"we (?:(?:always|never|only|don't) (?!{PAST_VERB}|{STATE_VERB}|get\b)|(?:use|follow|prefer) )",
    r"(?:i|we)(?:'d| would)?(?: really| much| generally| strongly)? (?:prefer|rather|appreciate it if)\b",
    r"(?:i|we) (?:really )?(?:(?:don't|never) (?:ever )?want(?! to (?!see))|(?:always|only) want|hate (?:it )?when you)",
    rf"(?:i|we) (?:want|need|like|expect) (?:(?:all|every|no|zero)\b|to (?:approve|review) |.*\b{STANDING})",
)
_WISH = re.compile(rf"(?:{_WORD}){{1,8}}(?:{_SHOULD}|must) |(?:i|we) (?:want|need|like) ")
_FOREIGN = re.compile(FOREIGN_RULE)

_ONE_OFF = re.compile(rf"\b{ONE_OFF}")
_QUESTION = re.compile(QUESTION_WORD)
# Without its comma, a condition runs straight into the command: "if in doubt ask me".
_COMMAND_AFTER_CONDITION = re.compile(
    r"(?<!\bi)(?<!\byou)(?<!\bwe)(?<!\bthey)(?<!\bit)(?<!\bto) (?=(?:don't|never|always|ask|stop|tell me|use"
    r"|make sure|run|add|put|keep|write|update|show me|check with|let me know)\b)"
)
_RECURS = re.compile(
    rf"(?:whenever|(?:any|every|each) ?time)|(?:before|after|when|while) (?:\w+ing\b|{EVERY}|in doubt|unsure)"
    rf"|(?:before|when) you (?!are done|finish|get a|have a|can\b|start\b)|(?:for|in|on) (?:all|new|{EVERY})"
    r"|if (?:you )?(?:are )?(?:ever|unsure|not sure|in doubt|any\w*|something|a|an|need|have to|change|add|touch)\b"
)


def force_of(words: str) -> Force:
    """`words` are a clause's, as `Clause.words` has them."""
    if _QUESTION.match(words) or _ONE_OFF.search(words):
        return Force.NONE
    if _PROHIBITION.match(words):
        return Force.NONE if _EMPTY_PROHIBITION.match(words) and not _names_its_act(words) else Force.RULE
    if _STANDING_COMMAND.match(words) or _CUSTOM.match(words):
        return Force.RULE
    if _COMMAND.match(words) and not _WISH.match(words):
        return Force.REQUEST
    if _VERBLESS.match(words) or _CONSTRAINT.match(words) or _FOREIGN.search(words):
        return Force.RULE
    return Force.REQUEST if _WISH.match(words) else Force.NONE


def recurs(condition: str) -> bool:
    """Whether a condition is one that will be met again, so that the command under it stands."""
    return bool(_RECURS.match(condition))


def command_within(condition: str) -> str:
    found = _COMMAND_AFTER_CONDITION.search(condition)
    return condition[found.end() :] if found else ""


def _names_its_act(words: str) -> bool:
    """ "Don't commit" says what is barred. "Don't do that" needs the screen that it answered."""
    return len(words.split()) == 2 or bool(re.search(r"\b(?:commit|push|send|publish|deploy|merge)", words))
