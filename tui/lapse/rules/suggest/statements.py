"""Finds the stretches of a message that state a rule, from its clauses and what surrounds them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from lapse.rules.suggest.clauses import Clause, clauses_in, folded
from lapse.rules.suggest.grammar import Force, command_within, defers, force_of, recurs
from lapse.rules.suggest.lexicon import FINITE_VERB, QUESTION_WORD, SUBJECT, any_of
from lapse.rules.suggest.prose import Line, masked, own_lines, sentence_spans

_LONGEST_RULE = 400
_LONGEST_BAN = 60
_NEGATIVE_LEAD_IN = re.compile(
    r"\b(?:do not|don['’]?ts?|never|avoid|(?:must|should) not|not to)\b"
    r"(?: (?:ever|do|use|touch|edit|change|run|any|of|the|these|this|following|things|files))*[:*\s]*$",
    re.IGNORECASE,
)
_HEARSAY = re.compile(
    r"(?<!\bi )(?<!\bwe )\b(?:says|said|saying|used to say|wrote|claims|(?<=s )claim|reads|told me"
    r"|tells me|according to"
    r"|people say|complains|warns|translate)\b|\b(?:forget|ignore|scratch) (?:what i|that rule|my earlier)"
)
_NEW_THOUGHT = re.compile(
    rf"{SUBJECT}|{QUESTION_WORD}|{any_of('because since cause cuz bc thanks thx lol otherwise last')}"
    rf"|(?:\S+ ){{1,4}}{FINITE_VERB}"
)
_ASIDE = re.compile(rf"{QUESTION_WORD}|(?:i|i'll|i'm|we'll|we might|there)\b")
_ALTERNATIVE = re.compile(r"(?:use|ask|prefer)\b|.*\binstead\b")
_LEANING = re.compile(
    r"^not |^(?:don't|never|leave) (?:\w+ ){0,2}(?:it|them|there|those)(?: \w+)?$|^hands off$"
    r"|^(?:we don't \w+|go \w+ on) (?:it|them)$"
)
_DIVIDING_JOINTS = frozenset({"", ";", "-", "--", "–", "—", "...", "，", "；"})


def rules_in(text: str, *, all_standing: bool = False) -> list[str]:
    """Each is a substring of the text. With `all_standing`, as in a steering file, any command is a rule."""
    spans: dict[int, int] = {}
    for line in own_lines(text):
        lead_in = line.lead_in
        if lead_in and (ban := _ban_in(lead_in)):
            # Alone, an item under "Never:" would say the opposite, so the list is one rule.
            start = lead_in.end - len(ban)
            if line.end - start <= _LONGEST_RULE:
                spans[start] = line.end
            continue
        for start, end in _spans_in(line, all_standing):
            spans[line.start + start] = line.start + end
    return [_trimmed(text, start, end) for start, end in spans.items()]


def _ban_in(lead_in: Line) -> str:
    """The words that turn a list into things to avoid, as "don't do any of these:" does."""
    ban = _NEGATIVE_LEAD_IN.search(lead_in.text[-_LONGEST_BAN:])
    return ban[0] if ban else ""


def _spans_in(line: Line, all_standing: bool) -> Iterator[tuple[int, int]]:
    plain = masked(folded(line.text))
    listed = bool(line.lead_in and line.lead_in.lists_rules)
    for start, end in sentence_spans(plain):
        if plain[start:end].rstrip("* ").endswith(":") and line.lists_rules:
            continue
        stop = hearsay.start() if (hearsay := _HEARSAY.search(plain, start, end)) else end
        clauses = clauses_in(plain, start, min(end, start + 2 * _LONGEST_RULE))
        own = [clause for clause in clauses if clause.end <= stop or _is_command(clause, stop)]
        asks = plain[end - 1] == "?"
        own = [clause for clause in own if not (asks and clause.words.startswith("we "))]
        found = list(_rules_among(own, (listed or all_standing) and not asks))
        if not found and listed and not (start or asks or all_standing) and own:
            found = [(own[0].start, own[-1].end)]
        yield from (span for span in found if span[1] - span[0] <= _LONGEST_RULE)


def _is_command(clause: Clause, hearsay_at: int) -> bool:
    """In "never translate the names", the word that would mark hearsay is part of a command."""
    return clause.start < hearsay_at and clause.words.startswith(("don't", "never", "always"))


def _rules_among(clauses: list[Clause], standing: bool) -> Iterator[tuple[int, int]]:
    """A rule runs from the frame or condition before it to the last fragment that completes it."""
    rule: tuple[int, int] | None = None
    preamble: list[Clause] = []
    announced = False
    for previous, clause in pairwise([*clauses[:1], *clauses]):
        if clause.joint == ":" and previous.framed and not previous.words:
            standing, announced, preamble = True, True, []
        states = _states_a_rule(clause, preamble, standing) or (announced and clause.joint in (":", ";"))
        if rule and (
            _offers_instead(clause) or (_leans_on(previous, clause) if states else _completes(clause))
        ):
            rule = (rule[0], clause.end)
            continue
        if rule:
            yield rule
        if states:
            preamble = [earlier for earlier in preamble if not earlier.announces]
            first = preamble[0] if preamble else previous if _leans_on(previous, clause) else clause
            rule, preamble = (first.start, clause.end), []
        else:
            opens = clause.is_condition or not clause.words
            rule, preamble = None, [*preamble[-2:], clause] if opens else []
    if rule:
        yield rule


def _states_a_rule(clause: Clause, preamble: list[Clause], standing: bool) -> bool:
    if not clause.words:
        return False
    framed = clause.framed or any(earlier.framed for earlier in preamble)
    conditions = [earlier.words for earlier in preamble]
    if clause.is_condition:
        words, conditions = command_within(clause.words), [clause.words]
    elif framed and not _ASIDE.match(clause.words):
        return True
    else:
        words = clause.words
    if (force := force_of(words)) is Force.REQUEST:
        return standing or framed or any(map(recurs, conditions)) or (any(conditions) and defers(words))
    return force is Force.RULE


def _leans_on(previous: Clause, rule: Clause) -> bool:
    """Whether the rule needs the clause before it: "port 80 is taken, don't bind to it", "use X, no Y"."""
    names_a_choice = previous.words.startswith("use ") or previous.words.endswith(" only")
    return (names_a_choice and rule.words.startswith("no ")) or bool(_LEANING.search(rule.words))


def _offers_instead(clause: Clause) -> bool:
    return clause.joint == "," and bool(_ALTERNATIVE.match(clause.words))


def _completes(clause: Clause) -> bool:
    if clause.joint == "," and clause.words.startswith(("that you ", "that we ", "that it ")):
        return True
    if clause.joint in _DIVIDING_JOINTS or _NEW_THOUGHT.match(clause.words):
        return False
    return clause.joint == ":" or force_of(clause.words) is Force.NONE


def _trimmed(text: str, start: int, end: int) -> str:
    """The stretch, with no half of a pair of brackets or of bold marks."""
    rule = text[start:end].strip().rstrip(",;:")
    if rule.count("**") % 2 and not rule.endswith("**") and text.endswith("**", 0, start):
        rule = f"**{rule}"
    if unclosed := rule.count("(") - rule.count(")"):
        rule = rule.rpartition("(" if unclosed > 0 else ")")[0].rstrip() or rule
    return rule.rstrip("*") if rule.count("**") == 1 else rule
