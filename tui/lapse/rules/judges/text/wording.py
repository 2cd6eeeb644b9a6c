"""Finds a rule word for word, and checks that the words around it let it stand."""

import re
from functools import cached_property
from itertools import islice

from lapse.rules.judges.base import Verdict
from lapse.rules.states import State

_SENTENCE_END = r"(?<=[.!?])[\"'”’)*_`]{0,3}\s+|\n"
_DECORATION = r"\s*_`\"'“”‘’"
_DO_NOT = r"do(?:n['’]?t| not)"
_TOKEN = rf"{_DO_NOT}\b|[^\W_]+|[^\w{_DECORATION}]"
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
_NEGATED = r"(?:\bnot|n['’]t|\bnever|\bno need)(?: (?:have|need))?(?: to)?[\s*_]*$"
_SOFTENED = r"\b(?:try to|ideally|preferably|(?:if|where|when) (?:possible|practical|you can))\b"
_EXCEPTED = r"\b(?:unless|except|other than|apart from|but (?:\w+ ){0,6}(?:fine|ok|okay|allowed|can|may))\b"
_NARROWED = r"^[`*_]* (?:in|for|on|at|from|when|if|during|while) (?!any|all|every|this|the future)"


def searchable(text: str) -> bytes:
    """The text's ASCII in lower case. It is several times faster to make than `str.lower` of other text."""
    return text.encode("ascii", "ignore").lower()


class Wording:
    """A rule's words in order, whatever their case, spacing, quotes and emphasis."""

    def __init__(self, rule_text: str) -> None:
        self._tokens: list[str] = re.findall(_TOKEN, rule_text.strip().rstrip(".!。"), re.IGNORECASE)
        plain = {word.lower().encode() for word in self._tokens if word.isascii() and word.isalnum()}
        # The longest word is likely the rarest, so one search rules out nearly every passage.
        self._needles = sorted(plain - {b"dont"}, key=lambda word: (-len(word), word))

    def verdict(self, text: str, folded: bytes, *, whole: bool = False) -> Verdict | None:
        """`kept`; `lifted` where the passage revokes it; `unsure` where it is negated or has a condition.

        With `whole`, a scope that follows the words counts as a condition.
        """
        if not all(map(folded.__contains__, self._needles)):
            return None
        verdict = None
        for match in islice(self._pattern.finditer(text), _MOST_MATCHES if self._tokens else 0):
            above, before, after, below = _surroundings(text, match.start(), match.end())
            sentence = (before + match[0] + after).strip().removeprefix("- ")
            if _is_revoked(above, before, after, below):
                verdict = Verdict(State.LIFTED, sentence)
            elif _has(f"{_NEGATED}|{_DENIED}", before) or _has(_ENDED, f"{before} {after}"):
                verdict = Verdict(State.UNSURE, sentence)
            elif (
                _has(_SOFTENED, f"{before} {after}")
                or _has(_EXCEPTED, after)
                or (whole and _has(_NARROWED, after))
            ):
                verdict = verdict or Verdict(State.UNSURE, sentence)
            else:
                verdict = Verdict(State.KEPT, sentence)
        return verdict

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
