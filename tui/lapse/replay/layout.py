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
    rows = [("History", "Tokens", "Violated" if comparison.deterministic else "Violated (95% interval)")]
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
    run = arm.example
    lines = [
        line
        for line in (run.patch if run else "").split("\n")
        if line and not line.startswith(("diff ", "--- "))
    ]
    cut = [f"… {len(lines) - _MOST_PATCH_LINES} more lines"] if len(lines) > _MOST_PATCH_LINES else []
    heading = f"{arm.slice.label}: {run.outcome if run else 'not run'}"
    return [heading, *(lines[:_MOST_PATCH_LINES] or ["(no patch)"]), *cut]


def _fitted(text: str, room: int) -> str:
    shown = printable(text[: room * 2]).expandtabs(4).replace("\n", " ")
    return set_cell_size(shown, room) if cell_len(shown) <= room else set_cell_size(shown, room - 1) + "…"
