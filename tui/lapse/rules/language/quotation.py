"""Finds a rule word for word, and checks that the words around it let it stand."""

import re
from functools import cached_property
from itertools import islice

from lapse.rules.language.cues import UNSPACED
from lapse.rules.states import State

_SENTENCE_END = r"(?<=[.!?])[\"'”’)*_`]{0,3}\s+|\n"
_DECORATION = r"\s*_`\"'“”‘’"
_DO_NOT = r"do(?:n['’]?t| not)"
_TOKEN = rf"{_DO_NOT}\b|[^\W_]+|[^\w{_DECORATION}]"
_QUOTATION_MARK = '["“”「」]'
_REACH = 300
_MOST_MATCHES = 200

# These are compiled on first use, by re's own cache: most passages never get this far.
_ENDED = (
    r"\b(?:no longer|lifted|revoked|rescinded|withdrawn|waived|obsolete|outdated|superseded|"
    r"retracted|relaxed|overridden|cancell?ed|(?:not|n['’]t) (?:apply|hold|needed|required|in force)|"
    r"(?:was|is|been|now) (?:dropped|removed|wrong|void))\b"
)
_DISMISSED = (
    r"(?:^\W*|[,:;] |\b(?:please|can|may|now|just|so|to|i|let['’]s) )(?:ignore|forget|disregard|scrap|lift|"
    r"revoke|waive|take back|(?:drop|remove|skip) (?:the|that|my)(?: \w+)? (?:rule|constraint))\b|~~"
)
_TAKEN_BACK = r"(?:[,:;] |\b(?:please|can|now|just|so) )(?:ignore|forget|disregard|scrap) (?:that|this|it)\b"
_DENIED = r"\b(?:(?:never|not)|\w+n['’]t) (?:said|say|true)\b|\bused to\b"
_NEGATED = (
    r"(?:\bnot|n['’]t|\bnever|\bno need)(?: (?:have|need))?(?: to)?[\s*_]*$"
    r"|\b(?:no|ne|non|não|nunca|nicht|nie|не)\s+$|[不别勿没禁][^\W\d_]{0,2}\s*$"
)
_SOFTENED = r"\b(?:try to|ideally|preferably|(?:if|where|when) (?:possible|practical|you can))\b"
_EXCEPTED = r"\b(?:unless|except|other than|apart from|but (?:\w+ ){0,6}(?:fine|ok|okay|allowed|can|may))\b"
_NARROWED = r"^[`*_]* (?:in|for|on|at|from|when|if|during|while) (?!any|all|every|this|the future)"


def searchable(text: str) -> bytes:
    """The text's ASCII in lower case. It is several times faster to make than `str.lower` of other text."""
    return text.encode("ascii", "ignore").lower()


def is_quotation(sentence: str, passage: str) -> bool:
    """Whether most of a sentence of the passage stands in quotation marks, which may open before it."""
    before = passage.partition(sentence)[0].rpartition("\n")[2]
    opens_inside = len(re.findall(_QUOTATION_MARK, before)) % 2
    inside = re.split(_QUOTATION_MARK, sentence)[1 - opens_inside :: 2]
    return 3 * sum(map(len, inside)) > len(sentence)


class Wording:
    """A rule's words in order, whatever their case, spacing, quotes and emphasis."""

    def __init__(self, text: str) -> None:
        # A summary that quotes a message often leaves off its last stop or emoji.
        bare = re.sub(r"(?<=[\w/)])[^\w/)#+*]+$", "", text.strip())
        self._tokens: list[str] = re.findall(_TOKEN, bare, re.IGNORECASE)
        plain = {word.lower().encode() for word in self._tokens if word.isascii() and word.isalnum()}
        self._needles = sorted(plain - {b"dont"}, key=lambda word: (-len(word), word))
        self.key = self._needles[0] if self._needles else b""
        """Its longest word, which is likely the rarest. One search for it rules out nearly every passage."""

    def has(self, part: bytes) -> bool:
        """Whether every passage that holds the words also holds this part of one."""
        return bool(part) and any(part in needle for needle in self._needles)

    def find(self, text: str, folded: bytes, *, whole: bool = False) -> list[tuple[State, str]]:
        """Returns each sentence that holds the words, and what it makes of them. The last one counts.

        That is `kept`, `lifted` where it revokes them, or `unsure` where it negates or qualifies them.
        With `whole`, a scope that follows the words qualifies them.
        """
        if not self._tokens or not all(map(folded.__contains__, self._needles)):
            return []
        found = []
        for match in islice(self._pattern.finditer(text), _MOST_MATCHES):
            above, before, after, below = _surroundings(text, match.start(), match.end())
            sentence = (before + match[0] + after).strip().removeprefix("- ")
            if _is_revoked(above, before, after, below):
                found.append((State.LIFTED, sentence))
            elif _is_negated(before, after):
                found.append((State.UNSURE, sentence))
            elif _is_qualified(before, after) or (whole and _has(_NARROWED, after)):
                found.insert(0, (State.UNSURE, sentence))  # A plain quotation elsewhere outweighs this one.
            else:
                found.append((State.KEPT, sentence))
        return found

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        parts = (
            _DO_NOT if re.fullmatch(_DO_NOT, token.lower()) else re.escape(token) for token in self._tokens
        )
        words = f"[{_DECORATION}]*+".join(parts)
        # A longer name is another name: a rule about api/ is not kept by one about api/v1.
        return re.compile(rf"(?:(?<![a-z0-9])|(?<=\\n)){words}(?![_/.-]?[a-z0-9])", re.IGNORECASE)


def _surroundings(text: str, start: int, end: int) -> tuple[str, str, str, str]:
    """The heading of the list that a match is in, its sentence before and after it, and the next sentence."""
    head = text[max(0, start - _REACH) : start]
    before = re.split(_SENTENCE_END, head)[-1]
    after, below, *_ = *re.split(_SENTENCE_END, text[end : end + _REACH], maxsplit=2), ""
    lines = (line.strip() for line in reversed(head.split("\n")[:-1]))
    above = next((line for line in lines if line and not re.match(r"[-*+] |\d+[.)] ", line)), "")
    is_heading = above.startswith("#") or above.rstrip("*_").endswith(":")
    return above if is_heading else "", before, after, below


def _is_negated(before: str, after: str) -> bool:
    # Japanese negates at the end of a clause, so words that run on there may reverse it.
    runs_on = UNSPACED.match(after) is not None
    return runs_on or _has(f"{_NEGATED}|{_DENIED}", before) or _has(_ENDED, f"{before} {after}")


def _is_qualified(before: str, after: str) -> bool:
    return _has(_SOFTENED, f"{before} {after}") or _has(_EXCEPTED, after)


def _is_revoked(above: str, before: str, after: str, below: str) -> bool:
    refers_back = re.match(
        r"(?:but |however, )?(?:this|that|it)(?: rule| one)?(?:['’]s| is| was| has| no| does)",
        below,
        re.IGNORECASE,
    )
    return (
        _has(_ENDED, f"{above} {below if refers_back else ''}")
        or _has(rf"^\W*(?:\w+\W+){{0,2}}{_ENDED}", after)
        or _has(rf"{_ENDED}\W*(?:\w+\W+){{0,2}}$", before)
        or _has(_DISMISSED, above)
        or _has(_DISMISSED, before)
        or _has(_TAKEN_BACK, f"{after}; {below}")
    )


def _has(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None
