"""Checks what a ledger says, and makes rules of it. YAML and markers both end up here."""

import re
from collections.abc import Callable, Iterable

from lapse.errors import LapseError
from lapse.rules.ledger.nodes import Node
from lapse.rules.patterns import Pattern, compile_glob
from lapse.rules.rule import CHAT, Forbid, Rule

VERSION = 1
RULE_KEYS = Rule.__struct_fields__
FORBID_KEYS = Forbid.__struct_fields__
_SMART_QUOTES = "“”‘’"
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
        ),
        enforced_by=text_of("enforced_by"),
    )


def _texts(fields: dict[str, Node], key: str, check: Callable[[str], object] = str) -> tuple[str, ...]:
    texts = []
    for item in fields[key].items() if key in fields else ():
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


def _unquoted(text: str) -> str:
    """Without the smart quotes that an editor made of straight ones."""
    return text[1:-1] if re.fullmatch("“[^“”]+”|‘[^‘]+’", text) else text


def _id_from(text: str) -> str:
    words = re.findall(r"[^\W_]+", re.sub("['’]", "", text.lower()))
    return "-".join(words[:_WORDS_IN_AN_ID]) or text
