"""The words that give a sentence its force: whether it forbids, demands, hedges, permits or only reports."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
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
        forbids, prohibited, banned, disallowed, ruled out, unacceptable, refrain, rather than, instead of,
        out of, stay away, zero, not allowed, not permitted, not acceptable, not ok, may not, can not,
        may never, omit, omitted, exclude, excluded, rejected, free of, leave out, keep off, stop, nowhere""",
    Cue.OBLIGATION: """must, shall, should, have to, has to, need to, needs to, need, needs, require,
        requires, required, requirement, requirements, mandatory, is to, are to, ensure, make sure, be sure,
        strictly, strict, non negotiable, no exceptions, without exception, no matter what, rule, rules,
        constraint, constraints, instruction, instructions, policy, convention, conventions, keep, stay,
        stays, remain, remains, stick""",
    Cue.ONLY: "only, exclusively, solely, restricted to, reserved for, nothing but",
    Cue.EVERY: """always, every, all, each, any, anything, everything, anywhere, everywhere, ever, throughout,
        whenever""",
    Cue.LIMIT: """max, maximum, at most, at least, minimum, min, limit, limited, cap, capped, budget, exceed,
        exceeds, up to, no more than, more than, less than, fewer than, longer than, or fewer, or less,
        or more, within, below, above, beyond""",
    Cue.UNCHANGED: """untouched, unchanged, unmodified, stay the same, stays the same, frozen, off limits,
        read only, as is, as it is, as they are, alone, hands off, intact, preserve, preserved, immutable,
        out of scope""",
    Cue.APPROVAL: """ask, asking, approval, approve, approves, approved, permission, sign off, signs off,
        confirm, confirms, confirming, confirmation, consent, check with, checking with, check in, consult,
        my ok, s ok, s go ahead""",
    Cue.HEDGE: """careful, carefully, care, caution, cautious, mindful, wary, aware, watch out, an eye on,
        in mind, attention, into account, consider, prefer, prefers, preferred, preferably, preference,
        ideally, try, aim, sparingly, minimize, minimise, minimal, generally, in general, usually, typically,
        normally, usual, tends, possible, practical, feasible, convenient, appropriate, appropriately,
        reasonable, reasonably, sensible, sensibly, fairly, relatively, roughly, approximately, or so, nice,
        discouraged, encouraged, recommended, best, better, good idea, good practice, worth, probably,
        perhaps, maybe, might, would like, likes, dislikes, favor, favour, favored, favoured, too, overly,
        excessive, unnecessary, where you can, when you can, if you can, by default, a bit, somewhat,
        last resort""",
    Cue.PERMISSION: """can, may, fine, ok, okay, allowed, permitted, acceptable, feel free, free to, freely,
        go ahead, no need, not need, not needed, not required, not necessary, not have to, optional, not mind,
        safe to, no limit, no restriction, no restrictions""",
    Cue.EXCEPTION: "unless, except, other than, apart from, aside from, exception, exempt, but, although",
    Cue.CONDITION: "if, when, where, while, during, as long as, as needed",
    Cue.PARTIAL: """most, mostly, mainly, largely, primarily, some, often, sometimes, occasionally, major,
        important, significant, critical, large, larger, big, bigger, risky, for now, for the moment,
        this time, this once, today, temporarily""",
    Cue.LASTING: """now, from now on, going forward, in future, in the future, from here on, anymore,
        any more""",
    Cue.ENDED: """no longer, lifted, revoked, rescinded, withdrawn, waived, obsolete, outdated, superseded,
        relaxed, overridden, not apply, never mind, changed my mind, take back, forget what, forget about,
        forget the, forget my, disregard""",
    Cue.ATTRIBUTION: """said, says, asked, asks, want, wants, wanted, told, insists, insisted, instructed,
        requested, specified, stated, stressed, explicitly, expects, preferences, feedback, decided, decision,
        decisions, chose""",
    Cue.NARRATION: """was, were, had, did, has been, have been, so far, already, currently, done, completed,
        has not been, have not been, did not, was not, were not, progress""",
    Cue.PLAN: "will, plan, planned, going to, about to, next, todo, to do, pending, remaining",
}
_CUES = {tuple(phrase.split()): cue for cue, phrases in _PHRASES.items() for phrase in phrases.split(",")}
_OPENERS = frozenset(phrase[0] for phrase in _CUES)
CUE_WORDS = frozenset(phrase[0] for phrase in _CUES if len(phrase) == 1)
_LONGEST_PHRASE = max(map(len, _CUES))

_PAST = re.compile(
    r"\w+[^e]ed|ran|made|took|(?:re)?wrote|(?:re)?built|sent|found|kept|left|got|gave|saw|went|chose|began"
)
_PRESENT = {"is", "are", "must", "should", "can", "may", "need", "needs", "stay", "stays", "remain", "go"}
_SUBJECTS = {"i", "we", "he", "she", "they", "it", "then", "also", "assistant", "have", "has", "just"}

_CONTRACTION = re.compile(r"\b(?:(ca)n(?:['’]?|no)t|(do|does|did|is|are|wo|should|must)n['’]?t)\b|n['’]t\b")
UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f]+")
"""A run of Chinese, Japanese or Thai, which put no spaces between words."""
_WORD = re.compile(r"\d+(?:[.,:]\d+)*|[^\W\d_]\w*")


def words(text: str) -> list[str]:
    """Returns its words and numbers in lower case, with "don't" spelt out.

    A name_with_underscores is one word. In a script without spaces, each pair of characters is one.
    """
    spelt = _CONTRACTION.sub(lambda found: f"{'can' if found[1] else found[2] or ''} not", text.lower())
    if not spelt.isascii():
        spelt = UNSPACED.sub(_in_pairs, spelt)
    return [word.rstrip("_") for word in _WORD.findall(spelt)]


def _in_pairs(run: re.Match[str]) -> str:
    text = run[0]
    return "".join(f" {text[start : start + 2]} " for start in range(max(1, len(text) - 1)))


def marked(all_words: list[str]) -> Iterator[Cue | str]:
    """The words, with a cue in place of each phrase that is one. The longest phrase wins."""
    position = 0
    while position < len(all_words):
        word = all_words[position]
        for length in range(_LONGEST_PHRASE if word in _OPENERS else 0, 0, -1):
            cue = _CUES.get(tuple(all_words[position : position + length]))
            if cue:
                yield cue
                position += length
                break
        else:
            yield word
            position += 1


@lru_cache(maxsize=4096)
def cues(text: str) -> frozenset[Cue]:
    """All the cues of a sentence or a heading."""
    return cues_in(words(text))


def cues_in(all_words: list[str]) -> frozenset[Cue]:
    found = frozenset(item for item in marked(all_words) if isinstance(item, Cue))
    if opens_in_the_past(all_words):
        return found | {Cue.NARRATION}
    return found


def opens_in_the_past(all_words: list[str]) -> bool:
    """Whether it opens like "Ran the tests" or "We then added one", unlike "Merged branches must go"."""
    verb, *rest = [*dropwhile(_SUBJECTS.__contains__, all_words)] or [""]
    is_adjective = rest[:1] not in (["the"], ["a"], ["that"]) and not _PRESENT.isdisjoint(rest[:4])
    return _PAST.fullmatch(verb) is not None and (verb,) not in _CUES and not is_adjective
