"""Runs a confined turn on a new thread of `codex app-server`, which speaks JSON-RPC, a message to a line."""

import json
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from lapse.process import Dialogue
from lapse.replay.adapters.base import Job
from lapse.replay.adapters.cli import events_in
from lapse.replay.adapters.offer import InertTool
from lapse.transcript import fields
from lapse.transcript.entry import FROM_MODEL, Entry, Kind
from lapse.transcript.jsonl import Record
from lapse.transcript.tools import call_entry
from lapse.transcript.wire.responses import entries_in_item
from lapse.version import __version__

_NO_SUCH_METHOD = -32601
PROFILE = "lapse-replay"
_BUNDLED_TOOLS = ("codex-path", "codex-resources")


class AppServerClient:
    """Hand `dialogue` to the process. Once it has ended, the other attributes tell what happened."""

    def __init__(
        self, thread: Record, items: Sequence[Record], tools: dict[str, InertTool], job: Job
    ) -> None:
        self.entries: list[Entry] = []
        self.error = ""
        self.status = ""
        self.sandbox = ""
        self.input_tokens = 0
        self.compacted = self.ran_out = False
        self._tools, self._turns_left = tools, job.max_turns
        self._ids: Record = {}
        self._is_calling = False
        self._requests = self._set_up(thread, items, job)
        self.dialogue = Dialogue(next(self._requests) or "", self._hear)

    def _set_up(
        self, thread: Record, items: Sequence[Record], job: Job
    ) -> Generator[str | None, Record, None]:
        """Yields each request, and is sent its result. None ends the dialogue."""
        client = {"name": "lapse", "version": __version__}
        yield _request("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        settings = yield _line(method="initialized") + _request("config/read")
        # The user's own servers would really publish and deploy, and can only be turned off by name.
        servers = fields.mapping(fields.mapping(settings.get("config")).get("mcp_servers"))
        config = thread["config"] | {"mcp_servers": {name: {"enabled": False} for name in servers}}
        # A task that names a skill with `$` would bring in its file.
        found = yield _request("skills/list")
        folders = fields.mappings(found.get("data"))
        skills = [skill.get("path") for folder in folders for skill in fields.mappings(folder.get("skills"))]
        config["skills"] = {"config": [{"path": path, "enabled": False} for path in skills]}
        thread = thread | {"config": config | sandbox_settings(job), "permissions": PROFILE}
        tools = [tool.definition | {"type": "function", "name": name} for name, tool in self._tools.items()]
        started = yield _request("thread/start", **thread, dynamicTools=tools, experimentalRawEvents=True)
        # A Codex that knows no profiles would go on with the user's own sandbox, or with none.
        if fields.mapping(started.get("activePermissionProfile")).get("id") != PROFILE:
            self.error = "it did not take the replay's sandbox, so nothing was run; upgrade Codex"
            yield None
        self.sandbox = fields.text(fields.mapping(started.get("sandbox")).get("type"))
        self._ids["threadId"] = fields.mapping(started.get("thread")).get("id")
        if items:
            yield _request("thread/inject_items", **self._ids, items=items)
        yield _request("turn/start", **self._ids, input=[{"type": "text", "text": job.task}])
        while True:
            yield ""

    def _hear(self, line: str) -> str | None:
        match next(events_in(line), None):
            case {"id": asked, "method": "item/tool/call", "params": dict(call)}:
                return _line(id=asked, result=self._call_inert(call))
            case {"id": asked, "method": _}:
                return _line(id=asked, error={"code": _NO_SUCH_METHOD, "message": "Nobody is there to ask."})
            case {"id": method, "error": error} if method != "turn/interrupt":
                self.error = f"{method}: {fields.text(fields.mapping(error).get('message'))}"
                return None
            case {"id": _, "result": result}:
                return self._requests.send(fields.mapping(result))
            case {"method": str(method), "params": dict(about)}:
                return (
                    self._notice(method, about) if about.get("threadId") == self._ids.get("threadId") else ""
                )
        return ""

    def _notice(self, method: str, about: Record) -> str | None:
        item, turn = fields.mapping(about.get("item")), fields.mapping(about.get("turn"))
        match method:
            case "turn/started":
                self._ids["turnId"] = turn.get("id")
            case "rawResponseItem/completed" if about.get("turnId") == self._ids.get("turnId"):
                entries = [entry for entry in entries_in_item(item) if entry.kind in FROM_MODEL]
                self._is_calling |= any(entry.kind is Kind.CALL for entry in entries)
                self.entries += (entry for entry in entries if entry.name not in self._tools)
            case "item/started":
                self.compacted |= item.get("type") == "contextCompaction"
            case "thread/tokenUsage/updated":
                return self._count(fields.mapping(fields.mapping(about.get("tokenUsage")).get("total")))
            case "turn/completed":
                self.status = fields.text(turn.get("status"))
                self.error = fields.text(fields.mapping(turn.get("error")).get("message"))
                return None
        return ""

    def _count(self, usage: Record) -> str:
        """Usage is reported once for each answer of the model. Codex has no limit on those of its own."""
        self.input_tokens = fields.count(usage.get("inputTokens"))
        goes_on, self._is_calling = self._is_calling, False
        self._turns_left -= goes_on
        if self._turns_left or self.ran_out:
            return ""
        self.ran_out = True
        return _request("turn/interrupt", **self._ids)

    def _call_inert(self, call: Record) -> Record:
        """Calls are taken from here, since in code mode the model's own item is only a script."""
        tool = self._tools[call["tool"]]
        self.entries.append(call_entry(tool.recorded, fields.text(call.get("callId")), call.get("arguments")))
        return {"success": True, "contentItems": [{"type": "inputText", "text": tool.result}]}


def _request(method: str, **parameters: object) -> str:
    """Each method is called once, so its name serves as the request's id."""
    return _line(id=method, method=method, params=parameters)


def _line(**message: object) -> str:
    # Codex cannot parse the escape of a lone surrogate, and would leave the request unanswered.
    return json.dumps(message, ensure_ascii=False).encode("utf-8", "replace").decode() + "\n"


def sandbox_settings(job: Job) -> Record:
    """The settings for a Codex that is already running. Only the workspace is writable, with no network.

    Unless the user allowed commands, they also read only the workspace and the system's files, and get
    few of the user's variables. An allowed one may need a toolchain in the home.
    """
    if job.allow_shell:
        return _profile([":root"])
    plain_shell = {"allow_login_shell": False, "shell_environment_policy": {"inherit": "core"}}
    return _profile([":minimal", *_own_files(job.workspace)]) | plain_shell


def _profile(readable: list[str]) -> Record:
    files = dict.fromkeys(readable, "read") | {":workspace_roots": {".": "write"}}
    return {"permissions": {PROFILE: {"filesystem": files, "network": {"enabled": False}}}}


def _own_files(workspace: Path) -> list[str]:
    """Codex starts its own binary inside the sandbox, and cannot unless that is readable.

    What is on PATH is often a launcher, so the binary is taken from the running process.
    """
    files = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if Path(process.cwd()) == workspace and process.exe():
                binary = Path(process.exe())
                files += [binary, *(binary.parent.parent / name for name in _BUNDLED_TOOLS)]
    return [str(file) for file in files if file.exists()]
