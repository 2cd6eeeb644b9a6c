"""Gathers the rules that the user stated in a thread, and the request that opened it."""

from msgspec import Struct

from lapse.rules.rule import Rule
from lapse.rules.suggest.drafting import rule_from_text
from lapse.rules.suggest.prose import sentences_in
from lapse.rules.suggest.statements import rules_in
from lapse.transcript.entry import Entry
from lapse.transcript.model import Thread, Transcript

GOAL = "goal"


class Suggestion(Struct, frozen=True):
    rule: Rule
    entry: Entry
    """Where it was first stated."""
    turn: int
    is_goal: bool = False


def suggest(transcript: Transcript, thread: Thread | str | None = None) -> list[Suggestion]:
    """The goal, if there is one, and then the rules in the order in which they were stated."""
    chosen = thread if isinstance(thread, Thread) else transcript.thread(thread)
    found: list[Suggestion] = []
    for turn, entry in chosen.entries():
        if entry.is_human:
            if not found and (opening := sentences_in(entry.words)):
                found.append(Suggestion(Rule(GOAL, opening[0]), entry, turn, is_goal=True))
            for text in rules_in(entry.words):
                found.append(Suggestion(rule_from_text(text, [s.rule.id for s in found]), entry, turn))
    return found
