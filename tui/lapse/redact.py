"""Replaces keys, passwords, email addresses and the names in home paths with stable placeholders.

Every pattern starts at a literal and gives nothing back that it could try again, so the work is linear.
"""

import re
import threading
from collections import Counter
from copy import copy
from functools import partial
from typing import Any

_MARK = "REDACTED"
_KEY, _TOKEN, _PASSWORD, _EMAIL, _HOME = "private key", "token", "password", "email address", "home folder"


def _word(start: str) -> str:
    r"""A literal that begins a word, even after an escaped `\n`. It comes first, which is fast to find."""
    return rf"{start}(?:(?<![A-Za-z0-9]{start})|(?<=\\[nrt]{start}))"


# Tokens that announce themselves: how each starts, and what follows.
_ISSUED = (
    ("sk", r"(?:-|_live_|_test_)[\w-]{20,}+"),
    ("rk_", r"(?:live|test)_\w{20,}+"),
    ("whsec_", r"\w{24,}+"),
    ("gh", r"[pousr]_\w{30,}+"),
    ("github_pat_", r"\w{30,}+"),
    ("gl", r"(?:pat|rt|dt|ptt)-[\w-]{20,}+"),
    ("AKIA", r"[A-Z0-9]{16}\b"),
    ("ASIA", r"[A-Z0-9]{16}\b"),
    ("AIza", r"[\w-]{35}"),
    ("GOCSPX-", r"[\w-]{20,}+"),
    ("ya29", r"\.[\w.-]{30,}+"),
    ("xox", r"[abeprs]-[\w-]{16,}+"),
    ("xapp-", r"[\w-]{20,}+"),
    ("xai-", r"[A-Za-z0-9]{40,}+"),
    ("gsk_", r"[A-Za-z0-9]{40,}+"),
    ("hf_", r"[A-Za-z0-9]{30,}+"),
    ("npm_", r"[A-Za-z0-9]{36,}+"),
    ("pypi-", r"AgE[\w-]{40,}+"),
    ("dop_v1_", r"[a-f0-9]{64}"),
    ("shpat_", r"[a-f0-9]{32}"),
    ("SG", r"\.[\w-]{22}\.[\w-]{43}"),
    ("AGE-SECRET-KEY-", r"[A-Z0-9]{50,}+"),
    ("eyJ", r"(?<!-eyJ)(?<!_eyJ)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+"),
)
_ISSUED_TOKENS = [re.compile(_word(start) + rest, re.ASCII) for start, rest in _ISSUED]
_IN_A_KNOWN_PLACE = [
    (_TOKEN, re.compile(r"""_KEY=\\?["']?(?P<secret>(?=[A-Za-z]{0,40}\d)[A-Za-z0-9][\w+/-]{19,}+=*+)""")),
    (_TOKEN, re.compile(r"--(?:token|api-key|password) (?P<secret>(?=[A-Za-z_-]{0,40}\d)\w[\w.+/-]{7,}+)")),
    (
        _PASSWORD,
        re.compile(r"""curl [^\n]{0,200}?(?:-u|--user) ["']?[\w.@-]{1,64}+:(?P<secret>\w[^\s"'\\]*+)"""),
    ),
    (_TOKEN, re.compile(r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,}+)")),
    (_TOKEN, re.compile(r"earer (?P<secret>(?=[\w.~+/-]{0,40}\d)[\w.~+/-]{16,}+=*+)")),
    (_TOKEN, re.compile(r"""uthorization[\\"': =]{1,8}+(?:Basic|[Tt]oken) (?P<secret>[\w+/-]{12,}+=*+)""")),
    (
        _PASSWORD,
        re.compile(r"""://[^\s/:"'\\]{0,128}+:(?P<secret>(?![$%{<*])[^\s/"'\\]{1,256})@(?=[\w\[])"""),
    ),
]

_PEM = re.compile(r"(-----BEGIN [A-Z ]{0,24}PRIVATE KEY[A-Z ]{0,8}-----)((?:[^-]|-(?!----)){0,16000}+)")
_PEM_LINE = re.compile(r"(?<!\\)[A-Za-z0-9/][A-Za-z0-9+/]{39,}+=*+")
_PEM_LAST_LINE = re.compile(r"""(?<![\\_\d])[A-Za-z0-9/][A-Za-z0-9+/]{1,38}+=*+(?=\\+[rn]|[\r\n"']| ?$)""")

