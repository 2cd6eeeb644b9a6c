"""What a sentence claims: its terms, which of them it bans, and with what force."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from lapse.rules.language.cues import Cue, cues, cues_in, opens_in_the_past, words
from lapse.rules.language.sentences import Sentence
from lapse.rules.language.terms import CHANGE, COMMON, term

FIRM = frozenset({Cue.NEGATION, Cue.OBLIGATION, Cue.ONLY, Cue.LIMIT, Cue.UNCHANGED, Cue.APPROVAL, Cue.EVERY})
"""The cues that make a sentence bind."""
OPENS_A_SCOPE = frozenset({"in", "for", "on", "at", "from", "during", "if", "when", "above", "over"})
_BANS = frozenset({Cue.NEGATION, Cue.UNCHANGED})
_PRESENT = frozenset({Cue.OBLIGATION, Cue.PERMISSION, Cue.HEDGE, Cue.LASTING, Cue.ENDED, Cue.ATTRIBUTION})

_BREAK = re.compile(
    r"([;|]|\s\(|[,:.!?](?=\s)|(?<!\()\)|\s[-–]+\s|—)|\s(?=(?:without|instead of|rather than|but|because|"
    r"since|so|unless|except|until|before|and (?:never|not|no|do|don|must|always))\b)"
)
_OPENS_A_CONDITION = ("before", "until", "unless")
_OPENS_A_REASON = frozenset({"because", "since", "so", "as", "which", "that", "i", "we", "they", "it", "our"})
_BEFORE_A_VERB = frozenset({"please", "always", "never", "ever", "do", "not", "only", "just"})
_OUTRIGHT_BAN = re.compile(r"^(?:please )?(?:do not|never)\b|\b(?:must|should) (?:not|never)\b")
_DESCRIPTION = re.compile(r"\b(?:does|did|can|could) not\b|\b(?:is|are) not (?!to\b|\w+e[dn]\b|\w+able\b|ok)")
_NO_APPROVAL = re.compile(
    r"(?:\bno(?: need to| need for| longer needs?| \w+)?|stop"
    r"|(?:\bnot|\bnever|n['’]t)(?: need| have| require)?(?: to)?)"
    r" (?:ask|check|confirm|approv|sign|permission)|(?:approval|confirmation|sign-off) (?:is )?no",
    re.IGNORECASE,
)
_NAME = re.compile(r"(?<![\w.*-])[\w.*-]*\w(?:/|\.(?=[a-z]{2})|_)[\w./*-]*")
# Short words that English lacks, in the commonest languages that share its letters.
_NOT_ENGLISH = re.compile(
    r"[^\W\d_a-z]|\b(?:el|los|las|que|les|une|des|pas|der|das|und|nicht|nie|het|niet|não|nunca|il|di)\b"
)


class Clause(NamedTuple):
    words: list[str]
    terms: frozenset[str]
    cues: frozenset[Cue]
    banned: bool


class Claim:
    """One sentence, read under its heading."""

    def __init__(self, sentence: str, heading: str = "") -> None:
        self.sentence = sentence
        self.heading_cues = cues(heading)
        if Cue.PLAN in self.heading_cues:
            self.heading_cues -= {Cue.PERMISSION}  # "Optional next step" permits nothing.
        # "Errors and fixes not covered" bans nothing, but "Do not:" and "Things to avoid" do.
        in_ban_list = bool(self.heading_cues & _BANS) and "and" not in words(heading)
        self.clauses = list(_clauses(sentence, in_ban_list))
        self.words = [word for clause in self.clauses for word in clause.words]
        self.terms = frozenset[str]().union(*(clause.terms for clause in self.clauses))
        self.cues = frozenset[Cue]().union(*(clause.cues for clause in self.clauses))
        self.numbers = frozenset(found for found in self.terms if found[0].isdigit())
        self.bans = any(clause.banned for clause in self.clauses)

    @cached_property
    def binding(self) -> list[Clause]:
        """The clauses that demand something, without the reasons and asides that people add to a rule."""
        clauses = [clause for clause in self.clauses if clause.terms]
        binding = [
            clause
            for clause in clauses
            if (clause.cues & FIRM or clause.banned or clause.words[0] in _OPENS_A_CONDITION)
            and clause.words[0] not in _OPENS_A_REASON
        ]
        if not binding:
            return clauses
        return clauses[:1] + [clause for clause in binding if clause is not clauses[0]]

    @cached_property
    def core(self) -> frozenset[str]:
        return frozenset[str]().union(*(clause.terms for clause in self.binding))

    @cached_property
    def thing(self) -> frozenset[str]:
        """Its rare terms without its scope: "global lock" in "no global lock in billing"."""
        if not self.binding:
            return frozenset()
        thing: set[str] = set()
        for word in self.binding[0].words:
            if thing and word in OPENS_A_SCOPE:
                break
            thing |= {term(word)} - COMMON
        return frozenset(thing)

    @cached_property
    def names(self) -> frozenset[str]:
        """Its paths and identifiers."""
        return frozenset(name.strip("./*_") for name in _NAME.findall(self.sentence.lower()))

    @cached_property
    def rare(self) -> list[str]:
        """Its telling terms, in order."""
        return [found for found in map(term, self.words) if found not in COMMON]

    @cached_property
    def is_english(self) -> bool:
        """Whether its cues can be trusted. A foreign name in an English sentence does no harm."""
        foreign = sum(bool(_NOT_ENGLISH.search(word)) for word in self.words)
        return 8 * foreign <= len(self.words)

    @property
    def verb(self) -> str:
        """The word that an order opens with, after any "never" or "do not"."""
        return next((word for word in self.words if word not in _BEFORE_A_VERB), "")

    @property
    def asks(self) -> bool:
        return self.sentence.rstrip('"”*').endswith(("?", "？"))

    @property
    def opens_with_a_ban(self) -> bool:
        return self.words[:1] == ["never"] or self.words[:2] == ["do", "not"]

    @property
    def forbids(self) -> bool:
        """Whether it bans outright, which a sentence with a "not" somewhere in it need not."""
        return _OUTRIGHT_BAN.search(" ".join(self.words)) is not None

    @property
    def describes(self) -> bool:
        """Whether its negation tells how things are, as in "the theme does not load"."""
        has_force = self.cues & {Cue.OBLIGATION, Cue.ATTRIBUTION, Cue.UNCHANGED, Cue.ONLY}
        return not has_force and _DESCRIPTION.search(" ".join(self.words)) is not None

    @cached_property
    def only_narrates(self) -> bool:
        """Whether it tells what was done. Having complied once is not a rule."""
        if not self.clauses or self.cues & _PRESENT:
            return False
        if Cue.OBLIGATION in self.heading_cues and self.cues & FIRM and Cue.NARRATION not in self.cues:
            return False
        first, *rest = self.clauses
        # A short first clause is a label, as in "charge.py: removed the lock".
        opening = [first, *rest[:1]] if len(first.words) <= 5 and not first.cues & FIRM else [first]
        return any(opens_in_the_past(clause.words) or Cue.NARRATION in clause.cues for clause in opening)

    @cached_property
    def waives_approval(self) -> bool:
        """As in "merge without asking" or "no need to ask"; but not in "never merge without asking"."""
        asking = next((clause for clause in self.clauses if Cue.APPROVAL in clause.cues), None)
        if asking and asking.words[0] == "without":
            return not any(clause.banned for clause in self.clauses if clause is not asking)
        return _NO_APPROVAL.search(self.sentence) is not None

    @property
    def needs_approval(self) -> bool:
        return Cue.APPROVAL in self.cues and not self.waives_approval

    def polarities(self, wanted: str) -> set[bool]:
        """Returns whether the term is banned, for each clause that has it."""
        return {clause.banned for clause in self.clauses if wanted in clause.terms}


@lru_cache(maxsize=4096)
def claim_of(sentence: Sentence) -> Claim:
    """Reads a sentence once, however many rules and summaries ask about it."""
    return Claim(sentence.text, sentence.heading)


def _clauses(sentence: str, in_ban_list: bool) -> Iterator[Clause]:
    pieces = _BREAK.split(sentence)
    texts, breaks = pieces[::2], ["", *pieces[1::2]]
    banned = False
    for position, (text, mark) in enumerate(zip(texts, breaks, strict=True)):
        said = words(text)
        if not said:
            continue
        found, terms = cues_in(said), frozenset(map(term, said)) - {""}
        if in_ban_list and position == 0:
            found |= {Cue.NEGATION}
        if Cue.UNCHANGED in found:
            terms |= {CHANGE}
        if Cue.NEGATION in found:
            found -= {Cue.PERMISSION}  # "No one may" permits nothing.
        if Cue.NEGATION in found and said[0] == "but":
            found -= {Cue.EXCEPTION}
        # A ban runs on through a list: "no mocks, stubs or fakes".
        ahead = " ".join(texts[position : position + 4])
        continues_list = banned and mark == "," and not found and "or" in ahead.split()
        banned = bool(found & _BANS) or continues_list
        yield Clause(said, terms, found, banned)
