"""What every writer must invent: times, ids and token counts."""

from datetime import datetime, timedelta
from random import Random
from typing import Any
from uuid import UUID

from lapse.transcript.tokens import estimate_tokens

from ..script import Call, Script, Shell

MODEL = "scripted"
Record = dict[str, Any]

_TOKENS_PER_SECOND = 55


class Recording:
    def __init__(self, script: Script, overhead: int) -> None:
        """`overhead` is the tokens that are billed but not logged, as a system prompt and tools are."""
        self._random = Random(script.title)
        self._now = datetime.fromisoformat(script.started)
        self._overhead = overhead
        self.context_tokens = overhead
        self._cached_tokens = 0

    @property
    def timestamp(self) -> str:
        return self._now.isoformat(timespec="milliseconds") + "Z"

    def uuid(self) -> str:
        return str(UUID(int=self._random.getrandbits(128), version=4))

    def id(self, prefix: str) -> str:
        return f"{prefix}_{self._random.getrandbits(80):020x}"

    def tell(self, text: str) -> None:
        """The user takes a while to write this."""
        self._wait(self._random.uniform(20, 150))
        self.context_tokens += estimate_tokens(text)

    def answer(self, *parts: str) -> tuple[int, int, int]:
        """The model writes these parts. Returns its input, cached input and output tokens."""
        sent, cached, written = self.context_tokens, self._cached_tokens, sum(map(estimate_tokens, parts))
        self._wait(self._random.uniform(1.5, 6) + written / _TOKENS_PER_SECOND)
        self._cached_tokens = sent
        self.context_tokens += written
        return sent, cached, written

    def run(self, call: Call, output: str) -> None:
        self._wait(call.seconds if isinstance(call, Shell) else 0.05)
        self.context_tokens += estimate_tokens(output)

    def compact(self, *kept: str) -> None:
        self._wait(self._random.uniform(25, 50))
        self._cached_tokens = self._overhead
        self.context_tokens = self._overhead + sum(map(estimate_tokens, kept))

    def _wait(self, seconds: float) -> None:
        self._now += timedelta(seconds=seconds)