_SECRET_NAME = (
    r"(?=[psta_e])(?P<name>pass(?:word|wd|phrase)|_pass|_pwd|secret(?:_key_base)?|token"
    r"|(?:api|access|account|secret|private|signing|encryption)[_-]?key)"
)
_NAMES_A_SECRET = re.compile(rf"{_SECRET_NAME}$", re.IGNORECASE)
_ASSIGNMENT = re.compile(
    rf"""{_SECRET_NAME}(?:\\*+["']\]?|: str)?(?P<sign> {{0,8}}+(?::=|=>|[:=]) {{0,8}}+)"""
    r"""(?P<quote>\\*+["'])?(?P<secret>(?(quote)[^"'\\\n]{4,4096}+(?=\\*+["'])"""
    r"""|[^\s"'`\\,;&(){}<>\[\]]{4,4096}+(?![(\[<])))""",
    re.IGNORECASE,
)
# Stands for a secret without being one: a variable, a template, a path, an address or a mask.
_STAND_IN = re.compile(r"[$%{<*/~=]|\.\.?/|\w+://|(?:x+|\.+|none|null|true|false|string)$|your[ _-]", re.I)
_CODE = re.compile(r"[A-Za-z_]\w*+(?:[?!]?\.[A-Za-z_]\w*+)++[:!]?|[a-z]*+\d{0,3}(?:_[a-z]*+\d{0,3})++")
_SPEAKS_OF_SECRETS = re.compile(r"(?<![a-z])(?:pass(?:word|wd)|secret|token|key)s?(?![a-z]*+[_-]?\d\d)", re.I)

_DOMAIN = re.compile(r"@(?:[A-Za-z0-9-]{1,63}+\.){1,8}[A-Za-z]{2,24}+(?![\w(-])")
_MAILBOX_REVERSED = re.compile(r"(?:(?![nrt]\\)[\w.+%-]){1,64}(?<=[^\W_])")
_NO_PERSON = re.compile(
    r"^(?:git|no-?reply)@|[@.]example\.(?:com|org|net)$"
    r"|\.(?:invalid|test|example|png|jpe?g|gif|svg|webp|js|ts|py|json|service|weights?|data)$",
    re.IGNORECASE,
)

_USER = r"\w(?:[\w.-]{0,62}\w)?"
_HOME_PATH = re.compile(
    rf"(?:home|Users|users)(?P<slash>\\*+/|\\++)(?P<name>{_USER}(?: [A-Z]\w{{1,32}}+(?=[\\/]))?)"
)
_BEFORE_HOME = re.compile(
    r"(?:^|[^\w.~})\]*/\\-]|://|\\[nrt]|\s-[A-Z]|/var|/usr|/export)\\*/home$"
    r"|(?:^|[^\w.~})\]*/\\-]|://|\\[nrt]|\s-[A-Z]|/[a-z])\\*/Users$|\b[A-Za-z]:[\\/]+[Uu]sers$"
)
_DASHED_HOME = re.compile(r"-(?:home|Users)-(?P<path>[A-Za-z0-9]{1,64}+-[A-Za-z0-9-]{0,64}+)")
_BEFORE_DASHED_HOME = re.compile(r"(?:^|[^\w-]|[/\\]-|\b[A-Z]-|\\n)$")
_NOBODY = re.compile(r"user\d*|Shared|Public|Default|linuxbrew")


