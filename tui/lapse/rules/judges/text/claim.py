"""What a sentence claims: its terms, which of them it bans, and with what force."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise, takewhile

from msgspec import Struct

from lapse.rules.judges.cues import Cue, cues, marked, opens_in_the_past, words
from lapse.rules.judges.sentences import Sentence
from lapse.rules.judges.text.terms import CHANGE
from lapse.rules.judges.text.thesaurus import meaning, plain_words

FIRM = frozenset({Cue.NEGATION, Cue.OBLIGATION, Cue.ONLY, Cue.LIMIT, Cue.UNCHANGED, Cue.APPROVAL})
_BANS = frozenset({Cue.NEGATION, Cue.UNCHANGED})
_DIRECTING = frozenset({Cue.EVERY, Cue.LIMIT, Cue.ATTRIBUTION, Cue.HEDGE, Cue.PERMISSION})
_LASTING = frozenset({Cue.OBLIGATION, Cue.PERMISSION, Cue.HEDGE, Cue.LASTING, Cue.ENDED})

_VERBS = """use run write leave put add make get send give take call treat follow include check log store pin
    commit push merge deploy reply answer respond cite quote sign mark name format report show tell wrap
    prefix start end open create update delete remove drop skip switch go save post address refer apply book
    back flag cache edit install publish disable enable redact strip escalate convert round work upload"""
IMPERATIVES = frozenset(_VERBS.split())
KEEPING = frozenset({"keep", "keeps", "stay", "stays", "remain", "remains", "retain", "retains", "retained"})

_BREAK = re.compile(
    r"([;|]|\s\(|[,:.!?](?=\s)|(?<!\()\)|\s[-–]+\s|—)|\s(?=(?:without|instead of|rather than|but|because|"
    r"since|so|unless|except|until|before|otherwise|as (?:it|the|a)|"
    r"and (?:never|not|no|do|don|must|always))\b)"
)
_REASON = r"because|since|so|as|otherwise|which|that|i|im|we|they|it|he|she|our|my|like|last"
_PAST = ("was", "were", "had", "did", "been")
_SCOPE = {"in", "for", "on", "at", "from", "under", "inside", "against", "over", "outside", "with"}
_NO_APPROVAL = (
    r"(?:\bno(?: need to| need for| longer needs?| \w+)?|(?:\bnot|n['’]t)(?: need| have| require)?(?: to)?|"
    r"stop) (?:ask|check|confirm|approv|sign|permission)|(?:approval|confirmation|sign-off) (?:is )?no"
)
_NAME = r"[\w.*-]*\w(?:/|\.(?=[a-z]{2})|_)[\w./*-]*"


class Clause(Struct, frozen=True):
    words: list[str]
    items: list[Cue | str]
    """Its cues and terms in order. Other words stand as "in" (opens a scope), "or" (joins) or ""."""
    terms: frozenset[str]
    cues: frozenset[Cue]
    banned: bool

    @property
    def opener(self) -> str:
        return self.words[0]

    @property
    def is_reason(self) -> bool:
        return re.fullmatch(_REASON, self.opener) is not None

    def scopes(self) -> Iterator[frozenset[str]]:
        """The terms of each phrase that can narrow it, such as "in production"."""
        starts = [n for n, item in enumerate(self.items) if item in ("in", Cue.CONDITION)]
        for start, end in pairwise([*starts, len(self.items)]):
            phrase = takewhile(lambda item: isinstance(item, str), self.items[start + 1 : end])
            if terms := self.terms.intersection(phrase):
                yield terms


class Claim:
    def __init__(self, sentence: Sentence, around: Sequence[Sentence] = ()) -> None:
        self.sentence, self._around = sentence.text, around
        self.heading_cues = cues(" ".join(plain_words(sentence.heading)))
        if Cue.PLAN in self.heading_cues:
            self.heading_cues -= {Cue.PERMISSION}  # "Optional next step" permits nothing.
        self._is_in_ban_list = bool(self.heading_cues & _BANS) and "and" not in words(sentence.heading)
        self.clauses = tuple(_clauses(sentence.text, self._is_in_ban_list))
        self.terms = frozenset[str]().union(*(clause.terms for clause in self.clauses))
        self.cues = frozenset[Cue]().union(*(clause.cues for clause in self.clauses))
        self.cues |= self.heading_cues & _BANS if self._is_in_ban_list else set()
        self.numbers = frozenset(found for found in self.terms if found[0].isdigit())
        self.bans = any(clause.banned for clause in self.clauses)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(word for clause in self.clauses for word in clause.words)

    @cached_property
    def names(self) -> frozenset[str]:
        """Its paths and identifiers."""
        return frozenset(name.strip("./*_") for name in re.findall(_NAME, self.sentence.lower()))

    @cached_property
    def neighbours(self) -> list[tuple[Cue | str, Cue | str]]:
        """Each cue or term with the next one in its clause."""
        runs = ([item for item in clause.items if item not in ("", "in")] for clause in self.clauses)
        return [pair for run in runs for pair in pairwise(run)]

    @cached_property
    def only_narrates(self) -> bool:
        """Whether it tells what was done. Having complied once is not a rule."""
        if (
            Cue.OBLIGATION in self.heading_cues
            and self.cues & (FIRM | {Cue.EVERY})
            and self.words.isdisjoint(_PAST)
        ):
            return False
        for position, clause in enumerate(self.clauses[:2]):
            if clause.words[0] not in ("i", "we") and KEEPING.intersection(clause.words[1:3]):
                break  # "Exported names keep their case" only looks as if it opened in the past.
            if opens_in_the_past(clause.words) or ("i" in clause.words and not clause.cues):
                return not any(other.cues & _LASTING for other in self.clauses[position + 1 :])
            if clause.cues & (FIRM | {Cue.EVERY, Cue.HEDGE, Cue.PERMISSION}) or len(clause.words) > 5:
                break
        is_past = bool(self.clauses) and Cue.NARRATION in self.clauses[0].cues
        return is_past and not self.cues & (_LASTING | {Cue.ATTRIBUTION})

    @cached_property
    def commands(self) -> bool:
        """Whether its own words tell the reader what to do, rather than how things are."""
        describing = {Cue.LIMIT, Cue.NEGATION} if "does" in self.words else {Cue.LIMIT}
        return bool(self.cues & (FIRM - describing)) or any(
            clause.opener in IMPERATIVES or clause.opener == "always" for clause in self.clauses[:2]
        )

    @property
    def directs(self) -> bool:
        """Whether it says how to work, firmly or not, by its own words or by its heading."""
        is_listed = self.heading_cues & {Cue.OBLIGATION, Cue.ATTRIBUTION}
        return bool(self.commands or self.cues & _DIRECTING or is_listed)

    @cached_property
    def among_directives(self) -> float:
        """The share of the sentences around it that have a directive's cue. Half, if it stands alone."""
        found = [cues(sentence.text) for sentence in self._around]
        directing = sum(bool(some & (FIRM | _DIRECTING)) and Cue.NARRATION not in some for some in found)
        return directing / len(found) if found else 0.5

    @cached_property
    def waives_approval(self) -> bool:
        """As in "merge without asking" or "no need to ask"; but not in "never merge without asking"."""
        asking = next((clause for clause in self.clauses if Cue.APPROVAL in clause.cues), None)
        if asking and asking.opener == "without":
            return not any(clause.banned for clause in self.clauses if clause is not asking)
        return re.search(_NO_APPROVAL, self.sentence, re.IGNORECASE) is not None

    @property
    def needs_approval(self) -> bool:
        return Cue.APPROVAL in self.cues and not self.waives_approval

    @cached_property
    def bans_twice(self) -> bool:
        """As in "no screen without a label", which demands the label."""
        return any(
            first.banned and second.opener == "without" for first, second in pairwise(self.clauses)
        ) or (self._is_in_ban_list and any(Cue.NEGATION in clause.items[1:] for clause in self.clauses[:1]))

    def terms_near(self, wanted: frozenset[str]) -> frozenset[str]:
        """The terms between the same semicolons as any of these: one sentence may list many rules."""
        parts = (frozenset(map(meaning, plain_words(part))) for part in self.sentence.split(";"))
        return self.terms & frozenset[str]().union(*(part for part in parts if part & wanted))

    def polarities(self, wanted: str) -> set[bool]:
        """Whether the term is banned, in each clause that has it."""
        return {clause.banned for clause in self.clauses if wanted in clause.terms}


