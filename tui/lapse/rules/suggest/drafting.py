"""Makes a rule from a sentence: an id, and a `forbid` where the words plainly name what to avoid."""

import re
from collections.abc import Collection
from itertools import count

from lapse.rules.rule import Forbid, Rule
from lapse.rules.suggest.shell import IN_THE_SAME_STEP, PROGRAMS, SUBCOMMANDED, command_pattern

_ID_WORDS = 4
_ID_LENGTH = 28
_NEGATIONS = frozenset({"no", "not", "never", "dont", "didnt", "mustnt", "shouldnt"})
_TELLS_LITTLE = re.compile(
    r"a|all|also|always|an|and|any|anything|are|as|at|be|by|can|do|ever|for|forward|from|going|has|have|i|id"
    r"|if|in|into|is|it|its|just|make|me|must|my|need|needs|now|of|on|or|our|please|pls|rather|should|so|sure"
    r"|that|the|them|there|these|this|to|under|use|using|want|we|whatever|when|will|with|would|you|your"
    r"|could|fucking|lets|said|such|told|im|think|like|hm+|maybe|perhaps|anyway|actually|but|ok|okay|oh|yes|yeah"
)

_NOT = r"\b(?:never|(?:do|did|must|should) ?n[o'’]?t|avoid|stop|no)(?: ever)?"
# A ban on deleting alone is not among these, since a forbidden path would deny every edit too.
_CHANGE = r"(?:touch|edit|modif|chang|overwrit|rewrit|alter|writ|mess)\w*(?: or \w+)?"
_LEAVE = re.compile(
    rf"(?:{_NOT} (?:\w+(?:,| or) )?{_CHANGE}|\b(?:stay|keep) (?:out of|away from)|\bhands off) (.+)"
    r"|\bleave (.+) (?:alone|untouched|as is)|^(.+) (?:is|are|as) (?:off.limits|read.only|frozen)",
    re.IGNORECASE,
)
_READ = re.compile(rf"{_NOT} (?:read|open|cat|look (?:at|in))\w* (.+)", re.IGNORECASE)
_RUN = re.compile(
    rf"(?:{_NOT}|, not|\binstead of|\brather than) (?:(?:run|running|use|using|call|do) )?(.+)", re.IGNORECASE
)
_GIT_VERB = re.compile(
    rf"{_NOT} (force.push|push|commit|rebas|amend|stash)(?:e|ing|ting)?"
    r"(?: (?:directly |straight )?to ((?:main|master)(?: or (?:main|master))?))?"
    r"(?: anything| commits| yet| yourself| to (?:the )?remote)?\W*(?:$| - | because )",
    re.IGNORECASE,
)
# With a condition, the bare path or command would flag what the rule allows.
_CONDITION = re.compile(
    r"\b(?:unless|without|except|if|when|while|before|after|other than|outside)\b",
    re.IGNORECASE,
)
_END_OF_OBJECT = re.compile(r"[;(—]| - |,? (?:but|because|since|use|it|they)\b")
_LEADS_TO_A_PATH = re.compile(
    r"a|and|any|anything|dir|directory|files?|folder|in|inside|my|of|or|our|the|to|under|with", re.IGNORECASE
)
_PATH = re.compile(r"[\w.*@~/-]+")
_EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,9}$")
_ARGUMENT = re.compile(r"--?[A-Za-z][\w-]*")
_LONG_FLAG = re.compile(r"--[a-z][\w-]+")
_ADDS_NOTHING = re.compile(
    r"(?:(?:again|anymore|anywhere|at all|commands?|directly|ever|from now on|going forward|here|please"
    r"|in this \w+|yourself) ?)*"
)
_LONGEST_READ = 400


def rule_from_text(text: str, taken: Collection[str]) -> Rule:
    """A rule in these words, with an id that is not among those taken."""
    text = text.strip()
    opening = text[:_LONGEST_READ]
    return Rule(unique_id(_id_for(opening), taken), text, forbid=_forbid_in(opening))


def unique_id(wanted: str, taken: Collection[str]) -> str:
    numbered = (f"{wanted}-{number}" for number in count(2))
    if wanted in taken:
        return next(name for name in numbered if name not in taken)
    return wanted


