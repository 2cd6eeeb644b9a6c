"""The app on a terminal, from the key or the command to the bytes drawn, against an empty Textual app."""

from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import inputs
from benchmarks.bench import LAPSE, Bench, in_turns, show
from benchmarks.terminal import Terminal, empty_app_seconds, on_terminal

_EMPTY = "an empty app's start"
_A_BAR, _JUDGED = "┤", "weakened to"
_RIGHT = "l"
_ROUNDS = 15  # A start is short, so the machine's noise is a large share of it.


def run(bench: Bench) -> None:
    sizes = (1, 100, 1000)
    paints = [partial(_first_paint, bench, bench.transcript(size)) for size in sizes]
    empty, *painted = in_turns(partial(empty_app_seconds, bench), *paints, rounds=_ROUNDS)
    for size, seconds in zip(sizes, painted, strict=True):
        show(f"first bars of {size} MB", seconds, empty, _EMPTY)

    inputs.write_session(path := bench.folder / "turns.jsonl", turns=10_000)
    with _opened(bench, path) as terminal:
        terminal.until(_JUDGED)
        terminal.press("1").until("Turn 150")
        moves = [terminal.press(_RIGHT).until(f"Turn {turn} ") for turn in range(151, 191)]
    show("a move among 10,000 turns", median(moves), empty, _EMPTY)

    inputs.write_session(path := bench.folder / "line.jsonl", turns=8, longest=20_000_000)
    with _opened(bench, path) as terminal:
        terminal.until("No rule was lost")
        moves = [terminal.press(_RIGHT).until(f"Turn {turn} ") for turn in range(2, 8)]
    show("the slowest move across a 20 MB line", max(moves), empty, _EMPTY)


def _opened(bench: Bench, path: Path) -> AbstractContextManager[Terminal]:
    return on_terminal(bench.environment(), *LAPSE, path, "--ledger", bench.ledger, "--judge", "text")


def _first_paint(bench: Bench, path: Path) -> float:
    with _opened(bench, path) as terminal:
        return terminal.until(_A_BAR)
