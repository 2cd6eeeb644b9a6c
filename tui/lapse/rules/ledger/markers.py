"""Reads the rules in a Markdown file: each a `<!-- decision: id -->` marker, then `Key: value` lines."""

import re
from collections.abc import Iterator

from lapse.errors import LapseError
from lapse.rules.ledger.nodes import LedgerNode, add_field, closest
from lapse.rules.ledger.schema import FORBID_KEYS, REQUIRE_KEYS, RULE_KEYS

_MARKER = re.compile(r" {0,3}<!--\s*decision\s*:(.*?)-->\s*", re.IGNORECASE)
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})(.*)")
FIELD = re.compile(r"(?:[-*+] +)?[*_]{0,2}([A-Za-z][A-Za-z _-]{0,24}?)[*_]{0,2}:(?:\*\*|__)?(?:\s+(.*))?")
NESTING = ("forbid", "require")
_SPAN_OR_ITEM = re.compile(r"`([^`]+)`|((?:[^,`{\s]|\{[^}]*\}?)(?:[^,`{]|\{[^}]*\}?)*)")
_YAML = re.compile(r"\s*(?:\{|\w+:\s)")
_FORBID_KEYS = tuple(f"forbid_{key}" for key in FORBID_KEYS)
_KEYS = ("rule", *(key for key in RULE_KEYS if key != "id"), *_FORBID_KEYS)

_Line = tuple[int, str]


def marker_nodes(text: str) -> list[LedgerNode]:
    """Returns a node for each rule in the text, shaped as in a YAML ledger."""
    blocks: list[tuple[LedgerNode, list[_Line]]] = []
    for number, line in _outside_fences(text):
        marker = _MARKER.fullmatch(line)
        if marker:
            blocks.append((LedgerNode(marker[1].strip(), number), []))
        elif blocks:
            blocks[-1][1].append((number, line))
    return [_rule(marker, lines) for marker, lines in blocks]


def key_of(label: str) -> str:
    return re.sub("[ -]", "_", label.strip().lower())


def _outside_fences(text: str) -> Iterator[_Line]:
    """Yields the numbered lines outside code fences, where a marker would only be an example."""
    opening = ""
    for number, line in enumerate(text.replace("\r\n", "\n").split("\n"), 1):
        fence = _FENCE.match(line)
        if not opening:
            if fence:
                opening = fence[1]
            yield number, line
        elif fence and fence[1].startswith(opening) and not fence[2].strip():
            opening = ""


def _rule(marker: LedgerNode, lines: list[_Line]) -> LedgerNode:
    rule_id = marker.text("id")
    if not rule_id:
        raise marker.error("this marker has no id; write <!-- decision: some-id -->")
    fields: dict[str, LedgerNode] = {}
    for key, (number, value) in _fields(lines):
        if key == "rule":
            key = "text"
        add_field(fields, key, _value(key, value, number), number)
    forbid = {}
    if "forbid" in fields:
        forbid = fields.pop("forbid").fields("Forbid", FORBID_KEYS)
    for key in _FORBID_KEYS:
        node = fields.pop(key, None)
        if node:
            add_field(forbid, key.removeprefix("forbid_"), node, node.line)
    in_words = LedgerNode(re.sub("[-_]+", " ", rule_id), marker.line)
    return LedgerNode(
        {"id": marker, "text": in_words, "forbid": LedgerNode(forbid, marker.line)} | fields, marker.line
    )


def _fields(lines: list[_Line]) -> Iterator[tuple[str, _Line]]:
    """The keys of the paragraph below a marker. A value runs on over the lines that have no key."""
    found: list[tuple[str, int, list[str]]] = []
    for number, line in lines:
        if not line.strip() or line.startswith(("#", "<!--")) or _FENCE.match(line):
            if found:
                break
        elif found and found[-1][0] in NESTING and line[0].isspace():
            found[-1][2].append(line)
        elif field := FIELD.fullmatch(line.strip()):
            found.append((key_of(field[1]), number, [field[2] or ""]))
        elif found:
            found[-1][2].append(line)
        else:
            break
    for key, number, parts in found:
        if key in _KEYS:
            yield key, (number, "\n".join(parts))
            continue
        meant = closest(key, _KEYS, likeness=0.75)
        if meant:  # Others, such as Date, are the document's own.
            hint = meant.replace("_", " ").capitalize()
            raise LapseError(f"unknown key '{key}' under a marker; did you mean '{hint}'?", line=number)


def _value(key: str, text: str, line: int) -> LedgerNode:
    if key == "forbid":
        return _forbid(text, line)
    if key == "require":
        return _require(text, line)
    if key in ("since", "until", "unless", "guard"):
        return LedgerNode(text.strip().strip("`"), line)
    if key in ("scope", "topics", *_FORBID_KEYS):
        return _list(text, line)
    return LedgerNode(" ".join(text.split()), line)


def _forbid(text: str, line: int) -> LedgerNode:
    """Reads a `Forbid` value: YAML as in a ledger file, or else just patterns of code."""
    if _YAML.match(text):
        return _yaml(text, line)
    return LedgerNode({"code": _list(text, line)}, line)


def _require(text: str, line: int) -> LedgerNode:
    """Reads a `Require` value: YAML as in a ledger file, or else `COMMAND before COMMAND`."""
    if _YAML.match(text):
        return _yaml(text, line)
    command, _, before = " ".join(text.split()).partition(" before ")
    if not before:
        raise LapseError("Require names two commands; write it like `pytest` before `git commit`", line=line)
    sides = zip(REQUIRE_KEYS, (command, before), strict=True)
    return LedgerNode({key: LedgerNode(_unquoted(side.strip("`")), line) for key, side in sides}, line)


def _yaml(text: str, line: int) -> LedgerNode:
    from lapse.rules.ledger.yaml_nodes import parse_yaml  # PyYAML is slow to import.

    return parse_yaml(text, line)


def _list(text: str, line: int) -> LedgerNode:
    """Items between commas or on lines of their own. Backticks keep one whole."""
    if re.fullmatch(r"\[.*\]", text.strip()) and text.count("[") == 1:
        text = text.strip()[1:-1]
    rows = (re.sub(r"^\s*[-*+] +", "", row) for row in text.split("\n"))
    items = [span or _unquoted(item.strip()) for row in rows for span, item in _SPAN_OR_ITEM.findall(row)]
    return LedgerNode([LedgerNode(item, line) for item in items if item not in (".", "and", "or")], line)


def _unquoted(item: str) -> str:
    if len(item) > 2 and item[0] == item[-1] and item[0] in "'\"":
        return item[1:-1]
    return item