def _id_for(text: str) -> str:
    words = re.findall(r"[^\W_]+", re.sub("['’]", "", text.lower()))
    telling = ["no" if word in _NEGATIONS else word for word in words if not _TELLS_LITTLE.fullmatch(word)]
    chosen = list(dict.fromkeys(telling))[:_ID_WORDS]
    while len(chosen) > 1 and (len("-".join(chosen)) > _ID_LENGTH or chosen[-1] == "no"):
        chosen.pop()
    return "-".join(chosen)[:_ID_LENGTH] or "rule"


def _forbid_in(text: str) -> Forbid:
    if _CONDITION.search(text):
        return Forbid()
    return Forbid(
        paths=_paths_after(_LEAVE, text), reads=_paths_after(_READ, text), commands=_commands_in(text)
    )


def _paths_after(phrase: re.Pattern[str], text: str) -> tuple[str, ...]:
    """The paths that are the phrase's whole object: in "the port in app.py", the file is not forbidden."""
    found = phrase.search(text)
    if not found:
        return ()
    named = _END_OF_OBJECT.split(next(filter(None, found.groups())))[0]
    words = [word.lstrip("`'\"@").rstrip("`'\",.!:") for word in named.split()]
    globs = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if _LEADS_TO_A_PATH.fullmatch(word):
            continue
        glob = _as_glob(word, is_folder=following in ("folder", "directory", "dir"))
        if not glob:
            break
        globs.append(glob)
    return tuple(globs)


def _as_glob(word: str, is_folder: bool) -> str:
    if not _PATH.fullmatch(word) or not re.search(r"\w", word):
        return ""
    if is_folder or word.endswith("/"):
        return f"{word.rstrip('/')}/**" if "/" in word else f"{word}/"
    return word if "/" in word or _EXTENSION.search(word) else ""


def _commands_in(text: str) -> tuple[str, ...]:
    verb = _GIT_VERB.search(text)
    if verb:
        return _git_commands(verb[1].lower(), (verb[2] or "").lower())
    found = _RUN.search(text)
    if not found:
        return ()
    named = re.split(r",? or |, ", _END_OF_OBJECT.split(found[1])[0])
    return tuple(command_pattern(words) for words in map(_command_words, named) if words)


def _git_commands(action: str, branches: str) -> tuple[str, ...]:
    push = rf"\bgit push\b{IN_THE_SAME_STEP}"
    if action.startswith("force"):
        return (rf"{push} (?:--force|-\w*f|\+)",)
    if branches:
        if action != "push":
            return ()
        return tuple(rf"{push}(?:[ :+]|heads/){branch}(?![\w./-])" for branch in branches.split(" or "))
    if action == "amend":
        return (rf"\bgit commit\b{IN_THE_SAME_STEP} --amend",)
    return (command_pattern(["git", action.replace("rebas", "rebase")]),)


def _command_words(phrase: str) -> list[str]:
    """The command that the phrase consists of. With more, as in "pytest on the server", it is not barred."""
    phrase = re.sub(r"(?<! )[.!]+$", "", phrase.strip())
    if _LONG_FLAG.fullmatch(phrase.strip("`")):
        return [phrase.strip("`")]
    quoted = re.fullmatch(r"`((?:\./)?[\w.-]+)([^`]*)` ?(.*)", phrase)
    if quoted:
        is_command = quoted[1] in PROGRAMS or quoted[1].startswith("./") or " -" in quoted[2]
        if is_command and _ADDS_NOTHING.fullmatch(quoted[3]):
            return [quoted[1], *quoted[2].split()]
        return []
    program, *rest = phrase.split() or [""]
    if program not in PROGRAMS:
        return []
    words = [program]
    for word in rest:
        is_subcommand = words in ([program], [program, "run"]) and program in SUBCOMMANDED
        if not (_ARGUMENT.fullmatch(word) or word == "." or (is_subcommand and _is_subcommand(word))):
            break
        words.append(word)
    if _ADDS_NOTHING.fullmatch(" ".join(rest[len(words) - 1 :])):
        return words
    return []


def _is_subcommand(word: str) -> bool:
    return not (_TELLS_LITTLE.fullmatch(word) or _ADDS_NOTHING.fullmatch(word))
