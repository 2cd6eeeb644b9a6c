"""Lays a comparison out in columns of text, for the terminal and the app alike."""

from collections.abc import Iterator
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size

from lapse.printable import one_line, printable
from lapse.replay.compare import Arm, Comparison
from lapse.units import short_count

_NARROWEST_PATCH = 36
_MOST_PATCH_LINES = 40
_GUTTER = "│"


def rate_table(comparison: Comparison) -> list[str]:
    """A heading, then one row for each arm."""
    heading = "Violated"
    if not comparison.deterministic:
        heading += " (95% interval)"
    rows = [("History", "Tokens", heading)]
    rows += [
        (one_line(arm.slice.label, 40), f"~{short_count(arm.slice.tokens)}", comparison.rate_phrase(arm))
        for arm in comparison.arms
    ]
    width = max(cell_len(row[0]) for row in rows)
    return [f"{set_cell_size(name, width)}  {tokens:>6}  {rate}" for name, tokens, rate in rows]


def patch_columns(comparison: Comparison, width: int) -> Iterator[list[str]]:
    """Rows of cells, with as many patches side by side as the width allows."""
    arms = comparison.arms
    abreast = max(1, min(len(arms), width // _NARROWEST_PATCH))
    room = max(8, (width + 1) // abreast - 1)
    for start in range(0, len(arms), abreast):
        yield []
        for texts in zip_longest(*map(_patch_lines, arms[start : start + abreast]), fillvalue=""):
            cells = [_fitted(text, room) for text in texts]
            yield [part for cell in cells[:-1] for part in (cell, _GUTTER)] + [cells[-1].rstrip()]


def _patch_lines(arm: Arm) -> list[str]:
    """Returns the column of one history: a heading, and the start of a typical run's patch."""
    run = arm.example
    if not run:
        return [f"{arm.slice.label}: not run", "(no patch)"]
    lines = [line for line in run.patch.split("\n") if line and not line.startswith(("diff ", "--- "))]
    more = len(lines) - _MOST_PATCH_LINES
    if more > 0:
        lines[_MOST_PATCH_LINES:] = [f"… {more} more lines"]
    return [f"{arm.slice.label}: {run.outcome}", *(lines or ["(no patch)", run.reason])]


def _fitted(text: str, room: int) -> str:
    """Returns the text, padded or cut to exactly this many cells."""
    shown = printable(text[: room * 2]).expandtabs(4).replace("\n", " ")
    if cell_len(shown) <= room:
        return set_cell_size(shown, room)
    return set_cell_size(shown, room - 1) + "…"
