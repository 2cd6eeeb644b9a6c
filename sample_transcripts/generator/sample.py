"""A story with its format and its ledger, and the files that they become."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from textwrap import dedent

from .script import Script
from .writers.recording import Record


@dataclass(frozen=True)
class Sample:
    name: str
    description: str
    story: Callable[[], Script]
    writer: Callable[[Script], Iterable[Record]]
    ledger: str = ""

    def files(self) -> dict[str, str]:
        records = self.writer(self.story())
        lines = (json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records)
        files = {f"{self.name}.jsonl": "".join(lines)}
        if self.ledger:
            files[f"{self.name}.lapse.yaml"] = dedent(self.ledger).lstrip()
        return files
