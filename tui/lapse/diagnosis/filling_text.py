"""What filled the window, as titled tables that the app and the CLI both show."""

from collections.abc import Iterator
from typing import NamedTuple

from lapse.diagnosis.causes import tokens_after
from lapse.diagnosis.growth import Filling, Outlook, Share
from lapse.diagnosis.result import Diagnosis
from lapse.printable import one_line
from lapse.transcript.captions import SOURCE_NAMES, entry_gist, entry_label, tool_title
from lapse.transcript.entry import Entry
from lapse.transcript.model import Thread
from lapse.units import counted, short_count

_MOST_ROWS = 8
_BAR_WIDTH = 10
LABEL_COLUMN = _BAR_WIDTH + 7
"""Where a row's words start, after its number and its bar."""


class TableRow(NamedTuple):
    text: str
    entry: Entry | None = None


def rule_distances(diagnosis: Diagnosis, thread: Thread, turn: int) -> dict[str, int | None]:
    """Returns the tokens since each rule's last statement, or None where the context does not state it."""
    statements = {r.rule.id: r.timelines[thread.id].at(turn).statement for r in diagnosis.rules}
    return {rule: tokens_after(s, thread.turn(turn)) if s else None for rule, s in statements.items()}


def outlook_sentence(outlook: Outlook) -> str:
    sentence = f"The context grows by about {short_count(outlook.growth)} tokens a turn"
    if outlook.turns_left is None:
        return f"{sentence}."
    left = counted(outlook.turns_left, "turn")
    return f"{sentence}: about {left} until compaction at {short_count(outlook.limit)}."


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def tables(filling: Filling, distances: dict[str, int | None]) -> Iterator[tuple[str, list[TableRow]]]:
    total = sum(filling.sources) or 1

    def row(tokens: int, text: str, entry: Entry | None = None) -> TableRow:
        bar = "█" * round(_BAR_WIDTH * min(1, tokens / total))
        return TableRow(f"{short_count(tokens):>5} {bar:<{_BAR_WIDTH}} {one_line(text, 100)}", entry)

    def distance_row(rule: str, tokens: int | None) -> TableRow:
        if tokens is None:
            return TableRow(f"{'':<{LABEL_COLUMN}}{rule}: not stated in this context")
        return row(tokens, rule)

    def rows(shares: list[Share], noun: str) -> list[TableRow]:
        return [
            row(share.tokens, f"{tool_title(share.name)}, {counted(share.times, noun)}")
            for share in shares[:_MOST_ROWS]
        ]

    sources = sorted(zip(filling.sources, SOURCE_NAMES, strict=True), reverse=True)
    found = {
        "By source, estimated": [
            row(tokens, f"{name}, {_percent(tokens / total)}") for tokens, name in sources if tokens
        ],
        "By tool": rows(filling.tools, "call"),
        "By file": rows(filling.files, "call"),
        "Largest entries": [
            row(
                entry.tokens, f"line {entry.line}, {entry_label(entry)}: {entry_gist(entry, width=60)}", entry
            )
            for entry in filling.largest[:_MOST_ROWS]
        ],
        "Read again unchanged": rows(filling.rereads, "more time"),
        "Since each rule was last stated": [distance_row(*pair) for pair in distances.items()],
    }
    return ((title, table) for title, table in found.items() if table)