def _clauses(text: str, is_ban_list: bool) -> Iterator[Clause]:
    pieces = _BREAK.split(text)
    texts, breaks = pieces[::2], ["", *pieces[1::2]]
    banned = False
    for position, (piece, mark) in enumerate(zip(texts, breaks, strict=True)):
        if not (said := plain_words(piece)):
            continue
        items = [_item(item) for item in marked(said)]
        found = frozenset(item for item in items if isinstance(item, Cue))
        terms = frozenset(item for item in items if isinstance(item, str)) - {"", "in", "or"}
        if Cue.UNCHANGED in found:
            terms |= {CHANGE}
        if Cue.NEGATION in found:
            # "No one may" permits nothing, and "but never" excepts nothing.
            found -= {Cue.PERMISSION, Cue.EXCEPTION} if said[0] == "but" else {Cue.PERMISSION}
        # A ban runs on through a list: "no mocks, stubs or fakes".
        ahead = texts[position : position + 4]
        is_listed = mark == "," and not found and any("or" in rest.split() for rest in ahead)
        banned = bool(found & _BANS) or (banned and is_listed) or (is_ban_list and position == 0)
        yield Clause(said, items, terms, found, banned)


def _item(item: Cue | str) -> Cue | str:
    if isinstance(item, Cue):
        return item
    return "in" if item in _SCOPE else "or" if item in ("and", "or") else meaning(item)
