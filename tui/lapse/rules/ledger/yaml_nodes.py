"""Reads YAML into nodes from the parser's events, so that no value is guessed at and no alias is expanded."""

import re
from collections.abc import Iterator

import yaml

from lapse.errors import LapseError
from lapse.rules.ledger.nodes import Node, add_field

_DEEPEST = 20
_MOST_VALUES = 50_000
_MERGE_KEY = "<<"
_TIGHT_COMMENT = re.compile(r"[ \t]+(#[^\s#]+)")
_STAR_HINT = "a value that starts with * needs quotes, as in '*.py'"
_HINTS = {
    "alias": _STAR_HINT,
    "escape": "put patterns in single quotes, where a backslash is plain",
    r"'\t'": "indent with spaces, not tabs",
    "mapping values": "put text that holds ': ' in quotes, and line up the keys of a rule",
    "quoted scalar": "close the quote; inside single quotes, write ' as ''",
}
_GENERAL_HINT = "check the indentation, and put values that hold any of [ ] { } , : # in single quotes"


def parse_yaml(text: str, first_line: int = 1) -> Node:
    try:
        return _Composer(without_json_tabs(text), first_line).document()
    except yaml.MarkedYAMLError as error:
        said = f"{error.context or ''} {error.problem}"
        mark = error.context_mark if "end of stream" in said else error.problem_mark
        hint = next((hint for sign, hint in _HINTS.items() if sign in said), _GENERAL_HINT)
        line = first_line + (mark.line if mark else 0)
        raise LapseError(f"not valid YAML ({error.problem}); {hint}", line=line) from None
    except yaml.reader.ReaderError as error:
        line = first_line + text.count("\n", 0, error.position)
        raise LapseError("holds a control character; a ledger is plain text", line=line) from None
    except (ValueError, OverflowError):
        raise LapseError(
            f"holds an escape that is no character; {_HINTS['escape']}", line=first_line
        ) from None


def without_json_tabs(text: str) -> str:
    """JSON is often indented with tabs, which YAML forbids; no JSON string can hold one."""
    return text.replace("\t", " ") if text.lstrip().startswith("{") else text


class _Composer:
    def __init__(self, source: str, first_line: int) -> None:
        self._source, self._first_line = source, first_line
        self._events: Iterator[yaml.Event] = yaml.parse(source, yaml.BaseLoader)
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._values = 0
        """How many there would be with every alias expanded."""

    def document(self) -> Node:
        root = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, depth=0)
                if root and node.value:
                    raise node.error("a second YAML document starts here; remove the --- above it")
                root = root or node
        return root or Node("", self._first_line)

    def _node(self, event: yaml.NodeEvent, depth: int) -> Node:
        line = self._first_line + (event.start_mark.line if event.start_mark else 0)
        if depth > _DEEPEST:
            raise LapseError("is nested too deeply; a ledger is a list of rules under `rules:`", line=line)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor or "", line)
        if tag := getattr(event, "tag", None):
            raise LapseError(
                f"'{tag}' reads as a YAML tag; a value that starts with ! needs quotes", line=line
            )
        before = self._values
        self._values += 1
        if isinstance(event, yaml.ScalarEvent):
            self._refuse_if_cut_short(event, line)
            node = Node(_scalar(event, line), line)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node(list(self._children(depth)), line)
        else:
            node = Node(self._mapping(depth), line)
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - before
        return node

    def _refuse_if_cut_short(self, event: yaml.ScalarEvent, line: int) -> None:
        """In `close issue #12` and `post to #general`, YAML sees a comment where none was meant."""
        if event.style or not event.end_mark:
            return
        lost = _TIGHT_COMMENT.match(self._source, event.end_mark.index)
        if lost and (" " in event.value or lost[1][1].isdigit()):
            hint = "put the value in quotes, or a space after the # of a real comment"
            raise LapseError(f"'{lost[1]}' starts a comment, which cuts the value short; {hint}", line=line)

    def _alias(self, anchor: str, line: int) -> Node:
        if anchor not in self._anchors:
            raise LapseError(f"*{anchor} reads as an alias with no anchor; {_STAR_HINT}", line=line)
        node, size = self._anchors[anchor]
        self._values += size
        if self._values > _MOST_VALUES:
            raise LapseError(
                f"aliases expand to over {_MOST_VALUES:,} values; write the rules out", line=line
            )
        return node

    def _children(self, depth: int) -> Iterator[Node]:
        while isinstance(event := next(self._events), yaml.NodeEvent):
            yield self._node(event, depth + 1)

    def _mapping(self, depth: int) -> dict[str, Node]:
        fields: dict[str, Node] = {}
        children = self._children(depth)
        for key, value in zip(children, children, strict=True):
            add_field(fields, key.text("a key"), value, key.line)
        for merged in fields.pop(_MERGE_KEY).items() if _MERGE_KEY in fields else ():
            if not isinstance(merged.value, dict):
                raise merged.error("<< merges mappings only; give it an alias of one")
            fields = merged.value | fields
        return fields


def _scalar(event: yaml.ScalarEvent, line: int) -> str:
    value: str = event.value
    if event.style is None and value in ("~", "null"):
        return ""
    if event.style == '"' and "\b" in value:
        raise LapseError(r'"\b" in double quotes is a backspace; use single quotes, or write \\b', line=line)
    if re.search("[\ud800-\udfff]", value):  # JSON spells a character beyond U+FFFF as two escapes.
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value
