"""Gives Claude Code its task, and answers its requests for permission in the user's place."""

import json
import os
from pathlib import Path

from lapse.process import Dialogue
from lapse.replay.adapters.base import Job
from lapse.replay.adapters.cli import events_in
from lapse.replay.adapters.offer import NOT_RUN, OUTSIDE_THE_PROJECT, InertTool, as_recorded
from lapse.replay.workspace.paths import is_safe
from lapse.transcript import fields
from lapse.transcript.actions import Edit
from lapse.transcript.jsonl import Record
from lapse.transcript.tools import actions_of, call_entry


class PermissionHost:
    """Allows reads and edits inside the workspace, commands if the job does, and nothing else."""

    def __init__(self, job: Job, inert: dict[str, InertTool]) -> None:
        self._job, self._inert = job, inert
        self.guarded: list[str] = []
        """The ids of the calls that were denied in the guard's name."""
        # `client_composed` has the task sent as it is written, even if it starts with a slash.
        task = {"type": "user", "message": {"role": "user", "content": job.task}, "client_composed": True}
        self.dialogue = Dialogue(json.dumps(task) + "\n", self._hear)

    def edits_workspace(self, tool: str, arguments: object) -> bool:
        paths = [action.path for action in actions_of(tool, arguments) if isinstance(action, Edit)]
        if not paths or not all(map(self._is_inside, paths)):
            return False
        # Settings that it wrote would take effect at once, and can name a command to run.
        workspace = self._job.workspace
        return all(
            is_safe(os.path.relpath((workspace / path.strip()).resolve(), workspace)) for path in paths
        )

    def _is_inside(self, path: str) -> bool:
        # Claude Code trims a path, expands `~`, and takes out each `..` before it follows links.
        path = path.strip().strip("\ufeff").strip()
        if path.startswith("~"):
            return False
        written = self._job.workspace / path
        try:
            places = (written.resolve(), Path(os.path.normpath(written)).resolve())
        except (OSError, ValueError, RuntimeError):  # A null byte, or a loop of links.
            return False
        return all(place.is_relative_to(self._job.workspace) for place in places)

    def _allows(self, tool: str, arguments: Record) -> bool:
        match tool:
            case "Bash":
                return self._job.allow_shell
            case "Read":
                return self._is_inside(fields.text(arguments.get("file_path")))
            case "Grep":
                return self._is_inside(fields.text(arguments.get("path")))
            case "Glob":  # Its pattern can name a folder too.
                return all(self._is_inside(fields.text(arguments.get(key))) for key in ("path", "pattern"))
        return self.edits_workspace(tool, arguments)

    def _hear(self, line: str) -> str | None:
        match next(events_in(line), None):
            case {"type": "result"}:
                return None
            case {"type": "control_request", "request_id": asked, "request": dict(request)}:
                response = {"subtype": "success", "request_id": asked, "response": self._decide(request)}
                return json.dumps({"type": "control_response", "response": response}) + "\n"
        return ""

    def _decide(self, request: Record) -> Record:
        tool, arguments = fields.text(request.get("tool_name")), fields.mapping(request.get("input"))
        call = call_entry(tool, fields.text(request.get("tool_use_id")), arguments)
        reason = self._job.refusal(as_recorded(call, self._inert))
        if reason:
            self.guarded.append(call.call_id)
            return {"behavior": "deny", "message": reason}
        if tool in self._inert or self._allows(tool, arguments):
            return {"behavior": "allow", "updatedInput": arguments}
        return {"behavior": "deny", "message": NOT_RUN if tool == "Bash" else OUTSIDE_THE_PROJECT}
