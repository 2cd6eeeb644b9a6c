"""Keeps costly verdicts in the cache, as offsets into the passage and so with none of its text."""

from collections.abc import Sequence

from msgspec import Struct

from lapse.cache import Cache
from lapse.rules.judges.base import Verdict
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind


class _StoredVerdict(Struct, frozen=True):
    state: State | None = None
    """None if the passage does not speak of the rule."""
    start: int = 0
    end: int = 0


class VerdictCache:
    def __init__(self, judge: str, code: str) -> None:
        """`judge` names the models or the command, and `code` is the digest of the code that asks them."""
        self._judge, self._cache = judge, Cache("verdicts", _StoredVerdict, code)

    def known(self, rules: Sequence[Rule], text: str, kind: Kind) -> dict[Rule, Verdict | None]:
        """Returns the verdicts on those of the rules for which this passage was judged before."""
        verdicts: dict[Rule, Verdict | None] = {}
        for rule in rules:
            stored = self._cache.get(self._key(rule, text, kind))
            if stored and stored.state:
                verdicts[rule] = Verdict(stored.state, text[stored.start : stored.end])
            elif stored:
                verdicts[rule] = None
        return verdicts

    def put(self, rule: Rule, text: str, kind: Kind, verdict: Verdict | None) -> None:
        key = self._key(rule, text, kind)
        if verdict is None:
            self._cache.put(key, _StoredVerdict())
        elif verdict.sentence in text:
            start = text.index(verdict.sentence)
            self._cache.put(key, _StoredVerdict(verdict.state, start, start + len(verdict.sentence)))

    def _key(self, rule: Rule, text: str, kind: Kind) -> str:
        return repr([self._judge, rule.text, rule.statement, rule.topics, kind.value, text])
