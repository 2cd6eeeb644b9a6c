"""Draws one bar of the chart, with its sources in proportion to an eighth of a row."""

from functools import lru_cache
from itertools import accumulate

from lapse.app import theme
from lapse.app.theme import Colours
from lapse.transcript.context import Split

Cell = tuple[str, str]
"""A sign and its style."""

_EIGHTHS = " ▁▂▃▄▅▆▇█"


def bar(split: Split, tokens_per_row: float, colours: Colours, *, is_plain: bool) -> list[Cell]:
    """Returns the cells from the foot up. On a plain terminal, each has the texture of its largest source."""
    # Each band is rounded alone, so that it does not flicker as those below it grow.
    heights = [round(8 * tokens / tokens_per_row) for tokens in split]
    largest = split.index(max(split))
    heights[largest] = max(0, heights[largest] + round(8 * sum(split) / tokens_per_row) - sum(heights))
    edges = _edges(tuple(heights))
    # The source of each eighth. Even an empty context has a sliver, so that the turn shows.
    sources = [band for band, top in enumerate(edges) for _ in range(top - (0, *edges)[band])] or [0]
    cells = []
    for start in range(0, len(sources), 8):
        eighths = sources[start : start + 8]
        lower, upper = colours.bands[eighths[0]], colours.bands[eighths[-1]]
        if len(eighths) == 8 and is_plain:
            band = max(eighths, key=eighths.count)
            cells.append((theme.BAND_SIGNS[band], colours.bands[band]))
        elif lower == upper:
            cells.append((_EIGHTHS[len(eighths)], lower))
        else:
            cells.append((_EIGHTHS[eighths.count(eighths[0])], f"{lower} on {upper}"))
    return cells


@lru_cache(maxsize=1024)
def _edges(heights: tuple[int, ...]) -> tuple[int, ...]:
    """Returns the bands' upper edges, in eighths, moved so that no cell has two edges inside it.

    A cell has only two colours. Of the ways to get there, this takes the one whose heights are least wrong,
    each for its size, so a thin band keeps its height and a thick one gives way.
    """
    true = list(accumulate(heights))
    best: dict[int, tuple[float, tuple[int, ...]]] = {0: (0.0, ())}  # By the last edge: its error and edges.
    for band, height in enumerate(heights):
        row_foot, above = true[band] // 8 * 8, next(filter(None, heights[band + 1 :]), 0)
        reached: dict[int, tuple[float, tuple[int, ...]]] = {}
        for foot, (error, edges) in best.items():
            tops = {true[band], foot, foot + height, row_foot, row_foot + 8, row_foot + 8 - above}
            if not above:
                tops = {true[-1]}
            elif not height:
                tops = {foot}
            for top in tops:
                shares_a_cell = foot < top and foot % 8 and top % 8 and foot // 8 == top // 8
                if foot <= top <= true[-1] and not shares_a_cell:
                    way = (error + (top - foot - height) ** 2 / (height or 1), (*edges, top))
                    reached[top] = min(reached.get(top, way), way)
        best = reached
    return best[true[-1]][1]