class Redactor:
    """Gives the same value the same placeholder for as long as it lives. Threads may share one.

    Placeholders are numbered, not hashed: a hash would let a reader confirm a guess.
    """

    def __init__(self) -> None:
        self._placeholders: dict[str, str] = {}
        self._users: dict[str, str] = {}
        self._issued: Counter[str] = Counter()
        self._uses: Counter[tuple[str, str, str]] = Counter()
        self._lock = threading.Lock()

    def text(self, text: str) -> str:
        text = _PEM.sub(self._private_key, text)
        for pattern in _ISSUED_TOKENS:
            text = pattern.sub(self._issued_token, text)
        for kind, pattern in _IN_A_KNOWN_PLACE:
            text = pattern.sub(partial(self._secret_in, kind), text)
        text = self._without_emails(_ASSIGNMENT.sub(self._assignment, text))
        return _DASHED_HOME.sub(self._dashed_home, _HOME_PATH.sub(self._home, text))

    def value(self, value: Any) -> Any:
        """A copy of a JSON value with every string redacted. A key such as `password` marks a secret."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {self.value(key): self._member(key, item) for key, item in value.items()}
        return value

    def uncounted(self) -> "Redactor":
        """Shares these placeholders but not the preview. It is for copies of text that is counted already."""
        twin = copy(self)
        twin._uses = Counter()
        return twin

    def preview(self) -> list[str]:
        """A line for each value that was replaced, the most frequent first. None shows a value whole."""
        with self._lock:
            uses = self._uses.most_common()
        return [
            f"{kind} {_glimpse(kind, value)} → {placeholder}, {'once' if times == 1 else f'{times:,} times'}"
            for (kind, value, placeholder), times in uses
        ]

    def _placeholder(self, kind: str, value: str) -> str:
        if _MARK in value:
            return value
        known = self._users if kind == _HOME else self._placeholders
        with self._lock:
            if value not in known:
                self._issued[kind] += 1
                known[value] = _spelled(kind, self._issued[kind])
            self._uses[kind, value, known[value]] += 1
            return known[value]

    def _member(self, key: object, value: Any) -> Any:
        named = _NAMES_A_SECRET.search(key) if isinstance(key, str) and isinstance(value, str) else None
        if named and "\n" not in value and _is_secret(_kind_of(named), value, literal=True):
            return self._placeholder(_kind_of(named), value)
        return self.value(value)

    def _private_key(self, block: re.Match[str]) -> str:
        """Line by line, so that a numbered listing or a patch keeps its shape."""
        header, body = block.groups()
        if not (first := _PEM_LINE.search(body, 0, 400)):
            return block[0]
        placeholder = self._placeholder(_KEY, "".join(_PEM_LINE.findall(body)))
        lines = _PEM_LINE.sub(placeholder, body[first.start() :])
        if block.string.startswith("-----END", block.end()):
            lines = _PEM_LAST_LINE.sub(placeholder, lines)
        return header + body[: first.start()] + lines

    def _issued_token(self, found: re.Match[str]) -> str:
        is_a_name = re.fullmatch(r"sk(?:-[a-z]{1,15}\d?)+", found[0])
        return found[0] if is_a_name else self._placeholder(_TOKEN, found[0])

    def _secret_in(self, kind: str, found: re.Match[str]) -> str:
        return _with_group(found, "secret", self._placeholder(kind, found["secret"]))

    def _assignment(self, found: re.Match[str]) -> str:
        literal = bool(found["quote"]) or (found["sign"] == "=" and found["name"].isupper())
        kind = _kind_of(found)
        return self._secret_in(kind, found) if _is_secret(kind, found["secret"], literal) else found[0]

    def _without_emails(self, text: str) -> str:
        """Works back from each `@`, which is much faster than trying an address at every word."""
        pieces, done = [], 0
        for domain in _DOMAIN.finditer(text):
            at = domain.start()
            if mailbox := _MAILBOX_REVERSED.match(text[max(done, at - 66) : at][::-1]):
                start = at - mailbox.end()
                address = text[start : domain.end()]
                if not (_NO_PERSON.search(address) or _MARK in address):
                    pieces += [text[done:start], self._placeholder(_EMAIL, address)]
                    done = domain.end()
        return "".join([*pieces, text[done:]])

    def _home(self, found: re.Match[str]) -> str:
        name, end = found["name"], found.start("slash")
        is_home = name in self._users or _BEFORE_HOME.search(found.string[max(0, end - 20) : end])
        if not is_home or _NOBODY.fullmatch(name):
            return found[0]
        return _with_group(found, "name", self._placeholder(_HOME, name))

    def _dashed_home(self, found: re.Match[str]) -> str:
        """Agents name their folders after the project's path, with a dash for each slash."""
        path = found["path"]
        with self._lock:
            known = [user for user in self._users if path.startswith(re.sub(r"[\W_]", "-", user) + "-")]
        name = max(known, key=len, default=path.partition("-")[0])
        is_home = known or _BEFORE_DASHED_HOME.search(found.string[max(0, found.start() - 3) : found.start()])
        if not is_home or _NOBODY.fullmatch(name):
            return found[0]
        return _with_group(found, "path", self._placeholder(_HOME, name) + path[len(name) :])


def _kind_of(named: re.Match[str]) -> str:
    return _PASSWORD if named["name"].lower().lstrip("_").startswith("p") else _TOKEN


def _is_secret(kind: str, value: str, literal: bool) -> bool:
    """Whether what is assigned to a secret's name is one. Unless it is `literal`, it may well be code."""
    if len(value) < 4 or _STAND_IN.match(value) or (not literal and _CODE.fullmatch(value)):
        return False
    mixed = bool(re.search(r"\d", value) and re.search("[A-Za-z]", value)) and " " not in value
    if mixed and len(value) >= 16:
        return True
    if _SPEAKS_OF_SECRETS.search(value):
        return False
    if kind == _PASSWORD:
        return (literal and value[0] != " " and not value.istitle()) or (mixed and len(value) >= 6)
    scrambled = literal and len(value) >= 20 and value.isalpha()
    return scrambled or (mixed and len(value) >= 8)


def _with_group(found: re.Match[str], group: str, new: str) -> str:
    return (
        found.string[found.start() : found.start(group)] + new + found.string[found.end(group) : found.end()]
    )


def _spelled(kind: str, number: int) -> str:
    """A placeholder needs no escaping in JSON, a URL, a shell or a glob."""
    if kind == _HOME:
        return f"user{number}"
    if kind == _EMAIL:
        return f"person{number}@redacted.invalid"
    return f"{_MARK}_{kind.upper().replace(' ', '_')}_{number}"


def _glimpse(kind: str, value: str) -> str:
    shown = 0 if kind in (_PASSWORD, _KEY) else min(6, len(value) // 4)
    return f"{value[:shown]}… ({len(value):,} characters)"
