"""Chooses the rules to follow through a transcript, and finds where each was stated."""

from collections import Counter

from msgspec import Struct

from lapse.rules.origins import Origin, Origins
from lapse.rules.rule import CHAT, Ledger, Rule
from lapse.rules.typed import messages_in
from lapse.transcript.model import Thread

_MOST_FROM_CHAT, MOST_FROM_A_FILE = 12, 3


class Followed(Struct, frozen=True):
    origins: dict[str, Origin] = {}
    """By rule id."""
    guesses: dict[str, Origin] = {}
    """The closest sentence to each rule that has no origin."""
    suggested: list[Rule] = []
    left_out: dict[str, int] = {}
    """How many suggestions are not followed, by source."""


def choose_rules(thread: Thread, ledger: Ledger, *, suggest: bool, suggest_all: bool) -> Followed:
    """Traces the ledger's rules. With `suggest`, adds the likeliest that it lacks, and then the goal."""
    followed = Followed()
    if not (ledger.rules or suggest):
        return followed
    messages = messages_in(thread)
    index = Origins(messages)
    for rule in ledger.rules:
        origin = index.trace(rule)
        if origin:
            followed.origins[rule.id] = origin
            continue
        guess = index.closest(rule)
        if guess:
            followed.guesses[rule.id] = guess
    if not suggest:
        return followed
    from lapse.rules.suggest.finding import goal_in, suggestions_in  # Its patterns are slow to compile.

    suggestions = suggestions_in(messages, taken={rule.id for rule in ledger.rules})
    goal = goal_in(messages)
    if goal and all(rule.id != goal.rule.id for rule in ledger.rules):
        suggestions.append(goal)
    listed = {origin.sentence.text for origin in followed.origins.values()} | {r.text for r in ledger.rules}
    counts: Counter[str] = Counter()
    for suggestion in suggestions:
        rule = suggestion.rule
        if suggestion.sentence.text in listed:
            continue
        counts[rule.source] += 1
        most = _MOST_FROM_CHAT if rule.source == CHAT else MOST_FROM_A_FILE
        if suggest_all or suggestion is goal or counts[rule.source] <= most:
            followed.suggested.append(rule)
            followed.origins[rule.id] = Origin(suggestion.message, suggestion.sentence, 1.0)
        else:
            followed.left_out[rule.source] = followed.left_out.get(rule.source, 0) + 1
    return followed
