"""Hooks that are a JavaScript module, which the agent loads and which starts Lapse itself.

The installed file is the command, then `ask_lapse.js`, then the agent's own part. Installed modules outlive
an upgrade, so the keys that they send and read must go on working.
"""

import json
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from lapse.errors import LapseError
from lapse.guard.protocol import COULD_NOT_RUN, TIMEOUT_SECONDS, Answer, Event, Hooks
from lapse.transcript import fields
from lapse.transcript.jsonl import Record
from lapse.transcript.tools import GUARD_DENIED

FILE_NAME = "lapse-guard.js"
_MARK = "// Written by `lapse guard install`"


class ModuleHooks(Hooks):
    source: ClassVar[Path]
    """The agent's own part of the module."""

    @abstractmethod
    def transcripts(self, sessions: list[str]) -> tuple[Path, ...]:
        """Returns the logs of the sessions that the module names."""

    def with_guard(self, text: str, command: list[str]) -> str:
        if text.strip() and _MARK not in text:
            raise LapseError("it is not Lapse's, and would be lost; name another file with --to")
        settings = {"command": command, "timeoutSeconds": TIMEOUT_SECONDS, "couldNotRun": COULD_NOT_RUN}
        head = (
            f"{_MARK}, which replaces it whole. Its paths are this machine's, so do not commit it.\n"
            f"const LAPSE = {json.dumps(settings, indent=2, ensure_ascii=False)};\n"
        )
        parts = (Path(__file__).with_name("ask_lapse.js"), self.source)
        return "\n".join([head, *(part.read_text("utf-8") for part in parts)])

    def without_guard(self, text: str) -> str:
        if _MARK not in text:
            raise LapseError("Lapse did not write it; take the guard out by hand")
        return ""

    def event(self, payload: Record, name: str) -> Event:
        kind, cwd = fields.text(payload.get("kind")), fields.text(payload.get("cwd"))
        if kind == "restore":
            return Event(kind="restore", cwd=cwd)
        if kind != "call":
            raise LapseError(f"it does not know the event {kind!r}")
        return Event(
            kind="call",
            cwd=cwd,
            tool=fields.text(payload.get("tool")),
            arguments=payload.get("arguments"),
            call_id=fields.text(payload.get("callId")),
            transcripts=self.transcripts(fields.texts(payload.get("sessions"))),
            is_attended=payload.get("isAttended") is True,
        )

    def output(self, event: Event, answer: Answer) -> Record:
        """A `denial` stands unless there is a `question`, and the user says yes to it."""
        output = {"rules": answer.rules, "warning": answer.warning}
        if answer.decision == "deny":
            output["denial"] = answer.reason
        elif answer.decision == "ask":
            output["question"] = answer.reason
            output["denial"] = f"{GUARD_DENIED}. The user did not agree to this. {answer.reason}"
        return {key: text for key, text in output.items() if text}
