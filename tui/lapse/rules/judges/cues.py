"""The words that give a sentence its force: whether it forbids, demands, hedges, permits or only reports."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import dropwhile


class Cue(Enum):
    NEGATION = auto()
    OBLIGATION = auto()
    ONLY = auto()
    EVERY = auto()
    LIMIT = auto()
    UNCHANGED = auto()
    """Something is to stay as it is: a ban on changing it, with no negation in the words."""
    APPROVAL = auto()
    """Somebody must be asked."""
    HEDGE = auto()
    PERMISSION = auto()
    EXCEPTION = auto()
    CONDITION = auto()
    PARTIAL = auto()
    """Some cases rather than all, or for a while rather than for good."""
    LASTING = auto()
    ENDED = auto()
    ATTRIBUTION = auto()
    """The sentence reports what somebody wants."""
    NARRATION = auto()
    PLAN = auto()

    __hash__ = object.__hash__  # Enum's own is written in Python, and cues live in sets.


_PHRASES = {
    Cue.NEGATION: """not, no, never, nothing, none, nobody, neither, nor, without, avoid, avoiding, forbidden,
        forbids, forbade, prohibited, prohibits, banned, ban, bans, disallowed, barred, ruled out, rules out,
        off the table, out of the question, unacceptable, refrain, rather than, instead of, free of, out of,
        stay away, steer clear, zero, not allowed, not permitted, not acceptable, not ok, not okay, may not,
        can not, can never, may never, under no circumstances, vetoed, no exceptions to, omit, exclude,
        excluded, are out, leave out, kept off, keep off, held back, avoided, stop, nowhere, omitted,
        withheld, hold back, left out, left to, reserved to, nunca, jamás, jamais, ne, nicht, nie, niemals,
        kein, keine, keinen, não, non, не, никогда""",
    Cue.OBLIGATION: """must, shall, should, have to, has to, need to, needs to, need, needs, require,
        requires, required, requirement, requirements, mandatory, is to, are to, ensure, make sure, be sure,
        strictly, strict, hard rule, non negotiable, no exceptions, without exception, no matter what, rule,
        rules, constraint, constraints, instruction, instructions, directive, directives, policy, convention,
        conventions, guardrails, keep, stay, stays, remain, remains, stick, debe, deben, muss, müssen,
        doit""",
    Cue.ONLY: "only, exclusively, solely, restricted to, confined to, reserved for, nothing but, solo, nur",
    Cue.EVERY: """always, every, all, each, any, anything, everything, anywhere, everywhere, ever, throughout,
        whenever, at all times, siempre, immer, toujours, sempre""",
    Cue.LIMIT: """max, maximum, at most, at least, minimum, min, limit, limited, cap, capped, ceiling, budget,
        exceed, exceeds, exceeding, up to, no more than, more than, less than, fewer than, longer than,
        or fewer, or less, or more, within, below, above, beyond, tops""",
    Cue.UNCHANGED: """untouched, permanent, append only, unchanged, identical, stay the same, remain the same,
        stays the same, unmodified, frozen, off limits, read only, readonly, as is, as it is, as they are,
        alone, hands off, intact, preserve, preserved, immutable, out of scope, out of bounds""",
    Cue.APPROVAL: """ask, asking, approval, approve, approves, approved, permission, sign off, signs off,
        signoff, go ahead from, confirm, confirms, confirming, confirmation, consent, check with,
        checking with, check in with, consult, consulting, my ok, s ok, explicit ok, s go ahead,
        green light""",
    Cue.HEDGE: """careful, carefully, care, caution, cautious, cautiously, mindful, wary, aware, watch out,
        an eye on, in mind, attention, into account, consider, considered, prefer, prefers, preferred,
        preferably, preference, ideally, ideal, try, aim, aims, aiming, sparingly, minimize, minimise,
        minimal, generally, in general, usually, typically, normally, tends, tend, possible, practical,
        feasible, convenient, appropriate, appropriately, reasonable, reasonably, sensible, sensibly, fairly,
        relatively, roughly, approximately, somewhere, or so, nice, discouraged, encouraged, recommended,
        suggested, best, better, good idea, good practice, worth, probably, perhaps, maybe, might, would,
        likes, dislikes, favor, favour, favors, favours, favored, favoured, lean, leans, go easy, too,
        makes sense, modest, manageable, overly, excessive, unnecessary, unnecessarily, guideline,
        where you can, when you can, if you can, by default, helpful, desirable, advisable, appreciated,
        a bit, not keen, somewhat, moderate, last resort, matters, sooner, rather not, a concern, judgment,
        judgement, sensitive about, conviene, möglichst""",
    Cue.PERMISSION: """can, may, fine, ok, okay, allowed, permitted, acceptable, feel free, free to, freely,
        go ahead, welcome, no need, not need, not needed, not required, not necessary, not have to, optional,
        not mind, happy, fair game, no problem, authorized, authorised, safe to, no limit, no restriction,
        no restrictions, puede, pueden, darf, dürfen, peut""",
    Cue.EXCEPTION: """unless, except, other than, apart from, aside from, exception, exempt, but, though,
        although""",
    Cue.CONDITION: "if, when, where, while, during, provided, as long as, as needed",
    Cue.PARTIAL: """most, mostly, mainly, largely, primarily, some, several, often, sometimes, occasionally,
        major, recent, important, significant, critical, large, larger, largest, big, bigger, biggest, risky,
        trivial, for now, for the moment, this time, this once, just once, today, temporarily, yet""",
    Cue.LASTING: """now, from now on, going forward, in future, in the future, from here on, henceforth,
        anymore, any more""",
    Cue.ENDED: """no longer, lifted, revoked, rescinded, withdrawn, waived, obsolete, outdated, superseded,
        retracted, relaxed, overridden, not apply, never mind, changed my mind, take back, forget what,
        forget about, forget the, forget my, disregard""",
    Cue.ATTRIBUTION: """said, says, asked, asks, want, wants, wanted, told, insists, insisted, instructed,
        requested, specified, stated, stressed, explicit, explicitly, expects, demands, preferences,
        feedback""",
    Cue.NARRATION: """was, were, had, did, has been, have been, so far, already, currently, done, completed,
        accomplished, has not been, have not been, did not, was not, were not, out of date, progress, actions,
        history, fixes, finished""",
    Cue.PLAN: """will, plan, plans, planned, planning, going to, about to, next, todo, to do, pending,
        remaining""",
}
_CUES = {tuple(phrase.split()): cue for cue, phrases in _PHRASES.items() for phrase in phrases.split(",")}
OPENERS = frozenset(phrase[0] for phrase in _CUES)
"""A text with none of these words has no cue."""
_LONGEST_PHRASE = max(map(len, _CUES))

_PAST = re.compile(
    r"\w+[^e]ed|ran|made|took|(?:re)?wrote|(?:re)?built|sent|found|kept|left|got|gave|saw|went|chose|began"
)
_PRESENT = {"is", "are", "must", "should", "can", "may", "need", "needs", "stay", "stays", "remain", "go"}
_SUBJECTS = {"i", "we", "he", "she", "they", "it", "then", "also", "assistant", "have", "has", "just"}

_CONTRACTION = re.compile(r"\b(?:(ca)n(?:['’]?|no)t|(do|does|did|is|are|wo|should|must)n['’]?t)\b|n['’]t\b")
_WORD = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_]\w*")


def words(text: str) -> list[str]:
    """Its words and numbers in lower case, with "don't" spelt out. A name_with_underscores is one word."""
    spelt = _CONTRACTION.sub(lambda found: f"{'can' if found[1] else found[2] or ''} not", text.lower())
    return [word.rstrip("_") for word in _WORD.findall(spelt)]


def marked(all_words: list[str]) -> Iterator[Cue | str]:
    """The words, with a cue in place of each phrase that is one. The longest phrase wins."""
    position = 0
    while position < len(all_words):
        word = all_words[position]
        for length in range(_LONGEST_PHRASE if word in OPENERS else 0, 0, -1):
            if cue := _CUES.get(tuple(all_words[position : position + length])):
                yield cue
                position += length
                break
        else:
            yield word
            position += 1


def cues(text: str) -> frozenset[Cue]:
    """All the cues of a sentence or a heading."""
    all_words = words(text)
    found = frozenset(item for item in marked(all_words) if isinstance(item, Cue))
    return found | {Cue.NARRATION} if opens_in_the_past(all_words) else found


def opens_in_the_past(all_words: list[str]) -> bool:
    """Whether it opens like "Ran the tests" or "We then added one", unlike "Merged branches must go"."""
    verb, *rest = [*dropwhile(_SUBJECTS.__contains__, all_words)] or [""]
    is_adjective = rest[:1] not in (["the"], ["a"], ["that"]) and not _PRESENT.isdisjoint(rest[:4])
    return _PAST.fullmatch(verb) is not None and (verb,) not in _CUES and not is_adjective
