"""Checks what a ledger says, and makes rules of it. YAML and markers both end up here."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime

from lapse.errors import LapseError
from lapse.rules.ledger.nodes import LedgerNode
from lapse.rules.patterns import Pattern, compile_glob
from lapse.rules.rule import APPROVED, CHAT, GUARD_MODES, Forbid, Require, Rule
from lapse.units import parse_time

VERSION = 1
RULE_KEYS = Rule.__struct_fields__
FORBID_KEYS = Forbid.__struct_fields__
REQUIRE_KEYS = Require.__struct_fields__
_SMART_QUOTES = "“”‘’"
_LISTS_OF_NAMES = ("scope", "topics", "paths", "reads", "tools")
_BETWEEN_COMMAS = re.compile(r"(?:\{[^{}]*+\}|[^,])++")
_BETWEEN_GLOBS = re.compile(
    r"(?<=[*/]);? +(?=\S)|; +| +(?=\*)|(?<=\.\w\w) +(?=\S*[./])|(?<=\.\w{3}) +(?=\S*[./])"
)
_WORDS_IN_AN_ID = 6


def rule_nodes(document: LedgerNode) -> list[LedgerNode]:
    """The rules of a YAML ledger: those under `rules:`, or a bare list."""
    if isinstance(document.value, list):
        return document.value
    # The version comes first, since a newer ledger may well have keys that are unknown here.
    if isinstance(document.value, dict) and "version" in document.value:
        _check_version(document.value["version"])
    rules = document.fields("a ledger", ("version", "rules")).get("rules")
    if rules and rules.value and not isinstance(rules.value, list):
        raise rules.error("rules must be a list; start each rule with '- '")
    if not rules:
        return []
    return rules.items()


def build_rules(nodes: Iterable[LedgerNode], default_source: str = CHAT) -> tuple[Rule, ...]:
    """Makes a rule of each node, and refuses a repeated id."""
    rules: list[Rule] = []
    lines: dict[str, int] = {}
    for node in nodes:
        rule = _rule(node, default_source)
        if rule.id in lines:
            raise node.error(
                f"the id '{rule.id}' is repeated (first on line {lines[rule.id]}); give each its own"
            )
        lines[rule.id] = node.line
        rules.append(rule)
    return tuple(rules)


def _check_version(node: LedgerNode) -> None:
    version = node.text("version")
    if not re.fullmatch(r"[1-9][0-9]{0,8}", version):
        raise node.error(f"'{version}' is not a ledger version; write version: {VERSION}")
    if int(version) > VERSION:
        raise node.error(
            f"this ledger is version {version}, and Lapse reads version {VERSION}; upgrade Lapse"
        )


def _rule(node: LedgerNode, default_source: str) -> Rule:
    fields = {"text": node} if isinstance(node.value, str) else node.fields("a rule", RULE_KEYS)

    def text_of(key: str) -> str:
        if key not in fields:
            return ""
        return _unquoted(fields[key].text(key).strip())

    text = text_of("text")
    if not text:
        raise node.error("this rule has no text; add `text:` with the rule in words")
    forbid = {}
    if "forbid" in fields:
        forbid = fields["forbid"].fields("forbid", FORBID_KEYS)
    since, until = _time(fields, "since"), _time(fields, "until")
    if since and until and until <= since:
        raise fields["until"].error("until is not later than since, so the rule would never hold; swap them")
    unless = text_of("unless").lower()
    if unless not in ("", APPROVED):
        raise fields["unless"].error(f"'{unless}' is not an exception that Lapse knows; write {APPROVED}")
    guard = text_of("guard").lower()
    if guard not in ("", *GUARD_MODES):
        raise fields["guard"].error(f"'{guard}' is nothing that the guard can do; write deny, ask or log")
    return Rule(
        id=text_of("id") or _id_from(text),
        text=text,
        reason=text_of("reason"),
        scope=_texts(fields, "scope", compile_glob),
        topics=_texts(fields, "topics"),
        source=text_of("source") or default_source,
        forbid=Forbid(
            code=_texts(forbid, "code", Pattern),
            paths=_texts(forbid, "paths", compile_glob),
            tools=_texts(forbid, "tools"),
            commands=_texts(forbid, "commands", Pattern),
            reads=_texts(forbid, "reads", compile_glob),
            replies=_texts(forbid, "replies", Pattern),
        ),
        enforced_by=text_of("enforced_by"),
        require=_require(fields["require"]) if "require" in fields else None,
        unless=unless,
        since=since,
        until=until,
        statement=text_of("statement"),
        guard=guard,
    )


def _require(node: LedgerNode) -> Require | None:
    fields = node.fields("require", REQUIRE_KEYS)
    if not fields:
        return None
    for key in REQUIRE_KEYS:
        if key not in fields or not fields[key].text(key):
            raise node.error(f"require has no {key}; write it like {{command: pytest, before: 'git commit'}}")
    return Require(*(_texts(fields, key, Pattern)[0] for key in REQUIRE_KEYS))


def _time(fields: dict[str, LedgerNode], key: str) -> datetime | None:
    if key not in fields:
        return None
    text = _unquoted(fields[key].text(key).strip())
    if not text:
        return None
    try:
        return parse_time(text)
    except LapseError:
        raise fields[key].error(f"'{text}' is not a time; write {key}: 2026-03-02T14:00:00Z") from None


def _texts(fields: dict[str, LedgerNode], key: str, check: Callable[[str], object] = str) -> tuple[str, ...]:
    """Returns the items of a key. `check` raises for a bad one, and the error then gets its line."""
    if key not in fields:
        return ()
    texts = []
    for item in _items(fields[key], key):
        text = item.text(f"each item of {key}")
        if not text.strip():
            raise item.error(f"{key} has an empty item; remove it, or quote it if it starts with #")
        if text[0] in _SMART_QUOTES and text[-1] in _SMART_QUOTES:
            raise item.error(f"{text} is in smart quotes, which would be matched too; use straight ones (')")
        try:
            check(text)
        except LapseError as error:
            raise item.error(error.cause) from None
        texts.append(text)
    return tuple(texts)


def _items(node: LedgerNode, key: str) -> list[LedgerNode]:
    """Returns the items of a key's value."""
    # `paths: a, b` is a list without its brackets. In a pattern, a comma is part of the pattern.
    if key not in _LISTS_OF_NAMES:
        return node.items()
    items = node.items()
    if isinstance(node.value, str) and "," in node.value:
        items = [LedgerNode(name.strip(), node.line) for name in _BETWEEN_COMMAS.findall(node.value)]
    return [glob for item in items for glob in _spaced_globs(item)]


def _spaced_globs(item: LedgerNode) -> list[LedgerNode]:
    """Parts `a/** b/**`. A folder's name may hold a space, but not after a wildcard or a slash."""
    if not isinstance(item.value, str) or not _BETWEEN_GLOBS.search(item.value):
        return [item]
    return [LedgerNode(glob, item.line) for glob in _BETWEEN_GLOBS.split(item.value) if glob]


def _unquoted(text: str) -> str:
    """Returns the text without the smart quotes that an editor made of straight ones."""
    if re.fullmatch("“[^“”]+”|‘[^‘]+’", text):
        return text[1:-1]
    return text


def _id_from(text: str) -> str:
    words = re.findall(r"[^\W_]+", re.sub("['’]", "", text.lower()))
    return "-".join(words[:_WORDS_IN_AN_ID]) or text
