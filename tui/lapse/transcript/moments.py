"""Finds a turn from what people know: its number, a time, or a line of the file."""

import re
from datetime import datetime

from lapse.errors import LapseError
from lapse.transcript.model import Thread, Turn
from lapse.units import parse_time

_CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d))?")


def turn_at(thread: Thread, text: str) -> int:
    """Finds a turn from `71`, `line 412`, `14:05` on whichever day fits best, or a whole date and time."""
    text = text.strip()
    if re.fullmatch(r"\d{1,7}", text):
        return thread.turn(int(text)).number
    line = re.fullmatch(r"(?:line|l) ?(\d{1,12})", text, re.IGNORECASE)
    if line:
        return turn_of_line(thread, int(line[1]))
    timed = []
    for turn in thread.turns:
        time = time_of(turn)
        if time:
            timed.append((time, turn.number))
    if not timed:
        raise LapseError("this log records no times; give a turn's number, or `line N`")
    wanted = _wanted(text, [time for time, _ in timed])
    return min(timed, key=lambda pair: abs(pair[0] - wanted))[1]


def turn_of_line(thread: Thread, line: int) -> int:
    """The turn that wrote this line, or else the first one after it."""
    reaching = (t.number for t in thread.turns if max([t.line, *(entry.line for entry in t.entries)]) >= line)
    return next(reaching, len(thread.turns))


def time_of(turn: Turn) -> datetime | None:
    """Returns a turn's time in the user's zone, or None if the log has no valid one."""
    try:
        return parse_time(turn.time).astimezone()
    except (LapseError, OverflowError, ValueError):
        return None


def clock(turn: Turn) -> str:
    """Spells a turn's time in the user's own zone, which is how they remember it."""
    time = time_of(turn)
    if not time:
        return ""
    return f"{time:%Y-%m-%d %H:%M:%S}"


def _wanted(text: str, times: list[datetime]) -> datetime:
    """Reads a time. One with no date gets the day that brings it closest to any of `times`."""
    try:
        found = _CLOCK.fullmatch(text)
        if found:
            hour, minute, second = (int(part or 0) for part in found.groups())
            days = sorted(
                {time.replace(hour=hour, minute=minute, second=second, microsecond=0) for time in times}
            )
            return min(days, key=lambda day: min(abs(day - time) for time in times))
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise LapseError(
            f"{text!r} is not a turn (71), a line (line 412) or a time (14:05, 2026-03-02 14:05)"
        ) from None
