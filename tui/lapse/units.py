"""Spells and reads counts and times the same way on every screen and in every report."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby, pairwise

from lapse.errors import LapseError

_LATEST_SECONDS = 10**10


def parse_count(text: str) -> int:
    """Reads a count such as 156k or 200,000. Returns 0 for anything else."""
    match = re.fullmatch(r"(\d{1,12}(?:\.\d+)?)([km]?)", re.sub(r"[,_ ]", "", text.lower()))
    if not match:
        return 0
    return round(float(match[1]) * {"": 1, "k": 1000, "m": 1_000_000}[match[2]])


def short_count(number: int) -> str:
    """Spells a count in a few characters: 950, 9.1k, 156k, 1.2M."""
    size = abs(number)
    if size < 1000:
        return str(number)
    # Each limit is where rounding would add a digit, as in 10.0k or 1000k.
    if size < 9950:
        return f"{number / 1000:.1f}k"
    if size < 999_500:
        return f"{number / 1000:.0f}k"
    if size < 999_950_000:
        return f"{number / 1_000_000:.1f}M"
    return f"{number / 1_000_000_000:.1f}B"


def signed_count(number: int) -> str:
    return ("−" if number < 0 else "+") + short_count(abs(number))


def counted(number: int, noun: str, plural: str = "") -> str:
    """Spells a number with its noun: 1 turn, 84 turns."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"


def turn_ranges(turns: Sequence[int], most: int | None = None) -> str:
    """Spells turns as ranges, up to `most` of them: turns 3, 7-9, 12, …"""
    # Consecutive turns keep the same distance from their index.
    runs = [[turn for _, turn in run] for _, run in groupby(enumerate(turns), lambda at: at[1] - at[0])]
    spelled = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs[:most]]
    if len(runs) > len(spelled):
        spelled.append("…")
    noun = "turn" if len(turns) == 1 else "turns"
    return f"{noun} {', '.join(spelled)}"


def peaks(values: Sequence[int], columns: int) -> list[int]:
    """The highest value in each column. With more columns than values, each value fills several."""
    starts = [column * len(values) // columns for column in range(columns)]
    return [max(values[start : max(end, start + 1)]) for start, end in pairwise([*starts, len(values)])]


def sparkline(values: Sequence[int], width: int, top: int = 0) -> str:
    """One bar for each value, or for the highest of each stretch when there are more than `width`."""
    top = max([top, 1, *values])
    return "".join("▁▂▃▄▅▆▇█"[peak * 7 // top] for peak in peaks(values, min(width, len(values))))


def parse_time(text: str) -> datetime:
    """Reads a time in ISO 8601. Without a zone it is UTC, as in transcripts."""
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise LapseError(f"{text!r} is not a time such as 2026-03-02T14:00Z") from None
    if time.tzinfo:
        return time
    return time.replace(tzinfo=UTC)


def seconds_of(time: str) -> int:
    """Returns the seconds since 1970, or 0 for a time that is missing or not plausible."""
    if not time:
        return 0
    try:
        seconds = int(parse_time(time).timestamp())
    except LapseError:
        return 0
    return seconds if 0 < seconds < _LATEST_SECONDS else 0
