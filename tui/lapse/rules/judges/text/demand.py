"""What a rule demands, as opposed to the reasons and asides that people type along with it."""

from lapse.rules.judges.cues import Cue
from lapse.rules.judges.sentences import Sentence
from lapse.rules.judges.text.claim import FIRM, Claim
from lapse.rules.judges.text.terms import LIGHT, with_subjects
from lapse.rules.judges.text.thesaurus import antonyms

_LIGHT_WEIGHT = 0.35
_BINDING = FIRM | {Cue.EVERY}


class Demand:
    def __init__(self, text: str, topics: tuple[str, ...] = ()) -> None:
        self.claim = Claim(Sentence(text))
        clauses = [clause for clause in self.claim.clauses if clause.terms]
        self.binding = clauses[:1] + [
            clause
            for clause in clauses[1:]
            if not clause.is_reason
            and (clause.cues & _BINDING or clause.banned or clause.opener in ("before", "until", "unless"))
        ]
        self.core = frozenset[str]().union(*(clause.terms for clause in self.binding))
        self.numbers = self.claim.numbers & self.core
        self.only_bans = all(clause.banned for clause in self.binding)
        self.topics = with_subjects(self.claim.terms | Claim(Sentence(" ".join(topics))).terms)
        self.subject = self.topics.union(*map(antonyms, self.core)) - LIGHT
        """A sentence with none of these terms does not speak of the rule."""

    @property
    def object(self) -> frozenset[str]:
        """The thing itself, less its scope: "global lock" in "never use a global lock in billing"."""
        if not self.binding:
            return frozenset()
        telling = self.binding[0].terms - LIGHT
        return telling.difference(*self.binding[0].scopes()) or telling

    @property
    def thing(self) -> str:
        """The noun of its object, which in English comes last: "lock"."""
        items = reversed(self.binding[0].items) if self.binding else ()
        return next((item for item in items if isinstance(item, str) and item in self.object), "")

    def share(self, terms: frozenset[str]) -> float:
        """How much of the rule these terms hold. Those of its reason count when present."""
        held = self.claim.terms & terms
        is_telling = (held & self.core) - LIGHT - self.numbers
        return _weight(held) / _weight(self.core | held) if is_telling else 0.0


def _weight(terms: frozenset[str]) -> float:
    return len(terms) - (1 - _LIGHT_WEIGHT) * len(terms & LIGHT)
