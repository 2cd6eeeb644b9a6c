"""Edits a YAML or JSON ledger in place, by the positions that the parser reports."""

import re
from collections.abc import Iterator
from typing import Any

import yaml
from msgspec import Struct

from lapse.rules.ledger.editable_file import readable, splice
from lapse.rules.ledger.schema import VERSION
from lapse.rules.ledger.writing import Fields, as_json, as_yaml, changed_keys
from lapse.rules.ledger.yaml_nodes import without_json_tabs

_Route = tuple[str | int, ...]


class _Span(Struct):
    """Where a value stands. It ends at its last character, before any comment or blank line."""

    start: int
    end: int
    scalar: str = ""
    items: "list[_Span] | None" = None
    pairs: "dict[str, tuple[_Span, _Span]] | None" = None
    flow: bool = False


class YamlEditor:
    """Edits the text of a YAML or JSON ledger, which must be known to load."""

    def __init__(self, text: str, json: bool) -> None:
        self.text = text
        self._json = json or bool(re.match(r'\s*[{[][\s{[]*"', text))
        self._spell = as_json if self._json else as_yaml

    def add(self, fields: Fields) -> None:
        """Appends a rule in the style of the others, and starts the ledger or its list if need be."""
        root = self._at(())
        if root.items is None and root.pairs is None:
            self._start_ledger(root)
            root = self._at(())
        if root.pairs is not None and "rules" not in root.pairs:
            self._add_pair(root, "rules", "" if not root.flow else "[]")
            root = self._at(())
        rules = self._at(self._route_to_rules())
        if rules.items and not rules.flow:
            self._add_lines(rules.end, _block_item(fields), self._column(rules.start))
        elif root.pairs and not root.flow and not rules.items:
            key = root.pairs["rules"][0]
            self._add_lines(rules.end, _block_item(fields), self._column(key.start) + 2)
            self._put(self.text.index(":", key.end) + 1, rules.end, "")
        elif rules.items is None:
            self._put(rules.start, rules.end, self._spell([fields]))
        else:
            self._add_to_flow(rules, rules.items, self._spell(fields))

    def change(self, index: int, old: Fields, new: Fields) -> None:
        route = (*self._route_to_rules(), index)
        rule = self._at(route)
        if rule.pairs is None:
            self._put(rule.start, rule.end, self._spell(new))
            return
        if "id" not in rule.pairs and old["text"] != new["text"]:
            old = old | {"id": ""}  # The id came from the text, and must now be stated.
        self._change_mapping(route, old, new)

    def _change_mapping(self, route: _Route, old: Fields, new: Fields) -> None:
        # Removals come last, so that the mapping is never empty.
        for key in changed_keys(old, new):
            mapping = self._at(route)
            name, value = (mapping.pairs or {}).get(key, (None, None))
            if name is None or value is None:
                # A key that is to go but is not here was merged in, and an empty value overrides it.
                self._add_pair(mapping, key, self._spell(new.get(key, "")))
            elif key not in new:
                self._remove_pair(mapping, name, value)
            elif value.pairs and isinstance(new[key], dict):
                self._change_mapping((*route, key), old.get(key, {}), new[key])
            else:
                self._put(self.text.index(":", name.end) + 1, value.end, f" {self._spell(new[key])}")

    def _start_ledger(self, nothing: _Span) -> None:
        self._put(nothing.start, nothing.end, "")
        opening = f'{{\n  "version": {VERSION}\n}}' if self._json else f"version: {VERSION}"
        if self.text and not self.text.endswith("\n"):
            opening = f"\n{opening}"
        self._put(len(self.text), len(self.text), f"{opening}\n")

    def _add_pair(self, mapping: _Span, key: str, value: str) -> None:
        pair = f"{self._spell(key)}: {value}".rstrip()
        pairs = [_Span(name.start, value.end) for name, value in (mapping.pairs or {}).values()]
        if mapping.flow:
            self._add_to_flow(mapping, pairs, pair)
        else:
            self._add_lines(mapping.end, [pair], self._column(pairs[0].start))

    def _remove_pair(self, mapping: _Span, name: _Span, value: _Span) -> None:
        pairs = list((mapping.pairs or {}).values())
        place = pairs.index((name, value))
        if place == 0:
            following = pairs[1][0].start if mapping.flow else self._next_text(value.end)
            self._put(name.start, following, "")
        elif mapping.flow:
            self._put(pairs[place - 1][1].end, value.end, "")
        else:
            self._put(
                self._line_end(name.start - self._column(name.start) - 1), self._line_end(value.end), ""
            )

    def _add_to_flow(self, collection: _Span, members: list[_Span], new: str) -> None:
        """Adds a member inside brackets or braces. It gets a line of its own if the last one has."""
        if not members:
            self._put(collection.end - 1, collection.end - 1, new)
        else:
            last = members[-1]
            indent = self.text[last.start - self._column(last.start) : last.start]
            self._put(last.end, last.end, f", {new}" if indent.strip() else f",\n{indent}{new}")

    def _add_lines(self, after: int, lines: list[str], column: int) -> None:
        end = self._line_end(after)
        self._put(end, end, "".join(f"\n{' ' * column}{line}" for line in lines))

    def _put(self, start: int, end: int, new: str) -> None:
        self.text = splice(self.text, start, end, new)

    def _column(self, position: int) -> int:
        return position - self.text.rfind("\n", 0, position) - 1

    def _line_end(self, position: int) -> int:
        end = f"{self.text}\n".index("\n", position)
        return end - self.text.endswith("\r", 0, end)

    def _next_text(self, position: int) -> int:
        """The first character on a later line."""
        return len(self.text) - len(self.text[self._line_end(position) :].lstrip())

    def _route_to_rules(self) -> _Route:
        if self._at(()).pairs is None:
            return ()
        return ("rules",)

    def _at(self, route: _Route) -> _Span:
        """Returns the span that a route of keys and indexes leads to."""
        # Parses afresh, since every edit moves what follows it.
        source = without_json_tabs(readable(self.text))
        events = yaml.parse(source, yaml.BaseLoader)
        first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        span = _Span(len(source), len(source))
        if first:
            span = _span(first, events, source)
        for step in route:
            if isinstance(step, int):
                span = (span.items or [])[step]
            else:
                _, span = (span.pairs or {})[step]
        return span


def _span(event: Any, events: Iterator[Any], source: str) -> _Span:
    """Returns the span of the value that this event opens, and consumes its events."""
    start, end = event.start_mark.index, event.end_mark.index
    if not isinstance(event, yaml.CollectionStartEvent):
        return _Span(start, start + len(source[start:end].rstrip()), getattr(event, "value", ""))
    children = []
    while isinstance(inner := next(events), yaml.NodeEvent):
        children.append(_span(inner, events, source))
    span = _Span(start, inner.end_mark.index if event.flow_style else children[-1].end)
    span.flow = bool(event.flow_style)
    if isinstance(event, yaml.MappingStartEvent):
        span.pairs = {
            key.scalar: (key, value) for key, value in zip(children[::2], children[1::2], strict=True)
        }
    else:
        span.items = children
        if not span.flow:  # Its items line up with the first dash, not with an anchor before it.
            span.start = source.rindex("-", start, children[0].start)
    return span


def _block_item(fields: Fields) -> list[str]:
    first, *rest = [f"{key}: {as_yaml(value)}" for key, value in fields.items()]
    return [f"- {first}", *(f"  {pair}" for pair in rest)]
