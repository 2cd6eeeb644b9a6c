"""Spells and reads counts and times the same way on every screen and in every report."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby, pairwise

from lapse.errors import LapseError


def parse_count(text: str) -> int:
    """The inverse of `short_count`, which also takes 200,000. Anything else is 0."""
    match = re.fullmatch(r"(\d{1,12}(?:\.\d+)?)([km]?)", re.sub(r"[,_ ]", "", text.lower()))
    return round(float(match[1]) * {"": 1, "k": 1000, "m": 1_000_000}[match[2]]) if match else 0


def short_count(number: int) -> str:
    """950, 9.1k, 156k, 1.2M."""
    size = abs(number)
    if size < 1000:
        return str(number)
    if size < 9950:
        return f"{number / 1000:.1f}k"
    if size < 999_500:
        return f"{number / 1000:.0f}k"
    return f"{number / 1_000_000:.1f}M"


def signed_count(number: int) -> str:
    return ("−" if number < 0 else "+") + short_count(abs(number))


def counted(number: int, noun: str, plural: str = "") -> str:
    """1 turn, 84 turns."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def turn_ranges(turns: Sequence[int], most: int | None = None) -> str:
    """turns 3, 7-9, 12, …"""
    runs = [[turn for _, turn in run] for _, run in groupby(enumerate(turns), lambda at: at[1] - at[0])]
    spelled = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs[:most]]
    return ("turn " if len(turns) == 1 else "turns ") + ", ".join(
        spelled + ["…"] * (len(runs) > len(spelled))
    )


def peaks(values: Sequence[int], columns: int) -> list[int]:
    """The highest value in each column. With more columns than values, each value fills several."""
    starts = [column * len(values) // columns for column in range(columns)]
    return [max(values[start : max(end, start + 1)]) for start, end in pairwise([*starts, len(values)])]


def sparkline(values: Sequence[int], width: int, top: int = 0) -> str:
    """One bar for each value, or for the highest of each stretch when there are more than `width`."""
    top = max([top, 1, *values])
    return "".join("▁▂▃▄▅▆▇█"[peak * 7 // top] for peak in peaks(values, min(width, len(values))))


def parse_time(text: str) -> datetime:
    """ISO 8601. Without a zone it is UTC, as transcripts are."""
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise LapseError(f"{text!r} is not a time such as 2026-03-02T14:00Z") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
