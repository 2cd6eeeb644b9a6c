"""Finds the secrets that can be told by the name before them, in any language, settings file or sentence.

The plainer the name and the closer its tie to the value, the less the value must look like a secret.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

from lapse.redact.found import Category, Found, Private
from lapse.redact.looks import has_letters_and_digits, is_random, is_stand_in


class _NameKind(Enum):
    """What a name says of its value."""

    PASSWORD = auto()
    SECRET = auto()
    TOKEN = auto()
    """A secret, unless it is a lexer's or a model's token."""
    PERHAPS = auto()


_STEMS = (
    "pass",
    "pw",
    "secret",
    "token",
    "key",
    "salt",
    "pepper",
    "cred",
    "auth",
    "sess",
    "pat",
    "psk",
    "jwt",
)
_LONGEST_NAME = 64
_NAME_PART = re.compile(rf"[\w-]{{0,{_LONGEST_NAME}}}+", re.ASCII)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# These see a name as lower-case words with spaces between them.
_STAGE = re.compile(r"(?: (?:prod(?:uction)?|stag(?:e|ing)|dev|test|local|live|old|new|value|base|b|v))+$")
_NOT_THE_SECRET = re.compile(
    r" (?:ids?|names?|path|file|dir|ur[il]|type|address|hash|sha|digest|fingerprint|ref|arn|prefix|uuid)$"
    r"|\b(?:public|pub|publishable|cache|sort|primary|foreign|partition|idempotency|host|page|continuation) "
    r"(?:key|token)"
    r"|\b(?:first|second|last|next|render|forward|backward|single|low|high) pass$"
)
_NAMES = (
    (_NameKind.PASSWORD, re.compile(r"pass ?(?:word|wd|phrase|code)$|(?:\b|db|store|key)(?:pass|pwd|pw)$")),
    (
        _NameKind.SECRET,
        re.compile(
            r"secret$|(?:api|access|account|secret|private|signing|encryption|master|license|app|auth) ?key$"
            r"|(?:api|access|auth|refresh|bearer|bot) ?token$"
        ),
    ),
    (_NameKind.TOKEN, re.compile(r"token$|\b(?:salt|pepper|cred(?:ential)?s?|psk)$")),
    (
        _NameKind.PERHAPS,
        re.compile(r"passw|secret|token\b|keys?\b|\b(?:salt|auth|pat|jwt|session)\b|sess(?:ion)?id"),
    ),
)

_QUOTE = r"""(?:\\{0,8}+["'`])"""
_TYPE = r"(?:: ?[\w\[\]|&' ]{1,24}?| string)(?= =)"
_SIGN = r"[ \t]{0,24}+(?::=|=>|[?=]?==?|:-|:(?!:))(?:\*\*)?[ \t]{0,24}+"
_NEXT_FIELD = r",?\s{1,40}+(?:\d{1,6}+[\t→] {0,40}+)?"
_ASSIGNS = re.compile(
    rf"(?:{_QUOTE}\]?|\*\*)?(?:{_TYPE})?(?P<sign>{_SIGN})"
    rf"|{_QUOTE}?{_NEXT_FIELD}{_QUOTE}?[vV]alue{_QUOTE}? ?[:=] ?"  # A list of names and values.
    r"|\"? ?\{[^{}]{0,160}?default {1,16}+= "  # A variable in Terraform.
    r"|>(?=[^<>\s]{4,256}+</)"
)
_LEADS_TO = re.compile(
    r"""(?:[ \t\\"'`,(){\[|>*:=-]{1,24}?(?:is|was|to|for [\w.@-]{1,40}+|now|body|value|b)\b){0,3}"""
    r"""(?:[ \t,(){\[|>*:=]|\\*+["'`](?=[ ,)\]])){1,24}+(?:-?\n\s{0,16}+)?"""
)
_QUOTED = re.compile(
    r"""[bru@]?(?P<quote>\\{0,8}+["'`]|"{3}|'{3})(?P<value>(?:(?!(?P=quote))(?:\\.|[^\\\n]))++)(?P=quote)"""
)
# In a settings file or a shell any sign may be part of a value, up to where the next setting starts.
_SETTING = re.compile(r"""(?P<value>(?:(?!&&|</|[&;,][\w ]{1,24}+=)[^\s"'`\\]){1,128}+[\w+/.-]*+=*+)""")
_IN_CODE = re.compile(r"""(?P<value>[^\s"'`\\,;&(){}<>\[\]]{1,128}+[\w+/.-]*+=*+)(?![(\[<])""")
_OPENS_A_LINE = re.compile(r"(?:^|\n)[\d\s→+#-]*+(?:[\w-]++\.)*+$")
_ENDS_A_LINE = re.compile(r"[ \t]{0,40}+(?:$|[\r\n#])")

_EXPRESSION = re.compile(
    r"[!&*@:+-]{0,2}[A-Za-z_]\w*+(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*+)*+(?P<call>[(\[<{].*)?[:!?]?", re.ASCII
)
_SPEAKS_OF_SECRETS = re.compile(
    r"(?:^|[^a-z])(?:pass(?:word|wd)?|pwd|secret|token|key)|Pass|Secret|Token|Key"
)
_SENTENCE = re.compile(r"^[^a-z]|[.,:;!?=+()]|\b(?:is|be|not|must|the|a|an|of|to|or|and|too|for|in|at)\b| $")
_PATH_OR_MEASURE = re.compile(r"[/(\[]|\.[a-z]{2}|^\d+-?[a-z]+$")
_GENERATED_RUN = re.compile(r"[A-Za-z0-9+]{13}")


def assignments(text: str) -> Iterator[Found]:
    """Finds the secrets that follow a telling name, such as `password` or `api_key`."""
    for start, end in _names_in(text):
        name = text[start:end]
        kind = _meaning(name)
        # The colon in `ok ? "pass" : "fail"` assigns nothing.
        is_a_choice = text.endswith(("? '", '? "'), 0, start)
        if kind and not is_a_choice:
            yield from _value_of(kind, text, start, end)


def secret_in_member(key: str, value: str) -> Private | None:
    """The value of a JSON object's member, if its key and its look make it a secret."""
    kind = _meaning(key[-_LONGEST_NAME:])
    if kind and "\n" not in value and _is_literal_secret(kind, value):
        return Private(_category(kind), value)
    return None


def _names_in(text: str) -> Iterator[tuple[int, int]]:
    """Yields the span of each name that holds one of the stems."""
    # Starts from the stems, which is several times faster than a pattern that ignores case.
    lowered = text.replace("İ", "I").lower()  # It is the one letter that grows longer.
    seen = set()
    for stem in _STEMS:
        at = lowered.find(stem)
        while at >= 0:
            end = at + _name_length(text[at : at + _LONGEST_NAME])
            if end not in seen:
                seen.add(end)
                yield at - _name_length(text[max(0, at - _LONGEST_NAME) : at][::-1]), end
            at = lowered.find(stem, max(end, at + 1))


def _name_length(text: str) -> int:
    part = _NAME_PART.match(text)
    if not part:
        return 0
    return part.end()


@lru_cache(maxsize=4096)
def _meaning(name: str) -> _NameKind | None:
    """Returns what a name says of its value, or None if it names no secret."""
    words = _STAGE.sub("", " ".join(_WORD.findall(name)).lower())
    if _NOT_THE_SECRET.search(words) and not words.endswith("secret id"):
        return None
    kind = next((kind for kind, pattern in _NAMES if pattern.search(words)), None)
    if kind is _NameKind.TOKEN and name.isupper() and " " in words:
        return _NameKind.SECRET
    return kind


def _category(kind: _NameKind) -> Category:
    if kind is _NameKind.PASSWORD:
        return Category.PASSWORD
    return Category.TOKEN


def _value_of(kind: _NameKind, text: str, start: int, end: int) -> Iterator[Found]:
    """Yields the value that follows a name, if it is a secret."""
    name, assigns = text[start:end], _ASSIGNS.match(text, end)
    link = assigns or _LEADS_TO.match(text, end)
    # A bare `pass` is mostly a statement or a test's result.
    if not link or (name.lower() == "pass" and "=" not in link[0] and not link[0].startswith(("'", '"'))):
        return
    quoted = _QUOTED.match(text, link.end())
    setting = quoted or _SETTING.match(text, link.end())
    if not setting:
        return
    at, value = setting.start("value"), setting["value"]
    if not quoted:
        value = value.rstrip(".,;:)]}|")
    if quoted and (assigns or name.startswith("--")):
        is_secret = _is_literal_secret(kind, value)
    elif not assigns:
        is_another_setting = re.match(r"[\w-]+=.*[^=]", value)
        is_secret = not is_another_setting and _is_mentioned_secret(kind, value)
    elif _is_a_setting(text, start, assigns, setting.end()):
        is_secret = _is_literal_secret(kind, value) and not _is_code(value, assigns["sign"] == "=")
    else:
        in_code = _IN_CODE.match(text, at)
        value = in_code["value"].rstrip(".:") if in_code else ""
        is_secret = _is_mentioned_secret(kind, value)
    if is_secret:
        yield Found(at, at + len(value), Private(_category(kind), value))


def _is_a_setting(text: str, start: int, assigns: re.Match[str], end: int) -> bool:
    """Whether a value needs no quotes here: in a shell, a URL, a connection string or a line of its own."""
    before, name = text[max(0, start - 80) : start], text[start : assigns.start()]
    if assigns["sign"] in (None, ":-"):
        return True
    if assigns["sign"] == "=" and (
        name.isupper() or name.startswith("-") or before.endswith(("?", "&", ";"))
    ):
        return True
    is_alone = _OPENS_A_LINE.search(before) and _ENDS_A_LINE.match(text, end)
    return bool(is_alone) and text[end - 1] not in ",;"


def _is_code(value: str, may_be_a_word: bool) -> bool:
    """Whether a value without quotes is a variable or a call. `NAME=word` is a shell's way to give a word."""
    expression = _EXPRESSION.fullmatch(value)
    if not expression:
        return False
    if (
        has_letters_and_digits(value)
        and _is_generated(value, 8)
        and not re.match(r"[a-z_]{3,}+[.(\[]", value)
    ):
        return False
    if expression["call"] or "." in value or "::" in value or "->" in value:
        return True
    if has_letters_and_digits(value) and not _SPEAKS_OF_SECRETS.search(value):
        return "_" in value
    return not may_be_a_word and not (len(value) >= 12 and _is_generated(value, 12))


def _is_literal_secret(kind: _NameKind, value: str) -> bool:
    """Whether a string that is given to such a name is a secret, and no label, message or setting."""
    if len(value) < 4 or is_stand_in(value):
        return False
    if " " in value:
        is_a_message = _SENTENCE.search(value) or _SPEAKS_OF_SECRETS.search(value)
        is_scrambled = has_letters_and_digits(value) and value.count(" ") <= 2 and is_random(value)
        return kind is _NameKind.PASSWORD and value.isascii() and (is_scrambled or not is_a_message)
    if kind is _NameKind.PERHAPS:
        return _is_generated(value, 20)
    mixed = has_letters_and_digits(value)
    if kind is _NameKind.TOKEN:
        return (mixed and len(value) >= 32) or (len(value) >= 12 and is_random(value))
    if mixed or _is_generated(value, 12):
        return kind is _NameKind.PASSWORD or len(value) >= 8
    if not value.isascii() or value.istitle() or value.isupper() or _SPEAKS_OF_SECRETS.search(value):
        return False
    return kind is _NameKind.PASSWORD or (len(value) >= 12 and value.isalpha())


def _is_mentioned_secret(kind: _NameKind, value: str) -> bool:
    """Whether a word that could as well be prose or code is a secret."""
    if " " in value or is_stand_in(value) or _is_code(value, may_be_a_word=False):
        return False
    if kind is _NameKind.PASSWORD and has_letters_and_digits(value) and len(value) >= 6:
        return value.isascii() and (is_random(value) or not _PATH_OR_MEASURE.search(value))
    if kind is _NameKind.PERHAPS:
        return _is_generated(value, 20)
    is_long = len(value) >= 32 and value.isalnum()
    return _is_generated(value, 12) or (has_letters_and_digits(value) and (is_long or _is_uuid(value)))


def _is_generated(value: str, shortest: int) -> bool:
    """Whether a value looks made by a machine, and is long enough to tell."""
    # Ids, paths and versions look random too, but are in short parts.
    if len(value) < shortest:
        return False
    if len(value) >= 32 and value.isalnum() and has_letters_and_digits(value):
        return is_random(value) or len(re.findall(r"\d+", value)) >= 4
    return is_random(value) and (len(value) < 20 or bool(_GENERATED_RUN.search(value)))


def _is_uuid(value: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", value, re.IGNORECASE))
