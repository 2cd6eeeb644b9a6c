"""Checks what a ledger says, and makes rules of it. YAML and markers both end up here."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime

from lapse.errors import LapseError
from lapse.rules.ledger.nodes import Node
from lapse.rules.patterns import Pattern, compile_glob
from lapse.rules.rule import APPROVED, CHAT, Forbid, Require, Rule
from lapse.units import parse_time

VERSION = 1
RULE_KEYS = Rule.__struct_fields__
FORBID_KEYS = Forbid.__struct_fields__
REQUIRE_KEYS = Require.__struct_fields__
_SMART_QUOTES = "“”‘’"
_LISTS_OF_NAMES = ("scope", "topics", "paths", "reads", "tools")
_BETWEEN_COMMAS = re.compile(r"(?:\{[^{}]*+\}|[^,])++")
_WORDS_IN_AN_ID = 6


def rule_nodes(document: Node) -> list[Node]:
    """The rules of a YAML ledger: those under `rules:`, or a bare list."""
    if isinstance(document.value, list):
        return document.value
    # The version comes first, since a newer ledger may well have keys that are unknown here.
    if isinstance(document.value, dict) and (version := document.value.get("version")):
        _check_version(version)
    rules = document.fields("a ledger", ("version", "rules")).get("rules")
    if rules and rules.value and not isinstance(rules.value, list):
        raise rules.error("rules must be a list; start each rule with '- '")
    return rules.items() if rules else []


def build_rules(nodes: Iterable[Node], default_source: str = CHAT) -> tuple[Rule, ...]:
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


def _check_version(node: Node) -> None:
    version = node.text("version")
    if not re.fullmatch(r"[1-9][0-9]{0,8}", version):
        raise node.error(f"'{version}' is not a ledger version; write version: {VERSION}")
    if int(version) > VERSION:
        raise node.error(
            f"this ledger is version {version}, and Lapse reads version {VERSION}; upgrade Lapse"
        )


def _rule(node: Node, default_source: str) -> Rule:
    fields = {"text": node} if isinstance(node.value, str) else node.fields("a rule", RULE_KEYS)

    def text_of(key: str) -> str:
        return _unquoted(fields[key].text(key).strip()) if key in fields else ""

    if not (text := text_of("text")):
        raise node.error("this rule has no text; add `text:` with the words that the agent was told")
    forbid = fields["forbid"].fields("forbid", FORBID_KEYS) if "forbid" in fields else {}
    since, until = _time(fields, "since"), _time(fields, "until")
    if since and until and until <= since:
        raise fields["until"].error("until is not later than since, so the rule would never hold; swap them")
    if (unless := text_of("unless").lower()) not in ("", APPROVED):
        raise fields["unless"].error(f"'{unless}' is not an exception that Lapse knows; write {APPROVED}")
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
    )


def _require(node: Node) -> Require | None:
    if not (fields := node.fields("require", REQUIRE_KEYS)):
        return None
    for key in REQUIRE_KEYS:
        if key not in fields or not fields[key].text(key):
            raise node.error(f"require has no {key}; write it like {{command: pytest, before: 'git commit'}}")
    return Require(*(_texts(fields, key, Pattern)[0] for key in REQUIRE_KEYS))


def _time(fields: dict[str, Node], key: str) -> datetime | None:
    if key not in fields or not (text := _unquoted(fields[key].text(key).strip())):
        return None
    try:
        return parse_time(text)
    except LapseError:
        raise fields[key].error(f"'{text}' is not a time; write {key}: 2026-03-02T14:00:00Z") from None


def _texts(fields: dict[str, Node], key: str, check: Callable[[str], object] = str) -> tuple[str, ...]:
    texts = []
    for item in _items(fields[key], key) if key in fields else ():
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


def _items(node: Node, key: str) -> list[Node]:
    """`paths: a, b` is a list without its brackets. In a pattern, a comma is part of the pattern."""
    if key in _LISTS_OF_NAMES and isinstance(node.value, str) and "," in node.value:
        return [Node(name.strip(), node.line) for name in _BETWEEN_COMMAS.findall(node.value)]
    return node.items()


def _unquoted(text: str) -> str:
    """Without the smart quotes that an editor made of straight ones."""
    return text[1:-1] if re.fullmatch("“[^“”]+”|‘[^‘]+’", text) else text


def _id_from(text: str) -> str:
    words = re.findall(r"[^\W_]+", re.sub("['’]", "", text.lower()))
    return "-".join(words[:_WORDS_IN_AN_ID]) or text
