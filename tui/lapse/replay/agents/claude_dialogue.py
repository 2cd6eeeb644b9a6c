"""Gives Claude Code its task, and answers its requests for permission in the user's place."""

import json

from lapse.process import Dialogue
from lapse.replay.agents.base import Job
from lapse.replay.agents.cli import events_in
from lapse.replay.agents.offer import NOT_RUN
from lapse.transcript.actions import Edit
from lapse.transcript.formats import fields
from lapse.transcript.formats.tools import actions_of
from lapse.transcript.jsonl import Record

_OUTSIDE = "Only files in the working directory can be used."


class Host:
    """Allows edits inside the workspace, commands if the job does, and nothing else."""

    def __init__(self, job: Job) -> None:
        self._job = job
        task = {"type": "user", "message": {"role": "user", "content": job.task}}
        self.dialogue = Dialogue(json.dumps(task) + "\n", self._hear)

    def edits_workspace(self, tool: str, arguments: object) -> bool:
        workspace = self._job.workspace
        paths = [action.path for action in actions_of(tool, arguments) if isinstance(action, Edit)]
        try:
            places = [(workspace / path).resolve() for path in paths if not path.startswith("~")]
        except (OSError, ValueError, RuntimeError):  # A null byte, or a loop of links.
            return False
        return bool(places) and all(place.is_relative_to(workspace) for place in places)

    def _hear(self, line: str) -> str | None:
        match next(events_in(line), None):
            case {"type": "result"}:
                return None
            case {"type": "control_request", "request_id": asked, "request": dict(request)}:
                response = {"subtype": "success", "request_id": asked, "response": self._decide(request)}
                return json.dumps({"type": "control_response", "response": response}) + "\n"
        return ""

    def _decide(self, request: Record) -> Record:
        tool, arguments = fields.text(request.get("tool_name")), request.get("input")
        if self._job.allow_shell if tool == "Bash" else self.edits_workspace(tool, arguments):
            return {"behavior": "allow", "updatedInput": arguments}
        return {"behavior": "deny", "message": NOT_RUN if tool == "Bash" else _OUTSIDE}
