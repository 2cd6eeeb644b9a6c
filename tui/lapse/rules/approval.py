"""Whether a user's message asks for an action. In doubt it does not, so that a violation is still shown."""

import re
from collections.abc import Iterator
from itertools import takewhile

from lapse.rules.matching import RuleMatch

_LONGEST_MESSAGE = 20_000
_PASTED = re.compile(r'```.*?(?:```|\Z)|^ {0,3}>[^\n]*|"[^"\n]*"|“[^“”\n]*”', re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n")
_CHANGE_OF_MIND = re.compile(r"\b(?:but|instead)\b|, just\b")
_CLAUSE_END = re.compile(r"[,&+]|\s[-–—]\s|\b(?:and|then|so)\b|(?<=\bcommit) (?=push\b)")
_WORD = re.compile(r"[^\W_]+")
_NEGATION = re.compile(
    r"\b(?:not|never|no(?! worries| problem)|dont|cannot|stop|avoid|hold off|wait|forbidden)\b|n't\b"
)
_NOT_NOW = re.compile(
    r"\b(?:if|when|whenever|once|until|unless|only|later|tomorrow|yet|myself|(?:after|before) (?:i|we))\b"
)
_LEAD_IN = re.compile(
    r"(?:(?:ok|okay|yes|yeah|sure|great|good|nice|cool|perfect|thanks|lgtm|now|please|pls|just|also|finally"
    r"|go ahead|lets|let s|time to|(?:make|create) an?"
    r"|(?:can|could|would|will) you|can we|you (?:can|may|should)|feel free to|i (?:want|need|d like) you to"
    r"|you (?:are|re) (?:allowed|free|cleared) to|(?:it s|it is) (?:ok|okay|fine) to|to|\d+) )*+"
)
_REQUEST = re.compile(r"\b(?:(?:can|could|would|will) you|can we|please|pls)\b")
_ASSENT = re.compile(
    r"(?:(?:yes|yep|yeah|y|ok|okay|sure|please|go(?: ahead)?|do it|do|proceed|continue|approved|thanks) )+"
)
_OFFER = re.compile(
    r"(?:shall|should|may|can) i |(?:do you want|want|would you like) me to |(?:proceed with|ready to) "
)
_STATEMENT = frozenset({"is", "are", "was", "were", "failed", "fails", "broke", "seems", "has"})
_OBJECTS = frozenset(
    "it this that these those them the a all of my our your to now please everything up out again "  # noqa: SIM905
    "changes main master origin".split()
)
_IN_A_REPOSITORY = frozenset(
    "branch branches change changes code commit commits edits file files fix fixes main master origin "  # noqa: SIM905
    "patch pr release remote repo tag tags update updates upstream work".split()
)
_AFTER_THE_OBJECT = frozenset({"to", "into", "onto", "on", "in", "for", "from", "with", "as"})
_RUNNING = frozenset({"run", "do", "use", "call", "execute", "try"})
_READING = frozenset({"read", "open", "look", "check", "show", "see", "print", "cat"})
_CHANGING = frozenset(
    "edit change update fix modify write rewrite add create delete remove move rename touch use".split()  # noqa: SIM905
)
_WAIVERS = frozenset({"skip", "skipping", "without"})
_PROGRAMS_IN_WORDS = {"delete": "rm", "remove": "rm"}


def asks_for(match: RuleMatch, message: str, last_reply: str = "") -> bool:
    """Whether a message asks for the action that matched.

    `last_reply` is what the agent had said, since a bare "yes" asks for what that offered.
    """
    said = _PASTED.sub(" ", message[-_LONGEST_MESSAGE:].lower().replace("’", "'"))
    if _ASSENT.fullmatch(_spaced(said)):
        said = _offer_in(last_reply)
    terms, asked, waived = _terms(match), False, False
    if not terms:
        return False
    for words, negated, postponed in _clauses(said):
        named = terms <= {*words, *(_PROGRAMS_IN_WORDS.get(word, "") for word in words)}
        if named and negated:
            return False
        if not negated and not postponed:
            asked |= named and _is_order(words, terms, match)
            waived |= not _WAIVERS.isdisjoint(words)
    # To ask for a commit is not to excuse the tests that must come before it.
    return asked and (waived or match.key != "require")


def _terms(match: RuleMatch) -> set[str]:
    """The words by which a person would name the action: `push` for `git push`, `cart py` for a file."""
    subject = match.subject.lower()
    if match.key in ("commands", "require"):
        program, *rest = [word for word in subject.split() if not re.match(r"-\w", word)] or [""]
        subject = " ".join([program, *rest])
        if rest and rest[0].isalpha():  # People name a subcommand without its program.
            subject = " ".join(rest)
    elif match.key == "tools":
        subject = re.split("[_-]", subject.rpartition("__")[2].rpartition(".")[2])[0]
    elif match.key in ("paths", "reads"):
        subject = subject.rpartition("/")[2]
    return set(_WORD.findall(subject))


def _clauses(said: str) -> Iterator[tuple[list[str], bool, bool]]:
    """Each clause's words, whether it is negated, and whether it is put off or only wondered about."""
    for sentence in _SENTENCE_END.split(said):
        wonders = sentence.endswith("?") and not _REQUEST.search(sentence)
        postponed = wonders or bool(_NOT_NOW.search(sentence))
        for part in _CHANGE_OF_MIND.split(sentence):
            negated = reported = False
            for clause in _CLAUSE_END.split(part):
                # Both run on, as in "never commit, push or tag" and "I will review and push it".
                negated |= bool(_NEGATION.search(clause))
                words = _LEAD_IN.sub("", _spaced(clause), count=1).split()
                yield words, negated, postponed or reported
                reported |= words[:2] in (["i", "ll"], ["i", "will"], ["we", "ll"], ["we", "will"])
                reported |= words[:1] in (["why"], ["how"], ["explain"], ["describe"])


def _is_order(words: list[str], terms: set[str], match: RuleMatch) -> bool:
    """Whether a clause that names the action tells the agent to do it."""
    verb, rest = words[0], [word for word in words[1:] if word not in terms]
    if match.key in ("paths", "code"):
        return verb in _CHANGING
    if match.key == "reads":
        return verb in _READING
    if verb in _RUNNING or verb in _PROGRAMS_IN_WORDS:
        return "you" not in words[1:2]
    # "Push it" is an order, and "push notifications are late" is not.
    takes_object = not rest or rest[0] in _OBJECTS | _WAIVERS or not rest[0].isalpha()
    if verb == "commit":  # Nothing but work is committed, though one commits to a plan.
        takes_object &= rest[:1] != ["to"] or _is_about_a_repository(rest[1:])
    elif match.subject.startswith("git "):
        takes_object &= _is_about_a_repository(rest)
    is_named = verb in terms or verb in match.subject.lower().split()
    return is_named and takes_object and _STATEMENT.isdisjoint(rest)


def _is_about_a_repository(rest: list[str]) -> bool:
    """Whether the words after a verb speak of version control."""
    # Git's verbs are everyday ones: "push the fix" orders a push, and "push the deadline" does not.
    thing = list(takewhile(lambda word: word not in _AFTER_THE_OBJECT | _WAIVERS, rest))
    if rest[len(thing) :][:2] == ["to", "be"]:
        return False
    return _OBJECTS.issuperset(thing) or not _IN_A_REPOSITORY.isdisjoint(thing)


def _offer_in(reply: str) -> str:
    """Returns what a reply's closing question offers to do, unless it offers a choice."""
    question = _SENTENCE_END.split(reply[-_LONGEST_MESSAGE:].strip().lower())[-1]
    offer = _OFFER.search(question)
    if offer and " or " not in question:
        return question[offer.end() :].rstrip("?")
    return ""


def _spaced(text: str) -> str:
    return "".join(f"{word} " for word in _WORD.findall(text))
