"""Splits a sentence into clauses, and sets aside the words that only ease into one."""

import re
from typing import NamedTuple

from lapse.rules.suggest.lexicon import MANNER_VERB, VERB

# A comma before a contrast ("tabs, not spaces") or around "ever" lies within a clause.
_BOUNDARY = re.compile(
    r"(?<! not)(?<!don't)(?<!never)(?<!, ever)[,;:] "
    r"(?!not |never (?:as|in|on|with|by|to|the|an?|from) |nowhere else)"
    r"|[，；—]|\.\.\.|\s(?:[-–]{1,2} |\("
    r"|(?<!you )(?=(?:but|because|since|cause|cuz|bc|otherwise|anyway|btw|pls|plz|please|whatever you do) )"
    r"|(?<!say )(?<!do )(?=so (?!far|much|many))"
    r"|(?=(?:and|also|then|just) (?:also |then |just |please )?(?:do ?n[o']?t|never|always|no|nothing|only"
    r"|keep|leave|stay|stop|avoid|make sure|remember|from now|going forward|all|every|i|we|you|if|when"
    r"|use|ask)\b))"
)
# A prohibition may follow a request with no mark between them: "fix the form dont touch the css".
_RUN_ON = re.compile(
    rf"(?!{MANNER_VERB}){VERB} (?:(?!(?:why|that|which|who|if|when|where|how|sure|and|but)\b)[^ ]++ ){{1,8}}?"
    rf"(?<!s )(?<!\bi )(?<!\bwe )(?<!\byou )(?<!\bthey )(?=(?:do ?n[o']?t|never) {VERB})"
)
_EASING = re.compile(
    r"(?:[\s*_!()]|(?:and|but|so|also|then|just|oh|ok|okay|yeah|yes|yep|well|hey|now|please|pls|plz|kindly|btw"
    r"|anyway|again|actually|seriously|really|obviously|ideally|simply|fyi|ps|ugh|dude|wait(?! for| until)"
    r"|absolutely|plus|no(?= (?:no|do ?n[o']?t|never|stop|use)\b)"
    r"|for (?:the love of \w+|god'?s sake|the last time)|ffs"
    r"|whatever you do|by the way|for now|alright|omf?g|/[\w:-]+)(?![\w'/-]|\.\w))*+"
)
_ADDRESS = re.compile(
    r"(?:(?:let'?s(?! not)|try(?= not)|try to(?= keep| avoid)|be sure to"
    r"|make sure (?:to|you)(?= always| never)"
    r"|(?:can|could|would|will) (?:you|u|we)(?= (?:please |pls )?(?:not|stop|always|never|avoid|keep|only)\b)"
    r"|(?:would|do) you(?= mind not)"
    r"|i(?: have|'ve)?(?: already| just)? (?:said|told you|asked you)(?: to| that)?"
    r"|i(?: want| need|'d like| would like| expect) you(?: to)?) (?:please |pls )?)?"
)
_ANNOUNCEMENT = re.compile(
    r"(?:\w+ ){0,4}(?:rule|constraint|convention|policy)s?(?: here| for(?: \w+){1,2})?$"
)
_FRAME = re.compile(
    r"(?:from (?:now|here|this point) on(?: out|wards?)?|(?:going|moving) forwards?|in (?:the )?future"
    r"|for (?:the )?future(?: reference)?|for the rest of (?:\w+ ?){1,2}|until further notice|henceforth"
    r"|whatever happens|no matter what|next time|in general|by default|as a rule"
    r"|(?:in|for|on) this (?:repo|project|codebase|session|team)"
    r"|(?:remember|don't forget|(?:keep|bear) in mind)(?: that| to|(?! (?:the|this|when|how|what|about)\b))"
    rf"|{_ANNOUNCEMENT.pattern}"
    r"|(?:\w+ )?rule (?:here )?is(?: that)?)(?!\w)"
)
_CONDITION = re.compile(
    r"(?:if|when|whenever|before|after|once|while|unless|until|(?:any|every|each) ?time|for|in|on"
    r"|instead of|rather than|should you)\b"
)
_SPELLINGS = {
    "dont": "don't", "do not": "don't", "cant": "can't", "cannot": "can't", "can not": "can't",
    "shouldnt": "should not", "shouldn't": "should not", "mustn't": "must not", "didnt": "didn't",
    "u": "you", "ur": "your", "youre": "you are", "you're": "you are", "allways": "always", "nvr": "never",
    "alway": "always", "alwasy": "always", "alwyas": "always", "nevr": "never", "isnt": "isn't",
    "evr": "ever", "doesnt": "doesn't", "w/o": "without", "b4": "before",
}  # fmt: skip
_EMPHASIS = re.compile(r"[*,]| (?:fucking|freaking|effing|damn|bloody)\b")
_SPELLING = re.compile(rf"\b(?:{'|'.join(_SPELLINGS)})\b")


class Clause(NamedTuple):
    start: int
    end: int
    joint: str
    """The punctuation between this clause and the one before it."""
    words: str
    """In lower case and standard spelling, without easing words or the frame."""
    framed: bool
    """It opened with words that make what follows a standing rule, such as "from now on"."""
    announces: bool
    """It only says that rules follow, as "two ground rules" does, and is no part of them."""

    @property
    def is_condition(self) -> bool:
        return bool(_CONDITION.match(self.words))


def clauses_in(line: str, start: int, end: int) -> list[Clause]:
    """The clauses of the sentence between these offsets. `line` must be `folded`."""
    clauses, joint = [], ""
    for boundary in [*_BOUNDARY.finditer(line, start, end), None]:
        stop = boundary.start() if boundary else end
        opening = _past(_EASING, line, start, stop)
        opening = _past(_RUN_ON, line, opening, stop)
        frame = _FRAME.match(line, opening, stop)
        core = _past(_EASING, line, frame.end(), stop) if frame else opening
        words = line[_past(_ADDRESS, line, core, stop) : stop].strip(" .!?*_)")
        if words or frame:
            announces = bool(_ANNOUNCEMENT.match(line, opening, stop))
            clauses.append(Clause(opening, stop, joint, _standard(words), bool(frame), announces))
        if boundary:
            start, joint = boundary.end(), boundary[0].strip()
    return clauses


def folded(line: str) -> str:
    """In lower case, and of the same length: `İ` alone would grow."""
    return line.replace("İ", "i").lower().replace("’", "'")


def _past(pattern: re.Pattern[str], line: str, start: int, end: int) -> int:
    found = pattern.match(line, start, end)
    return found.end() if found else start


def _standard(words: str) -> str:
    plain = _EMPHASIS.sub("", words)
    return _SPELLING.sub(lambda found: _SPELLINGS[found[0]], plain)
