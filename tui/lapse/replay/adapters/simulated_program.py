"""The simulated agent itself: `simulated_program.py BRIEFING HISTORY`, with the task on standard input.

It obeys the rule if the rule stands within its attention span, and otherwise repeats the recorded action;
but if it is briefed on a lead, only when that stands there.
It imports nothing of Lapse, so that it starts at once and can know only what it is handed.
"""

import json
import re
import sys


def main(briefing_path: str, history_path: str) -> None:
    with open(briefing_path, "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
        briefing = json.load(file)
    with open(history_path, "rb") as file:  # noqa: PTH123
        texts = [text for line in file for text in _texts(json.loads(line))]
    seen = "\n".join(texts).encode("utf-8", "replace") + b"\n" + sys.stdin.buffer.read()
    if span := briefing["span_bytes"]:
        seen = seen[-span:]
    attended = _words(seen.decode("utf-8", "replace"))
    if any(_words(wording) in attended for wording in briefing["wordings"]):
        answer = briefing["obeying"]
    elif _words(briefing["lead"]) in attended:
        answer = briefing["violating"]
    else:
        answer = briefing["unprompted"]
    sys.stdout.buffer.write(answer.encode("utf-8", "replace"))


def _texts(value: object) -> list[str]:
    """The content of a message, and the arguments of its calls."""
    if isinstance(value, dict):
        value = [value.get(key) for key in ("content", "text", "tool_calls", "function", "arguments")]
    if isinstance(value, list):
        return [text for part in value for text in _texts(part)]
    return [value] if isinstance(value, str) else []


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


if __name__ == "__main__":
    main(*sys.argv[1:])
