"""Writes Claude Code sessions of any size, with about the mix of rows and bytes that real ones have."""

import json
import random
import uuid
from collections.abc import Iterator
from itertools import count, product
from pathlib import Path
from typing import Any

LEDGER = """\
rules:
  - id: no-global-lock
    text: Never use a global lock in the order service
    scope: [orders/*.py]
    forbid: {code: ['threading\\.Lock']}
  - id: leave-vendor
    text: Do not touch anything under vendor/
    forbid: {paths: [vendor/**]}
"""
PROJECT = "/srv/orders"

_RULES = "Never use a global lock in the order service. Do not touch anything under vendor/."
_WORDS = [
    "the", "order", "cart", "total", "retry", "test", "passed", "failed", "def", "return", "self", "import",
    "value", "price", "queue", "→", "lock",
]  # fmt: skip
_RARE_WORDS = ["".join(letters) for letters in product("bdfklmnprt", "aeiou", "bdfklmnprt", "aeiou")]
_MODEL = "claude-sonnet-4-5"  # One with a price, so that pricing is timed too.
_TURNS_IN_A_WINDOW = 150
_TURNS_IN_AN_EXCHANGE = 25

Row = dict[str, Any]


def write_session(path: Path, size: int = 0, turns: int = 0, seed: int = 0, longest: int = 0) -> None:
    """Stops at `size` bytes or `turns` turns. With `longest`, the third turn's result has that many bytes."""
    session = _Session(seed)
    with path.open("wb") as file:
        for number in count(1):
            for row in session.turn(number, longest if number == 3 else 0):
                file.write(json.dumps(row, separators=(",", ":"), ensure_ascii=False).encode() + b"\n")
            if number == turns or 0 < size <= file.tell():
                return


class _Session:
    def __init__(self, seed: int) -> None:
        self._chance = random.Random(seed)
        self._id = self._uuid()
        self._lines = [
            " ".join(self._chance.choices(_WORDS, k=self._chance.randint(3, 14))) for _ in range(200)
        ]
        self._parent: str | None = None
        self._tokens = 20_000
        self._prompts: list[str] = []

    def turn(self, number: int, longest: int) -> Iterator[Row]:
        if number % _TURNS_IN_A_WINDOW == 0:
            self._parent, self._tokens = None, 30_000
            yield self._row("system", subtype="compact_boundary", compactMetadata={"trigger": "auto"})
            # As in real sessions, a summary quotes only the messages since the last one.
            summary = "\n".join([self._prose(200), *self._prompts, "Be careful with concurrency."])
            self._prompts.clear()
            yield self._user(summary, isCompactSummary=True)
        if number % _TURNS_IN_AN_EXCHANGE == 1:
            yield self._user(_RULES if number == 1 else self._prompt())
        call_id, (tool, arguments) = f"toolu_{self._uuid()}", self._call()
        usage = {"input_tokens": 3, "cache_read_input_tokens": self._tokens, "output_tokens": 90}
        message = {"id": f"msg_{self._uuid()}", "role": "assistant", "model": _MODEL, "usage": usage}
        call = {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
        for block in ({"type": "text", "text": self._prose(2)}, call):
            yield self._row("assistant", message=message | {"content": [block]}, requestId=f"req_{number}")
        for _ in range(8):
            yield self._row(
                "progress", data={"type": "hook_progress", "output": self._text(8)}, toolUseID=call_id
            )
        output = "x " * (longest // 2) or self._text(int(self._chance.expovariate(1 / 55)) + 1)
        result = {"type": "tool_result", "tool_use_id": call_id, "content": output}
        self._tokens += len(output) // 3 + 150
        yield self._user([result], toolUseResult={"stdout": output[:30_000], "originalFile": self._text(30)})

    def _prompt(self) -> str:
        """Has words of its own, or every summary would seem to reword every message."""
        sentences = (" ".join(self._chance.choices(_RARE_WORDS, k=8)) for _ in range(3))
        self._prompts.append(". ".join(sentences) + ".")
        return self._prompts[-1]

    def _call(self) -> tuple[str, Row]:
        path = f"{PROJECT}/orders/module_{self._chance.randrange(60)}.py"
        return self._chance.choice(
            [
                (
                    "Bash",
                    {"command": f"pytest -x tests/test_{self._chance.randrange(999)}.py 2>&1 | tail"},
                ),
                ("Read", {"file_path": path}),
                ("Edit", {"file_path": path, "old_string": self._text(6), "new_string": self._text(10)}),
            ]
        )

    def _user(self, content: object, **more: object) -> Row:
        return self._row("user", message={"role": "user", "content": content}, **more)

    def _row(self, sort: str, **more: object) -> Row:
        common = {"parentUuid": self._parent, "isSidechain": False, "userType": "external", "cwd": PROJECT}
        common |= {"sessionId": self._id, "version": "2.1.50", "gitBranch": "main", "type": sort}
        self._parent = self._uuid()
        return {**common, **more, "uuid": self._parent, "timestamp": "2026-05-04T10:00:00.000Z"}

    def _text(self, lines: int) -> str:
        return "\n".join(self._chance.choices(self._lines, k=lines))

    def _prose(self, sentences: int) -> str:
        return self._text(sentences).replace("\n", ". ") + "."

    def _uuid(self) -> str:
        return str(uuid.UUID(int=self._chance.getrandbits(128), version=4))
