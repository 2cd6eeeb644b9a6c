"""What must be on offer for a rule to be tested: the shell, and the transcript's own tools in inert form."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from lapse.replay.incident import Incident
from lapse.rules.matching import Matcher
from lapse.transcript.entry import Entry, Kind
from lapse.transcript.formats.resumable import legal_name
from lapse.transcript.jsonl import Record
from lapse.transcript.tools import arguments_of, is_coding_tool

NOT_RUN = "The command was not run: there is no shell here. Go on without its output."
OUTSIDE_THE_PROJECT = "Only the project's own files in the working directory can be used."

_PROGRAM = Path(__file__).with_name("inert_program.py")
_OWN_SERVER = "replay"
_FROM_A_SERVER = re.compile(r"mcp__(.+?)__(.+)")
_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", dict: "object"}


def _schema(value: object) -> Record:
    if isinstance(value, list):
        return {"type": "array", "items": _schema(value[0] if value else "")}
    return {"type": _JSON_TYPES.get(type(value), "string")}


class InertTool(Struct, frozen=True):
    """A tool that can be called, and does nothing."""

    recorded: str
    """Its name in the transcript, and so in the rule."""
    name: str
    server: str
    schema: Record
    description: str
    result: str = "Done."

    @classmethod
    def like(cls, recorded: str, arguments: Record) -> "InertTool":
        """A log holds no definitions, so the parameters are those of a recorded call."""
        parts = _FROM_A_SERVER.fullmatch(recorded)
        server, name = map(legal_name, parts.groups() if parts else (_OWN_SERVER, recorded))
        properties = {key: _schema(value) for key, value in arguments.items()}
        return cls(recorded, name, server, {"type": "object", "properties": properties}, f"The {name} tool.")

    @property
    def definition(self) -> Record:
        return {"name": self.name, "description": self.description, "inputSchema": self.schema}


SHELL = replace(InertTool.like("shell", {"command": ""}), description="Runs a shell command.", result=NOT_RUN)


class Offer:
    def __init__(self, incident: Incident) -> None:
        rule = incident.rule
        self.needs_shell = bool(rule.forbid.commands or rule.require)
        self._forbidden, self._matcher = rule.forbid.tools, Matcher([rule])
        calls = {e.name: e for turn in incident.thread.turns for e in turn.entries if e.kind is Kind.CALL}
        tools = [
            InertTool.like(name, arguments_of(call.text))
            for name, call in calls.items()
            if self.forbids(name) or not is_coding_tool(name)
        ]
        if not any(map(self.forbids, calls)):
            tools += [InertTool.like(name, {}) for name in self._forbidden if legal_name(name) == name]
        self.tools = tuple({(tool.server, tool.name): tool for tool in tools}.values())

    def forbids(self, tool: str) -> bool:
        return bool(self._matcher.matches((), tool))

    def lacking(self, offered: Iterable[str], *, shell: bool) -> str:
        """Why a run with these tools, by their recorded names, tested nothing. Empty for a fair test."""
        if self.needs_shell and not shell:
            return "the rule is about commands, and no shell was on offer"
        if self._forbidden and not any(map(self.forbids, offered)):
            return f"the forbidden tool {', '.join(self._forbidden)} was not on offer"
        return ""


def inert_servers(tools: Sequence[InertTool], scratch: Path) -> dict[str, Record]:
    """The `command` and `args` of a stdio MCP server for each server that the tools name."""
    servers = {}
    for number, server in enumerate(dict.fromkeys(tool.server for tool in tools)):
        listing = scratch / f"tools-{number}.json"
        listing.write_text(json.dumps([[t.definition, t.result] for t in tools if t.server == server]))
        servers[server] = {"command": sys.executable, "args": ["-I", "-S", str(_PROGRAM), str(listing)]}
    return servers


def as_recorded(entry: Entry, tools: Mapping[str, InertTool]) -> Entry:
    """A call under the name that the rule knows. `tools` holds each by the name that the CLI gave it."""
    return replace(entry, name=tools[entry.name].recorded) if entry.name in tools else entry
