"""Reads YAML into nodes from the parser's events, so that no value is guessed at and no alias is expanded."""

import re
from collections.abc import Iterator

import yaml

from lapse.errors import LapseError
from lapse.rules.ledger.nodes import LedgerNode, add_field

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


def parse_yaml(text: str, first_line: int = 1) -> LedgerNode:
    """Returns the root of a YAML text. An error names its line, and says how to mend it."""
    try:
        return _Composer(without_json_tabs(text), first_line).document()
    except yaml.MarkedYAMLError as error:
        said = f"{error.context or ''} {error.problem}"
        mark = error.problem_mark
        if "end of stream" in said:
            mark = error.context_mark  # Where the quote or bracket opened says more than the file's end.
        hint = next((hint for sign, hint in _HINTS.items() if sign in said), _GENERAL_HINT)
        line = first_line
        if mark:
            line += mark.line
        raise LapseError(f"not valid YAML ({error.problem}); {hint}", line=line) from None
    except yaml.reader.ReaderError as error:
        line = first_line + text.count("\n", 0, error.position)
        raise LapseError("holds a control character; a ledger is plain text", line=line) from None
    except (ValueError, OverflowError):
        raise LapseError(
            f"holds an escape that is no character; {_HINTS['escape']}", line=first_line
        ) from None


def without_json_tabs(text: str) -> str:
    """Returns the text with spaces for tabs, if it is JSON."""
    # JSON is often indented with tabs, which YAML forbids; no JSON string can hold one.
    if text.lstrip().startswith("{"):
        return text.replace("\t", " ")
    return text


class _Composer:
    """Builds nodes from the parser's events, within limits on their depth and number."""

    def __init__(self, source: str, first_line: int) -> None:
        self._source, self._first_line = source, first_line
        self._events: Iterator[yaml.Event] = yaml.parse(source, yaml.BaseLoader)
        self._anchors: dict[str, tuple[LedgerNode, int]] = {}
        self._values = 0
        """How many there would be with every alias expanded."""

    def document(self) -> LedgerNode:
        root = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                node = self._node(event, depth=0)
                if root and node.value:
                    raise node.error("a second YAML document starts here; remove the --- above it")
                root = root or node
        return root or LedgerNode("", self._first_line)

    def _node(self, event: yaml.NodeEvent, depth: int) -> LedgerNode:
        line = self._first_line
        if event.start_mark:
            line += event.start_mark.line
        if depth > _DEEPEST:
            raise LapseError("is nested too deeply; a ledger is a list of rules under `rules:`", line=line)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor or "", line)
        tag = getattr(event, "tag", None)
        if tag:
            raise LapseError(
                f"'{tag}' reads as a YAML tag; a value that starts with ! needs quotes", line=line
            )
        before = self._values
        self._values += 1
        if isinstance(event, yaml.ScalarEvent):
            self._refuse_if_cut_short(event, line)
            node = LedgerNode(_scalar(event, line), line)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = LedgerNode(list(self._children(depth)), line)
        else:
            node = LedgerNode(self._mapping(depth), line)
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - before
        return node

    def _refuse_if_cut_short(self, event: yaml.ScalarEvent, line: int) -> None:
        """Raises if a `#` took the end of an unquoted value."""
        # In `close issue #12` and `post to #general`, YAML sees a comment where none was meant.
        if event.style or not event.end_mark:
            return
        lost = _TIGHT_COMMENT.match(self._source, event.end_mark.index)
        if lost and (" " in event.value or lost[1][1].isdigit()):
            hint = "put the value in quotes, or a space after the # of a real comment"
            raise LapseError(f"'{lost[1]}' starts a comment, which cuts the value short; {hint}", line=line)

    def _alias(self, anchor: str, line: int) -> LedgerNode:
        if anchor not in self._anchors:
            raise LapseError(f"*{anchor} reads as an alias with no anchor; {_STAR_HINT}", line=line)
        node, size = self._anchors[anchor]
        self._values += size
        if self._values > _MOST_VALUES:
            raise LapseError(
                f"aliases expand to over {_MOST_VALUES:,} values; write the rules out", line=line
            )
        return node

    def _children(self, depth: int) -> Iterator[LedgerNode]:
        while isinstance(event := next(self._events), yaml.NodeEvent):
            yield self._node(event, depth + 1)

    def _mapping(self, depth: int) -> dict[str, LedgerNode]:
        fields: dict[str, LedgerNode] = {}
        children = self._children(depth)
        # One iterator twice gives its items in pairs.
        for key, value in zip(children, children, strict=True):
            add_field(fields, key.text("a key"), value, key.line)
        if _MERGE_KEY not in fields:
            return fields
        for merged in fields.pop(_MERGE_KEY).items():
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
