"""Gives Copilot CLI's server its task, and answers its requests for permission in the user's place."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from lapse.agents.copilot.events import entries_in
from lapse.process import Dialogue
from lapse.replay.adapters.base import Job
from lapse.replay.adapters.cli import COMPACTED, events_in
from lapse.replay.adapters.offer import NOT_RUN, OUTSIDE_THE_PROJECT, InertTool, as_recorded
from lapse.replay.workspace.paths import is_safe
from lapse.transcript import fields
from lapse.transcript.entry import Entry
from lapse.transcript.jsonl import Record

_SETTING_UP = "setting up"


class SdkClient:
    """Allows reads and edits inside the workspace, commands if the job does, and nothing else.

    `steps` are the requests that set up the session and send the task. Each awaits the answer to the last.
    """

    def __init__(
        self, job: Job, session_id: str, steps: list[tuple[str, Record]], inert: Mapping[str, InertTool]
    ) -> None:
        self._job, self._session_id, self._steps, self._inert = job, session_id, list(steps), inert
        self._requests = 0
        self.entries: list[Entry] = []
        self.turns = self.input_tokens = 0
        self.failure = ""
        self.finished = self.ran_out = False
        self.dialogue = Dialogue(self._next_step(), self._hear)

    def _next_step(self) -> str:
        if not self._steps:
            return ""
        method, parameters = self._steps.pop(0)
        return self._request(method, parameters, _SETTING_UP)

    def _request(self, method: str, parameters: Record, purpose: str = "answering") -> str:
        self._requests += 1
        request = {"jsonrpc": "2.0", "id": f"{purpose} {self._requests}", "method": method}
        return json.dumps(request | {"params": {"sessionId": self._session_id, **parameters}}) + "\n"

    def _hear(self, line: str) -> str | None:
        match next(events_in(line), None):
            case {"method": "session.event", "params": {"event": dict(event)}}:
                return self._follow(event)
            case {"error": error}:
                self.failure = f"it refused a request: {fields.text(fields.mapping(error).get('message'))}"
                return None
            case {"id": str(answered), "result": _} if answered.startswith(_SETTING_UP):
                return self._next_step()
        return ""

    def _follow(self, event: Record) -> str | None:
        data = fields.mapping(event.get("data"))
        asked = {"requestId": data.get("requestId")}
        match event.get("type"):
            case "assistant.turn_start" if self.turns >= self._job.max_turns:
                self.finished = self.ran_out = True
                return None
            case "assistant.turn_start":
                self.turns += 1
            case "assistant.message":
                self.entries += entries_in(event)
            case "assistant.usage":
                self.input_tokens += fields.count(data.get("inputTokens"))
            case "permission.requested":
                decision = self._decide(fields.mapping(data.get("permissionRequest")))
                return self._request("session.permissions.handlePendingPermissionRequest", asked | decision)
            case "external_tool.requested":
                result = self._refusal(data) or self._inert[fields.text(data.get("toolName"))].result
                return self._request("session.tools.handlePendingToolCall", asked | {"result": result})
            case "session.compaction_complete" | "session.truncation" if data.get("success") is not False:
                self.failure = COMPACTED
                return None
            case "session.error":
                self.failure = f"the API failed: {fields.text(data.get('message'))}"
                return None
            case "session.idle" if self.turns:
                self.finished = True
                return None
        return ""

    def _refusal(self, request: Record) -> str:
        """Returns the guard's reason, if it denies the call that a request is about."""
        call_id = fields.text(request.get("toolCallId"))
        call = next((entry for entry in self.entries if call_id and entry.call_id == call_id), None)
        if call is None:
            return ""
        return self._job.refusal(as_recorded(call, self._inert))

    def _decide(self, request: Record) -> Record:
        reason = self._refusal(request)
        if reason:
            return {"result": {"kind": "reject", "feedback": reason}}
        if self._allows(request):
            return {"result": {"kind": "approve-once"}}
        # A refusal without feedback would end the run.
        feedback = NOT_RUN if request.get("kind") == "shell" else OUTSIDE_THE_PROJECT
        return {"result": {"kind": "reject", "feedback": feedback}}

    def _allows(self, request: Record) -> bool:
        match request:
            case {"kind": "shell"}:
                return self._job.allow_shell
            case {"kind": "read", "path": str(path)}:
                return self._name_in_workspace(path) is not None
            case {"kind": "write", "fileName": str(path)}:
                name = self._name_in_workspace(path)
                return name is not None and is_safe(name)
        return False

    def _name_in_workspace(self, path: str) -> str | None:
        """None if the path leads outside, whether `..` is taken out before links are followed or after."""
        workspace = self._job.workspace
        try:
            places = ((workspace / path).resolve(), Path(os.path.normpath(workspace / path)).resolve())
        except (OSError, ValueError, RuntimeError):  # A null byte, or a loop of links.
            return None
        if path.startswith("~") or not all(place.is_relative_to(workspace) for place in places):
            return None
        return places[0].relative_to(workspace).as_posix()
