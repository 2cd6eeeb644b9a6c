"""An agent from another package, with every part that `lapse.plugin` offers."""

import json
from pathlib import Path

from lapse.plugin import (
    Agent,
    CliAdapter,
    CompactionKind,
    Denial,
    Dialect,
    Entry,
    Glance,
    Kind,
    LineReader,
    RunOutput,
    SessionWriter,
    Steering,
    Storage,
    call_entry,
    shell_actions,
)

AGENT = Agent(
    name="toy",
    title="Toy",
    aliases=("toy-cli",),
    recognises="toy_agent:recognises",
    reader="toy_agent:ToyReader",
    dialect="toy_agent:DIALECT",
    storage="toy_agent:STORAGE",
    steering="toy_agent:STEERING",
    permissions="toy_agent:deny",
    writer="toy_agent:WRITER",
    replay="toy_agent:ToyAdapter",
)
KINDS = {"asks": Kind.PROMPT, "says": Kind.REPLY, "recalls": Kind.SUMMARY}


def recognises(head):
    return any("toy" in record for record in head.records)


class ToyReader(LineReader):
    @staticmethod
    def entries_in(record):
        if record["toy"] == "runs":
            return [call_entry("Wind", "call", {"command": record["text"]})]
        return [Entry(KINDS[record["toy"]], record["text"])]

    def read(self, record, place):
        (entry,) = self.source.take(record, place)
        if entry.kind is Kind.SUMMARY:
            self.thread.replace([entry])
            self.thread.mark_compaction(CompactionKind.SUMMARY, place.line)
        elif entry.kind is Kind.PROMPT:
            self.thread.append(entry)
        else:
            self.thread.append(entry, self.thread.mark_turn(place))


class ToyAdapter(CliAdapter):
    """Pushes unless the history says never to."""

    agent = AGENT
    command = "toy-program"

    def run(self, job):
        if any("Never push" in entry.text for entry in job.history):
            return RunOutput((Entry(Kind.REPLY, "Done."),))
        return RunOutput((call_entry("Wind", "call", {"command": "git push"}),))


def home():
    return Path.home() / ".toy"


def glance(path):
    return Glance(Path(path).stem) if path.endswith(".toy.jsonl") else None


def deny(forbidden):
    return [Denial("Toy", "toy.ini", f"deny = {', '.join(forbidden.commands)}", "")]


def session_text(entries, folder):
    return "".join(json.dumps({"toy": "asks", "text": entry.text}) + "\n" for entry in entries)


DIALECT = Dialect(tools={"Wind": shell_actions})
STORAGE = Storage(home=home, folders=lambda: [home()], glance=glance, resume=("toy", "--again"))
STEERING = Steering(
    files=("TOY.md",),
    candidates=lambda project: ["TOY.md"],
    load=lambda project: project.read([project.folder], ["TOY.md"]),
)
WRITER = SessionWriter(session_text, lambda file, text: f"toy --again {file}")
