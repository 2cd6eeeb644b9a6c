"""Keeps costly verdicts on disk. The cache is safe to delete, and a fault in it only costs time."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

import platformdirs

from lapse.errors import LapseError
from lapse.files import write_atomically
from lapse.rules.judges.base import Verdict
from lapse.rules.rule import Rule
from lapse.rules.states import State
from lapse.transcript.entry import Kind

_VERSION = 1


class VerdictCache:
    """One small file for each verdict, named by a hash. It holds an offset, and none of the transcript."""

    def __init__(self, judge_key: str) -> None:
        """`judge_key` names all that a verdict depends on besides the rule and the passage."""
        self._judge_key = judge_key
        self._folder = platformdirs.user_cache_path("lapse") / f"verdicts-{_VERSION}"

    def get(self, rule: Rule, text: str, kind: Kind) -> tuple[Verdict | None] | None:
        """None if there is no record. A record can itself be None: the passage does not speak of the rule."""
        try:
            stored = json.loads(self._path(rule, text, kind).read_bytes())
            return (Verdict(State(stored[0]), text[stored[1] : stored[2]]) if stored else None,)
        except (OSError, ValueError, TypeError, LookupError):
            return None

    def put(self, rule: Rule, text: str, kind: Kind, verdict: Verdict | None) -> None:
        start = text.find(verdict.sentence) if verdict else 0
        if start >= 0:
            stored = [verdict.state, start, start + len(verdict.sentence)] if verdict else []
            with suppress(LapseError):
                write_atomically(self._path(rule, text, kind), json.dumps(stored))

    def _path(self, rule: Rule, text: str, kind: Kind) -> Path:
        name = hashlib.sha256(
            json.dumps([self._judge_key, rule.text, rule.topics, kind, text]).encode()
        ).hexdigest()
        return self._folder / name[:2] / name[2:]
