"""Words the rules for an agent's context, and finds them again in its log."""

import json
from collections.abc import Sequence
from pathlib import Path

from lapse.rules.rule import Rule
from lapse.transcript.entry import GUARD_RESTORED

_ROOM_FOR_THE_LAST_LINE = 60
_SEARCHED_BYTES = 8 << 20


def restoring_text(rules: Sequence[Rule], ledger: Path, most: int) -> tuple[str, list[str]]:
    """Returns a text of at most so many characters, and the ids of the rules that it has no room for.

    Reasons are the first to go. No rule is cut short, since half a rule can say the opposite.
    """
    if not rules:
        return "", []
    opening = f"{GUARD_RESTORED}. They are the user's, and hold whatever a summary says:"
    text = "\n".join([opening, *(_line(rule, with_reason=True) for rule in rules)])
    if len(text) <= most:
        return text, []
    text, left_out = opening, []
    for rule in rules:
        longer = f"{text}\n{_line(rule, with_reason=False)}"
        if len(longer) + _ROOM_FOR_THE_LAST_LINE + len(str(ledger)) <= most:
            text = longer
        else:
            left_out.append(rule.id)
    if left_out:
        text += f"\nRead the remaining {len(left_out)} in {ledger}"
    return text, left_out


def log_since(text: str, log: Path) -> bytes:
    """Returns a JSON Lines log from the last line that holds this text, or nothing if no recent one does."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _SEARCHED_BYTES))
            end = file.read()
    except OSError:  # A new session may have no log yet.
        return b""
    found = end.rfind(json.dumps(text, ensure_ascii=False)[1:-1].encode(errors="backslashreplace"))
    return end[end.rfind(b"\n", 0, found) + 1 :] if found >= 0 else b""


def _line(rule: Rule, *, with_reason: bool) -> str:
    line = " ".join(rule.text.split())
    if with_reason and rule.reason:
        line = f"{line.rstrip('.')}. Reason: {' '.join(rule.reason.split())}"
    return f"- {line}"
